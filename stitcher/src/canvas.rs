//! What a stitcher has of one image: stored segments, and bands on their way to the store. No I/O.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use bytes::Bytes;
use quatfarm_codec::{Band, EMPTY_ADLER, join_adler};
use quatfarm_scene::{Frame, RowSet, Rows};

use crate::segment::Segment;

/// Rows of the image, and where their bytes are.
#[derive(Clone, Debug)]
pub struct Part {
    pub segment: Segment,
    /// Empty once the bytes are in the store.
    pub data: Vec<Bytes>,
}

/// Adjacent bands in memory.
struct Run {
    part: Part,
    oldest: Instant,
    /// Where the earliest of its results stands in NATS.
    sequence: u64,
}

pub struct Canvas {
    frame: Frame,
    done: RowSet,
    /// These three are keyed by first row, and never overlap.
    runs: BTreeMap<u32, Run>,
    writing: BTreeMap<u32, u64>,
    stored: BTreeMap<u32, Segment>,
}

impl Canvas {
    /// Two stitchers may have stored overlapping segments. Any that do not overlap make a right image.
    pub fn new(frame: Frame, mut segments: Vec<Segment>) -> Self {
        let mut canvas = Self {
            frame,
            done: RowSet::default(),
            runs: BTreeMap::new(),
            writing: BTreeMap::new(),
            stored: BTreeMap::new(),
        };
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.rows.len()));
        for segment in segments {
            if canvas.wants(segment.rows) {
                canvas.done.insert(segment.rows);
                canvas.stored.insert(segment.rows.start, segment);
            }
        }
        canvas
    }

    pub fn wants(&self, rows: Rows) -> bool {
        !rows.is_empty() && self.frame.rows().covers(rows) && !self.done.overlaps(rows)
    }

    /// Takes a band that [`Canvas::wants`].
    pub fn add(&mut self, band: Band, hit: bool, sequence: u64, now: Instant) {
        let Band { rows, adler, data } = band;
        self.done.insert(rows);
        let segment = Segment {
            rows,
            adler,
            hit,
            bytes: data.len() as u64,
        };
        let mut run = Run {
            part: Part {
                segment,
                data: vec![data.into()],
            },
            oldest: now,
            sequence,
        };
        let before = self.runs.range(..rows.start).next_back();
        let adjacent = before.filter(|(_, before)| before.part.segment.rows.end == rows.start);
        if let Some(before) = adjacent
            .map(|(start, _)| *start)
            .and_then(|start| self.runs.remove(&start))
        {
            run = self.join(before, run);
        }
        if let Some(after) = self.runs.remove(&rows.end) {
            run = self.join(run, after);
        }
        self.runs.insert(run.part.segment.rows.start, run);
    }

    fn join(&self, mut first: Run, second: Run) -> Run {
        let (joined, next) = (&mut first.part.segment, second.part.segment);
        joined.adler = join_adler(&self.frame, joined.adler, next.adler, next.rows);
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
        self.done.covers(self.frame.rows())
    }

    /// The next run to store: the largest, if memory holds `most_bytes`, or else one that is `most_age` old.
    pub fn start_write(
        &mut self,
        most_bytes: u64,
        most_age: Duration,
        now: Instant,
    ) -> Option<Part> {
        let bytes = |run: &Run| run.part.segment.bytes;
        let crowded = self.runs.values().map(bytes).sum::<u64>() >= most_bytes;
        let due = self
            .runs
            .iter()
            .filter(|(_, run)| crowded || now - run.oldest >= most_age);
        let start = *due.max_by_key(|(_, run)| bytes(run))?.0;
        let run = self.runs.remove(&start)?;
        self.writing.insert(start, run.sequence);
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
            .chain(self.writing.values().copied())
            .min()
    }

    /// The whole image from top to bottom, once it is complete and no write is under way.
    pub fn into_parts(self) -> Vec<Part> {
        let stored = self.stored.into_values().map(|segment| Part {
            segment,
            data: Vec::new(),
        });
        let mut parts: Vec<Part> = stored
            .chain(self.runs.into_values().map(|run| run.part))
            .collect();
        parts.sort_by_key(|part| part.segment.rows);
        parts
    }
}

/// The checksum of the whole image's pixel data.
pub fn adler_of(frame: &Frame, parts: &[Part]) -> u32 {
    let join = |adler, part: &Part| join_adler(frame, adler, part.segment.adler, part.segment.rows);
    parts.iter().fold(EMPTY_ADLER, join)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::{prelude::*, test_runner::RngSeed};
    use quatfarm_scene::{Image, Scene};

    use super::*;

    const HEIGHT: u32 = 24;

    /// Each row's data is its own number, and its filtered bytes are 4 of that number.
    fn band(rows: Rows) -> Band {
        let data: Vec<u8> = (rows.start..rows.end).map(|row| row as u8).collect();
        let (low, high) =
            data.iter()
                .flat_map(|row| [*row; 4])
                .fold((1, 0), |(low, high), byte| {
                    let low = (low + u32::from(byte)) % 65521;
                    (low, (high + low) % 65521)
                });
        Band {
            rows,
            adler: high << 16 | low,
            data,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Bands of any cut come in any order, twice too, while the stitcher writes and restarts.
        #[test]
        fn the_parts_are_always_the_image(
            events in prop::collection::vec((0..HEIGHT, 1..6u32, 0..8u8), 0..60),
        ) {
            let image = Image { width: 1, height: HEIGHT, samples: 1 };
            let frame = Frame::new(Scene { image, ..Scene::new([0.0; 4]) }).unwrap();
            let now = Instant::now();
            let mut store: HashMap<String, Vec<u8>> = HashMap::new();
            let mut canvas = Canvas::new(frame.clone(), Vec::new());
            let stragglers = (0..HEIGHT).map(|row| (row, 1, 7));
            for (sequence, (start, len, then)) in events.into_iter().chain(stragglers).enumerate() {
                let rows = Rows::new(start, start + len);
                if canvas.wants(rows) {
                    canvas.add(band(rows), true, sequence as u64, now);
                    prop_assert!(canvas.oldest_sequence() <= Some(sequence as u64));
                }
                if then < 3 && let Some(part) = canvas.start_write(3, Duration::MAX, now) {
                    store.insert(part.segment.name(), part.data.concat());
                    canvas.finish_write(part.segment);
                }
                if then == 0 {
                    let listed = store.iter().filter_map(|(name, data)| Segment::parse(name, data.len() as u64));
                    canvas = Canvas::new(frame.clone(), listed.collect());
                }
            }
            prop_assert!(canvas.is_complete());
            let parts = canvas.into_parts();
            let data: Vec<u8> = parts
                .iter()
                .flat_map(|part| if part.data.is_empty() { store[&part.segment.name()].clone() } else { part.data.concat() })
                .collect();
            let whole = band(frame.rows());
            prop_assert_eq!(data, whole.data);
            prop_assert_eq!(adler_of(&frame, &parts), whole.adler);
        }
    }
}
