//! Renders on this machine.

use std::{io, sync::atomic::AtomicBool};

use anyhow::bail;
use quatfarm_engine::{Engine, EngineError, TraceError};
use quatfarm_store::FileSeries;

use super::task::Task;

pub fn render(task: Task, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<()> {
    let film = task.film();
    let frames = task.missing.iter().map(|number| {
        (film.frame(*number)).expect("every frame was checked when the manifest was read")
    });
    let tile_rows = engine.tile_rows(film, task.manifest.render.scheduling.tile_rows);
    let mut files = FileSeries::new(task.files().map(|(_, path)| path))?;
    let outcome = engine.render_files(&task.manifest.name, frames, tile_rows, cancel, |part| {
        task.bar.inc(part.rows.len().into());
        files
            .write(&part.bytes, part.is_last)
            .map_err(io::Error::other)
    });
    files.wait()?;
    match outcome {
        Err(EngineError::Trace(TraceError::Cancelled)) => bail!(Task::interruption(film)),
        outcome => task.finish(outcome?.hit, &engine.name()),
    }
}
