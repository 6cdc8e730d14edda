use anyhow::Context;
use quatfarm_operator::{ByNamespace, Limits, Operator};
use quatfarm_queue::Role;

use super::{Daemon, DaemonFlags};

#[derive(clap::Args)]
pub struct Args {
    /// The highest priority that a namespace's renders get, as in art=10,*=0 [default: no cap]
    #[arg(
        long,
        env = "QUATFARM_MAX_PRIORITY",
        value_name = "CAPS",
        allow_hyphen_values = true
    )]
    max_priority: Option<ByNamespace<i32>>,
    /// The most workers on a namespace's renders together, as in art=16,*=4 [default: no cap]
    #[arg(long, env = "QUATFARM_MAX_WORKERS", value_name = "CAPS")]
    max_workers: Option<ByNamespace<u32>>,
    /// The most estimated work in one render, in seconds of one GPU.
    #[arg(
        long,
        env = "QUATFARM_MAX_GPU_SECONDS",
        value_name = "SECONDS",
        default_value = "86400"
    )]
    max_gpu_seconds: u32,
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = kube::Config::infer()
        .await
        .context("cannot find a cluster; set KUBECONFIG")?;
    tracing::info!(api_server = %config.cluster_url, "operator started");
    let client = kube::Client::try_from(config)?;
    let daemon = Daemon::start(args.daemon, Role::Dispatcher).await?;
    let limits = Limits {
        max_priority: args.max_priority.unwrap_or_default(),
        max_workers: args.max_workers.unwrap_or_default(),
        max_gpu_seconds: args.max_gpu_seconds.into(),
    };
    let operator = Operator::new(
        client,
        daemon.queue.clone(),
        limits,
        daemon.name.clone(),
        &daemon.registry,
    )?;
    let listed = operator.listed();
    daemon
        .serve_health(move || (!*listed.borrow()).then(|| "waiting for the API server".into()))
        .await?;
    Ok(operator.run(daemon.stop).await?)
}
