//! Renders on this machine.

use std::{
    io::{self, Write},
    sync::atomic::AtomicBool,
};

use anyhow::{Context, bail};
use quatfarm_engine::{Engine, EngineError, FilePart, TraceError};

use super::{finishers::Finishers, task::Task};
use crate::output::Output;

pub fn render(task: Task, engine: &Engine, cancel: &AtomicBool) -> anyhow::Result<()> {
    let film = task.film();
    let frames = task.missing.iter().map(|number| {
        (film.frame(*number)).expect("every frame was checked when the manifest was read")
    });
    let tile_rows = film.tile_rows(task.manifest.render.scheduling.tile_rows);
    let mut files = Files {
        task: &task,
        open: None,
        closed: 0,
        finishers: Finishers::default(),
    };
    // A path that cannot be written should cost no render.
    files.open_next()?;
    let outcome = engine.render_files(&task.manifest.name, frames, tile_rows, cancel, |part| {
        files.write(part).map_err(io::Error::other)
    });
    files.finishers.wait()?;
    match outcome {
        Err(EngineError::Trace(TraceError::Cancelled)) => bail!(Task::interruption(film)),
        outcome => task.finish(outcome?.hit, &engine.name()),
    }
}

/// The task's missing files, written one after another.
struct Files<'a> {
    task: &'a Task<'a>,
    open: Option<Output>,
    closed: usize,
    finishers: Finishers,
}

impl Files<'_> {
    fn open_next(&mut self) -> anyhow::Result<()> {
        let next = self.task.missing.get(self.closed);
        self.open = (next.map(|number| Output::create(&self.task.path(*number)))).transpose()?;
        Ok(())
    }

    fn write(&mut self, part: FilePart) -> anyhow::Result<()> {
        let (task, number) = (self.task, self.task.missing[self.closed]);
        let failure = || format!("cannot write {}", task.path(number).display());
        let output = self.open.as_mut().expect("each frame has a file");
        output.write_all(&part.bytes).with_context(failure)?;
        task.bar.inc(part.rows.len().into());
        if let Some(output) = self.open.take_if(|_| part.is_last) {
            self.closed += 1;
            if self.closed == task.missing.len() {
                return output.finish().with_context(failure);
            }
            self.finishers.finish(output, task.path(number))?;
            self.open_next()?;
        }
        Ok(())
    }
}
