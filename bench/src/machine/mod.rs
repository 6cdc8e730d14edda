//! Benchmarks of one machine.

pub mod deflate;
pub mod forecast;
pub mod gallery;
pub mod huge;
pub mod looks;
pub mod mitsuba;
mod noise;
pub mod paper;

use quatfarm_tests::{built, process::Program};

pub fn tracers() {
    print!(
        "{}",
        Program::new(built("quatfarm"))
            .args("bench --threads 1")
            .succeed("")
    );
}
