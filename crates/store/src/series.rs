//! A render's files on this machine, written one after another. Other threads put them in their
//! places, so that tracing does not wait for the disk.

use std::{
    iter::Peekable,
    path::PathBuf,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use crate::{Output, durable::DurableFile};

/// Enough for 1600 frames a second on a disk that takes 5 ms to sync.
const THREADS: usize = 8;

pub struct FileSeries<Paths: Iterator> {
    paths: Peekable<Paths>,
    open: Option<Output>,
    finishers: Finishers,
}

impl<Paths: Iterator<Item = PathBuf>> FileSeries<Paths> {
    /// It opens the first at once, so that a path that cannot be written costs no render.
    pub fn new(paths: Paths) -> anyhow::Result<Self> {
        let mut series = Self {
            paths: paths.peekable(),
            open: None,
            finishers: Finishers::default(),
        };
        series.open_next().map(|()| series)
    }

    fn open_next(&mut self) -> anyhow::Result<()> {
        self.open = self
            .paths
            .next()
            .map(|path| Output::create(&path))
            .transpose()?;
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8], ends_file: bool) -> anyhow::Result<()> {
        self.open
            .as_mut()
            .expect("there is a file for these bytes")
            .write(bytes)?;
        match self.open.take_if(|_| ends_file) {
            None => Ok(()),
            Some(output) if self.paths.peek().is_none() => output.finish(),
            Some(output) => self
                .finishers
                .finish(output)
                .and_then(|()| self.open_next()),
        }
    }

    /// Until every file that has ended is in its place.
    pub fn wait(&mut self) -> anyhow::Result<()> {
        self.finishers.wait()
    }
}

#[derive(Default)]
struct Finishers {
    threads: Vec<Finisher>,
    handed_out: usize,
}

struct Finisher {
    inbox: mpsc::SyncSender<Output>,
    thread: JoinHandle<anyhow::Result<()>>,
}

impl Finishers {
    /// Blocks while the disk is behind. The failure that it reports is an earlier file's.
    fn finish(&mut self, output: Output) -> anyhow::Result<()> {
        if (self.threads.iter()).any(|finisher| finisher.thread.is_finished()) {
            return self.wait();
        }
        let turn = self.handed_out % THREADS;
        self.handed_out += 1;
        if turn == self.threads.len() {
            let (inbox, files) = mpsc::sync_channel(1);
            let thread = thread::spawn(|| files.into_iter().try_for_each(finish));
            self.threads.push(Finisher { inbox, thread });
        }
        let sent = self.threads[turn].inbox.send(output);
        sent.or_else(|_| self.wait())
    }

    fn wait(&mut self) -> anyhow::Result<()> {
        let outcomes = self.threads.drain(..).map(|Finisher { inbox, thread }| {
            drop(inbox);
            thread.join().expect("finishing a file does not panic")
        });
        // Every thread is joined, also after a failure, so that no file is left half placed.
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }
}

/// If a power failure takes a frame's name away, resuming makes the frame again.
fn finish(output: Output) -> anyhow::Result<()> {
    output.finish_by(DurableFile::finish_quickly)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::output::Sink;

    #[test]
    fn every_file_is_placed_and_any_failure_is_reported_by_its_path() {
        const FILES: usize = 5 * THREADS;
        for failing in [0, FILES - 1, FILES] {
            let folder = tempfile::tempdir().unwrap();
            let path = |number: usize| folder.path().join(number.to_string());
            std::fs::write(path(1), "cut short").unwrap();
            let mut finishers = Finishers::default();
            let handed_out = (0..FILES).try_for_each(|number| {
                let mut output = match number == failing {
                    true => Output {
                        sink: Sink::Stream(Box::new(io::BufWriter::new(io::Cursor::new([])))),
                        path: path(number),
                    },
                    false => Output::create(&path(number))?,
                };
                output.write(b"pixels")?;
                finishers.finish(output)
            });
            let outcome = handed_out.and(finishers.wait());
            assert_eq!(
                outcome.err().map(|error| error.to_string()),
                (failing < FILES).then(|| format!("cannot write {}", path(failing).display()))
            );
            assert!((0..failing).all(|number| std::fs::read(path(number)).unwrap() == b"pixels"));
        }
    }
}
