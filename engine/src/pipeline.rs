//! A whole picture on this machine: the farm's tiles, tracers and codec, with channels between them.

use std::{
    io::Write,
    sync::{atomic::AtomicBool, mpsc},
    thread,
};

use quatfarm_codec::{EMPTY_ADLER, decode, file_end, file_start, join_adler};
use quatfarm_scene::{Frame, tile_rows};

use crate::{Engine, EngineError, Timings};

/// Limits the pixels of all tiles being traced together, however many threads there are.
const MOST_BYTES_IN_FLIGHT: u64 = 48 << 20;

/// What a whole picture took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// Whether some ray hit the solid.
    pub hit: bool,
    pub rays: u64,
    pub timings: Timings,
}

impl Engine {
    /// Streams the file of `frame` to `out`, holding two tiles per lane at most.
    /// `progress` hears the number of rows written so far.
    pub fn render_to(
        &self,
        name: &str,
        frame: &Frame,
        tile_rows: u32,
        out: &mut impl Write,
        cancel: &AtomicBool,
        progress: impl Fn(u32),
    ) -> Result<Summary, EngineError> {
        let tiles = || frame.rows().tiles(tile_rows.max(1));
        let tile_bytes = frame.image.row_bytes() * u64::from(tile_rows.max(1));
        let affordable = (MOST_BYTES_IN_FLIGHT / tile_bytes).max(2) as usize;
        let lanes = tiles().take(self.lanes().min(affordable)).count();
        out.write_all(&file_start(name, frame))?;
        thread::scope(|scope| {
            // Tiles are dealt to the lanes in turn, so reading the lanes in turn gives them in order.
            let results: Vec<_> = (0..lanes)
                .map(|lane| {
                    let (sender, receiver) = mpsc::sync_channel(1);
                    scope.spawn(move || {
                        let mut own = tiles().skip(lane).step_by(lanes);
                        own.try_for_each(|rows| sender.send(self.render(frame, rows, cancel)).ok())
                    });
                    receiver
                })
                .collect();
            let mut summary = Summary::default();
            let mut adler = EMPTY_ADLER;
            for (rows, lane) in tiles().zip(results.iter().cycle()) {
                let tile = lane.recv().expect("a lane ends early only by a panic")?;
                out.write_all(&tile.band.data)?;
                adler = join_adler(frame, adler, tile.band.adler, rows);
                summary.hit |= tile.hit;
                summary.rays += tile.rays;
                summary.timings += tile.timings;
                progress(rows.end);
            }
            out.write_all(&file_end(frame, adler))?;
            Ok(summary)
        })
    }

    /// The pixels of a whole PNG, to check them. They go through a file, so the codec is checked
    /// too. Tiles are planned unless `rows_per_tile` is given.
    pub fn render_pixels(
        &self,
        frame: &Frame,
        rows_per_tile: Option<u32>,
    ) -> Result<Vec<u8>, EngineError> {
        let (mut file, never) = (Vec::new(), AtomicBool::new(false));
        let rows_per_tile = rows_per_tile.unwrap_or_else(|| tile_rows(frame, None));
        self.render_to("check", frame, rows_per_tile, &mut file, &never, |_| {})?;
        Ok(decode(&file)?)
    }
}
