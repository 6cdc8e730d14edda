//! Surfaces to light in the physical model: all of a batch's paths take each bounce together.
//! Twin of paths.wgsl, and of reference/paths.rs, which explains it.

use fearless_simd::prelude::*;

use super::{
    Kernel,
    blocks::Batch,
    lanes::{Lanes, Machine, lanes_of, vectorized},
    lights::{self, Aim},
    material::{Finish, Material},
    ray::{MISS, Rays},
    shade::{Light, Shaded},
    step::Kind,
    surface::Surface,
    triple::Triple,
    vertex::{Paths, floor_way},
};
use crate::{
    TraceError,
    lighting::{CATCHER, Lighting},
    rules::{BLURRED_ALPHA, CERTAIN, LIFT, RELAXED, SURVIVAL},
    sampling::{self, PATH_GRAINS, TO_BOUNCE, TO_LIGHT, TO_SURVIVE},
};

/// The two rays that leave each vertex. One that is not sent has a reach of 0.
#[derive(Clone, Copy)]
struct Leaving<M: Machine> {
    origin: Triple<M>,
    /// To a light, and the bounce, whose reach ends on the floor and whose reward is the path's new throughput.
    rays: [Aim<M>; 2],
    density: Lanes<M>,
}

impl<M: Machine> Kernel<'_, M> {
    /// `sighted` gains the floor.
    #[inline(never)]
    pub(super) fn follow_paths(
        &mut self,
        lighting: &Lighting,
        batch: &Batch<M>,
        sighted: &mut [Surface<M>],
    ) -> Result<Shaded<M>, TraceError> {
        let (mut paths, mut shaded) = self.first_vertices(lighting, batch, sighted);
        let mut later = Vec::new();
        for depth in 0..=lighting.bounces {
            let surfaces = if depth == 0 {
                &mut *sighted
            } else {
                &mut later
            };
            let mut colors = self.inspect(surfaces)?;
            let leaving = self.scatter(lighting, depth, surfaces, &mut colors, &paths);
            if depth == 0 {
                self.note_first(sighted, &paths, &mut colors);
                shaded.albedos = colors;
            }
            let ways = [
                self.march_from(Kind::Shadow, lighting, &leaving, &paths)?,
                self.march_from(Kind::Sight, lighting, &leaving, &paths)?,
            ];
            (later, paths) = self.arrive(lighting, depth, (&leaving, &ways), &paths, &mut shaded);
            if paths.is_empty() {
                break;
            }
        }
        Ok(shaded)
    }

    #[inline(never)]
    fn first_vertices(
        &self,
        lighting: &Lighting,
        batch: &Batch<M>,
        sighted: &mut [Surface<M>],
    ) -> (Vec<Paths<M>>, Shaded<M>) {
        let (machine, count) = (self.machine, sighted.len());
        let (mut all_paths, mut lights, mut coverages) = (
            Vec::with_capacity(count),
            Vec::with_capacity(count),
            Vec::with_capacity(count),
        );
        vectorized!(machine, {
            let (zero, one) = (machine.splat(0.0), machine.splat(1.0));
            for (index, surface) in sighted.iter_mut().enumerate() {
                let ((dice, sample), is_there) =
                    (batch.dice(index), batch.pixel(index).clear.lt(MISS));
                let phase = f64::from(sampling::path_phase(sample)) / f64::from(PATH_GRAINS);
                let mut paths = Paths {
                    throughput: Triple::grey(one),
                    least_alpha: zero,
                    finish: zero,
                    tolerance: zero,
                    dice: [
                        dice.seed,
                        machine.splat(dice.member as f64),
                        machine.splat(phase),
                    ],
                    place: machine.indices(index * M::LANES),
                };
                // A ray that missed has its point at its origin.
                let way = floor_way(machine, lighting, [surface.point, surface.direction]);
                let on_floor = is_there & way.lt(zero.when(surface.hit(), MISS));
                let floor_point = surface.direction.mul_add(way, surface.point);
                let mut coverage = one.when(surface.hit(), 0.0);
                paths.meet(
                    machine,
                    (self.scene, lighting),
                    surface,
                    (on_floor, floor_point),
                );
                if let Some(floor) = lighting.floor {
                    let aside = floor_point.cross(machine.splat3(floor.normal));
                    let left = aside.dot(aside).mul_add(-floor.fading, 1.0).max(0.0);
                    coverage = (left.squared() * left).when(on_floor, coverage);
                    paths.finish = machine
                        .splat(floor.seen_as as f64)
                        .when(on_floor, paths.finish);
                }
                (paths.throughput, paths.tolerance) = (
                    Triple::grey(coverage),
                    paths.tolerance.when(coverage.gt(0.0), 0.0),
                );
                let mut color = Triple::grey(zero);
                if lighting.shows_sky {
                    let ray = [color, surface.direction];
                    color = lights::emitted(
                        machine,
                        lighting,
                        ray,
                        [zero.like(MISS), zero.like(CERTAIN)],
                        true,
                    ) * (-coverage + 1.0);
                    coverage = one.when(is_there, 0.0);
                }
                all_paths.push(paths);
                lights.push(Light { color, doubt: zero });
                coverages.push(coverage);
            }
        });
        (
            all_paths,
            Shaded {
                lights,
                albedos: Vec::new(),
                coverages,
            },
        )
    }

    /// What the layers of an EXR show: the floor too, but not a catcher.
    #[inline(never)]
    fn note_first(&self, sighted: &mut [Surface<M>], paths: &[Paths<M>], colors: &mut [Triple<M>]) {
        vectorized!(self.machine, {
            for ((surface, paths), color) in sighted.iter_mut().zip(paths).zip(colors) {
                surface.tolerance = paths
                    .tolerance
                    .when((paths.finish - CATCHER as f64).abs().gt(0.0), 0.0);
                *color = color.times(paths.throughput);
            }
        });
    }

    /// `colors` are the palette's, and become each surface's own.
    #[inline(never)]
    fn scatter(
        &self,
        lighting: &Lighting,
        depth: u32,
        surfaces: &[Surface<M>],
        colors: &mut [Triple<M>],
        paths: &[Paths<M>],
    ) -> Vec<Leaving<M>> {
        let (machine, lattice) = (self.machine, sampling::vertex_lattice(depth));
        let has_palette = self.scene.coloring.is_a_palette;
        vectorized!(machine, {
            let (zero, disc_up) = (machine.splat(0.0), machine.splat3(self.scene.disc_up));
            let none = Aim {
                direction: Triple::grey(zero),
                reach: zero,
                reward: Triple::grey(zero),
            };
            let mut all_leaving = Vec::with_capacity(paths.len());
            for ((surface, color), paths) in surfaces.iter().zip(colors).zip(paths) {
                let (is_alive, origin) = (
                    paths.tolerance.gt(0.0),
                    surface
                        .normal
                        .mul_add(paths.tolerance * LIFT, surface.point),
                );
                let leaving = all_leaving.push_mut(Leaving {
                    origin,
                    rays: [none; 2],
                    density: zero,
                });
                if is_alive.all_false() {
                    continue;
                }
                let finish = Finish::new(
                    machine,
                    lighting,
                    paths.finish,
                    has_palette.then_some(*color),
                );
                let material = Material::new(
                    finish,
                    [surface.normal, surface.direction],
                    paths.least_alpha,
                );
                *color = finish.color;
                if !lighting.emitters.is_empty() {
                    let numbers = [
                        paths.number(lattice[TO_LIGHT]).mul_add(2.0, -1.0).abs(),
                        paths.number(lattice[TO_LIGHT + 1]),
                    ];
                    let Aim {
                        direction,
                        reach,
                        reward,
                    } = lights::aim(machine, lighting, origin, &material, numbers);
                    let is_sent = is_alive
                        & reward.largest().gt(0.0)
                        & floor_way(machine, lighting, [origin, direction]).ge(reach);
                    let reward = reward.times(paths.throughput).when(is_sent, none.reward);
                    leaving.rays[0] = Aim {
                        direction,
                        reach: reach.when(is_sent, 0.0),
                        reward,
                    };
                }
                let numbers = [
                    paths.number(lattice[TO_BOUNCE]).mul_add(2.0, -1.0).abs(),
                    paths.number(lattice[TO_BOUNCE + 1]),
                ];
                let direction = material.bounce(disc_up, numbers);
                let (share, density) = material.reflect(direction);
                let reward = share.times(paths.throughput) * density.max(1e-20).recip();
                let (is_sent, reach) = (
                    is_alive & reward.largest().gt(0.0),
                    floor_way(machine, lighting, [origin, direction]),
                );
                leaving.rays[1] = Aim {
                    direction,
                    reach: reach.max(0.0).when(is_sent, 0.0),
                    reward: reward.when(is_sent, none.reward),
                };
                leaving.density = density;
            }
            all_leaving
        })
    }

    /// How far each ray of that kind gets before the solid stops it.
    #[inline(never)]
    fn march_from(
        &mut self,
        kind: Kind,
        lighting: &Lighting,
        leaving: &[Leaving<M>],
        paths: &[Paths<M>],
    ) -> Result<Vec<Lanes<M>>, TraceError> {
        let (machine, scene, marcher) = (self.machine, self.scene, &mut self.marcher);
        vectorized!(machine, {
            marcher.begin(kind, lighting.widening, leaving.len(), MISS);
            for (place, (leaving, paths)) in leaving.iter().zip(paths).enumerate() {
                let Aim {
                    direction, reach, ..
                } = leaving.rays[usize::from(kind == Kind::Sight)];
                if reach.gt(0.0).any_true() {
                    let mut rays = Rays::new(
                        leaving.origin,
                        direction,
                        machine.splat(0.0),
                        paths.tolerance * RELAXED,
                    );
                    rays.end = reach;
                    rays.clip(machine, scene);
                    marcher.add(place, reach.gt(0.0), rays)?;
                }
            }
            marcher.finish()
        })
    }

    /// Adds the light that the rays found to their samples, and returns the next vertices.
    #[inline(never)]
    fn arrive(
        &mut self,
        lighting: &Lighting,
        depth: u32,
        (leaving, [blockers, ways]): (&[Leaving<M>], &[Vec<Lanes<M>>; 2]),
        paths: &[Paths<M>],
        shaded: &mut Shaded<M>,
    ) -> (Vec<Surface<M>>, Vec<Paths<M>>) {
        let (machine, scene, packer) = (self.machine, self.scene, &mut self.packer);
        let to_survive = sampling::vertex_lattice(depth)[TO_SURVIVE];
        packer.begin(paths.len());
        vectorized!(machine, {
            let none = Triple::grey(machine.splat(0.0));
            for (index, (leaving, paths)) in leaving.iter().zip(paths).enumerate() {
                let is_alive = paths.tolerance.gt(0.0);
                if is_alive.all_false() {
                    continue;
                }
                let (
                    Leaving {
                        origin,
                        rays: [aim, bounce],
                        density,
                    },
                    solid_way,
                ) = (*leaving, ways[index]);
                let (ray, way, is_sent) = (
                    [origin, bounce.direction],
                    solid_way.min(bounce.reach),
                    bounce.reward.largest().gt(0.0),
                );
                let found = lights::emitted(machine, lighting, ray, [way, density], false)
                    .times(bounce.reward);
                let mut gained =
                    aim.reward.when(blockers[index].ge(MISS), none) + found.when(is_sent, none);
                let catches = is_alive & (paths.finish - CATCHER as f64).abs().le(0.0);
                if catches.any_true() {
                    let open =
                        lights::emitted(machine, lighting, ray, [way.like(MISS), density], false)
                            .times(bounce.reward);
                    let blocked = (aim.reward + open.when(is_sent, none) - gained).mean();
                    let coverage = &mut shaded.coverages[index];
                    *coverage = (blocked / lights::open_light(machine, lighting, origin))
                        .when(catches, *coverage);
                    gained = none.when(catches, gained);
                }
                if depth == 0 {
                    shaded.lights[index].color = shaded.lights[index].color + gained;
                } else {
                    gained = gained
                        * (gained.largest().max(1e-20).recip() * lighting.brightest_bounce)
                            .min(1.0);
                    add_lanes(
                        &mut shaded.lights,
                        paths.place,
                        gained,
                        is_alive.to_bitmask(),
                    );
                }

                let survival = (bounce.reward.largest() * SURVIVAL).min(1.0);
                let goes_on =
                    is_sent & !catches & way.lt(MISS) & paths.number(to_survive).lt(survival);
                if depth < lighting.bounces && goes_on.any_true() {
                    let (point, tolerance) = (
                        bounce.direction.mul_add(way, origin),
                        way.mul_add(lighting.widening, paths.tolerance * RELAXED),
                    );
                    let mut surface = Surface::new(
                        point,
                        bounce.direction,
                        none,
                        tolerance.max(paths.tolerance),
                    );
                    let mut next = Paths {
                        throughput: bounce.reward * survival.recip(),
                        least_alpha: (density.max(1.0).rough_inverse_root() * BLURRED_ALPHA)
                            .max(paths.least_alpha),
                        ..*paths
                    };
                    next.meet(
                        machine,
                        (scene, lighting),
                        &mut surface,
                        (bounce.reach.lt(solid_way), point),
                    );
                    packer.add(goes_on, &surface, &next);
                }
            }
            packer.finish(machine)
        })
    }
}

#[inline(always)]
fn add_lanes<M: Machine>(lights: &mut [Light<M>], places: Lanes<M>, gained: Triple<M>, lanes: u64) {
    for from in lanes_of::<M>(lanes) {
        let place = places.low_bits(from);
        let (Triple(red, green, blue), to) =
            (&mut lights[place / M::LANES].color, place % M::LANES);
        for (sum, more) in [(red, &gained.0), (green, &gained.1), (blue, &gained.2)] {
            sum.set(to, sum.get(to) + more.get(from));
        }
    }
}
