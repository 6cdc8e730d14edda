//! `quatfarm render`: a manifest to a picture, on this machine or on the workers of a NATS server.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use quatfarm_engine::{Engine, EngineError};
use quatfarm_scene::{Manifest, Precision, tile_rows};
use tokio_util::sync::CancellationToken;

use crate::{
    estimate::estimate,
    flags::{Backend, EngineFlags, NatsSecurity, wrong_call},
    lan::Lan,
    manifests,
    output::{self, Output},
    signals,
};

#[derive(clap::Args)]
pub struct Args {
    /// A manifest in YAML or JSON, or - for standard input.
    file: PathBuf,
    /// A file, a folder, or - for standard output [default: NAME-HASH.png]
    #[arg(short, long, env = "QUATFARM_OUTPUT", value_name = "PATH")]
    output: Option<PathBuf>,
    /// Sets scheduling.tileRows.
    #[arg(long, env = "QUATFARM_TILE_ROWS", value_parser = clap::value_parser!(u32).range(1..=131_072))]
    tile_rows: Option<u32>,
    /// Render nothing: forecast the time on this machine, and the file's size, from a sparse sample.
    #[arg(long, env = "QUATFARM_ESTIMATE", value_parser = BoolishValueParser::new())]
    estimate: bool,
    #[command(flatten)]
    engine: EngineFlags,
    /// Trace on the workers that have joined this NATS server, and not on this machine.
    #[arg(
        long,
        env = "QUATFARM_NATS",
        value_name = "URL",
        hide_env_values = true
    )]
    nats: Option<String>,
    #[command(flatten)]
    security: NatsSecurity,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut manifests = manifests::read(&args.file)?;
    let output = args.output.as_deref();
    if manifests.len() > 1 && output.is_some_and(|path| !output::names_a_folder(path)) {
        let count = manifests.len();
        return Err(wrong_call(format!(
            "the manifest holds {count} renders, so -o must name a folder: end it with /"
        )));
    }
    for manifest in &mut manifests {
        apply_flags(manifest, args.tile_rows, args.engine.backend)?;
    }
    // Only now, so that Ctrl-C still ends a wait on standard input.
    let stop = signals::stop_token()?;
    if let Some(url) = args.nats.filter(|_| !args.estimate) {
        if args.engine.backend == Backend::Reference {
            return Err(wrong_call(
                "with --nats, --backend chooses among the workers: auto, gpu or cpu",
            ));
        }
        let mut lan = Lan::start(&args.security.options(url)).await?;
        let outcome = stop
            .run_until_cancelled(on_workers(&mut lan, &manifests, output))
            .await;
        lan.close().await;
        return outcome.context("interrupted; no file was written")?;
    }
    let cancel = flag_for(stop);
    tokio::task::block_in_place(|| {
        with_engines(&manifests, args.engine, |manifest, engine| {
            match args.estimate {
                true => forecast(manifest, engine, &cancel),
                false => here(manifest, engine, &path_for(output, manifest), &cancel),
            }
        })
    })
}

fn apply_flags(
    manifest: &mut Manifest,
    tile_rows: Option<u32>,
    backend: Backend,
) -> anyhow::Result<()> {
    let scheduling = &mut manifest.render.scheduling;
    scheduling.tile_rows = tile_rows.or(scheduling.tile_rows);
    scheduling.backend = match backend {
        Backend::Gpu if manifest.render.frame.precision() == Precision::Double => bail!(
            "{}: --backend gpu: this view is too fine for a GPU's 32-bit numbers; use auto or cpu, which trace it in 64 bits",
            manifest.name
        ),
        Backend::Gpu => quatfarm_scene::Backend::Gpu,
        Backend::Cpu | Backend::Reference => quatfarm_scene::Backend::Cpu,
        Backend::Auto => scheduling.backend,
    };
    Ok(())
}

fn path_for(output: Option<&Path>, manifest: &Manifest) -> PathBuf {
    output::path_for(output, &manifest.name, &manifest.render.frame.hash())
}

fn flag_for(stop: CancellationToken) -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = flag.clone();
    tokio::spawn(async move {
        stop.cancelled().await;
        raised.store(true, Ordering::Relaxed);
    });
    flag
}

