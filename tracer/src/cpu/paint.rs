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
/// little, and few enough to stay in the caches.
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
    patch.fill(stage.background.to_array().map(rules::srgb_byte));
    let mut painter = Painter {
        machine,
        stage,
        window: window(stage, &patch),
        marcher: Marcher::new(machine, Set::new(machine, stage), cancel),
    };
    let groups = painter.groups_near_the_solid(&patch)?;
    let samples = stage.samples.len().min(BATCH_SAMPLES);
    let rays = groups.len() * M::LANES * (GROUP * GROUP) as usize * samples;
    let batches = rays.div_ceil(BATCH_RAYS).max(1);
    let mut hit = false;
    for batch in groups.chunks(groups.len().div_ceil(batches).max(1)) {
        hit |= painter.finish(batch, &mut patch)?;
    }
    Ok(hit)
}

/// A pixel depends on all that share its shadow cones, so the window holds whole groups.
fn window(stage: &Stage, patch: &Patch) -> Window {
    let [middle_x, middle_y] = stage.size.map(|pixels| f64::from(pixels) / 2.0);
    let top = patch.top - patch.top % stage.shared_rows;
    let bottom = patch.bottom().next_multiple_of(stage.shared_rows);
    let right = patch.right().next_multiple_of(GROUP);
    Window {
        right: f64::from(right.min(stage.size[0])) - middle_x,
        top: f64::from(top) - middle_y,
        bottom: f64::from(bottom.min(stage.size[1])) - middle_y,
    }
}

struct Painter<'a, M: Machine> {
    machine: M,
    stage: &'a Stage,
    window: Window,
    marcher: Marcher<'a, M>,
}

impl<M: Machine> Painter<'_, M> {
    fn refine(
        &mut self,
        parents: &[Spots<M>],
        offsets: &[[f64; 2]],
        sizes: [u32; 2],
    ) -> Result<Vec<Spots<M>>, Cancelled> {
        let Self {
            machine,
            stage,
            window,
            marcher,
        } = self;
        sight::refine(*machine, stage, window, marcher, parents, offsets, sizes)
    }

    fn groups_near_the_solid(&mut self, patch: &Patch) -> Result<Vec<Spots<M>>, Cancelled> {
        let middles = |from: u32, to: u32, size: u32| {
            let edges = (from - from % COARSEST..to).step_by(COARSEST as usize);
            edges.map(move |edge| f64::from(edge + COARSEST / 2) - f64::from(size) / 2.0)
        };
        let [width, height] = self.stage.size;
        let squares = middles(patch.top, patch.bottom(), height).flat_map(|y| {
            middles(patch.left, patch.right(), width).map(move |x| [x, y, 0.0].map(M::Float::of))
        });
        let squares = sight::pack(self.machine, squares);
        let squares = self.refine(&squares, &[[0.0; 2]], [COARSEST; 2])?;
        let squares = sight::without_misses(self.machine, &squares);
        let groups = self.refine(&squares, &parts(COARSEST, GROUP), [COARSEST, GROUP])?;
        Ok(sight::without_misses(self.machine, &groups))
    }

    /// Traces, shades and writes the pixels of `groups`, and says whether a ray hit.
    fn finish(&mut self, groups: &[Spots<M>], patch: &mut Patch) -> Result<bool, Cancelled> {
        let (machine, stage) = (self.machine, self.stage);
        let lone_sample = stage.samples.len() == 1;
        let quads = self.refine(groups, &parts(GROUP, 2), [GROUP, 2])?;
        // With one sample, a pixel's cone would be its ray.
        let pixels = self.refine(&quads, &parts(2, 1), [2, if lone_sample { 0 } else { 1 }])?;

        let levels = [pixels.len(), quads.len(), groups.len()];
        let bundles = &levels[..if stage.shared_rows == GROUP { 3 } else { 1 }];
        let mut sums = vec![Sums::dark(machine); pixels.len()];
        if lone_sample {
            shade::gather(stage, &mut self.marcher, &pixels, &bundles[1..], &mut sums)?;
        } else {
            for offsets in stage.samples.chunks(BATCH_SAMPLES) {
                let rays = self.refine(&pixels, offsets, [1, 0])?;
                shade::gather(stage, &mut self.marcher, &rays, bundles, &mut sums)?;
            }
        }
        Ok(write(machine, stage, &pixels, &sums, patch))
    }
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
    let (lines, columns) = (
        patch.lines.len() as f64,
        f64::from(patch.right() - patch.left),
    );
    vectorized!(machine, {
        let mut hit = false;
        for (pixels, sums) in pixels.iter().zip(sums) {
            let (column, line) = (pixels.x + to_column, pixels.y + to_line);
            let inside = line.ge(0.0) & line.lt(lines) & column.ge(0.0) & column.lt(columns);
            let mut lanes = (sums.hits.gt(0.0) & inside).to_bitmask();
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
