//! One sample in the physical model: a path from the camera, surface by surface.

use glam::DVec3;

use super::{
    material::Material,
    orbit,
    ray::{Hit, Tracer},
};
use crate::{
    TraceError,
    film::Sums,
    lighting::{CATCHER, FIRST_FACE, FLOOR, Lighting, SOLID, mean},
    rules::{BLURRED_ALPHA, CERTAIN, HORIZON, LIFT, ON_FACE, RELAXED, SURVIVAL},
    sampling::{Dice, TO_BOUNCE, TO_LIGHT, TO_SURVIVE, vertex_lattice},
};

/// Where a path meets a surface.
#[derive(Clone, Copy)]
struct Vertex {
    point: DVec3,
    normal: DVec3,
    tolerance: f64,
    finish: usize,
    way: f64,
}

impl Tracer<'_> {
    /// `ray` is the camera's, and `hit` where it meets the solid.
    pub(super) fn add_path(
        &self,
        lighting: &Lighting,
        ray: [DVec3; 2],
        hit: Option<Hit>,
        (dice, sample): (Dice, u32),
        sums: &mut Sums,
    ) -> Result<(), TraceError> {
        let mut coverage = 0.0;
        if let Some(mut vertex) = self.vertex(lighting, ray, hit) {
            coverage = 1.0;
            if let Some(floor) = lighting.floor.filter(|_| vertex.finish == FLOOR) {
                let from_the_solid = vertex
                    .point
                    .reject_from_normalized(floor.normal)
                    .length_squared();
                (coverage, vertex.finish) = (
                    (1.0 - from_the_solid * floor.fading).max(0.0).powi(3),
                    floor.seen_as,
                );
            }
            let [light, blocked] =
                self.follow(lighting, vertex, ray[1], coverage, (dice, sample))?;
            if vertex.finish == CATCHER {
                coverage = mean(blocked) / open_light(lighting, vertex).max(1e-20);
            } else if coverage > 0.0 {
                sums.color += light;
                sums.albedo += self.color(lighting, vertex) * coverage;
                sums.normal += vertex.normal;
                sums.depth = sums
                    .depth
                    .min((vertex.point - self.view.origin).dot(self.view.forward));
            }
        }
        if lighting.shows_sky {
            sums.color += lighting.emitted([DVec3::ZERO, ray[1]], f64::INFINITY, CERTAIN, true)
                * (1.0 - coverage);
            coverage = 1.0;
        }
        sums.hits += coverage;
        Ok(())
    }

    /// The light that comes along the path, and that which the solid keeps from a catcher.
    fn follow(
        &self,
        lighting: &Lighting,
        mut vertex: Vertex,
        mut direction: DVec3,
        weight: f64,
        (dice, sample): (Dice, u32),
    ) -> Result<[DVec3; 2], TraceError> {
        let (mut light, mut throughput, mut least_alpha) = (DVec3::ZERO, DVec3::splat(weight), 0.0);
        for depth in 0..=lighting.bounces {
            let numbers = vertex_lattice(depth).map(|lattice| dice.path_number(sample, lattice));
            // Folding the first makes a sample and its twin opposites.
            let pair = |first: usize| [(2.0 * numbers[first] - 1.0).abs(), numbers[first + 1]];
            let color = self.color(lighting, vertex);
            let material = Material::new(
                &lighting.finishes[vertex.finish],
                color,
                [vertex.normal, direction],
                least_alpha,
            );
            let origin = vertex.point + vertex.normal * LIFT * vertex.tolerance;
            let march = |direction, reach| {
                self.march(
                    origin,
                    direction,
                    reach,
                    [RELAXED * vertex.tolerance, lighting.widening],
                )
            };

            let (mut gained, mut possible) = (DVec3::ZERO, DVec3::ZERO);
            let aim = lighting.aim(origin, &material, pair(TO_LIGHT));
            if let Some(aim) = aim.filter(|aim| {
                aim.reward != DVec3::ZERO
                    && floor_way(lighting, [origin, aim.direction]) >= aim.reach
            }) {
                possible = throughput * aim.reward;
                gained = possible * f64::from(march(aim.direction, aim.reach)?.is_none());
            }

            direction = material.bounce(pair(TO_BOUNCE));
            let ((share, density), ray, mut next) =
                (material.reflect(direction), [origin, direction], None);
            throughput *= share / density.max(1e-20);
            if throughput != DVec3::ZERO {
                next = self.vertex(lighting, ray, march(direction, floor_way(lighting, ray))?);
                gained += throughput
                    * lighting.emitted(
                        ray,
                        next.map_or(f64::INFINITY, |next| next.way),
                        density,
                        false,
                    );
                possible += throughput * lighting.emitted(ray, f64::INFINITY, density, false);
            }
            if vertex.finish == CATCHER {
                return Ok([DVec3::ZERO, possible - gained]);
            }
            light += gained
                * if depth == 0 {
                    1.0
                } else {
                    (lighting.brightest_bounce / gained.max_element()).min(1.0)
                };

            let survival = (SURVIVAL * throughput.max_element()).min(1.0);
            let Some(next) = next.filter(|_| numbers[TO_SURVIVE] < survival) else {
                break;
            };
            throughput /= survival;
            least_alpha = f64::max(least_alpha, BLURRED_ALPHA / density.max(1.0).sqrt());
            let least_tolerance = vertex.tolerance * f64::from(next.finish != FLOOR);
            vertex = Vertex {
                tolerance: next.tolerance.max(least_tolerance),
                ..next
            };
        }
        Ok([light, DVec3::ZERO])
    }

    /// The nearer of the solid and the floor.
    fn vertex(
        &self,
        lighting: &Lighting,
        [origin, direction]: [DVec3; 2],
        hit: Option<Hit>,
    ) -> Option<Vertex> {
        let way = floor_way(lighting, [origin, direction]);
        let Some(Hit {
            point, tolerance, ..
        }) = hit.filter(|hit| hit.point.distance(origin) <= way)
        else {
            let floor = lighting.floor.filter(|_| way.is_finite())?;
            return Some(Vertex {
                point: origin + direction * way,
                normal: floor.normal,
                tolerance: floor.tolerance,
                finish: FLOOR,
                way,
            });
        };
        let face = (self.solid.cuts.iter()).rposition(|(normal, offset)| {
            (normal.dot(point) - offset).abs() <= ON_FACE * tolerance
        });
        let (normal, finish) = match face {
            Some(cut) => (self.solid.cuts[cut].0, FIRST_FACE + cut),
            None => (
                orbit::gradient(&self.frame.fractal, &self.solid, point).normalize_or(-direction),
                SOLID,
            ),
        };
        Some(Vertex {
            point,
            normal,
            tolerance,
            finish,
            way: point.distance(origin),
        })
    }

    fn color(&self, lighting: &Lighting, vertex: Vertex) -> DVec3 {
        let finish = &lighting.finishes[vertex.finish];
        match self
            .frame
            .material
            .palette
            .as_ref()
            .filter(|_| finish.takes_palette)
        {
            Some(palette) => orbit::color(&self.solid, palette, vertex.point),
            None => finish.color.into(),
        }
    }
}

fn floor_way(lighting: &Lighting, [origin, direction]: [DVec3; 2]) -> f64 {
    let floor = lighting
        .floor
        .filter(|floor| floor.normal.dot(direction) < 0.0);
    let way = floor.map(|floor| {
        ((floor.height - floor.normal.dot(origin)) / floor.normal.dot(direction)).max(0.0)
    });
    way.filter(|way| *way < HORIZON + origin.length())
        .unwrap_or(f64::INFINITY)
}

/// What a catcher would show with no solid.
fn open_light(lighting: &Lighting, vertex: Vertex) -> f64 {
    let rise = |position: DVec3| {
        (position - vertex.point)
            .normalize_or_zero()
            .dot(vertex.normal)
            .max(0.0)
    };
    let emitters = lighting
        .emitters
        .iter()
        .map(|emitter| mean(emitter.color) * rise(emitter.position));
    emitters.sum::<f64>() + lighting.floor.unwrap_or_default().dome_light
}
