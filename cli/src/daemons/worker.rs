use std::sync::Arc;

use quatfarm_engine::Engine;
use quatfarm_queue::Role;
use quatfarm_worker::{Identity, Worker};

use super::{Daemon, DaemonFlags};
use crate::flags::EngineFlags;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: EngineFlags,
    /// The pool that it belongs to, for scaling and metrics.
    #[arg(long, env = "QUATFARM_POOL", default_value = "none")]
    pool: String,
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let engine = Arc::new(Engine::new(args.engine.options())?);
    let daemon = Daemon::start(args.daemon, Role::Worker).await?;
    let identity = Identity {
        name: daemon.name.clone(),
        pool: args.pool,
    };
    let worker = Worker::new(daemon.queue.clone(), engine, identity, &daemon.registry).await?;
    daemon.serve_health(|| None).await?;
    Ok(worker.run(daemon.stop).await?)
}
