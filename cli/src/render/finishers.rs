//! Puts a film's frames in their places on other threads, so that tracing does not wait for the disk.

use std::{
    path::PathBuf,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use anyhow::Context;

use crate::output::Output;

/// Enough for 500 frames a second on a disk that takes 5 ms to sync.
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
    (output.finish()).with_context(|| format!("cannot write {}", path.display()))
}
