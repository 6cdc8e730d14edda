//! Puts a film's frames in their places on other threads, so that tracing does not wait for the disk.

use std::{
    path::PathBuf,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use anyhow::Context;

use crate::output::Output;

/// Enough for 1600 frames a second on a disk that takes 5 ms to sync.
const THREADS: usize = 8;

#[derive(Default)]
pub struct Finishers {
    threads: Vec<Finisher>,
    handed_out: usize,
}

struct Finisher {
    inbox: mpsc::SyncSender<(Output, PathBuf)>,
    thread: JoinHandle<anyhow::Result<()>>,
}

impl Finishers {
    /// Blocks while the disk is behind. The failure that it reports is an earlier file's.
    pub fn finish(&mut self, output: Output, path: PathBuf) -> anyhow::Result<()> {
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
        let sent = self.threads[turn].inbox.send((output, path));
        sent.or_else(|_| self.wait())
    }

    pub fn wait(&mut self) -> anyhow::Result<()> {
        let outcomes = self.threads.drain(..).map(|Finisher { inbox, thread }| {
            drop(inbox);
            thread.join().expect("finishing a file does not panic")
        });
        // Every thread is joined, also after a failure, so that no file is left half placed.
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }
}

fn finish((output, path): (Output, PathBuf)) -> anyhow::Result<()> {
    (output.finish_frame(&path)).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use super::*;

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
                    true => Output::Stream(Box::new(io::BufWriter::new(io::Cursor::new([])))),
                    false => Output::create(&path(number))?,
                };
                output.write_all(b"pixels")?;
                finishers.finish(output, path(number))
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
