//! The worker: pull, trace, compress, publish.
//!
//! A tile is acknowledged only after NATS has stored its result, and the worker takes only as many
//! tiles as it can start soon. It keeps to its last orders while no dispatcher answers.

mod health;
mod holding;
mod metrics;
mod pace;
mod run;
mod tile_task;
mod tracer;

pub use run::{Identity, Worker, WorkerError};
pub use tracer::Tracer;
