//! Turns tiles into compressed bands on one machine, with whichever tracer it has.

mod engine;
mod error;
mod pipeline;
mod timings;

pub use engine::{Backend, Engine, Options, Rendered};
pub use error::EngineError;
pub use pipeline::Summary;
pub use timings::Timings;
