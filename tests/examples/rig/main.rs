//! Tools that run on the test rig.
//!
//! It is an example and not a binary, so that `cargo install` finds only `quatfarm` in the repository.

mod bench;
mod paced;
mod soak;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// The real worker, around a tracer that is slowed or broken to order.
    Worker(paced::Args),
    /// Inject faults at random while renders run, and check every image.
    Soak(soak::Args),
    /// Measure the farm. Build with --release, and leave the machine otherwise idle.
    Bench(bench::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Worker(args) => paced::run(args),
        Command::Soak(args) => soak::run(&args),
        Command::Bench(args) => bench::run(&args),
    }
}
