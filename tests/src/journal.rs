//! A line for each tile that a paced worker traces, so that tests can see who did what, and when.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    time::SystemTime,
};

#[derive(Clone, Debug)]
pub struct Entry {
    pub worker: String,
    /// Tests give each render a width of its own.
    pub width: u32,
    pub first_row: u32,
    pub started: f64,
    pub ended: f64,
    pub cancelled: bool,
}

/// Seconds on the clock that entries use.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

pub fn append(path: &Path, entry: &Entry) {
    let Entry {
        worker,
        width,
        first_row,
        started,
        ended,
        cancelled,
    } = entry;
    let line = format!("{worker} {width} {first_row} {started} {ended} {cancelled}\n");
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap()
        .write_all(line.as_bytes())
        .unwrap();
}

pub fn read(path: &Path) -> Vec<Entry> {
    let parse = |line: &str| {
        let mut words = line.split(' ');
        Some(Entry {
            worker: words.next()?.into(),
            width: words.next()?.parse().ok()?,
            first_row: words.next()?.parse().ok()?,
            started: words.next()?.parse().ok()?,
            ended: words.next()?.parse().ok()?,
            cancelled: words.next()?.parse().ok()?,
        })
    };
    fs::read_to_string(path)
        .unwrap_or_default()
        .lines()
        .filter_map(parse)
        .collect()
}

/// The most tiles that were being traced at one time.
pub fn most_at_once(entries: &[Entry]) -> usize {
    let at = |time: f64| {
        entries
            .iter()
            .filter(|entry| (entry.started..entry.ended).contains(&time))
            .count()
    };
    entries
        .iter()
        .map(|entry| at(entry.started))
        .max()
        .unwrap_or(0)
}
