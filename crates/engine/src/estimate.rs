//! Forecasts a render's time and file size from a sparse sample of its rows.

use std::{sync::atomic::AtomicBool, time::Instant};

use quatfarm_codec::file_start;
use quatfarm_scene::{Film, Frame, Rows};

use crate::{Engine, EngineError};

/// The image is cut into this many equal strata, and a band from the middle of each is traced.
const BANDS: u32 = 32;
const FRAMES: u32 = 12;
/// Enough rows to share work and to compress as a tile does.
const BAND_ROWS: u32 = 8;
/// A sample that is quicker than this is traced again, since one hiccup would spoil it.
const STEADY_SECONDS: f64 = 0.25;
const MOST_PASSES: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub seconds: f64,
    pub bytes: f64,
}

/// A film's frames are sampled as a frame's rows are.
pub fn estimate(
    engine: &Engine,
    film: &Film,
    tile_rows: u32,
    cancel: &AtomicBool,
) -> Result<Estimate, EngineError> {
    let count = film.count().min(FRAMES);
    let weight = f64::from(film.count()) / f64::from(count);
    (0..count).try_fold(
        Estimate {
            seconds: 0.0,
            bytes: 0.0,
        },
        |sum, stratum| {
            let frame = film
                .frame(film.numbers().start() + (2 * stratum + 1) * film.count() / (2 * count))
                .expect("the film was surveyed");
            let one = of_frame(engine, &frame, tile_rows, cancel)?;
            let bytes = one.bytes + file_start("", &frame).len() as f64;
            Ok(Estimate {
                seconds: sum.seconds + weight * one.seconds,
                bytes: sum.bytes + weight * bytes,
            })
        },
    )
}

fn of_frame(
    engine: &Engine,
    frame: &Frame,
    tile_rows: u32,
    cancel: &AtomicBool,
) -> Result<Estimate, EngineError> {
    let height = frame.rows().len();
    let bands = sample_bands(frame, tile_rows);
    let scale = f64::from(height) / f64::from(bands.iter().map(|band| band.len()).sum::<u32>());
    let mut best = trace_all(engine, frame, &bands, cancel)?;
    for _ in 1..MOST_PASSES {
        if best.seconds < STEADY_SECONDS {
            best.seconds = best
                .seconds
                .min(trace_all(engine, frame, &bands, cancel)?.seconds);
        }
    }
    Ok(Estimate {
        seconds: best.seconds * scale,
        bytes: best.bytes * scale,
    })
}

/// Bands on the grid of the real tiles, and no taller than they are.
fn sample_bands(frame: &Frame, tile_rows: u32) -> Vec<Rows> {
    let all: Vec<Rows> = frame
        .tiles(frame.rows(), tile_rows.min(BAND_ROWS))
        .collect();
    let count = all.len().min(BANDS as usize);
    (0..count)
        .map(|stratum| all[(2 * stratum + 1) * all.len() / (2 * count)])
        .collect()
}

/// As many at once as a render would.
fn trace_all(
    engine: &Engine,
    frame: &Frame,
    bands: &[Rows],
    cancel: &AtomicBool,
) -> Result<Estimate, EngineError> {
    let (started, mut bytes) = (Instant::now(), 0);
    let tiles = bands.iter().map(|rows| (*rows, frame.clone()));
    engine.render_tiles(tiles, cancel, |_, tile| {
        bytes += tile.band.data.len();
        Ok(())
    })?;
    Ok(Estimate {
        seconds: started.elapsed().as_secs_f64(),
        bytes: bytes as f64,
    })
}
