//! Benchmarks of the farm. Each prints its figure beside its target, and a miss makes the run fail.

mod bare_loop;
mod film;
mod forecast;
mod overhead;
mod scheduling;
mod size;
mod speedup;

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// A small render behind a large one, stragglers, dead workers and dropped work.
    Scheduling,
    /// The farm against a local render.
    Overhead,
    /// Dispatch and stitching against a bare JetStream loop.
    Throughput,
    /// 256 simulated workers.
    Crowd,
    /// Five workers capped at 0.3 core each. Needs root, for the cgroups.
    Speedup,
    /// `render --estimate` against the render itself.
    Forecast,
    /// 10,000 small frames against one large image.
    Film,
    /// Memory and time at 32768 x 32768.
    Size,
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: all]
    suites: Vec<Suite>,
}

#[derive(Default)]
struct Scores {
    missed: u32,
}

impl Scores {
    fn at_most(&mut self, what: &str, figure: f64, target: f64) {
        self.note(what, figure, &format!("at most {target}"), figure <= target);
    }

    fn at_least(&mut self, what: &str, figure: f64, target: f64) {
        self.note(
            what,
            figure,
            &format!("at least {target}"),
            figure >= target,
        );
    }

    fn without_target(&self, what: &str, figure: f64) {
        println!("{:6} {figure:8.3}: {what}", "")
    }

    fn note(&mut self, what: &str, figure: f64, target: &str, met: bool) {
        println!(
            "{:6} {figure:8.3} ({target}): {what}",
            if met { "met" } else { "MISSED" }
        );
        self.missed += u32::from(!met);
    }
}

fn median(runs: usize, measure: impl FnMut(usize) -> f64) -> f64 {
    let mut figures: Vec<f64> = (0..runs).map(measure).collect();
    figures.sort_by(f64::total_cmp);
    figures[runs / 2]
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut scores = Scores::default();
    for suite in if args.suites.is_empty() {
        Suite::value_variants()
    } else {
        &args.suites
    } {
        match suite {
            Suite::Scheduling => scheduling::run(&mut scores),
            Suite::Overhead => overhead::against_local(&mut scores),
            Suite::Throughput => overhead::against_bare_loop(&mut scores),
            Suite::Crowd => overhead::with_a_crowd(&mut scores),
            Suite::Speedup => speedup::run(&mut scores),
            Suite::Forecast => forecast::run(&mut scores),
            Suite::Film => film::run(&mut scores),
            Suite::Size => size::run(&mut scores),
        }
    }
    anyhow::ensure!(scores.missed == 0, "{} target(s) missed", scores.missed);
    Ok(())
}
