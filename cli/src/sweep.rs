//! `quatfarm sweep`: one scene at several worker counts, and the speedup that follows.

use std::{io::Write, path::PathBuf, time::Duration};

use anyhow::Context;
use clap::builder::BoolishValueParser;
use quatfarm_dispatcher::EmbeddedFarm;
use quatfarm_scene::{Backend, Manifest};
use quatfarm_store::Output;
use quatfarm_sweep::{Cluster, Design, Experiment, Place, Report};

use crate::{
    cluster::ClusterFlags,
    flags::{LanFlags, ManifestFlags, wrong_call},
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

pub async fn run(args: Args) -> anyhow::Result<()> {
    let [manifest]: [Manifest; 1] = (args.manifest.read()?.try_into()).map_err(|all: Vec<_>| {
        wrong_call(format!(
            "a sweep takes one render, and the manifest holds {}",
            all.len()
        ))
    })?;
    let say = |news: &str| say!("{news}");
    let usual_wait = if args.lan.nats.is_some() { 10 } else { 600 };
    let design = Design {
        backends: args.backend,
        counts: args.workers.into_iter().chain([1]).collect(),
        repeats: args.repeats,
        seconds: args.seconds.map(f64::from),
        portions: args.portions,
        patience: Duration::from_secs(args.wait.unwrap_or(usual_wait).into()),
    };
    let experiment = Experiment::new(&manifest, design, say).map_err(wrong_call)?;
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
        .map(|path| {
            args.manifest
                .protect_from(path)
                .and_then(|()| Output::create(path))
        })
        .collect::<anyhow::Result<Vec<_>>>()?;

    let stop = signals::stop_token()?;
    let mut place = match args.lan.options() {
        Some(nats) => Place::Embedded(EmbeddedFarm::start(&nats).await?),
        None => Place::Cluster(Cluster::new(
            args.cluster
                .or_namespace(manifest.namespace.clone())
                .connect()
                .await?,
            say,
        )),
    };
    let outcome = stop.run_until_cancelled(experiment.run(&mut place)).await;
    place.close().await;
    let report: Report = outcome.context("interrupted")??;

    let json = serde_json::to_string_pretty(&report)? + "\n";
    for (mut output, text) in outputs
        .into_iter()
        .zip([&json, &report.csv(), &report.svg()])
    {
        output.write(text.as_bytes())?;
        output.finish()?;
    }
    write!(
        std::io::stdout(),
        "{}",
        if args.json { json } else { report.to_string() }
    )?;
    say!(
        "wrote {}.{{json,csv,svg}}",
        args.output.join(stem).display()
    );
    Ok(())
}
