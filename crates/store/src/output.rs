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

    /// Whether it is standard output, a pipe or a device, and not a file that will be there afterwards.
    pub fn is_a_stream(path: &Path) -> bool {
        path == Path::new("-")
            || descriptor_named_by(path).is_some()
            || path
                .metadata()
                .is_ok_and(|found| !found.is_file() && !found.is_dir())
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
        #[cfg(unix)]
        if let Some(descriptor) = descriptor_named_by(path) {
            // SAFETY: the kernel lists it as open, and it is only duplicated.
            let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
            return Ok(Self::Stream(Box::new(File::from(
                borrowed.try_clone_to_owned()?,
            ))));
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

/// As /dev/stdout does. The file behind it is the shell's, which may be appending to it.
fn descriptor_named_by(path: &Path) -> Option<i32> {
    const MOST_LINKS: usize = 40;
    let descriptors = Path::new("/dev/fd").canonicalize().ok()?;
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut links = std::iter::successors(std::path::absolute(path).ok(), target).take(MOST_LINKS);
    let is_descriptor = |link: &PathBuf| {
        link.exists()
            && link
                .parent()
                .and_then(|folder| folder.canonicalize().ok())
                .as_ref()
                == Some(&descriptors)
    };
    links
        .find(is_descriptor)?
        .file_name()?
        .to_str()?
        .parse()
        .ok()
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
