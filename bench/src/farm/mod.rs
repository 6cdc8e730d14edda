//! Benchmarks of the farm, on real servers.

mod bare_loop;
pub mod film;
pub mod links;
pub mod overhead;
pub mod previews;
pub mod results;
pub mod scheduling;
pub mod size;
pub mod speedup;
