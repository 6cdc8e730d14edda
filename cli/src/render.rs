//! `quatfarm render`: a manifest to a picture, on this machine.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use quatfarm_engine::{Engine, EngineError};
use quatfarm_scene::{Manifest, Precision, tile_rows};

use crate::{
    flags::{Backend, EngineFlags, wrong_call},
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
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut manifests = manifests::read(&args.file)?;
    if manifests.len() > 1
        && args
            .output
            .as_deref()
            .is_some_and(|path| !output::names_a_folder(path))
    {
        return Err(wrong_call(format!(
            "the manifest holds {} renders, so -o must name a folder: end it with /",
            manifests.len()
        )));
    }
    for manifest in &mut manifests {
        let scheduling = &mut manifest.render.scheduling;
        scheduling.tile_rows = args.tile_rows.or(scheduling.tile_rows);
    }
    // Only now, so that Ctrl-C still ends a wait on standard input.
    let stop = signals::stop_token()?;
    let cancel = Arc::new(AtomicBool::new(false));
    tokio::spawn({
        let cancel = cancel.clone();
        async move {
            stop.cancelled().await;
            cancel.store(true, Ordering::Relaxed);
        }
    });
    tokio::task::block_in_place(|| render_all(&manifests, &args, &cancel))
}

fn render_all(manifests: &[Manifest], args: &Args, cancel: &AtomicBool) -> anyhow::Result<()> {
    let mut started: Option<(Backend, Engine)> = None;
    for manifest in manifests {
        let backend = backend_for(manifest, args.engine.backend)?;
        let (_, engine) = match started.take().filter(|(last, _)| *last == backend) {
            Some(same) => started.insert(same),
            None => started.insert((
                backend,
                Engine::new(args.engine.with_backend(backend).options())?,
            )),
        };
        let path = output::path_for(
            args.output.as_deref(),
            &manifest.name,
            &manifest.render.frame.hash(),
        );
        render_one(manifest, engine, &path, cancel).with_context(|| manifest.name.clone())?;
    }
    Ok(())
}

/// The flag wins; `auto` follows the manifest's `scheduling.backend`.
fn backend_for(manifest: &Manifest, flag: Backend) -> anyhow::Result<Backend> {
    if flag == Backend::Gpu && manifest.render.frame.precision() == Precision::Double {
        bail!(
            "{}: --backend gpu: this view is too fine for a GPU's 32-bit numbers; use auto or cpu, which trace it in 64 bits",
            manifest.name
        );
    }
    Ok(match (flag, manifest.render.scheduling.backend) {
        (Backend::Auto, quatfarm_scene::Backend::Gpu) => Backend::Gpu,
        (Backend::Auto, quatfarm_scene::Backend::Cpu) => Backend::Cpu,
        (flag, _) => flag,
    })
}

fn render_one(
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
    bar.finish_and_clear();
    if !summary.hit {
        eprintln!("warning: {name}: {}", frame.why_empty());
    }
    let precision = if frame.precision() == Precision::Double {
        ", in 64 bits on the CPU"
    } else {
        ""
    };
    eprintln!(
        "{name}: {} x {} in {:.2} s on {}{precision}",
        frame.image.width,
        frame.image.height,
        started.elapsed().as_secs_f64(),
        engine.name(),
    );
    output::announce(path)
}

/// Drawn only on a terminal.
pub fn progress_bar(name: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}% {eta} {msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_prefix(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
