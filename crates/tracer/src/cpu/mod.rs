//! The SIMD tracer. One generic kernel is compiled for each instruction set and float type.

// Index loops unroll reliably, and keep closures out of the vector code.
#![allow(clippy::needless_range_loop)]

mod blend;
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
mod triple;
mod vertex;

use std::sync::atomic::AtomicBool;

use blend::Exposed;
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
    let scene = PreparedScene::new(frame);
    let exposures = Vec::from_iter(
        (frame.exposures().iter()).map(|exposure| (exposure, PreparedScene::new(&exposure.frame))),
    );
    let pixels = (PATCH_RAYS / frame.first_sharp().sight_rays()).max(LEAST_PATCH_PIXELS);
    let width = (pixels / rows.len().clamp(1, PATCH_HEIGHT)).next_multiple_of(kernel::COARSEST);
    let paint = |sharp: &Frame, scene, patch: &mut Patch, exposed: Option<&mut Exposed>| {
        with_simd!(level, simd => match sharp.precision() {
            Precision::Single => Kernel::new((simd, 0f32), scene, cancel, exposed).paint(patch),
            Precision::Double => Kernel::new((simd, 0f64), scene, cancel, exposed).paint(patch),
        })
    };
    patch::trace_all(frame, rows, [width, PATCH_HEIGHT], |mut patch: Patch| {
        if exposures.is_empty() {
            return paint(frame, &scene, &mut patch, None);
        }
        let (mut exposed, mut hit) = (Exposed::new(&patch, &scene.film), false);
        for (exposure, scene) in &exposures {
            exposed.weight = exposure.weight as f32;
            hit |= paint(&exposure.frame, scene, &mut patch, Some(&mut exposed))?;
        }
        with_simd!(level, simd => {
            Kernel::new((simd, 0f32), &scene, cancel, None).develop_blend(&exposed, &mut patch);
        });
        Ok(hit)
    })
}

/// Measures the innermost loop against the arithmetic peak of the calling thread's core.
pub fn arithmetic(level: SimdLevel) -> Arithmetic {
    with_simd!(level, simd => peak::measure((simd, 0f32)))
}
