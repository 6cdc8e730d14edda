//! `quatfarm get`: wait for a render, and download its image with nothing but a kubeconfig.

mod delivery;
mod partial;
mod transfer;

use std::{cell::RefCell, path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use kube::Client;
use quatfarm_crd::{
    JuliaRenderStatus, Phase, Reason,
    archive::Archive,
    follow::{self, News, NoSuchRender},
};
use quatfarm_protocol::{ResultId, Right};
use quatfarm_scene::{Film, Render};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::delivery::{Delivery, Target};
use crate::{
    cluster::Selection,
    flags::wrong_call,
    output::names_a_folder,
    progress::progress_bar,
    results::{ResultFlags, Results, Source, is_not_stored, parse_hash},
    signals,
};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Listing a long film's frames keeps a stitcher busy for no more than a tenth of the time.
const REST_PER_LOOK: u32 = 9;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    renders: Selection,
    /// The stored result with this hash, or with one that starts so, as quatfarm ls shows it.
    #[arg(long, value_parser = parse_hash, conflicts_with = "selector")]
    hash: Option<String>,
    /// Do not wait: write what is done so far. A picture's missing rows are striped.
    #[arg(long, conflicts_with_all = ["hash", "store"])]
    partial: bool,
    /// A file, a folder, or - for standard output. A film needs a folder or an .mp4 file, and resumes [default: NAME-HASH.png or NAME-HASH/]
    #[arg(short, long, env = "QUATFARM_OUTPUT", value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    results: ResultFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let outcome = stop.run_until_cancelled(get_all(&args)).await;
    outcome.context("interrupted; run it again to go on")?
}

/// One that fails does not keep the others back.
async fn get_all(args: &Args) -> anyhow::Result<()> {
    let names = args.renders.names(&args.results.cluster).await?;
    let target = Target {
        requested: args.output.as_deref(),
        alone: names.len() == 1,
    };
    if !target.alone && target.requested.is_some_and(|path| !names_a_folder(path)) {
        return Err(wrong_call(format!(
            "there are {} renders, so -o must name a folder: end it with /",
            names.len()
        )));
    }
    let results = args.results.open(false).await?;
    let client = results.client().filter(|_| args.hash.is_none());
    let mut failures = 0;
    for name in &names {
        let outcome = match client {
            None => get_stored(&results, args.hash.as_deref(), name, target).await,
            Some(client) if args.partial => get_partial(client, name, target).await,
            Some(client) => match get_live(client, name, target).await {
                Err(error) if error.is::<NoSuchRender>() => {
                    get_stored(&results, args.hash.as_deref(), name, target)
                        .await
                        .map_err(|cause| cause.context(error))
                }
                outcome => outcome,
            },
        };
        match outcome {
            Err(error) if target.alone => return Err(error),
            Err(error) => {
                say!("error: {}", quatfarm_crd::cause(&error));
                failures += 1;
            }
            Ok(()) => {}
        }
    }
    anyhow::ensure!(
        failures == 0,
        "{failures} of {} renders could not be downloaded",
        names.len()
    );
    Ok(())
}

async fn get_stored(
    results: &Results,
    hash: Option<&str>,
    name: &str,
    target: Target<'_>,
) -> anyhow::Result<()> {
    let found = results.matching(&[name.into()], hash).await?;
    let id = match &found[..] {
        [] => bail!(
            "{name} has no {}stored result in {}",
            if hash.is_some() { "such " } else { "" },
            results.place()
        ),
        [only] => only.id.clone(),
        several => bail!(
            "{name} has {} stored results; choose one of those that `quatfarm ls {name}` shows, with --hash and -n",
            several.len()
        ),
    };
    let source = results.source(&id.namespace, Right::Read).await?;
    let contents = source.contents(&id).await?;
    let mut delivery = Delivery::of_stored(source, id, &contents, target)?;
    delivery.fetch(&contents.numbers, true).await?;
    delivery.finish()
}

