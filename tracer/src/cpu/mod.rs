//! The SIMD tracer. One generic kernel is compiled for each instruction set and float type.

// Index loops unroll reliably, and keep closures out of the vector code.
#![allow(clippy::needless_range_loop)]

mod general;
mod lanes;
mod level;
mod march;
mod orbit;
mod paint;
mod peak;
mod queue;
mod shade;
mod shadow;
mod sight;
mod step;

use std::sync::atomic::AtomicBool;

pub use level::SimdLevel;
use level::with_simd;
pub use peak::Arithmetic;
use quatfarm_scene::{Fractal, Frame, Precision, Rows};

use crate::{
    Cancelled, Traced,
    develop::Gathered,
    looks::Looks,
    patch::{self, Patch},
    stage::Stage,
};

const PATCH_HEIGHT: u32 = 64;
const PATCH_RAYS: u32 = 1 << 18;

/// Fills `rgb` with `rows` of a plain picture, in the frame's precision, on the current thread pool.
pub fn trace(
    level: SimdLevel,
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    rgb: &mut [u8],
) -> Result<Traced, Cancelled> {
    assert!(frame.is_plain());
    let image = &frame.image;
    let (precision, stage) = (frame.precision(), Stage::new(frame));
    let height = PATCH_HEIGHT.min(rows.len()).max(1);
    let width = (PATCH_RAYS / (height * image.samples))
        .max(1)
        .next_multiple_of(paint::COARSEST);
    let paint = |patch: Patch| {
        with_simd!(level, simd => match precision {
            Precision::Single => paint::paint((simd, 0f32), &stage, patch, cancel),
            Precision::Double => paint::paint((simd, 0f64), &stage, patch, cancel),
        })
    };
    patch::trace_all(frame, rows, [width, PATCH_HEIGHT], rgb, paint)
}

/// Fills `gathered` with `rows` of any picture, in the frame's precision, on the current thread pool.
pub fn gather(
    level: SimdLevel,
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    gathered: &mut [Gathered],
) -> Result<Traced, Cancelled> {
    let (precision, looks) = (frame.precision(), Looks::new(frame));
    let farthest = frame.view().origin.length() + 2.0 + Fractal::LONGEST_STEP;
    let blur = frame.blur_between(looks.stage.clear, farthest);
    let run_length = general::BATCH_RAYS / looks.samples.len().min(general::BATCH_SAMPLES);
    patch::gather_all(frame, rows, run_length, gathered, |places, run| {
        with_simd!(level, simd => match precision {
            Precision::Single => general::gather((simd, 0f32), &looks, blur, places, cancel, run),
            Precision::Double => general::gather((simd, 0f64), &looks, blur, places, cancel, run),
        })
    })
}

/// Measures the innermost loop against the arithmetic peak of the calling thread's core.
pub fn arithmetic(level: SimdLevel) -> Arithmetic {
    with_simd!(level, simd => peak::measure((simd, 0f32)))
}
