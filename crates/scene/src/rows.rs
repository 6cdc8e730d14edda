//! Ranges and sets of an image's rows: the unit in which work is handed out and progress is kept.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The rows from `start` up to, and not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rows {
    pub start: u32,
    pub end: u32,
}

impl Rows {
    pub const fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn overlaps(self, other: Rows) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn covers(self, other: Rows) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn shifted_up(self, rows: u32) -> Self {
        Self::new(self.start - rows, self.end - rows)
    }

    pub fn shifted_down(self, rows: u32) -> Self {
        Self::new(self.start + rows, self.end + rows)
    }

    /// These rows, cut at every multiple of `tile_rows`.
    pub fn tiles(self, tile_rows: u32) -> impl Iterator<Item = Rows> {
        let tile_from = move |start: u32| {
            let end = (start / tile_rows + 1).saturating_mul(tile_rows);
            (start < self.end).then(|| Rows::new(start, end.min(self.end)))
        };
        std::iter::successors(tile_from(self.start), move |tile| tile_from(tile.end))
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rows {} to {}", self.start, self.end.saturating_sub(1))
    }
}

/// A set of rows, kept as sorted runs that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, u32)>", into = "Vec<(u32, u32)>")]
pub struct RowSet(Vec<Rows>);

impl RowSet {
    pub fn insert(&mut self, rows: Rows) {
        if rows.is_empty() {
            return;
        }
        let first = self.0.partition_point(|run| run.end < rows.start);
        let after = self.0.partition_point(|run| run.start <= rows.end);
        let merged = self.0[first..after].iter().fold(rows, |merged, run| {
            Rows::new(merged.start.min(run.start), merged.end.max(run.end))
        });
        self.0.splice(first..after, [merged]);
    }

    pub fn runs(&self) -> &[Rows] {
        &self.0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|run| run.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, rows: Rows) -> bool {
        self.first_reaching(rows)
            .is_some_and(|run| run.covers(rows))
    }

    pub fn overlaps(&self, rows: Rows) -> bool {
        self.first_reaching(rows)
            .is_some_and(|run| run.overlaps(rows))
    }

    fn first_reaching(&self, rows: Rows) -> Option<&Rows> {
        self.0
            .get(self.0.partition_point(|run| run.end <= rows.start))
    }

    /// The runs of `within` that are not in the set, in order.
    pub fn gaps(&self, within: Rows) -> impl Iterator<Item = Rows> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|run| run.end));
        let ends = self.0.iter().map(|run| run.start).chain([u32::MAX]);
        starts
            .zip(ends)
            .map(move |(start, end)| Rows::new(start.max(within.start), end.min(within.end)))
            .filter(|gap| !gap.is_empty())
    }
}

impl FromIterator<Rows> for RowSet {
    fn from_iter<I: IntoIterator<Item = Rows>>(runs: I) -> Self {
        let mut set = Self::default();
        runs.into_iter().for_each(|rows| set.insert(rows));
        set
    }
}

impl From<Vec<(u32, u32)>> for RowSet {
    fn from(runs: Vec<(u32, u32)>) -> Self {
        runs.into_iter()
            .map(|(start, end)| Rows::new(start, end))
            .collect()
    }
}

impl From<RowSet> for Vec<(u32, u32)> {
    fn from(set: RowSet) -> Self {
        set.0.iter().map(|run| (run.start, run.end)).collect()
    }
}
