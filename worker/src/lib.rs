//! The worker: pull, trace, compress, publish.
//!
//! A tile is acknowledged only after NATS has stored its result, and the worker takes only as many
//! tiles as it can start soon. It keeps to its last orders while no dispatcher answers.

mod health;
mod holding;
mod metrics;
mod pace;
mod renderer;
mod run;
mod shared_clock;
mod state;
mod tile_task;

pub use renderer::Renderer;
pub use run::{Identity, Worker, WorkerError};
