use anyhow::Context;
use quatfarm_operator::{Election, Limits, Operator};
use quatfarm_protocol::ByNamespace;
use quatfarm_queue::Role;

use super::{Daemon, DaemonFlags};
use crate::flags::DownloadKey;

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
    /// A namespace whose results take this many gigabytes renders no more, as in art=500,*=50 [default: no quota]
    #[arg(long, env = "QUATFARM_QUOTA_GIGABYTES", value_name = "CAPS")]
    quota_gigabytes: Option<ByNamespace<f64>>,
    /// The ConfigMap, in the operator's namespace, that keeps the durations of recent renders.
    #[arg(
        long,
        env = "QUATFARM_HISTORY_CONFIGMAP",
        value_name = "NAME",
        default_value = "quatfarm-history"
    )]
    history_configmap: String,
    /// Scale the pools of these PodTemplates, in the operator's namespace [default: none]
    #[arg(
        long,
        env = "QUATFARM_POOLS",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    pools: Vec<String>,
    /// Work only while holding this Lease, in the operator's namespace. Each replica needs its own --name.
    #[arg(long, env = "QUATFARM_LEASE", value_name = "NAME")]
    lease: Option<String>,
    /// The stitchers' Service in the operator's namespace, whose port `download` serves `quatfarm get`.
    #[arg(long, env = "QUATFARM_DOWNLOAD_SERVICE", value_name = "NAME")]
    download_service: Option<String>,
    #[command(flatten)]
    download_key: DownloadKey,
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
        quota_gigabytes: args.quota_gigabytes.unwrap_or_default(),
    };
    let mut operator = Operator::new(
        client.clone(),
        daemon.queue.clone(),
        limits,
        daemon.name.clone(),
        &daemon.registry,
    )?;
    operator.keep_history(args.history_configmap);
    if let Some(service) = args.download_service {
        operator.offer_downloads(
            client.default_namespace().into(),
            service,
            args.download_key.tickets()?,
        );
    }
    let election = (args.lease).map(|lease| Election::new(client, lease, daemon.name.clone()));
    // A replica that stands by is ready, or no rollout could finish.
    let signs = [
        Some(operator.listed()),
        election.as_ref().map(Election::standing_by),
    ];
    daemon
        .serve_health(move || {
            let is_ready = signs.iter().flatten().any(|sign| *sign.borrow());
            (!is_ready).then(|| "waiting for the API server".into())
        })
        .await?;
    let work = async {
        if !args.pools.is_empty() {
            operator.scale(&args.pools, &daemon.registry)?;
        }
        operator.run(daemon.stop.clone()).await
    };
    Ok(match election {
        Some(election) => election.lead(&daemon.stop, work).await,
        None => work.await,
    }?)
}
