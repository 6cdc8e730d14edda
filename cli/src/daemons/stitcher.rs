use std::{net::SocketAddr, time::Duration};

use anyhow::Context;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use quatfarm_protocol::ByNamespace;
use quatfarm_queue::Role;
use quatfarm_stitcher::{Inventory, Stitcher, download_routes};
use quatfarm_store::Store;

use super::{Daemon, DaemonFlags, health};
use crate::flags::DownloadKey;

#[derive(clap::Args)]
pub struct Args {
    /// Where images go: s3://bucket/prefix, gs://bucket/prefix, az://container/prefix or a folder.
    /// Credentials come from the cloud's usual variables.
    #[arg(long, env = "QUATFARM_STORE", value_name = "URL", value_parser = NonEmptyStringValueParser::new())]
    store: String,
    /// Without such credentials, ask the cloud's metadata service for them.
    #[arg(long, env = "QUATFARM_CLOUD_IDENTITY", value_parser = BoolishValueParser::new())]
    cloud_identity: bool,
    /// Delete a namespace's results once they are this many days old, as in art=365,*=30 [default: keep them]
    #[arg(long, env = "QUATFARM_KEEP_DAYS", value_name = "DAYS")]
    keep_days: Option<ByNamespace<f64>>,
    /// How often to list the whole store, for its metrics, for --keep-days, and to notice what others have deleted.
    #[arg(long, env = "QUATFARM_INVENTORY_SECONDS", value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    inventory_seconds: u32,
    /// Where to serve images to `quatfarm get` [default: nowhere]
    #[arg(long, env = "QUATFARM_DOWNLOAD_LISTEN", value_name = "ADDR")]
    download_listen: Option<SocketAddr>,
    #[command(flatten)]
    download_key: DownloadKey,
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let store = Store::open(&args.store, args.cloud_identity).context("--store")?;
    let daemon = Daemon::start(args.daemon, Role::Stitcher).await?;
    if let Some(address) = args.download_listen {
        let routes = download_routes(
            store.clone(),
            daemon.queue.clone(),
            args.download_key.tickets()?,
        );
        health::listen(address, routes, "downloads").await?;
    }
    let mut stitcher = Stitcher::new(
        daemon.queue.clone(),
        store.clone(),
        &daemon.name,
        &daemon.registry,
    )?;
    let every = Duration::from_secs(args.inventory_seconds.into());
    stitcher.keep_inventory(Inventory::new(
        store,
        every,
        args.keep_days.unwrap_or_default(),
        &daemon.registry,
    )?);
    let trouble = stitcher.store_trouble();
    daemon
        .serve_health(move || {
            Some(format!(
                "waiting for the store: {}",
                trouble.borrow().as_ref()?
            ))
        })
        .await?;
    Ok(stitcher.run(daemon.stop).await?)
}
