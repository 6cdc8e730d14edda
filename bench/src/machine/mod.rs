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

pub fn studio(scores: &mut crate::harness::Scores) {
    let follow = quatfarm_tests::process::Program::new("node")
        .arg(quatfarm_tests::in_repository("studio/bench/follow.js"));
    for line in follow
        .env("QUATFARM", built("quatfarm"))
        .succeed("")
        .lines()
    {
        let (rate, what) = line.split_once(' ').unwrap();
        scores.at_least(what, rate.parse().unwrap(), 20.0);
    }
}
