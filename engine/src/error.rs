use std::io;

use quatfarm_scene::Rows;
use quatfarm_tracer::{Cancelled, gpu::GpuError};

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("cancelled")]
    Cancelled,
    /// The engine is of no more use: every later call on the GPU fails too.
    #[error("the GPU failed: {0}")]
    DeviceLost(String),
    /// The backend that was asked for is not to be had. The message says what to fix.
    #[error("{0}")]
    Unavailable(String),
    #[error("{rows} are not part of an image of {height} rows")]
    NoSuchRows { rows: Rows, height: u32 },
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl From<Cancelled> for EngineError {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<GpuError> for EngineError {
    fn from(error: GpuError) -> Self {
        match error {
            GpuError::Cancelled => Self::Cancelled,
            GpuError::Lost(reason) => Self::DeviceLost(reason),
        }
    }
}
