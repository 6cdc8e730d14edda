//! `quatfarm get`: wait for a render, and download its image with nothing but a kubeconfig.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use kube::Client;
use quatfarm_codec::{Inspection, Verdict};
use quatfarm_crd::{
    JuliaRenderStatus, Reason,
    download::{self, Step},
    follow::{self, News},
};
use quatfarm_scene::{Film, Render, is_resource_name};
use quatfarm_store::{
    Output,
    frame_folder::{self, FrameFolder},
    keys,
};

use crate::{
    cluster::ClusterFlags, flags::wrong_call, output::Place, progress::progress_bar, signals,
};

const FRAMES_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The JuliaRender.
    name: String,
    /// A file, a folder, or - for standard output. A film needs a folder or an .mp4 file, and resumes [default: NAME-HASH.png or NAME-HASH/]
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
    let (film, status) = until_stored(&client, name).await?;

    let download = status.download.with_context(|| {
        format!(
            "{name}: this farm serves no downloads, as its operator has no --download-service; the image is at {}",
            status.output.unwrap_or_default()
        )
    })?;
    let place = Place::new(args.output.as_deref(), name, &film, true)?;
    let folder = (!film.is_still())
        .then(|| FrameFolder::open(&place.path, &film))
        .transpose()?;
    let fetch = async |number: u32, path: &Path, bar: ProgressBar| {
        let (mut output, file) = (Output::create(path)?, keys::stored_name(&film, number));
        let mut inspection = Inspection::new(0);
        let fetched = download::fetch(&client, &download, name, &file, |step| {
            match step {
                Step::Waiting(cause) => say!("waiting for a stitcher: {cause}"),
                Step::Length(length) => {
                    inspection = Inspection::new(length);
                    bar.set_length(length);
                }
                Step::Bytes(bytes) => {
                    inspection.feed(bytes);
                    output.write(bytes)?;
                    bar.inc(bytes.len() as u64);
                }
            }
            Ok(())
        });
        fetched
            .await
            .with_context(|| format!("{name}: cannot download {file}"))?;
        let Verdict::Whole { revision } = inspection.verdict(&film.frame(number)?) else {
            bail!(
                "{name}: {file} has been damaged or replaced in the store; create the resource anew to render it again"
            );
        };
        folder
            .iter()
            .try_for_each(|folder| folder.admit(revision))?;
        output.finish()
    };
    let bar = progress_bar(name, 1).with_message("downloading");
    if let Some(folder) = &folder {
        let missing = folder.missing.clone();
        bar.set_length(missing.len() as u64);
        let frames = stream::iter(missing).map(async |number| {
            fetch(
                number,
                &frame_folder::frame_path(&place.path, &film, number),
                ProgressBar::hidden(),
            )
            .await
        });
        let fetched = frames
            .buffer_unordered(FRAMES_AT_ONCE)
            .inspect_ok(|()| bar.inc(1));
        fetched.try_collect::<()>().await?;
        bar.finish_and_clear();
    } else {
        fetch(0, &place.path, bar).await?;
    }
    place.finish(&film)
}

async fn until_stored(client: &Client, name: &str) -> anyhow::Result<(Film, JuliaRenderStatus)> {
    let (bar, mut said) = (progress_bar(name, 1), String::new());
    let mut show = |news: News| {
        if let News::Status(status) = news {
            bar.set_length(status.tiles_total.unwrap_or(1) as u64);
            bar.set_position(status.tiles_done.unwrap_or(0) as u64);
        }
        // On lines of their own, since a cause is longer than the bar has room for.
        if std::mem::replace(&mut said, news.to_string()) != said {
            bar.suspend(|| say!("{name}: {said}"));
        }
    };
    let (spec, status) =
        follow::until_succeeded(&follow::renders(client.clone()), name, &mut show).await?;
    if status.reason() == Some(Reason::EmptyImage) {
        show(News::Status(&status));
    }
    let render = Render::from_spec(spec)
        .context("this quatfarm cannot read the render; is it older than the farm?")?;
    Ok((render.film, status))
}
