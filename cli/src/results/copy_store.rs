//! `quatfarm copy-store`: all that a farm has stored, into another store.

use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;
use indicatif::DecimalBytes;
use quatfarm_store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The old bucket or folder, which is left as it is. No stitcher may be writing to it.
    from: String,
    /// The new one.
    to: String,
    /// Do nothing if this copy has been made before.
    #[arg(long)]
    once: bool,
    /// With no credentials, ask the cloud's metadata service for them.
    #[arg(long, env = "QUATFARM_CLOUD_IDENTITY", value_parser = BoolishValueParser::new())]
    cloud_identity: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let old = super::open_existing(&args.from, args.cloud_identity)?;
    let new = Store::open(&args.to, args.cloud_identity).context("cannot open the new store")?;
    ensure!(old.url() != new.url(), "the two stores are the same");
    let (files, bytes) = new.copy_from(&old, args.once).await?;
    say!(
        "copied {files} files ({}) from {} to {}",
        DecimalBytes(bytes),
        old.url(),
        new.url()
    );
    Ok(())
}
