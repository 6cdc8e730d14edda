//! From the lens to the surface, its normal and its colour.

use std::ops::Range;

use fearless_simd::prelude::*;
use quatfarm_scene::{Fractal, Palette, Trap};

use super::{Kernel, Pixels, Surface};
use crate::{
    Cancelled,
    cpu::{
        lanes::{Float, Lanes, Machine, Mask, Triple, vectorized},
        march::{Rays, chord},
        sight::{Camera, MISS, Spots, pack},
        step::Kind,
    },
    looks::{Coloring, Looks, NARROWEST_RAMP},
    stride::FIRST_BALL,
};

/// A ray nearer than this to parallel with a cut is taken to leave it.
const LEAST_RATE: f64 = 1e-20;

/// The part of a line that may hit.
#[derive(Clone, Copy)]
pub struct Stretch<M: Machine> {
    pub start: Lanes<M>,
    pub end: Lanes<M>,
    /// The lanes that start on a cut, and its normal.
    on_cut: Mask<M>,
    face: Triple<M>,
}

/// From `start` on, within the bounding sphere and what the cuts keep.
#[inline(always)]
pub fn stretch<M: Machine>(
    machine: M,
    looks: &Looks,
    origin: Triple<M>,
    direction: Triple<M>,
    start: Lanes<M>,
) -> Stretch<M> {
    let (entry, mut end) = chord(origin, direction, machine.splat(looks.stage.radius.powi(2)));
    let (mut start, mut on_cut, mut face) = (entry.max(start), machine.first(0), direction);
    for &(normal, offset) in &looks.cuts {
        let normal = machine.splat3(normal);
        let rate = normal.dot(direction);
        let entering = rate.lt(-LEAST_RATE);
        let crossing = (-normal.dot(origin) + offset) / rate.when(entering, rate.max(LEAST_RATE));
        let later = entering & crossing.gt(start);
        (start, face) = (crossing.when(later, start), normal.when(later, face));
        on_cut |= later;
        end = end.when(entering, end.min(crossing));
    }
    Stretch {
        start,
        end,
        on_cut,
        face,
    }
}

