//! One patch of the image, from cones to bytes.

use std::sync::atomic::AtomicBool;

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Machine, Triple, vectorized},
    march::Marcher,
    orbit::Set,
    shade::{self, Sums},
    sight::{self, Spots, Window},
};
use crate::{Cancelled, patch::Patch, rules, stage::Stage};

/// The side of the squares of pixels that the first cones go around.
pub const COARSEST: u32 = 16;
/// The side of the squares that the next cones go around, and whose pixels are finished together.
const GROUP: u32 = 4;
/// The rays that are marched and shaded together: enough that the last few slow ones matter
/// little, and few enough for the second-level cache.
const BATCH_RAYS: usize = 16_384;
/// The most samples of one pixel in a batch.
const BATCH_SAMPLES: usize = 16;

/// The middles of a square's parts, from its own middle.
fn parts(size: u32, part: u32) -> Vec<[f64; 2]> {
    let middles = || {
        (0..size)
            .step_by(part as usize)
            .map(|edge| f64::from(2 * edge + part) / 2.0)
    };
    let half = f64::from(size) / 2.0;
    middles()
        .flat_map(|down| middles().map(move |right| [right - half, down - half]))
        .collect()
}

/// Fills `patch`, and says whether a ray hit.
pub fn paint<M: Machine>(
    machine: M,
    stage: &Stage,
    mut patch: Patch,
    cancel: &AtomicBool,
) -> Result<bool, Cancelled> {
    let background = stage.background.to_array().map(rules::srgb_byte);
    patch.fill(background);

    let samples = stage.samples.len();
    // A pixel depends on all that share its shadow cones, so a group that a tile's edge cuts is
    // traced in full.
    let square = stage.shared_rows;
    let (top, bottom) = (patch.top, patch.top + patch.lines.len() as u32);
    let right = patch.left + patch.lines[0].len() as u32 / 3;
    let [middle_x, middle_y] = stage.size.map(|pixels| f64::from(pixels) / 2.0);
    let window = Window {
        right: f64::from(right) - middle_x,
        top: f64::from(top - top % square) - middle_y,
        bottom: f64::from(bottom.next_multiple_of(square).min(stage.size[1])) - middle_y,
    };
    let coarsest = (top - top % COARSEST..bottom)
        .step_by(COARSEST as usize)
        .flat_map(|y| {
            (patch.left..right)
                .step_by(COARSEST as usize)
                .map(move |x| {
                    let middle = |edge| f64::from(edge + COARSEST / 2);
                    [middle(x) - middle_x, middle(y) - middle_y, 0.0].map(M::Float::of)
                })
        });
    let coarsest = sight::pack(machine, coarsest);

    let mut marcher = Marcher::new(machine, Set::new(machine, stage), cancel);
    let refine = |marcher: &mut _, parents: &[_], offsets: &[_], sizes| {
        sight::refine(machine, stage, &window, marcher, parents, offsets, sizes)
    };
    let coarse = refine(&mut marcher, &coarsest, &[[0.0; 2]], [COARSEST; 2])?;
    let coarse = sight::without_misses(machine, &coarse);
    let groups = refine(
        &mut marcher,
        &coarse,
        &parts(COARSEST, GROUP),
        [COARSEST, GROUP],
    )?;
    let groups = sight::without_misses(machine, &groups);

    let rays_per_vector = (GROUP * GROUP) as usize * samples.min(BATCH_SAMPLES) * M::LANES;
    let batches = (groups.len() * rays_per_vector).div_ceil(BATCH_RAYS).max(1);
    let zero = machine.splat(0.0);
    let dark = Sums {
        color: Triple(zero, zero, zero),
        hits: zero,
    };
    let mut hit = false;
    for groups in groups.chunks(groups.len().div_ceil(batches).max(1)) {
        let quads = refine(&mut marcher, groups, &parts(GROUP, 2), [GROUP, 2])?;
        // With one sample, a pixel's cone would be its ray.
        let pixel_size = if samples == 1 { 0 } else { 1 };
        let pixels = refine(&mut marcher, &quads, &parts(2, 1), [2, pixel_size])?;
        let mut sums = vec![dark; pixels.len()];
        let levels = [pixels.len(), quads.len(), groups.len()];
        if samples == 1 {
            shade::gather(
                machine,
                stage,
                &mut marcher,
                &pixels,
                &levels[1..],
                &mut sums,
            )?;
        } else {
            let bundles = if square == GROUP {
                &levels
            } else {
                &levels[..1]
            };
            for offsets in stage.samples.chunks(BATCH_SAMPLES) {
                let rays = refine(&mut marcher, &pixels, offsets, [1, 0])?;
                shade::gather(machine, stage, &mut marcher, &rays, bundles, &mut sums)?;
            }
        }
        hit |= write(machine, stage, &pixels, &sums, &mut patch);
    }
    Ok(hit)
}

/// Writes the pixels that were hit, and says whether any is in the patch.
#[inline(never)]
fn write<M: Machine>(
    machine: M,
    stage: &Stage,
    pixels: &[Spots<M>],
    sums: &[Sums<M>],
    patch: &mut Patch,
) -> bool {
    let to_column = f64::from(stage.size[0]) / 2.0 - f64::from(patch.left) - 0.5;
    let to_line = f64::from(stage.size[1]) / 2.0 - f64::from(patch.top) - 0.5;
    let lines = patch.lines.len() as f64;
    vectorized!(machine, {
        let mut hit = false;
        for (pixels, sums) in pixels.iter().zip(sums) {
            let (column, line) = (pixels.x + to_column, pixels.y + to_line);
            let mut lanes = (sums.hits.gt(0.0) & line.ge(0.0) & line.lt(lines)).to_bitmask();
            if lanes == 0 {
                continue;
            }
            hit = true;
            let Triple(red, green, blue) =
                shade::develop(machine, stage, sums, stage.samples.len() as f64);
            let (byte, line) = ((column * 3.0).round_in_place(), line.round_in_place());
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % M::LANES;
                lanes &= lanes - 1;
                let pixel =
                    &mut patch.lines[line.rounded_lane(lane)][byte.rounded_lane(lane)..][..3];
                pixel[0] = red.rounded_lane(lane) as u8;
                pixel[1] = green.rounded_lane(lane) as u8;
                pixel[2] = blue.rounded_lane(lane) as u8;
            }
        }
        hit
    })
}
