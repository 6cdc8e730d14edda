//! Scene and rows to pixels, three ways: a plain reference, SIMD on the CPU, and a GPU shader.
//!
//! Each is one chain of stages, with the same names in all three: camera, march, surface,
//! shade (with shadow and occlusion) or paths (with material and lights), film, and for a blend its sum.

pub mod compare;
pub mod cpu;
mod film;
pub mod gpu;
mod lighting;
mod patch;
mod prepared;
pub mod reference;
mod rules;
mod sampling;
mod skies;
mod step_constants;

use std::time::Duration;

/// Rows of a frame.
#[derive(Clone, Debug, Default)]
pub struct Traced {
    /// From the reference and the CPU, each pixel's channels as the file has them. From the GPU,
    /// the file's own rows.
    pub bytes: Vec<u8>,
    /// Whether some ray hit the solid.
    pub hit: bool,
    /// Time spent tracing, summed over threads.
    pub time: Duration,
    /// Time spent copying from a GPU.
    pub read_back: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// The caller's flag was set before the last pixel was traced.
    #[error("cancelled")]
    Cancelled,
    /// The scene is at fault, and would fail on any machine.
    #[error(
        "a ray took more than {0} steps without reaching the solid or leaving it, because it runs \
        along a surface; turn or move the camera or the lights a little, widen camera.fov, or \
        lower fractal.iterations"
    )]
    TooManySteps(u32),
    /// The tracer is of no more use: every later call fails too.
    #[error("the GPU failed: {0}")]
    DeviceLost(String),
}
