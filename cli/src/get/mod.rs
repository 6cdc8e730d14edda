//! `quatfarm get`: wait for a render, and download its image with nothing but a kubeconfig.

mod download;
mod wait;

use std::path::PathBuf;

use anyhow::Context;

use crate::{
    cluster::{ClusterFlags, is_name},
    flags::wrong_call,
    output::{self, Output},
    signals,
};

#[derive(clap::Args)]
pub struct Args {
    /// The JuliaRender.
    name: String,
    /// A file, a folder, or - for standard output [default: NAME-HASH.png]
    #[arg(short, long, env = "QUATFARM_OUTPUT", value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let outcome = stop.run_until_cancelled(get(args)).await;
    outcome.context("interrupted; no file was written")?
}

async fn get(args: Args) -> anyhow::Result<()> {
    let client = args.cluster.connect().await?;
    // `kubectl apply` prints the kind before the name.
    let name = args
        .name
        .strip_prefix("juliarender.quatfarm.dev/")
        .unwrap_or(&args.name);
    if let Some(wrong) = [name, client.default_namespace()]
        .iter()
        .find(|text| !is_name(text))
    {
        return Err(wrong_call(format!("{wrong:?} is not a name in Kubernetes")));
    }
    let status = wait::until_stored(&client, name).await?;
    let hash = status.scene_hash.filter(|hash| is_name(hash));
    let (hash, download) = hash.zip(status.download).with_context(|| {
        format!(
            "{name}: this farm serves no downloads, as its operator has no --download-service; the image is at {}",
            status.output.unwrap_or_default()
        )
    })?;
    let path = output::path_for(args.output.as_deref(), name, &hash);
    let mut output = Output::create(&path)?;
    download::fetch(
        &client,
        &download,
        name,
        &format!("{hash}.png"),
        &mut output,
    )
    .await
    .with_context(|| format!("{name}: cannot download the image"))?;
    output
        .finish()
        .with_context(|| format!("cannot write {}", path.display()))?;
    output::announce(&path)
}
