//! Every benchmark. Each prints its figure beside its target, and a miss makes the run fail.

mod farm;
mod harness;
mod machine;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::harness::Scores;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// `quatfarm bench` on one thread: every tracer of this machine.
    Tracers,
    /// Against POV-Ray, on the paper's scenes.
    Povray,
    /// The physical model against Mitsuba, at the same noise.
    Mitsuba,
    /// Against another build, at the same noise. It needs --against.
    Gallery,
    /// What samples, looks and 64 bits cost, against the cost model.
    Looks,
    /// How time follows threads and samples.
    Threads,
    /// Our deflate against zlib.
    Deflate,
    /// `render --estimate` against the render itself.
    Forecast,
    /// Memory and time at 32768 x 32768, locally.
    Memory,
    /// A picture of over 2^32 pixels.
    Huge,
    /// A small render behind a large one, stragglers, dead workers and dropped work.
    Scheduling,
    /// Images over a slow link to the store.
    Uplink,
    /// Workers that are far away, or on a thin link.
    Links,
    /// Each daemon's connection stalls in each direction.
    Stalls,
    /// One of three NATS servers dies or freezes.
    Failover,
    /// The farm against a local render.
    Overhead,
    /// Dispatch and stitching against a bare JetStream loop.
    Throughput,
    /// 1,000 simulated workers.
    Crowd,
    /// Five workers capped at 0.3 core each. Needs root, for the cgroups.
    Speedup,
    /// 10,000 small frames against one large image.
    Film,
    /// Memory and time at 32768 x 32768, through the farm.
    Size,
    /// What a watched render pays for its preview, and how soon rows show in it.
    Previews,
    /// Listing a store of 100,000 objects.
    Results,
    /// How the studio's picture follows a drag, in Chromium.
    Studio,
}

/// Leave the machine otherwise idle.
#[derive(Parser)]
struct Args {
    /// [default: all]
    suites: Vec<Suite>,
    /// The quatfarm of release 0.1.0, for the gallery.
    #[arg(long, value_name = "PROGRAM")]
    against: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let (args, scores) = (Args::parse(), &mut Scores::default());
    let all = Suite::value_variants();
    for suite in if args.suites.is_empty() {
        all
    } else {
        &args.suites
    } {
        println!("== {}", suite.to_possible_value().unwrap().get_name());
        match suite {
            Suite::Tracers => machine::tracers(),
            Suite::Povray => machine::paper::against_povray(scores),
            Suite::Mitsuba => machine::mitsuba::run(scores),
            Suite::Gallery => match &args.against {
                Some(other) => machine::gallery::run(scores, other),
                None => scores.not_run("the gallery needs --against"),
            },
            Suite::Looks => machine::looks::run()?,
            Suite::Threads => machine::paper::threads_and_samples(scores),
            Suite::Deflate => machine::deflate::run(scores),
            Suite::Forecast => machine::forecast::run(scores),
            Suite::Memory => machine::huge::memory(scores),
            Suite::Huge => machine::huge::past_32_bits()?,
            Suite::Scheduling => farm::scheduling::run(scores),
            Suite::Uplink => farm::links::to_the_store(scores),
            Suite::Links => farm::links::of_workers(scores),
            Suite::Stalls => farm::links::stalls(scores),
            Suite::Failover => farm::links::lost_server(scores),
            Suite::Overhead => farm::overhead::against_local(scores),
            Suite::Throughput => farm::overhead::against_bare_loop(scores),
            Suite::Crowd => farm::overhead::with_a_crowd(scores),
            Suite::Speedup => farm::speedup::run(scores),
            Suite::Film => farm::film::run(scores),
            Suite::Size => farm::size::run(scores),
            Suite::Previews => farm::previews::run(scores),
            Suite::Results => farm::results::run(scores),
            Suite::Studio => machine::studio(scores),
        }
    }
    anyhow::ensure!(scores.missed == 0, "{} target(s) missed", scores.missed);
    Ok(())
}