/// Gives each manifest the engine that it asks for. One engine serves a run of manifests.
fn with_engines(
    manifests: &[Manifest],
    flags: EngineFlags,
    work: impl Fn(&Manifest, &Engine) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let backend = |manifest: &Manifest| match (flags.backend, manifest.render.scheduling.backend) {
        (Backend::Auto, quatfarm_scene::Backend::Gpu) => Backend::Gpu,
        (Backend::Auto, quatfarm_scene::Backend::Cpu) => Backend::Cpu,
        (flag, _) => flag,
    };
    for run in manifests.chunk_by(|a, b| backend(a) == backend(b)) {
        let engine = Engine::new(flags.with_backend(backend(&run[0])).options())?;
        for manifest in run {
            work(manifest, &engine).with_context(|| manifest.name.clone())?;
        }
    }
    Ok(())
}

fn forecast(manifest: &Manifest, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<()> {
    let frame = &manifest.render.frame;
    let forecast = estimate(
        engine,
        frame,
        tile_rows(frame, manifest.render.scheduling.tile_rows),
        cancel,
    )?;
    let (name, size) = (&manifest.name, DecimalBytes(forecast.bytes as u64));
    Ok(writeln!(
        std::io::stdout(),
        "{name}: about {:.2} s on {}, and {size}",
        forecast.seconds,
        engine.name()
    )?)
}

fn here(
    manifest: &Manifest,
    engine: &Engine,
    path: &Path,
    cancel: &AtomicBool,
) -> anyhow::Result<()> {
    let (name, frame) = (&manifest.name, &manifest.render.frame);
    let started = Instant::now();
    let mut output = Output::create(path)?;
    let bar = progress_bar(name, frame.image.height.into());
    let tile_rows = tile_rows(frame, manifest.render.scheduling.tile_rows);
    let summary = match engine.render_to(name, frame, tile_rows, &mut output, cancel, |rows| {
        bar.set_position(rows.into())
    }) {
        Err(EngineError::Cancelled) => bail!("interrupted; {} was not written", path.display()),
        Err(EngineError::Write(error)) => bail!("cannot write {}: {error}", path.display()),
        outcome => outcome?,
    };
    output
        .finish()
        .with_context(|| format!("cannot write {}", path.display()))?;
    drop(bar);
    report(manifest, !summary.hit, started, &engine.name());
    output::announce(path)
}

async fn on_workers(
    lan: &mut Lan,
    manifests: &[Manifest],
    output: Option<&Path>,
) -> anyhow::Result<()> {
    for manifest in manifests {
        let (name, render, path) = (&manifest.name, &manifest.render, path_for(output, manifest));
        let started = Instant::now();
        let mut output = Output::create(&path)?;
        let bar = progress_bar(name, render.frame.image.height.into());
        let finished = lan
            .render(name, &render.frame, render.scheduling.clone(), &bar)
            .await
            .context(name.clone())?;
        let copied = std::io::copy(&mut File::open(&finished.file)?, &mut output)
            .and_then(|_| output.finish());
        copied.with_context(|| format!("cannot write {}", path.display()))?;
        std::fs::remove_file(&finished.file)?;
        drop(bar);
        let workers = finished.stored.totals.workers.len();
        report(
            manifest,
            finished.stored.empty,
            started,
            &format!("{workers} worker(s)"),
        );
        output::announce(&path)?;
    }
    Ok(())
}

fn report(manifest: &Manifest, empty: bool, started: Instant, tracer: &str) {
    let (name, frame) = (&manifest.name, &manifest.render.frame);
    if empty {
        eprintln!("warning: {name}: {}", frame.why_empty());
    }
    let precision = if frame.precision() == Precision::Double {
        ", in 64 bits on the CPU"
    } else {
        ""
    };
    let (width, height, seconds) = (
        frame.image.width,
        frame.image.height,
        started.elapsed().as_secs_f64(),
    );
    eprintln!("{name}: {width} x {height} in {seconds:.2} s on {tracer}{precision}");
}

/// Drawn only on a terminal.
pub fn progress_bar(name: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}% {eta} {msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_prefix(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
