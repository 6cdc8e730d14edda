//! How tall a tile is. Tiles are cut by cost, so that each takes a CPU core a short while.

use crate::{Frame, Precision, Scene};

/// Enough tiles that the last ones keep many workers busy.
const TILES_WANTED: u64 = 256;
/// Below this, a tile's messages cost more than its rays.
const LEAST_TILE_COST: u64 = 1 << 17;
const MOST_TILE_COST: u64 = 1 << 22;
const MOST_TILE_BYTES: u64 = 4 << 20;
/// Of adding one pixel of an exposure to a blend.
const SUMMING_COST: u64 = 1;
/// Pixels share work in square blocks of this side, and a block that a tile's edge cuts is traced in full.
pub const BLOCK_ROWS: u32 = 4;

/// A row's estimated work, in pixels of the default scene with one sample. The factors are fitted to
/// the CPU tracer, as `bench/run looks` shows.
pub fn row_cost(frame: &Frame) -> u64 {
    let Some((exposures, each)) = frame.blend().map(|blend| blend.shares(frame)) else {
        return sharp_row_cost(frame, frame.precision());
    };
    let summing = SUMMING_COST * u64::from(frame.image.output().width);
    u64::from(exposures) * (sharp_row_cost(&each, frame.precision()) + summing)
}

fn sharp_row_cost(frame: &Scene, precision: Precision) -> u64 {
    let factor = |is_on: bool, factor: f64| if is_on { factor } else { 1.0 };
    let bounces = frame.shading.path_bounces();
    let patience = if bounces.is_some() { 0.1 } else { 0.8 };
    // Smooth pixels stop after their first samples, and the fewer of the rest go on, the more noise is allowed.
    let most = f64::from(frame.sight_rays());
    let first = f64::from(frame.first_samples());
    let taken = most.min(
        first
            * libm::pow(
                most / first,
                (1.0 + patience * frame.image.noise.sqrt()).recip(),
            ),
    );
    let light_cost = |light| match frame.shadow_rays(light) {
        0 => 0.05,
        1 => 0.4,
        _ => 1.2,
    };
    // Most paths have left after a few bounces.
    let path_cost = |bounces: u32| {
        (2.35 - 1.17 * libm::pow(0.7, bounces.into()))
            * factor(frame.may_have_emitters(), 1.55)
            * factor(frame.shading.floor.is_some(), 1.3)
    };
    let sample = 0.6
        + bounces.map_or_else(|| frame.lights.iter().map(light_cost).sum(), path_cost)
        + frame.shading.occlusion.map_or(0.0, |_| 0.7)
        + frame.material.palette.as_ref().map_or(0.0, |_| 0.15);
    // Most orbits escape early, so the cost grows far slower than the iteration count.
    let iterations = f64::from(frame.fractal.iterations);
    let depth = (iterations.min(100.0) / 10.0 * (iterations / 100.0).max(1.0).sqrt()).sqrt();
    let pixel = (0.3 + 0.7 * taken)
        * sample
        * depth
        * factor(frame.camera.aperture > 0.0, 2.5)
        * factor(frame.fractal.power == 3, 1.7)
        * factor(precision == Precision::Double, 1.8);
    (pixel * f64::from(frame.image.output().width))
        .round()
        .max(1.0) as u64
}

/// The rows in each tile: as requested or planned by cost, and within the memory limit either way.
pub fn tile_rows(frame: &Frame, requested: Option<u32>) -> u32 {
    let cost = row_cost(frame);
    rows_for(
        frame,
        cost as f64 * f64::from(frame.rows().len()),
        cost,
        requested,
    )
}

pub(crate) fn rows_for(
    frame: &Frame,
    whole_cost: f64,
    costliest_row: u64,
    requested: Option<u32>,
) -> u32 {
    let height = u64::from(frame.rows().len());
    let fit_in_memory = MOST_TILE_BYTES / frame.image.row_bytes();
    let rows = match requested {
        Some(rows) => u64::from(rows).min(fit_in_memory),
        None => {
            let tile_cost =
                (whole_cost as u64 / TILES_WANTED).clamp(LEAST_TILE_COST, MOST_TILE_COST);
            let rows = (tile_cost / costliest_row).min(fit_in_memory);
            let block = u64::from(BLOCK_ROWS);
            (rows - rows % block).max(block)
        }
    };
    rows.clamp(1, height) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(width: u32, height: u32, samples: u32) -> Frame {
        let mut scene = Scene::new([-0.8, 0.2, 0.3, 0.0]);
        (scene.image.width, scene.image.height, scene.image.samples) = (width, height, samples);
        Frame::new(scene).unwrap()
    }

    #[test]
    fn planned_tiles_hold_whole_groups_of_rows_and_fit_in_memory() {
        for width in [1, 1280, 30_000, 131_072] {
            for samples in [1, 4, 64, 65, 1024] {
                let frame = frame(width, 131_072, samples);
                let rows = tile_rows(&frame, None);
                assert_eq!(rows % BLOCK_ROWS, 0, "{width} x {samples}");
                assert!(3 * u64::from(width) * u64::from(rows) <= MOST_TILE_BYTES);
            }
        }
    }

    #[test]
    fn costlier_rows_make_shorter_tiles() {
        let rows = |samples| tile_rows(&frame(1280, 1280, samples), None);
        assert_eq!([1, 4, 64, 1024].map(rows), [100, 32, 4, 4]);
    }

    #[test]
    fn a_request_yields_only_to_memory_and_the_image() {
        assert_eq!(tile_rows(&frame(1280, 1280, 4), Some(7)), 7);
        assert_eq!(tile_rows(&frame(100, 50, 4), Some(131_072)), 50);
        assert_eq!(tile_rows(&frame(131_072, 1280, 4), Some(1000)), 10);
    }
}
