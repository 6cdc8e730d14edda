//! A tile is traced and compressed in strips: they stay in the cache, and one tile can use many threads.

use std::time::Instant;

use quatfarm_codec::Band;
use quatfarm_scene::{BLOCK_ROWS, Frame, Image, Rows};
use quatfarm_tracer::Traced;

use crate::Timings;

const STRIP_BYTES: u64 = 512 << 10;

/// Finished rows.
#[derive(Clone, Debug)]
pub struct Rendered {
    pub band: Band,
    /// Whether some ray hit the solid.
    pub hit: bool,
    /// Pixels times `image.samples`, whether they took them all or not.
    pub rays: u64,
    pub timings: Timings,
}

/// They are cut between blocks.
pub fn strips(frame: &Frame, rows: Rows) -> Vec<Rows> {
    let most = ((STRIP_BYTES / frame.image.row_bytes()).max(1) as u32).next_multiple_of(BLOCK_ROWS);
    let within_block = (frame.image.output().top + rows.start) % BLOCK_ROWS;
    let from_block = Rows::new(within_block, within_block + rows.len()).tiles(most);
    (from_block.map(|strip| strip.shifted_down(rows.start).shifted_up(within_block))).collect()
}

impl Rendered {
    pub(crate) fn new(
        frame: &Frame,
        rows: Rows,
        traced: Traced,
        encode: impl FnOnce(&Image, Rows, Vec<u8>) -> Band,
    ) -> Self {
        let (image, start) = (&frame.image, Instant::now());
        Self {
            band: encode(image, rows, traced.bytes),
            hit: traced.hit,
            rays: u64::from(image.output().width)
                * u64::from(rows.len())
                * u64::from(image.samples),
            timings: Timings {
                tracing: traced.time,
                read_back: traced.read_back,
                encoding: start.elapsed(),
            },
        }
    }

    pub(crate) fn of_pixels(frame: &Frame, rows: Rows, traced: Traced) -> Self {
        Self::new(frame, rows, traced, |image, rows, pixels| {
            Band::of_pixels(image, rows, &pixels)
        })
    }

    pub(crate) fn append(mut self, frame: &Frame, below: Self) -> Self {
        self.band.append(frame, &below.band);
        self.hit |= below.hit;
        self.rays += below.rays;
        self.timings += below.timings;
        self
    }
}
