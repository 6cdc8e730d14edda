use std::io;

use quatfarm_scene::Rows;
use quatfarm_tracer::{TraceError, gpu::NoGpu};

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    NoGpu(#[from] NoGpu),
    /// What was asked for is not to be had. The message says what to fix.
    #[error("{0}")]
    Unavailable(String),
    #[error("{rows} are not part of an image of {height} rows")]
    NoSuchRows { rows: Rows, height: u32 },
    #[error(transparent)]
    Write(#[from] io::Error),
}
