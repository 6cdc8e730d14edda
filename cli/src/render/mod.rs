//! `quatfarm render`: a manifest to a picture or a film, on this machine or on the workers of a NATS server.

mod here;
mod on_workers;
mod task;

use std::{io::Write, path::PathBuf, sync::atomic::AtomicBool};

use anyhow::Context;
use clap::builder::BoolishValueParser;
use indicatif::DecimalBytes;
use quatfarm_engine::{Engine, Options, estimate};
use quatfarm_scene::Manifest;

use self::task::Task;
use crate::{
    flags::{Backend, EngineFlags, LanFlags, ManifestFlags, wrong_call},
    output, runtime, signals,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestFlags,
    /// A .png or .exr file, a folder, or - for standard output. A film needs a folder or an .mp4 file [default: NAME-HASH.png or NAME-HASH/]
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
    #[command(flatten)]
    lan: LanFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let output = args.output.as_deref();
    let mut manifests = args
        .manifest
        .read_as(output.and_then(output::format_named_by))?;
    if manifests.len() > 1 && output.is_some_and(|path| !output::names_a_folder(path)) {
        let count = manifests.len();
        return Err(wrong_call(format!(
            "the manifest holds {count} renders, so -o must name a folder: end it with /"
        )));
    }
    for manifest in &mut manifests {
        apply_flags(manifest, args.tile_rows, args.engine.backend)?;
        if let Some(warning) = manifest.survey.warning() {
            say!("warning: {}: {warning}", manifest.name);
        }
    }
    let task = |manifest| {
        let Manifest { name, render, .. }: &Manifest = manifest;
        let place = output::Place::new(
            output,
            name,
            &render.film.hash(),
            &render.film,
            manifests.len() == 1,
        )?;
        args.manifest.protect_from(&place.path)?;
        Task::new(manifest, place)
    };
    if let Some(nats) = args.lan.options().filter(|_| !args.estimate) {
        if args.engine.backend == Backend::Reference {
            return Err(wrong_call(
                "with --nats, --backend chooses among the workers: auto, gpu or cpu",
            ));
        }
        return runtime::block_on(on_workers::render_all(&nats, &manifests, task));
    }
    // Only now, so that Ctrl-C still ends a wait on standard input.
    let cancel = signals::stop_flag()?;
    with_engines(
        &manifests,
        &args.engine,
        !args.estimate,
        |manifest, engine| match args.estimate {
            true => forecast(manifest, engine, &cancel),
            false => here::render(task(manifest)?, engine, &cancel),
        },
    )
}

fn apply_flags(
    manifest: &mut Manifest,
    tile_rows: Option<u32>,
    backend: Backend,
) -> anyhow::Result<()> {
    let scheduling = &mut manifest.render.scheduling;
    scheduling.tile_rows = tile_rows.or(scheduling.tile_rows);
    scheduling.backend = match backend {
        Backend::Gpu => quatfarm_scene::Backend::Gpu,
        Backend::Cpu | Backend::Reference => quatfarm_scene::Backend::Cpu,
        Backend::Auto => scheduling.backend,
    };
    manifest
        .survey
        .check_backend(scheduling.backend)
        .context(manifest.name.clone())?;
    Ok(())
}

/// Gives each manifest the engine that it asks for. One engine serves a run of manifests.
fn with_engines<'a>(
    manifests: &'a [Manifest],
    flags: &EngineFlags,
    starts_early: bool,
    work: impl Fn(&'a Manifest, &Engine) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let backend = |manifest: &Manifest| match (flags.backend, manifest.render.scheduling.backend) {
        (Backend::Auto, quatfarm_scene::Backend::Gpu) => Backend::Gpu,
        (Backend::Auto, quatfarm_scene::Backend::Cpu) => Backend::Cpu,
        (flag, _) => flag,
    };
    for run in manifests.chunk_by(|a, b| backend(a) == backend(b)) {
        let options = flags.with_backend(backend(&run[0])).options();
        let engine = Engine::new(Options {
            cost: starts_early
                .then(|| run.iter().map(|manifest| manifest.render.film.cost()).sum()),
            ..options
        })?;
        for manifest in run {
            work(manifest, &engine).with_context(|| manifest.name.clone())?;
        }
    }
    Ok(())
}

fn forecast(manifest: &Manifest, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<()> {
    let film = &manifest.render.film;
    let forecast = estimate(
        engine,
        film,
        engine.tile_rows(film, manifest.render.scheduling.tile_rows),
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
