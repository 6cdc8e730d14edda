//! Scene and rows to pixels, three ways: a plain reference, SIMD on the CPU, and a GPU shader.
//!
//! Each can `trace` a plain frame straight to 8-bit RGB, and `gather` any frame for [`develop`].

pub mod compare;
pub mod cpu;
pub mod develop;
pub mod gpu;
mod looks;
mod patch;
pub mod reference;
mod rules;
mod sampling;
mod stage;
mod stride;

use std::time::Duration;

/// What tracing some rows found, besides their pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traced {
    /// Whether some ray hit the solid.
    pub hit: bool,
    /// Time spent tracing, summed over threads.
    pub time: Duration,
}

/// The caller's flag was set before the last pixel was traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;
