//! `quatfarm sweep`: one scene at several worker counts, and the speedup that follows.

mod cluster;
mod experiment;

use std::{io::Write, path::PathBuf};

use anyhow::Context;
use clap::builder::BoolishValueParser;
use quatfarm_crd::RenderTotals;
use quatfarm_scene::{Backend, Frame, Manifest, Scheduling};
use quatfarm_sweep::Report;

use self::{cluster::Cluster, experiment::Experiment};
use crate::{
    cluster::ClusterFlags,
    flags::{LanFlags, ManifestFlags, wrong_call},
    lan::Lan,
    output::Output,
    signals,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestFlags,
    /// The worker counts to measure. 1 is always among them.
    #[arg(long, env = "QUATFARM_WORKERS", value_name = "COUNTS", value_delimiter = ',', default_value = "1,2,3,4,5",
        value_parser = clap::value_parser!(u32).range(1..=100_000))]
    workers: Vec<u32>,
    /// Runs at each count.
    #[arg(long, env = "QUATFARM_REPEATS", default_value = "3", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// Change the scene's samples and size until it takes this long on one worker of the first backend.
    #[arg(long, env = "QUATFARM_SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    seconds: Option<u32>,
    /// Cut the image into one equal band for each worker, and not into small pulled tiles.
    #[arg(long, env = "QUATFARM_PORTIONS", value_parser = BoolishValueParser::new())]
    portions: bool,
    /// gpu, cpu, or both for a sweep of each [default: the manifest's, or GPUs if the farm has any]
    #[arg(long, env = "QUATFARM_BACKEND", value_delimiter = ',', value_parser = backend)]
    backend: Vec<Backend>,
    /// How long to wait for enough workers before going on with fewer [default: 600, or 10 with --nats]
    #[arg(long, env = "QUATFARM_WAIT", value_name = "SECONDS")]
    wait: Option<u32>,
    /// Print JSON and not a table.
    #[arg(long, env = "QUATFARM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    /// The folder for NAME-sweep.json, .csv and .svg.
    #[arg(
        short,
        long,
        env = "QUATFARM_OUTPUT",
        value_name = "FOLDER",
        default_value = "."
    )]
    output: PathBuf,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    lan: LanFlags,
}

fn backend(text: &str) -> Result<Backend, String> {
    if text.eq_ignore_ascii_case("auto") {
        Ok(Backend::Any)
    } else {
        text.to_owned().try_into()
    }
}

/// One render to time. Its image is stored as any other, and then thrown away.
struct Trial<'a> {
    frame: &'a Frame,
    scheduling: Scheduling,
    /// The name under which the farm's metrics keep its time; a warm-up has none.
    title: Option<&'a str>,
}

struct Timed {
    /// From submission to the stored image.
    seconds: f64,
    workers: u32,
    totals: RenderTotals,
}

enum Place {
    Cluster(Cluster),
    Lan(Lan),
}

impl Place {
    async fn time(&mut self, trial: Trial<'_>) -> anyhow::Result<Timed> {
        let lan = match self {
            Self::Cluster(cluster) => return cluster.time(trial).await,
            Self::Lan(lan) => lan,
        };
        let started = std::time::Instant::now();
        let finished = lan
            .render(
                "sweep",
                &trial.frame.clone().into(),
                trial.scheduling,
                &indicatif::ProgressBar::hidden(),
            )
            .await?;
        let seconds = started.elapsed().as_secs_f64();
        std::fs::remove_dir_all(lan.folder_of("sweep"))?;
        let totals = quatfarm_operator::totals_of(&finished.stored, finished.shared, seconds);
        Ok(Timed {
            seconds,
            workers: finished.stored.totals.workers.len() as u32,
            totals: totals.context("no tile was traced")?,
        })
    }

    /// Asks for `count` workers to be kept running. A farm without a cluster has those that it has.
    async fn keep_workers(&mut self, count: u32, backend: Backend) -> anyhow::Result<()> {
        match self {
            Self::Cluster(cluster) => cluster.keep_workers(count, backend).await,
            Self::Lan(_) => Ok(()),
        }
    }

    async fn close(self) {
        match self {
            Self::Cluster(cluster) => cluster.close().await,
            Self::Lan(lan) => lan.close().await,
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let [manifest]: [Manifest; 1] = (args.manifest.read()?.try_into()).map_err(|all: Vec<_>| {
        wrong_call(format!(
            "a sweep takes one render, and the manifest holds {}",
            all.len()
        ))
    })?;
    let experiment = Experiment::new(&manifest, &args)?;
    // Opened first, so that a folder that cannot be written costs no sweep.
    let stem = format!(
        "{:.200}-sweep{}",
        manifest.name,
        if args.portions { "-portions" } else { "" }
    );
    let paths =
        ["json", "csv", "svg"].map(|extension| args.output.join(format!("{stem}.{extension}")));
    let outputs = paths
        .iter()
        .map(|path| Output::create(path))
        .collect::<anyhow::Result<Vec<_>>>()?;

    let stop = signals::stop_token()?;
    let mut place = match args.lan.options() {
        Some(nats) => Place::Lan(Lan::start(&nats).await?),
        None => Place::Cluster(
            Cluster::connect(args.cluster.or_namespace(manifest.namespace.clone())).await?,
        ),
    };
    let outcome = stop.run_until_cancelled(experiment.run(&mut place)).await;
    place.close().await;
    let report: Report = outcome.context("interrupted")??;

    let json = serde_json::to_string_pretty(&report)? + "\n";
    for (mut output, text) in outputs
        .into_iter()
        .zip([&json, &report.csv(), &report.svg()])
    {
        output.write_all(text.as_bytes())?;
        output.finish()?;
    }
    write!(
        std::io::stdout(),
        "{}",
        if args.json { json } else { report.to_string() }
    )?;
    eprintln!(
        "wrote {}.{{json,csv,svg}}",
        args.output.join(stem).display()
    );
    Ok(())
}
