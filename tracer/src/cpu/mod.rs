//! The SIMD tracer. One generic kernel is compiled for each instruction set and float type.

// Index loops unroll reliably, and keep closures out of the vector code.
#![allow(clippy::needless_range_loop)]

mod lanes;
mod level;
mod march;
mod orbit;
mod paint;
mod queue;
mod shade;
mod shadow;
mod sight;
mod step;

use std::sync::atomic::AtomicBool;

use fearless_simd::{Level, Simd};
pub use level::SimdLevel;
use quatfarm_scene::{Frame, Precision, Rows};

use crate::{
    Cancelled, Traced,
    patch::{self, Patch},
    stage::Stage,
};

const PATCH_HEIGHT: u32 = 64;
const PATCH_RAYS: u32 = 1 << 17;

/// Fills `rgb` with `rows` of the picture, on the current thread pool.
pub fn trace(
    level: SimdLevel,
    precision: Precision,
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    rgb: &mut [u8],
) -> Result<Traced, Cancelled> {
    let image = &frame.image;
    let stage = Stage::new(frame);
    let height = PATCH_HEIGHT.min(rows.len()).max(1);
    let width = (PATCH_RAYS / (height * image.samples))
        .max(1)
        .next_multiple_of(paint::COARSEST);
    patch::trace_all(
        frame,
        rows,
        [width, PATCH_HEIGHT],
        rgb,
        |patch| match level.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(simd) => paint_with(simd, precision, &stage, patch, cancel),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(simd) => paint_with(simd, precision, &stage, patch, cancel),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            other => paint_with(
                other.as_sse2().expect("Rust's x86 targets have SSE2"),
                precision,
                &stage,
                patch,
                cancel,
            ),
            #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
            other => {
                fearless_simd::dispatch!(other, simd => paint_with(simd, precision, &stage, patch, cancel))
            }
        },
    )
}

fn paint_with(
    simd: impl Simd,
    precision: Precision,
    stage: &Stage,
    patch: Patch,
    cancel: &AtomicBool,
) -> Result<bool, Cancelled> {
    match precision {
        Precision::Single => paint::paint((simd, 0f32), stage, patch, cancel),
        Precision::Double => paint::paint((simd, 0f64), stage, patch, cancel),
    }
}
