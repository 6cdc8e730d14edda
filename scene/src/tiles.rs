//! How tall a tile is. Tiles are cut by cost, so that each takes a CPU core a short while.

use crate::Frame;

/// Enough tiles that the last ones keep many workers busy.
const TILES_WANTED: u64 = 256;
/// Below this, a tile's messages cost more than its rays.
const LEAST_TILE_COST: u64 = 1 << 17;
const MOST_TILE_COST: u64 = 1 << 22;
const MOST_TILE_BYTES: u64 = 4 << 20;
/// Tracers share work within blocks of this many rows.
const BLOCK_ROWS: u64 = 8;

/// A row's estimated work, in samples of the default scene (10 iterations, one light with shadows).
pub fn row_cost(frame: &Frame) -> u64 {
    let samples = u64::from(frame.image.width) * u64::from(frame.image.samples);
    let shadow_rays = if frame.shading.shadows {
        frame.lights.len() as u64
    } else {
        0
    };
    // Most orbits escape early, so the cost grows far slower than the iteration count.
    let depth = (f64::from(frame.fractal.iterations) / 10.0).sqrt();
    ((samples * (1 + shadow_rays)) as f64 * depth / 2.0).ceil() as u64
}

/// The rows in each tile: as requested or planned by cost, and within the memory limit either way.
pub fn tile_rows(frame: &Frame, requested: Option<u32>) -> u32 {
    let height = u64::from(frame.image.height);
    let fit_in_memory = MOST_TILE_BYTES / (3 * u64::from(frame.image.width));
    let rows = match requested {
        Some(rows) => u64::from(rows).min(fit_in_memory),
        None => {
            let cost = row_cost(frame);
            let tile_cost = (cost * height / TILES_WANTED).clamp(LEAST_TILE_COST, MOST_TILE_COST);
            let rows = (tile_cost / cost).min(fit_in_memory);
            if rows >= BLOCK_ROWS {
                rows - rows % BLOCK_ROWS
            } else {
                rows
            }
        }
    };
    rows.clamp(1, height) as u32
}
