//! Whole pictures on this machine: the farm's tiles, tracers and codec, with no messages between them.

use std::{io, iter, sync::atomic::AtomicBool};

use quatfarm_codec::{EMPTY_ADLER, decode, file_end, file_start, join_adler};
use quatfarm_scene::{Film, Frame, Rows};

use crate::{Engine, EngineError, Rendered, Timings, engine::start_pool, in_order::map_in_order};

/// Limits the pixels of all unwritten tiles together, however many threads there are.
const MOST_BYTES_IN_FLIGHT: u64 = 48 << 20;
/// So that one slow tile does not leave the other threads idle.
const TILES_AHEAD_PER_LANE: usize = 4;
const GPU_TILE_FACTOR: u32 = 32;

/// What whole pictures took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// Whether some ray hit the solid.
    pub hit: bool,
    pub rays: u64,
    pub timings: Timings,
}

/// The next bytes of a frame's file.
pub struct FilePart {
    pub rows: Rows,
    pub bytes: Vec<u8>,
    /// The next part, if there is one, starts the next frame's file.
    pub is_last: bool,
}

impl Engine {
    /// As [`Film::tile_rows`]. Planned tiles suit a farm, and a GPU that has a picture to itself needs larger ones to be full.
    pub fn tile_rows(&self, film: &Film, requested: Option<u32>) -> u32 {
        let for_a_gpu = self
            .is_gpu()
            .then(|| GPU_TILE_FACTOR * film.tile_rows(None));
        film.tile_rows(requested.or(for_a_gpu))
    }

    /// Streams the files of `frames`, which are all of one size, to `write`.
    pub fn render_files(
        &self,
        name: &str,
        frames: impl Iterator<Item = Frame> + Send,
        tile_rows: u32,
        cancel: &AtomicBool,
        mut write: impl FnMut(FilePart) -> io::Result<()> + Send,
    ) -> Result<Summary, EngineError> {
        let tile_rows = tile_rows.max(1);
        let tiles = frames.flat_map(|frame| {
            frame
                .tiles(frame.rows(), tile_rows)
                .zip(iter::repeat(frame))
        });
        let (mut summary, mut adler) = (Summary::default(), EMPTY_ADLER);
        self.render_tiles(tiles, cancel, |frame, tile| {
            summary.hit |= tile.hit;
            summary.rays += tile.rays;
            summary.timings += tile.timings;
            let (rows, mut bytes) = (tile.band.rows, tile.band.data);
            if rows.start == 0 {
                (adler, bytes) = (EMPTY_ADLER, [file_start(name, frame), bytes].concat());
            }
            adler = join_adler(frame, adler, tile.band.adler, rows);
            let is_last = rows.end == frame.rows().end;
            if is_last {
                bytes.extend(file_end(name, frame, adler));
            }
            write(FilePart {
                rows,
                bytes,
                is_last,
            })
        })?;
        Ok(summary)
    }

    /// Renders as many tiles at once as keep the engine busy, and gives them to `take` in order.
    /// The first tile's size decides how many may be unwritten at once.
    pub fn render_tiles(
        &self,
        tiles: impl Iterator<Item = (Rows, Frame)> + Send,
        cancel: &AtomicBool,
        mut take: impl FnMut(&Frame, Rendered) -> io::Result<()> + Send,
    ) -> Result<(), EngineError> {
        let mut tiles = tiles.peekable();
        let Some((rows, frame)) = tiles.peek() else {
            return Ok(());
        };
        let tile_bytes = frame.image.row_bytes() * u64::from(rows.len());
        let affordable = (MOST_BYTES_IN_FLIGHT / tile_bytes).max(2) as usize;
        let window = affordable.min(TILES_AHEAD_PER_LANE * self.lanes());
        // Threads that wait for a GPU must not be the ones that compress.
        let waiters = (self.is_gpu())
            .then(|| start_pool("lane", self.lanes().min(window)))
            .transpose()?;
        map_in_order(
            waiters.as_ref().unwrap_or(self.pool()),
            window,
            tiles,
            |(rows, frame)| (self.render(&frame, rows, cancel), frame),
            |(tile, frame)| Ok(take(&frame, tile?)?),
        )
    }

    /// The pixels of a whole PNG, to check them. They go through a file, so the codec is checked
    /// too. Tiles are planned unless `rows_per_tile` is given.
    pub fn render_pixels(
        &self,
        frame: &Frame,
        rows_per_tile: Option<u32>,
    ) -> Result<Vec<u8>, EngineError> {
        let (mut file, never) = (Vec::new(), AtomicBool::new(false));
        let rows_per_tile =
            rows_per_tile.unwrap_or_else(|| self.tile_rows(&frame.clone().into(), None));
        let frames = iter::once(frame.clone());
        self.render_files("check", frames, rows_per_tile, &never, |part| {
            file.extend(part.bytes);
            Ok(())
        })?;
        Ok(decode(&file)?)
    }
}
