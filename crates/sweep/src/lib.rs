//! Speedup per worker count: the experiment, and from its timed runs to figures, caveats, a table and a chart.
//!
//! Speedup is always T(1) / T(n), both from submission to the stored image, for one scene and backend.

mod caveats;
mod chart;
mod cluster;
mod experiment;
mod figures;
mod place;
mod sizing;
mod tables;
mod trial;

pub use cluster::Cluster;
pub use experiment::{Design, Experiment};
pub use figures::{Point, Report, Run, Series, WorkerShare};
pub use place::Place;
pub use sizing::scaled;
