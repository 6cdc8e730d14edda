//! Results and usage as plain tables, in the manner of kubectl.

use std::io::{self, BufWriter, Write};

use indicatif::DecimalBytes;
use jiff::Timestamp;
use quatfarm_protocol::{Cost, StoredResult};

/// The first row is the heading. A reader that leaves early, as `head` does, is no fault.
pub fn print(rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    let line = |row: &Vec<String>| {
        String::from_iter(
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:width$}   ")),
        )
        .trim_end()
        .to_owned()
    };
    print_lines(rows.iter().map(line))
}

pub fn print_lines(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match lines
        .into_iter()
        .try_for_each(|line| writeln!(out, "{line}"))
        .and_then(|()| out.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

pub fn time(seconds: u64) -> Timestamp {
    Timestamp::from_second(seconds as i64).unwrap_or_default()
}

pub fn print_results(results: &[StoredResult]) -> io::Result<()> {
    let heading = [
        "NAMESPACE",
        "NAME",
        "HASH",
        "STORED (UTC)",
        "SIZE",
        "PICTURE",
        "COST",
    ]
    .map(str::to_owned)
    .to_vec();
    let row = |StoredResult {
                   id,
                   stored,
                   bytes,
                   format,
                   frames,
                   size,
                   cost,
               }: &StoredResult| {
        let size = size
            .map(|[width, height]| format!("{width}x{height} "))
            .unwrap_or_default();
        let frames = frames
            .map(|(count, _)| format!(", {count} frame{}", if count == 1 { "" } else { "s" }))
            .unwrap_or_default();
        let (stored, picture) = (
            time(*stored).strftime("%F %R").to_string(),
            format!("{size}{}{frames}", format.extension()),
        );
        vec![
            id.namespace.clone(),
            id.name.clone(),
            id.hash.clone(),
            stored,
            DecimalBytes(*bytes).to_string(),
            picture,
            cost.map_or("-".into(), cost_text),
        ]
    };
    print(&Vec::from_iter(
        [heading].into_iter().chain(results.iter().map(row)),
    ))
}

fn cost_text(cost: Cost) -> String {
    let used = [(cost.gpu, "GPU"), (cost.cpu, "CPU")]
        .into_iter()
        .filter(|(seconds, kind)| *seconds > 0.0 || *kind == "CPU" && cost.gpu == 0.0);
    Vec::from_iter(used.map(|(seconds, kind)| {
        format!("{seconds:.*} {kind}-s", if seconds < 100.0 { 2 } else { 0 })
    }))
    .join(" + ")
}
