use std::sync::Arc;

use clap::builder::BoolishValueParser;
use quatfarm_engine::Engine;
use quatfarm_queue::Role;
use quatfarm_worker::{Identity, Worker};

use super::{Daemon, DaemonFlags};
use crate::flags::{Backend, EngineFlags};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: EngineFlags,
    /// The pool that it belongs to, for scaling and metrics.
    #[arg(long, env = "QUATFARM_POOL", default_value = "none")]
    pool: String,
    /// Use only the cycles that nothing else wants. `auto` then means the CPU, since a GPU has no priorities.
    #[arg(long, env = "QUATFARM_LOW_PRIORITY", value_parser = BoolishValueParser::new())]
    pub low_priority: bool,
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let flags = match args.engine.backend {
        Backend::Auto if args.low_priority => args.engine.with_backend(Backend::Cpu),
        _ => args.engine,
    };
    let engine = Arc::new(Engine::new(flags.options())?);
    let daemon = Daemon::start(args.daemon, Role::Worker).await?;
    let identity = Identity {
        name: daemon.name.clone(),
        pool: args.pool,
    };
    let worker = Worker::new(daemon.queue.clone(), engine, identity, &daemon.registry).await?;
    daemon.serve_health(|| None).await?;
    Ok(worker.run(daemon.stop).await?)
}
