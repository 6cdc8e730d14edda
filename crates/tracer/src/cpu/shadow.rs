//! From a light to the surface. As with sight, neighbours share the way: one cone is marched for
//! each bundle of rays, and each ray goes on from where its cone stopped.
//!
//! Lengths along a ray are negative, and end at 0 on the surface, where precision matters.

use fearless_simd::prelude::*;

use super::{
    Kernel,
    blocks::Batch,
    lanes::{Lanes, Machine, Mask, vectorized},
    ray::{MISS, Rays},
    step::Kind,
    surface::Surface,
    triple::Triple,
};
use crate::{
    TraceError,
    prepared::{Lamp, PreparedScene},
    rules::LIFT,
    sampling::{self, BLOCK_PIXELS},
    step_constants::{FIRST_BALL, FIRST_SHADOW_BALL},
};

/// The middles of the parts of a lamp's unit disc, and their radius. A cone stops well before it
/// touches the solid, which closes the gaps between them.
const LAMP_PARTS: [[f64; 2]; 7] = [
    [0.0, 0.0],
    [0.75, 0.0],
    [0.375, 0.65],
    [-0.375, 0.65],
    [-0.75, 0.0],
    [-0.375, -0.65],
    [0.375, -0.65],
];
const PART_RADIUS: f64 = 0.3;

/// Where shadow rays end, or the middles of bundles of them.
#[derive(Clone, Copy)]
struct Targets<M: Machine> {
    point: Triple<M>,
    /// A ray's tolerance, or the radius that holds a bundle. Zero where there is no ray.
    width: Lanes<M>,
}

/// The plane up to which a bundle's cone was clear.
#[derive(Clone, Copy)]
struct Front<M: Machine> {
    point: Triple<M>,
    axis: Triple<M>,
    first_ball: Lanes<M>,
}

