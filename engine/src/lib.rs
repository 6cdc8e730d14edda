//! Turns tiles into compressed bands on one machine, with whichever tracer it has.

mod backend;
pub mod bench;
mod engine;
mod error;
mod in_order;
mod pipeline;
mod timings;

pub use backend::{Backend, Options, Tracer};
pub use engine::{Engine, Rendered};
pub use error::EngineError;
pub use pipeline::{FilePart, Summary};
pub use timings::Timings;
