//! The light on surfaces: lamps, their soft shadows, and occlusion.

use quatfarm_scene::Occlusion;

use super::{Kernel, Pixels, Surface, sight::stretch};
use crate::{
    Cancelled,
    cpu::{
        lanes::{Lanes, Machine, Triple, vectorized},
        march::Rays,
        orbit::Field,
        sight::MISS,
        step::Kind,
    },
    rules::{LIGHT_UP, LONGEST_REACH, OPEN_SLOPE, PROBES, SHADOW_OFFSET},
    stage::Lamp,
    stride::FIRST_SHADOW_BALL,
};

/// Probes whose orbits are followed side by side.
const TOGETHER: usize = 2;
const _: () = assert!((PROBES as usize).is_multiple_of(TOGETHER));

impl<M: Machine> Surface<M> {
    /// Where rays leave it.
    #[inline(always)]
    fn lifted(&self) -> Triple<M> {
        self.normal
            .mul_add(self.tolerance * SHADOW_OFFSET, self.point)
    }
}

impl<M: Machine> Kernel<'_, M> {
    #[inline(never)]
    pub(super) fn add_lamp(
        &mut self,
        lamp: &Lamp,
        pixels: &[Pixels<M>],
        surfaces: &mut [Surface<M>],
    ) -> Result<(), Cancelled> {
        let (machine, shininess) = (self.machine, self.looks.stage.shininess);
        let shares = self.shares_seen(lamp, pixels, surfaces)?;
        vectorized!(machine, {
            let (diffuse, specular) = (machine.splat3(lamp.diffuse), machine.splat3(lamp.specular));
            for (surface, seen) in surfaces.iter_mut().zip(shares) {
                let way = machine.splat3(lamp.position) - surface.point;
                let (to_light, _) = way.direction_and_length();
                let cosine = to_light.dot(surface.normal);
                let bounce = surface.direction.dot(surface.normal) * -2.0;
                let alignment = cosine
                    .mul_add(bounce, to_light.dot(surface.direction))
                    .min(1.0);
                let highlight = alignment.pow(shininess).when(alignment.gt(0.0), 0.0);
                let reflected = specular.mul_add(highlight, diffuse.times(surface.tint) * cosine);
                let lit = reflected.mul_add(seen, surface.light);
                surface.light = lit.when(cosine.gt(0.0), surface.light);
            }
        });
        Ok(())
    }

    /// For each surface, the share of its shadow rays that reach the lamp.
    #[inline(never)]
    fn shares_seen(
        &mut self,
        lamp: &Lamp,
        pixels: &[Pixels<M>],
        surfaces: &[Surface<M>],
    ) -> Result<Vec<Lanes<M>>, Cancelled> {
        let (machine, looks, marcher) = (self.machine, self.looks, &mut self.marcher);
        let rays = lamp.shadow_rays as usize;
        if rays == 0 {
            return Ok(vec![machine.splat(1.0); surfaces.len()]);
        }
        vectorized!(machine, {
            let mut sent = Vec::with_capacity(surfaces.len() * rays);
            marcher.begin(Kind::Shadow, 0.0, surfaces.len() * rays, MISS);
            for surface in surfaces {
                let (origin, width) = (surface.lifted(), surface.tolerance);
                let way = machine.splat3(lamp.position) - origin;
                let facing = surface.hit & way.dot(surface.normal).gt(0.0);
                let (across, _) = way.cross(machine.splat3(LIGHT_UP)).direction_and_length();
                let upward = across.cross(way.direction_and_length().0);
                for on_light in &looks.samples[surface.sample].on_light[..rays] {
                    let [x, y] = pixels[surface.pixels].turned(*on_light * lamp.radius);
                    let way = across.mul_add(x, upward.mul_add(y, way));
                    let (direction, reach) = way.direction_and_length();
                    let wanted = facing & direction.dot(surface.normal).gt(0.0);
                    // The origin is known to be clear, and its ball is too small to be worth a step.
                    let stretch = stretch(machine, looks, origin, direction, width);
                    let rays = Rays {
                        origin,
                        direction,
                        start: stretch.start,
                        first_ball: width * FIRST_SHADOW_BALL,
                        end: stretch.end.min(reach),
                        width,
                    };
                    marcher.add(sent.len(), wanted, rays)?;
                    sent.push(wanted);
                }
            }
            let mut shares = vec![machine.splat(0.0); surfaces.len()];
            for (index, blocker) in marcher.finish()?.into_iter().enumerate() {
                let share = &mut shares[index / rays];
                let seen = sent[index] & !blocker.lt(MISS);
                *share = (*share + (rays as f64).recip()).when(seen, *share);
            }
            Ok(shares)
        })
    }

    /// As the reference tracer's `openness`.
    #[inline(never)]
    pub(super) fn occlude(
        &self,
        occlusion: Occlusion,
        surfaces: &mut [Surface<M>],
    ) -> Result<(), Cancelled> {
        let (machine, looks, marcher) = (self.machine, self.looks, &self.marcher);
        let reach_per_tolerance = looks.reach_per_tolerance(occlusion);
        vectorized!(machine, {
            for surface in surfaces {
                marcher.check_cancel()?;
                let (sample, origin) = (&looks.samples[surface.sample], surface.lifted());
                let reach = (surface.tolerance * reach_per_tolerance).min(LONGEST_REACH);
                let (line, _) =
                    (surface.normal + machine.splat3(sample.lean)).direction_and_length();
                let open_ground = line.dot(surface.normal) * reach * OPEN_SLOPE;
                let mut blocked = machine.splat(0.0);
                for first in (0..PROBES as usize).step_by(TOGETHER) {
                    let (mut shares, mut points) = ([0.0; TOGETHER], [origin; TOGETHER]);
                    for k in 0..TOGETHER {
                        shares[k] =
                            (((first + k) as f64 + sample.stagger) / f64::from(PROBES)).powi(2);
                        points[k] = line.mul_add(reach * shares[k], origin);
                    }
                    let mut ends = [[reach; 3]; TOGETHER];
                    marcher
                        .set
                        .follow(points, [surface.hit; TOGETHER], &mut ends);
                    for k in 0..TOGETHER {
                        let mut room = marcher.set.estimate(ends[k]).distance;
                        for &(normal, offset) in &looks.cuts {
                            room = room.max(machine.splat3(normal).dot(points[k]) - offset);
                        }
                        let open = (room / (open_ground * shares[k])).max(0.0).min(1.0);
                        blocked = blocked.max((-open + 1.0) * (1.0 - shares[k].powi(2)));
                    }
                }
                surface.light = surface.light * blocked.mul_add(-occlusion.strength, 1.0);
            }
            Ok(())
        })
    }
}
