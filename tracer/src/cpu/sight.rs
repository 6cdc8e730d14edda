//! From the camera to the surface. Cones around ever smaller squares of pixels each go on from
//! where the last stopped, so a ray only takes the last few steps, and the background takes none.

use std::f64::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Lanes, Machine, Triple, vectorized},
    march::{Marcher, Rays, chord},
    step::Kind,
};
use crate::{Cancelled, stage::Stage, stride::FIRST_BALL};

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

/// The stage's camera, in every lane.
pub struct Camera<M: Machine> {
    base: Triple<M>,
    clear: Lanes<M>,
    forward: Triple<M>,
    right: Triple<M>,
    down: Triple<M>,
    pixel: Lanes<M>,
}

impl<M: Machine> Camera<M> {
    #[inline(always)]
    pub fn new(machine: M, stage: &Stage) -> Self {
        Self {
            base: machine.splat3(stage.base),
            clear: machine.splat(stage.clear),
            forward: machine.splat3(stage.forward),
            right: machine.splat3(stage.right),
            down: machine.splat3(-stage.up),
            pixel: machine.splat(stage.pixel),
        }
    }

    /// The origin on the stage's base, and the direction, of the ray through each spot.
    #[inline(always)]
    pub fn ray(&self, spots: &Spots<M>) -> (Triple<M>, Triple<M>) {
        let (right, down) = (spots.x * self.pixel, spots.y * self.pixel);
        let aside_squared = right.mul_add(right, down * down);
        let length = (aside_squared + 1.0).sqrt();
        // The direction less `forward`, worked out so that a narrow view keeps its digits.
        let excess = aside_squared / (length + 1.0);
        let aside = self.right.mul_add(right, self.down * down);
        let turn = self.forward.mul_add(-excess, aside) * length.recip();
        (turn.mul_add(self.clear, self.base), self.forward + turn)
    }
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
    [parent_size, size]: [u32; 2],
) -> Result<Vec<Spots<M>>, Cancelled> {
    let pixels_around = |size| f64::from(size - 1) * FRAC_1_SQRT_2 + stage.sample_spread;
    let half = f64::from(size) / 2.0;
    let (kind, pixels) = match size {
        0 => (Kind::Sight, 0.0),
        _ => (Kind::Cone, pixels_around(size)),
    };
    let widening = pixels * stage.pixel + stage.tolerance_per_distance;
    // No ball is wider than the way from the camera, which is all that the first cones know.
    let first_share = match parent_size == size {
        true => 1.0,
        false => (FIRST_BALL * pixels_around(parent_size) * stage.pixel).min(1.0),
    };
    let margin = pixels * stage.pixel * (stage.clear + 4.0);
    let radius = stage.radius + margin;
    vectorized!(machine, {
        let camera = Camera::new(machine, stage);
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
                    let (origin, direction) = camera.ray(&child);
                    let (entry, end) = chord(origin, direction, machine.splat(radius * radius));
                    let start = entry.max(child.depth);
                    let width = machine.splat(stage.clear * widening);
                    let first_ball = (start + stage.clear) * first_share;
                    marcher.add(
                        place,
                        wanted,
                        Rays {
                            origin,
                            direction,
                            start,
                            first_ball,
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