impl<M: Machine> Kernel<'_, M> {
    /// For each surface, the share of the lamp that it faces and sees.
    #[inline(never)]
    pub(super) fn shares_seen(
        &mut self,
        lamp: &Lamp,
        batch: &Batch<M>,
        surfaces: &[Surface<M>],
    ) -> Result<Vec<Lanes<M>>, TraceError> {
        let machine = self.machine;
        let mut shares = Vec::with_capacity(surfaces.len());
        let mut targets = Vec::with_capacity(surfaces.len());
        vectorized!(machine, {
            for surface in surfaces {
                let way = machine.splat3(lamp.position) - surface.point;
                let faces = surface.hit() & way.dot(surface.normal).gt(0.0);
                targets.push(Targets {
                    point: (surface.normal).mul_add(surface.tolerance * LIFT, surface.point),
                    width: surface.tolerance.when(faces, 0.0),
                });
                shares.push(machine.splat(1.0).when(faces, 0.0));
            }
        });
        if lamp.shadow_rays == 0 {
            return Ok(shares);
        }
        // Bundles hold the rays of a block, then those of ever smaller squares.
        let samples = batch.samples.len();
        let sizes: &[usize] = match (lamp.radius > 0.0, samples >= 8) {
            (true, _) => &[BLOCK_PIXELS],
            (false, false) => &[BLOCK_PIXELS, 4],
            (false, true) => &[BLOCK_PIXELS, 4, 1],
        };
        let mut levels: Vec<Vec<Targets<M>>> = Vec::new();
        for pixels in sizes.iter().rev() {
            let members = levels.last().unwrap_or(&targets);
            levels.push(self.enclose(lamp, members, targets.len() / (pixels * samples)));
        }
        let mut fronts = Vec::new();
        for bundles in levels.iter().rev() {
            fronts = self.shadow_cones(lamp, bundles, &fronts)?;
        }

        let everywhere = vec![machine.first(M::LANES); batch.blocks.len()];
        let shadows = Shadows {
            lamp,
            batch,
            surfaces,
            targets: &targets,
            fronts: &fronts,
        };
        let mut seen = self.shadow_rays(&shadows, 0..1, &everywhere)?;
        if lamp.shadow_rays > 1 {
            // Only a block whose first rays disagree lies in a penumbra, and sends the rest.
            let block_rays = BLOCK_PIXELS * samples;
            let mut penumbrae = everywhere;
            vectorized!(machine, {
                let blocks = seen.chunks(block_rays).zip(shares.chunks(block_rays));
                for ((seen, faces), penumbra) in blocks.zip(&mut penumbrae) {
                    let (mut lit, mut dark) = (machine.first(0), machine.first(0));
                    for (seen, faces) in seen.iter().zip(faces) {
                        (lit, dark) = (lit | seen.gt(0.0), dark | seen.lt(*faces));
                    }
                    if self.scene.sampling.noise > 0.0 {
                        *penumbra = lit & dark;
                    }
                }
            });
            let more = self.shadow_rays(&shadows, 1..lamp.shadow_rays, &penumbrae)?;
            vectorized!(machine, {
                for (index, (seen, more)) in seen.iter_mut().zip(more).enumerate() {
                    let mean = (*seen + more) * f64::from(lamp.shadow_rays).recip();
                    *seen = mean.when(penumbrae[index / block_rays], *seen);
                }
            });
        }
        Ok(seen)
    }

    /// The `count` vectors of bundles that hold `members`, as seen from the lamp.
    #[inline(never)]
    fn enclose(&self, lamp: &Lamp, members: &[Targets<M>], count: usize) -> Vec<Targets<M>> {
        let machine = self.machine;
        vectorized!(machine, {
            let zero = machine.splat(0.0);
            let mut bundles = Vec::with_capacity(count);
            for members in members.chunks(members.len() / count) {
                let (mut sum, mut present) = (Triple(zero, zero, zero), zero);
                for member in members {
                    sum = (sum + member.point).when(member.width.gt(0.0), sum);
                    present = (present + 1.0).when(member.width.gt(0.0), present);
                }
                let point = sum * present.max(1.0).recip();
                let (axis, length) = (point - machine.splat3(lamp.position)).direction_and_length();
                let flare = length.recip() * lamp.radius;
                let (mut aside_squared, mut width) = (zero, zero);
                for member in members {
                    let (offset, is_there) = (member.point - point, member.width.gt(0.0));
                    let behind = offset.dot(axis);
                    let aside = axis.mul_add(-behind, offset);
                    aside_squared = aside
                        .dot(aside)
                        .max(aside_squared)
                        .when(is_there, aside_squared);
                    let own = behind.max(0.0).mul_add(flare, member.width);
                    width = own.max(width).when(is_there, width);
                }
                let width = aside_squared.sqrt() + width;
                bundles.push(Targets { point, width });
            }
            bundles
        })
    }

    /// Marches cones to each bundle, from the front of the larger bundle that holds it. One cone
    /// around a wide lamp would touch something almost everywhere, so each takes a part of the lamp.
    #[inline(never)]
    fn shadow_cones(
        &mut self,
        lamp: &Lamp,
        bundles: &[Targets<M>],
        fronts: &[Front<M>],
    ) -> Result<Vec<Front<M>>, TraceError> {
        let (machine, scene, marcher) = (self.machine, self.scene, &mut self.marcher);
        let (widening, is_wide) = (-scene.tolerance_per_distance, lamp.radius > 0.0);
        let (kind, parts) = match is_wide {
            true => (Kind::Flared, &LAMP_PARTS[..]),
            false => (Kind::Cone, &LAMP_PARTS[..1]),
        };
        let per_front = bundles.len() / fronts.len().max(1);
        vectorized!(machine, {
            let middle = machine.splat3(lamp.position);
            let mut sent = Vec::with_capacity(bundles.len());
            marcher.begin(kind, widening, parts.len() * bundles.len(), 0.0);
            for (index, bundle) in bundles.iter().enumerate() {
                let front = fronts.get(index / per_front);
                for (number, part) in parts.iter().enumerate() {
                    let mut source = middle;
                    if number > 0 {
                        let spot = [machine.splat(part[0]), machine.splat(part[1])];
                        source = bundle.on_lamp(machine, scene, lamp, spot);
                    }
                    let (mut cones, length) = bundle.rays_from(source, front);
                    if is_wide {
                        cones.flare = length.recip() * (lamp.radius * PART_RADIUS);
                    }
                    cones.clip_cones(machine, scene, widening);
                    marcher.add(index * parts.len() + number, bundle.width.gt(0.0), cones)?;
                    if number == 0 {
                        sent.push(cones);
                    }
                }
            }
            let mut fronts = Vec::with_capacity(bundles.len());
            for (cones, stops) in sent.iter().zip(marcher.finish()?.chunks(parts.len())) {
                let mut clear = stops[0];
                for stop in stops {
                    clear = clear.min(*stop);
                }
                fronts.push(Front {
                    point: cones.direction.mul_add(clear, cones.origin),
                    axis: cones.direction,
                    first_ball: cones.radius_at(clear, widening) * FIRST_BALL,
                });
            }
            Ok(fronts)
        })
    }

    /// How many of these rays reach each target, in the blocks that are `wanted`.
    #[inline(never)]
    fn shadow_rays(
        &mut self,
        shadows: &Shadows<M>,
        numbers: std::ops::Range<u32>,
        wanted: &[Mask<M>],
    ) -> Result<Vec<Lanes<M>>, TraceError> {
        let Shadows {
            lamp,
            batch,
            targets,
            ..
        } = *shadows;
        let (machine, scene, marcher) = (self.machine, self.scene, &mut self.marcher);
        let (per_block, per_front) = (
            targets.len() / wanted.len(),
            targets.len() / shadows.fronts.len(),
        );
        vectorized!(machine, {
            let (zero, middle) = (machine.splat(0.0), machine.splat3(lamp.position));
            let (mut seen, count) = (vec![zero; targets.len()], numbers.len());
            marcher.begin(
                Kind::Shadow,
                -scene.tolerance_per_distance,
                count * targets.len(),
                MISS,
            );
            for (index, target) in targets.iter().enumerate() {
                let wanted = wanted[index / per_block] & target.width.gt(0.0);
                if wanted.all_false() {
                    continue;
                }
                let front = Some(&shadows.fronts[index / per_front]);
                for (place, number) in (index * count..).zip(numbers.clone()) {
                    let (mut source, mut wanted) = (middle, wanted);
                    if lamp.radius > 0.0 {
                        let (dice, sample) = batch.dice(index);
                        let spot =
                            dice.in_disc(sample + number * scene.sampling.samples, sampling::LIGHT);
                        source = target.on_lamp(machine, scene, lamp, spot);
                        wanted &= (source - target.point)
                            .dot(shadows.surfaces[index].normal)
                            .gt(0.0);
                    }
                    let (mut rays, _) = target.rays_from(source, front);
                    rays.clip(machine, scene);
                    marcher.add(place, wanted, rays)?;
                    seen[index] = (seen[index] + 1.0).when(wanted, seen[index]);
                }
            }
            for (seen, blockers) in seen.iter_mut().zip(marcher.finish()?.chunks(count)) {
                for blocker in blockers {
                    *seen = (*seen - 1.0).when(blocker.lt(MISS), *seen);
                }
            }
            Ok(seen)
        })
    }
}

