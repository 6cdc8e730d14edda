//! `quatfarm get`: wait for a render, and download its image with nothing but a kubeconfig.

mod download;
mod wait;

use std::path::{Path, PathBuf};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use quatfarm_scene::is_resource_name;

use crate::{
    cluster::ClusterFlags,
    flags::wrong_call,
    frame_folder,
    output::{self, Output},
    progress::progress_bar,
    signals,
};

const FRAMES_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The JuliaRender.
    name: String,
    /// A file, a folder, or - for standard output. A film needs a folder, and resumes in it [default: NAME-HASH.png or NAME-HASH/]
    #[arg(short, long, env = "QUATFARM_OUTPUT", value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let outcome = stop.run_until_cancelled(get(args)).await;
    outcome.context("interrupted; no file was written in part")?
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
        .find(|text| !is_resource_name(text))
    {
        return Err(wrong_call(format!("{wrong:?} is not a name in Kubernetes")));
    }
    let (film, status) = wait::until_stored(&client, name).await?;

    let download = status.download.with_context(|| {
        format!(
            "{name}: this farm serves no downloads, as its operator has no --download-service; the image is at {}",
            status.output.unwrap_or_default()
        )
    })?;
    let place = output::place_for(args.output.as_deref(), name, &film, true)?;
    let fetch = async |number: u32, path: &Path, bar: ProgressBar| {
        let (mut output, file) = (Output::create(path)?, film.stored_name(number));
        let fetched = download::fetch(&client, &download, name, &file, &mut output, bar).await;
        fetched.with_context(|| format!("{name}: cannot download {file}"))?;
        output
            .finish()
            .with_context(|| format!("cannot write {}", path.display()))
    };
    let bar = progress_bar(name, 1).with_message("downloading");
    if film.is_still() {
        fetch(0, &place, bar).await?;
    } else {
        let missing = frame_folder::missing(&place, &film)?;
        bar.set_length(missing.len() as u64);
        let frames = stream::iter(missing).map(async |number| {
            fetch(
                number,
                &frame_folder::frame_path(&place, &film, number),
                ProgressBar::hidden(),
            )
            .await
        });
        let fetched = frames
            .buffer_unordered(FRAMES_AT_ONCE)
            .inspect_ok(|()| bar.inc(1));
        fetched.try_collect::<()>().await?;
        bar.finish_and_clear();
    }
    output::announce(&place)
}
