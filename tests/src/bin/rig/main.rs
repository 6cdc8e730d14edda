//! Tools that run on the test rig.

mod paced;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// The real worker, around a tracer that is slowed or broken to order.
    Worker(paced::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Worker(args) => paced::run(args),
    }
}
