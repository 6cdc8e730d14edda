//! What a stitcher has of a film's reel: stored frames, stored segments, and bands on their way to
//! the store. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use bytes::Bytes;
use quatfarm_codec::{Band, EMPTY_ADLER, join_adler};
use quatfarm_scene::{Film, Frame, RowSet, Rows};

use quatfarm_store::Segment;

/// Rows of one frame, and where their bytes are.
#[derive(Clone, Debug)]
pub struct Part {
    pub segment: Segment,
    /// Empty once the bytes are in the store.
    pub data: Vec<Bytes>,
}

/// Adjacent bands of one frame, in memory.
struct Run {
    part: Part,
    oldest: Instant,
    /// Where the earliest of its results stands in NATS.
    sequence: u64,
}

/// A segment or a frame on its way to the store.
struct Write {
    sequence: Option<u64>,
    bytes_in_memory: u64,
}

pub struct Canvas {
    film: Film,
    done: RowSet,
    /// These three are keyed by first row, and never overlap.
    runs: BTreeMap<u32, Run>,
    writing: BTreeMap<u32, Write>,
    stored: BTreeMap<u32, Segment>,
    /// Frames that have all their rows and are not being stored yet.
    whole: BTreeSet<u32>,
    frames_left: u32,
}

impl Canvas {
    /// Two stitchers may have stored overlapping segments. Any that do not overlap make a right image.
    pub fn new(
        film: Film,
        frames: impl ExactSizeIterator<Item = u32>,
        mut segments: Vec<Segment>,
    ) -> Self {
        let mut canvas = Self {
            frames_left: film.count() - frames.len() as u32,
            done: frames.map(|number| film.rows_of(number)).collect(),
            film,
            runs: BTreeMap::new(),
            writing: BTreeMap::new(),
            stored: BTreeMap::new(),
            whole: BTreeSet::new(),
        };
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.rows.len()));
        for segment in segments {
            if canvas.wants(segment.rows) {
                canvas.mark_done(segment.rows);
                canvas.stored.insert(segment.rows.start, segment);
            }
        }
        canvas
    }

    fn frame_around(&self, row: u32) -> Rows {
        self.film.rows_of(self.film.number_at(row))
    }

    pub fn wants(&self, rows: Rows) -> bool {
        !rows.is_empty()
            && self.film.reel().covers(rows)
            && self.frame_around(rows.start).covers(rows)
            && !self.done.overlaps(rows)
    }

    fn mark_done(&mut self, rows: Rows) {
        self.done.insert(rows);
        if self.done.covers(self.frame_around(rows.start)) {
            self.whole.insert(self.film.number_at(rows.start));
        }
    }

    /// Takes a band that [`Canvas::wants`].
    pub fn add(&mut self, band: Band, hit: bool, sequence: u64, now: Instant) {
        let Band { rows, adler, data } = band;
        self.mark_done(rows);
        let frame = self.frame_around(rows.start);
        let segment = Segment {
            rows,
            adler,
            hit,
            bytes: data.len() as u64,
            crc: 0,
        };
        let mut run = Run {
            part: Part {
                segment,
                data: vec![data.into()],
            },
            oldest: now,
            sequence,
        };
        let before = self.runs.range(frame.start..rows.start).next_back();
        let adjacent = before.filter(|(_, before)| before.part.segment.rows.end == rows.start);
        if let Some(before) = adjacent
            .map(|(start, _)| *start)
            .and_then(|start| self.runs.remove(&start))
        {
            run = self.join(before, run);
        }
        if rows.end < frame.end
            && let Some(after) = self.runs.remove(&rows.end)
        {
            run = self.join(run, after);
        }
        self.runs.insert(run.part.segment.rows.start, run);
    }

    fn join(&self, mut first: Run, second: Run) -> Run {
        let (joined, next) = (&mut first.part.segment, second.part.segment);
        joined.adler = join_adler(self.film.first(), joined.adler, next.adler, next.rows);
        joined.rows.end = next.rows.end;
        joined.hit |= next.hit;
        joined.bytes += next.bytes;
        first.part.data.extend(second.part.data);
        Run {
            part: first.part,
            oldest: first.oldest.min(second.oldest),
            sequence: first.sequence.min(second.sequence),
        }
    }

    pub fn done(&self) -> &RowSet {
        &self.done
    }

    pub fn is_complete(&self) -> bool {
        self.done.covers(self.film.reel())
    }

    pub fn is_stored(&self) -> bool {
        self.frames_left == 0
    }

    /// In memory, and not being written.
    pub fn bytes_held(&self) -> u64 {
        self.runs.values().map(|run| run.part.segment.bytes).sum()
    }

    pub fn bytes_being_written(&self) -> u64 {
        self.writing
            .values()
            .map(|write| write.bytes_in_memory)
            .sum()
    }

    /// The largest of the runs that are `least_age` old, which is then being written.
    pub fn start_write(&mut self, least_age: Duration, now: Instant) -> Option<Part> {
        let bytes = |run: &Run| run.part.segment.bytes;
        let due = self
            .runs
            .iter()
            .filter(|(_, run)| now - run.oldest >= least_age);
        let start = *due.max_by_key(|(_, run)| bytes(run))?.0;
        let run = self.runs.remove(&start)?;
        self.writing.insert(
            start,
            Write {
                sequence: Some(run.sequence),
                bytes_in_memory: bytes(&run),
            },
        );
        Some(run.part)
    }

    pub fn finish_write(&mut self, segment: Segment) {
        self.writing.remove(&segment.rows.start);
        self.stored.insert(segment.rows.start, segment);
    }

    /// Where the earliest result that is not in the store yet stands in NATS.
    pub fn oldest_sequence(&self) -> Option<u64> {
        self.runs
            .values()
            .map(|run| run.sequence)
            .chain(self.writing.values().filter_map(|write| write.sequence))
            .min()
    }

    /// The next frame to store, with its parts from top to bottom.
    pub fn start_frame(&mut self) -> Option<(u32, Vec<Part>)> {
        let span = |number: u32| self.film.rows_of(number).start..self.film.rows_of(number).end;
        let number = *self
            .whole
            .iter()
            .find(|number| self.writing.range(span(**number)).next().is_none())?;
        self.whole.remove(&number);
        let runs: Vec<Run> = self
            .runs
            .extract_if(span(number), |_, _| true)
            .map(|(_, run)| run)
            .collect();
        let write = Write {
            sequence: runs.iter().map(|run| run.sequence).min(),
            bytes_in_memory: runs.iter().map(|run| run.part.segment.bytes).sum(),
        };
        self.writing.insert(span(number).start, write);
        let stored = self.stored.extract_if(span(number), |_, _| true);
        let stored = stored.map(|(_, segment)| Part {
            segment,
            data: Vec::new(),
        });
        let mut parts: Vec<Part> = stored.chain(runs.into_iter().map(|run| run.part)).collect();
        parts.sort_by_key(|part| part.segment.rows);
        Some((number, parts))
    }

    pub fn finish_frame(&mut self, number: u32) {
        self.writing.remove(&self.film.rows_of(number).start);
        self.frames_left -= 1;
    }
}

/// The checksum of the whole image's pixel data.
pub fn adler_of(frame: &Frame, parts: &[Part]) -> u32 {
    let join = |adler, part: &Part| join_adler(frame, adler, part.segment.adler, part.segment.rows);
    parts.iter().fold(EMPTY_ADLER, join)
}

#[cfg(test)]
mod tests;