/// All that a lamp's rays start from.
struct Shadows<'a, M: Machine> {
    lamp: &'a Lamp,
    batch: &'a Batch<'a, M>,
    surfaces: &'a [Surface<M>],
    targets: &'a [Targets<M>],
    fronts: &'a [Front<M>],
}

impl<M: Machine> Targets<M> {
    /// A lamp is a disc that faces the target. `spot` is in the unit disc.
    #[inline(always)]
    fn on_lamp(
        &self,
        machine: M,
        scene: &PreparedScene,
        lamp: &Lamp,
        spot: [Lanes<M>; 2],
    ) -> Triple<M> {
        let middle = machine.splat3(lamp.position);
        let axis = (middle - self.point).rough_direction();
        axis.around(machine.splat3(scene.disc_up), spot) * lamp.radius + middle
    }

    /// The rays from `source`, or from where they cross the front, and their whole length.
    #[inline(always)]
    fn rays_from(&self, source: Triple<M>, front: Option<&Front<M>>) -> (Rays<M>, Lanes<M>) {
        let (direction, length) = (self.point - source).direction_and_length();
        let mut rays = Rays::new(self.point, direction, -length, self.width);
        rays.end = length.like(0.0);
        if let Some(front) = front {
            let cosine = direction.dot(front.axis);
            let crossing = (front.point - self.point).dot(front.axis) / cosine;
            rays.start = crossing.max(rays.start).when(cosine.gt(0.5), rays.start);
            rays.first_ball = front.first_ball.max(self.width * FIRST_SHADOW_BALL);
        }
        (rays, length)
    }
}
