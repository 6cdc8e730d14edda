//! The operator: resources become jobs for the dispatcher, and the jobs' progress becomes status.
//!
//! It uses no finalizer. The dispatcher sweeps up whatever belongs to no resource, so a deletion
//! never waits for the operator.

mod audit;
mod history;
mod leader;
mod limits;
mod metrics;
mod pools;
mod record;
mod run;
pub mod scaling;
mod status;
mod surveys;
mod watch;
mod writer;

pub use leader::Election;
pub use limits::Limits;
pub use run::{Operator, OperatorError};
