//! Renders on this machine.

use std::{
    cell::Cell,
    io::BufWriter,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use anyhow::{Context, bail};
use quatfarm_engine::{Engine, EngineError};

use super::task::Task;
use crate::output::Output;

/// Small frames are made several at once, so that tracing goes on while their files are synced.
const PIXELS_AT_ONCE: u64 = 4 << 20;
const SPARE_FRAMES: usize = 6;

pub fn render(task: Task, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<()> {
    let image = task.film().first().image.output();
    let affordable =
        (PIXELS_AT_ONCE / (u64::from(image.width) * u64::from(image.height))).max(1) as usize;
    let at_once = task
        .missing
        .len()
        .min(affordable)
        .min(engine.lanes() + SPARE_FRAMES);
    let next = AtomicUsize::new(0);
    let work = || {
        let mut own = std::iter::from_fn(|| task.missing.get(next.fetch_add(1, Ordering::Relaxed)));
        let outcome = own.try_fold(false, |hit, number| {
            Ok(hit | frame(&task, *number, engine, cancel)?)
        });
        outcome.inspect_err(|_| next.store(task.missing.len(), Ordering::Relaxed))
    };
    let hits: anyhow::Result<Vec<bool>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..at_once).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a frame's thread does not panic"))
            .collect()
    });
    task.finish(hits?.contains(&true), &engine.name())
}

/// Returns whether some ray hit.
fn frame(task: &Task, number: u32, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<bool> {
    let (film, path) = (task.film(), task.path(number));
    let tile_rows = film.tile_rows(task.manifest.render.scheduling.tile_rows);
    let mut output = BufWriter::with_capacity(1 << 16, Output::create(&path)?);
    let shown = Cell::new(0);
    let progress = |rows: u32| task.bar.inc((rows - shown.replace(rows)).into());
    let summary = match engine.render_to(
        &task.manifest.name,
        &film.frame(number)?,
        tile_rows,
        &mut output,
        cancel,
        progress,
    ) {
        Err(EngineError::Cancelled) => bail!(Task::interruption(film)),
        Err(EngineError::Write(error)) => bail!("cannot write {}: {error}", path.display()),
        outcome => outcome?,
    };
    let written = output
        .into_inner()
        .map_err(|error| error.into_error())
        .and_then(Output::finish);
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(summary.hit)
}
