//! Who traces what next. No I/O and no clock: callers pass in what they heard and the time, and
//! carry out the decisions that come back.

mod blame;
mod farm;
mod roster;
mod seats;
mod shares;
mod status;
mod submission;
mod window;

pub use farm::{Decisions, Farm};
pub use status::{JobStatus, Outcome, Wait};
pub use submission::{Policy, Submission};
