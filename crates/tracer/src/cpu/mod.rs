//! The SIMD tracer. One generic kernel is compiled for each instruction set and float type.

// Index loops unroll reliably, and keep closures out of the vector code.
#![allow(clippy::needless_range_loop)]

mod blocks;
mod camera;
mod film;
mod formula;
mod kernel;
mod lanes;
mod level;
mod lights;
mod march;
mod material;
mod occlusion;
mod orbit;
mod paths;
mod peak;
mod queue;
mod ray;
mod shade;
mod shadow;
mod step;
mod surface;
mod vertex;

use std::sync::atomic::AtomicBool;

use kernel::Kernel;
pub use level::SimdLevel;
use level::with_simd;
pub use peak::Arithmetic;
use quatfarm_scene::{Frame, Precision, Rows};

use crate::{
    TraceError, Traced,
    patch::{self, Patch},
    prepared::PreparedScene,
};

const PATCH_HEIGHT: u32 = 64;
const PATCH_RAYS: u32 = 1 << 18;
/// Enough blocks that those which need many samples still fill some vectors.
const LEAST_PATCH_PIXELS: u32 = 1 << 13;

/// Traces `rows` of the file, in the frame's precision, on the current thread pool.
pub fn trace(
    level: SimdLevel,
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
) -> Result<Traced, TraceError> {
    let (precision, scene) = (frame.precision(), PreparedScene::new(frame));
    let pixels = (PATCH_RAYS / frame.sight_rays()).max(LEAST_PATCH_PIXELS);
    let width = (pixels / rows.len().clamp(1, PATCH_HEIGHT)).next_multiple_of(kernel::COARSEST);
    patch::trace_all(frame, rows, [width, PATCH_HEIGHT], |patch: Patch| {
        with_simd!(level, simd => match precision {
            Precision::Single => Kernel::new((simd, 0f32), &scene, cancel).paint(patch),
            Precision::Double => Kernel::new((simd, 0f64), &scene, cancel).paint(patch),
        })
    })
}

/// Measures the innermost loop against the arithmetic peak of the calling thread's core.
pub fn arithmetic(level: SimdLevel) -> Arithmetic {
    with_simd!(level, simd => peak::measure((simd, 0f32)))
}