impl<M: Machine> Kernel<'_, M> {
    /// For each pixel's middle, how far past the stage's base all its samples are clear.
    /// `blur` is the farthest that a ray through the lens is from the pinhole's.
    #[inline(never)]
    pub(super) fn clear_depths(
        &mut self,
        middles: impl Iterator<Item = [f64; 2]>,
        blur: f64,
    ) -> Result<Vec<Lanes<M>>, Cancelled> {
        let (machine, stage, marcher) = (self.machine, &self.looks.stage, &mut self.marcher);
        let spots = pack(machine, middles.map(|[x, y]| [x, y, 0.0].map(M::Float::of)));
        let widening = stage.sample_spread * stage.pixel + stage.tolerance_per_distance;
        let widest = blur + widening * (stage.clear + stage.base.length() + 2.0);
        // With one sample, a pixel's cone would be its ray.
        if stage.samples.len() == 1 || widest >= Fractal::LONGEST_STEP {
            return Ok(spots.iter().map(|spots| spots.depth).collect());
        }
        vectorized!(machine, {
            let camera = Camera::new(machine, stage);
            let radius_squared = machine.splat((stage.radius + widest).powi(2));
            marcher.begin(Kind::Cone, widening, spots.len(), MISS);
            for (place, spots) in spots.iter().enumerate() {
                let (origin, direction) = camera.ray(spots);
                let (entry, end) = chord(origin, direction, radius_squared);
                let start = entry.max(0.0);
                let cones = Rays {
                    origin,
                    direction,
                    start,
                    first_ball: start + stage.clear,
                    end,
                    width: machine.splat(stage.clear * widening + blur),
                };
                marcher.add(place, spots.depth.lt(MISS), cones)?;
            }
            marcher.finish()
        })
    }

    /// The vectors in which some ray hit, in order of sample, with their ambient light.
    #[inline(never)]
    pub(super) fn surfaces(
        &mut self,
        pixels: &[Pixels<M>],
        samples: Range<usize>,
    ) -> Result<Vec<Surface<M>>, Cancelled> {
        let (machine, looks, marcher) = (self.machine, self.looks, &mut self.marcher);
        let stage = &looks.stage;
        vectorized!(machine, {
            let camera = Camera::new(machine, stage);
            let forward = machine.splat3(stage.forward);
            let count = samples.len() * pixels.len();
            let mut sent = Vec::with_capacity(count);
            marcher.begin(Kind::Sight, stage.tolerance_per_distance, count, MISS);
            for sample in &looks.samples[samples.clone()] {
                for pixels in pixels {
                    let spots = Spots {
                        x: pixels.spots.x + (sample.offset.x - 0.5),
                        y: pixels.spots.y + (sample.offset.y - 0.5),
                        ..pixels.spots
                    };
                    let (mut origin, mut direction) = camera.ray(&spots);
                    let (cosine, mut clear) = (direction.dot(forward), spots.depth);
                    if looks.aperture > 0.0 {
                        let [right, up] = pixels.turned(sample.on_lens * looks.aperture);
                        let aside =
                            machine.splat3(stage.right) * right + machine.splat3(stage.up) * up;
                        let closing = cosine * -looks.focus.recip();
                        origin = aside.mul_add(closing.mul_add(stage.clear, 1.0), origin);
                        let length;
                        (direction, length) =
                            aside.mul_add(closing, direction).direction_and_length();
                        clear = clear * length;
                    }
                    let stretch = stretch(machine, looks, origin, direction, clear);
                    let from_camera = stretch.start + stage.clear;
                    let near_the_solid = stretch.on_cut | clear.gt(0.0);
                    let cautious = from_camera * (FIRST_BALL * stage.pixel).min(1.0);
                    let rays = Rays {
                        origin,
                        direction,
                        start: stretch.start,
                        first_ball: cautious.when(near_the_solid, from_camera),
                        end: stretch.end,
                        width: machine.splat(stage.base_tolerance()),
                    };
                    marcher.add(sent.len(), spots.depth.lt(MISS), rays)?;
                    sent.push((origin, direction, cosine, stretch));
                }
            }

            let coloring = looks.coloring.as_ref();
            let (trap, first) = coloring.map_or((Trap::Plane, 0), |c| (c.trap, c.first_iteration));
            let mut surfaces = Vec::with_capacity(count);
            for (index, way) in marcher.finish()?.into_iter().enumerate() {
                marcher.check_cancel()?;
                let hit = way.lt(MISS);
                if hit.all_false() {
                    continue;
                }
                let ((origin, direction, cosine, stretch), way) = (sent[index], way.when(hit, 0.0));
                let point = direction.mul_add(way, origin);
                let (gradient, nearest) = marcher.set.inspect(point, hit, trap, first);
                let (normal, size) = gradient.direction_and_length();
                let normal = normal.when(size.gt(1e-12), direction * -1.0);
                let tint = match coloring {
                    Some(coloring) => tint(machine, coloring, nearest),
                    None => machine.splat3(glam::DVec3::ONE),
                };
                surfaces.push(Surface {
                    pixels: index % pixels.len(),
                    sample: samples.start + index / pixels.len(),
                    hit,
                    point,
                    normal: stretch
                        .face
                        .when(stretch.on_cut & way.le(stretch.start), normal),
                    direction,
                    tolerance: way.mul_add(stage.tolerance_per_distance, stage.base_tolerance()),
                    depth: way.mul_add(direction.dot(forward), cosine * stage.clear),
                    tint,
                    light: tint.times(machine.splat3(stage.ambient)),
                });
            }
            Ok(surfaces)
        })
    }
}

#[inline(always)]
fn tint<M: Machine>(machine: M, coloring: &Coloring, nearest: Lanes<M>) -> Triple<M> {
    let nearest = nearest.min(Palette::FARTHEST);
    let cycles = nearest.mul_add(coloring.scale / 2.0, coloring.offset / 2.0);
    let place = (cycles - cycles.round()).abs() * 2.0;
    let mut color = machine.splat3(coloring.first);
    for ramp in &coloring.ramps {
        let steepness = (ramp.end - ramp.start).max(NARROWEST_RAMP).recip();
        let share = ((place - ramp.start) * steepness).max(0.0).min(1.0);
        color = machine.splat3(ramp.change).mul_add(share, color);
    }
    color
}