fn film_of(spec: Value) -> anyhow::Result<Film> {
    Ok(Render::from_spec(spec)
        .context("this quatfarm cannot read the render; is it older than the farm?")?
        .film)
}

fn source_of(
    client: &Client,
    name: &str,
    film: &Film,
    status: &JuliaRenderStatus,
) -> anyhow::Result<(Source, ResultId)> {
    let from = status.download.clone().with_context(|| {
        let output = status.output.as_ref().map(|url| format!("; the image is at {url}, and --store gets it from there")).unwrap_or_default();
        format!("{name}: this farm serves no downloads, as its operator has no --download-service{output}")
    })?;
    let id = ResultId {
        namespace: client.default_namespace().into(),
        name: name.into(),
        hash: film.hash(),
    };
    Ok((Archive::of_render(client.clone(), &id, from).into(), id))
}

async fn get_partial(client: &Client, name: &str, target: Target<'_>) -> anyhow::Result<()> {
    let mut render = follow::renders(client.clone()).get(name).await?;
    let status = JuliaRenderStatus::of(&render);
    anyhow::ensure!(status.is_current(&render), "{name} has not started");
    if status.phase == Some(Phase::Succeeded) {
        return get_live(client, name, target).await;
    }
    let film = film_of(render.data["spec"].take())?;
    let (source, id) = source_of(client, name, &film, &status)?;
    partial::write(source, id, film, target).await
}

async fn get_live(client: &Client, name: &str, target: Target<'_>) -> anyhow::Result<()> {
    let (bar, mut said, latest) = (progress_bar(name, 1), String::new(), RefCell::new(None));
    let mut show = |news: News| {
        if let News::Status(spec, status) = news {
            bar.set_length(status.tiles_total.unwrap_or(1) as u64);
            bar.set_position(status.tiles_done.unwrap_or(0) as u64);
            latest.replace(
                Some((spec.clone(), status.clone()))
                    .filter(|_| status.frames.is_some() && status.download.is_some()),
            );
        }
        // On lines of their own, since a cause is longer than the bar has room for.
        if std::mem::replace(&mut said, news.to_string()) != said {
            bar.suspend(|| say!("{name}: {said}"));
        }
    };
    let deliver = |kept: Option<Delivery>, spec: Value, status: &JuliaRenderStatus| {
        let film = film_of(spec)?;
        match kept.filter(|delivery| delivery.is_of(&film)) {
            Some(delivery) => Ok(delivery),
            None => source_of(client, name, &film, status)
                .and_then(|(source, id)| Delivery::new(source, id, film, target)),
        }
    };
    let mut early = None;
    // Whatever goes wrong with a frame now is tried again at the end.
    let frames_as_they_finish = async {
        loop {
            sleep(LOOK_EVERY).await;
            let Some((spec, status)) = latest.take() else {
                continue;
            };
            let delivery = deliver(early.take(), spec, &status)?;
            let (delivery, start) = (early.insert(delivery), Instant::now());
            let numbers = delivery.finished_frames().await.unwrap_or_default();
            let rest = start.elapsed() * REST_PER_LOOK;
            let _ = delivery.fetch(&numbers, false).await;
            sleep(rest).await;
        }
    };
    let renders = follow::renders(client.clone());
    let (spec, status) = tokio::select! {
        outcome = follow::until_succeeded(&renders, name, &mut show) => outcome?,
        failure = frames_as_they_finish => return failure,
    };
    if status.reason() == Some(Reason::EmptyImage) {
        show(News::Status(&spec, &status));
    }
    bar.finish_and_clear();
    let mut delivery = deliver(early, spec, &status)?;
    let advise = |error: anyhow::Error| match is_not_stored(&error) {
        true => anyhow::anyhow!("{error:#}; `quatfarm retry {name}` renders it again"),
        false => error,
    };
    delivery.fetch_the_rest().await.map_err(advise)?;
    delivery.finish()
}
