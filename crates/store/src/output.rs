//! Where a command writes on its own machine: a durable file, or a stream. Every error names the path.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::durable::DurableFile;

pub struct Output {
    pub(crate) sink: Sink,
    pub(crate) path: PathBuf,
}

pub(crate) enum Sink {
    File(DurableFile),
    /// Standard output, a pipe or a device, which a rename would replace.
    Stream(Box<dyn Write + Send>),
}

impl Output {
    /// `-` is standard output. Dropping it unfinished leaves no file.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let sink = Sink::open(path).with_context(|| failure(path))?;
        Ok(Self {
            sink,
            path: path.into(),
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        let written = match &mut self.sink {
            Sink::File(file) => file.write_all(bytes),
            Sink::Stream(stream) => stream.write_all(bytes),
        };
        written.with_context(|| failure(&self.path))
    }

    pub fn finish(self) -> anyhow::Result<()> {
        self.finish_by(DurableFile::finish)
    }

    pub(crate) fn finish_by(self, finish: fn(DurableFile) -> io::Result<()>) -> anyhow::Result<()> {
        let finished = match self.sink {
            Sink::File(file) => finish(file),
            Sink::Stream(mut stream) => stream.flush(),
        };
        finished.with_context(|| failure(&self.path))
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(Self::Stream(Box::new(
                File::options().write(true).open(path)?,
            )));
        }
        // Through a symbolic link, as a plain write would go.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        DurableFile::create(path.clone(), path).map(Self::File)
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
