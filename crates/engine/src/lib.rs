//! Turns tiles into compressed bands on one machine, with whichever tracers it has.

mod backend;
pub mod bench;
mod board;
mod crew;
mod engine;
mod error;
mod estimate;
mod gpu_check;
mod in_order;
mod pipeline;
mod strip;
mod timings;

pub use backend::{Backend, Options, Tracer};
pub use crew::Crew;
pub use engine::Engine;
pub use error::EngineError;
pub use estimate::{Estimate, estimate};
pub use pipeline::{FilePart, Summary};
pub use quatfarm_tracer::{TraceError, gpu::GpuChoice};
pub use strip::Rendered;
pub use timings::Timings;
