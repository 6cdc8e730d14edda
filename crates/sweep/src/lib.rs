//! Speedup per worker count: from timed runs to figures, caveats, a table and a chart. No I/O.
//!
//! Speedup is always T(1) / T(n), both from submission to the stored image, for one scene and backend.

mod caveats;
mod chart;
mod figures;
mod sizing;
mod tables;

pub use figures::{Point, Report, Run, Series, WorkerShare};
pub use sizing::scaled;
