//! From the camera to the surface. Cones around ever smaller squares of pixels each go on from
//! where the last stopped, so a ray only takes the last few steps, and the background takes none.

use std::f64::consts::SQRT_2;

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Lanes, Machine, Triple, vectorized},
    march::{Marcher, Rays, chord},
    step::Kind,
};
use crate::{Cancelled, stage::Stage};

/// The depth of what hits nothing.
pub const MISS: f64 = f64::INFINITY;

/// Squares of pixels, or samples: their middles, in pixels right of and below the image's middle,
/// and how far past the stage's base they are clear.
#[derive(Clone, Copy)]
pub struct Spots<M: Machine> {
    pub x: Lanes<M>,
    pub y: Lanes<M>,
    pub depth: Lanes<M>,
}

/// The part of the image to trace, in the same terms as [`Spots`].
pub struct Window {
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

/// Fills whole vectors with `(x, y, depth)`.
pub fn pack<M: Machine>(machine: M, spots: impl Iterator<Item = [M::Float; 3]>) -> Vec<Spots<M>> {
    let (zero, depth) = (machine.splat(0.0), machine.splat(MISS));
    let mut packed = Vec::new();
    for (index, [x, y, clear]) in spots.enumerate() {
        let lane = index % M::LANES;
        if lane == 0 {
            packed.push(Spots {
                x: zero,
                y: zero,
                depth,
            });
        }
        let last = &mut packed[index / M::LANES];
        last.x.as_mut_slice()[lane] = x;
        last.y.as_mut_slice()[lane] = y;
        last.depth.as_mut_slice()[lane] = clear;
    }
    packed
}

/// The spots that may hit, side by side.
pub fn without_misses<M: Machine>(machine: M, spots: &[Spots<M>]) -> Vec<Spots<M>> {
    let lanes = spots.iter().flat_map(|spots| {
        (0..M::LANES).map(|lane| [&spots.x, &spots.y, &spots.depth].map(|v| v.as_slice()[lane]))
    });
    pack(machine, lanes.filter(|[.., depth]| depth.to_f64() < MISS))
}

/// The origin on the stage's base, and the direction, of the ray through each spot.
#[inline(always)]
pub fn ray<M: Machine>(machine: M, stage: &Stage, spots: &Spots<M>) -> (Triple<M>, Triple<M>) {
    let (across, upward) = (spots.x * stage.pixel, spots.y * -stage.pixel);
    let aside_squared = across.mul_add(across, upward * upward);
    let length = (aside_squared + 1.0).sqrt();
    let inverse = length.recip();
    // The direction less `forward`, worked out so that a narrow view keeps its digits.
    let forward = machine.splat3(stage.forward);
    let shortfall = -(aside_squared * inverse) / (length + 1.0);
    let sideways = machine
        .splat3(stage.right)
        .mul_add(across * inverse, forward * shortfall);
    let turn = machine.splat3(stage.up).mul_add(upward * inverse, sideways);
    let origin = turn.mul_add(machine.splat(stage.clear), machine.splat3(stage.base));
    (origin, forward + turn)
}

/// Marches from each parent's depth, once for each of `offsets` from its middle: cones around
/// squares of `size` pixels, or rays if that is 0. The result holds all parents' first children,
/// then all their second ones, and so on.
#[inline(never)]
pub fn refine<M: Machine>(
    machine: M,
    stage: &Stage,
    window: &Window,
    marcher: &mut Marcher<M>,
    parents: &[Spots<M>],
    offsets: &[[f64; 2]],
    size: u32,
) -> Result<Vec<Spots<M>>, Cancelled> {
    let half = f64::from(size) / 2.0;
    let (kind, pixels) = match size {
        0 => (Kind::Sight, 0.0),
        _ => (Kind::Cone, (half - 0.5) * SQRT_2 + stage.sample_spread),
    };
    let widening = pixels * stage.pixel + stage.tolerance_per_distance;
    let margin = pixels * stage.pixel * (stage.clear + 4.0);
    let radius = stage.radius + margin;
    vectorized!(machine, {
        let mut children = Vec::with_capacity(offsets.len() * parents.len());
        marcher.begin(kind, widening, offsets.len() * parents.len(), MISS);
        for (index, [right, down]) in offsets.iter().enumerate() {
            for (place, parent) in (index * parents.len()..).zip(parents) {
                let child = Spots {
                    x: parent.x + *right,
                    y: parent.y + *down,
                    ..*parent
                };
                children.push(child);
                let mut wanted = child.depth.lt(MISS);
                // The samples of one pixel are in the window together.
                if size > 0 || stage.samples.len() == 1 {
                    wanted &= child.x.lt(window.right + half)
                        & child.y.gt(window.top - half)
                        & child.y.lt(window.bottom + half);
                }
                if wanted.any_true() {
                    let (origin, direction) = ray(machine, stage, &child);
                    let (entry, end) = chord(origin, direction, machine.splat(radius * radius));
                    let start = entry.max(child.depth);
                    let width = machine.splat(stage.clear * widening);
                    marcher.add(
                        place,
                        wanted,
                        Rays {
                            origin,
                            direction,
                            start,
                            end,
                            width,
                        },
                    )?;
                }
            }
        }
        for (child, depth) in children.iter_mut().zip(marcher.finish()?) {
            child.depth = depth;
        }
        Ok(children)
    })
}
