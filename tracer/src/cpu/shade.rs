//! Hits to colours: normals, Phong's model, and sRGB.

use super::{
    lanes::{Float, Lanes, Machine, Mask, Triple, vectorized},
    march::Marcher,
    shadow::{self, Targets},
    sight::{Camera, MISS, Spots},
};
use crate::{
    Cancelled,
    rules::SHADOW_OFFSET,
    stage::{Lamp, Stage},
};

/// Vectors whose normals are found side by side.
const TOGETHER: usize = 4;

/// The light that the samples of a pixel have gathered.
#[derive(Clone, Copy)]
pub struct Sums<M: Machine> {
    pub color: Triple<M>,
    pub hits: Lanes<M>,
}

impl<M: Machine> Sums<M> {
    pub fn dark(machine: M) -> Self {
        let zero = machine.splat(0.0);
        Self {
            color: Triple(zero, zero, zero),
            hits: zero,
        }
    }
}

#[derive(Clone, Copy)]
struct Surface<M: Machine> {
    point: Triple<M>,
    normal: Triple<M>,
    /// Of the ray.
    direction: Triple<M>,
    /// Zero where the ray hit nothing.
    tolerance: Lanes<M>,
}

/// Adds the colour of each ray that hit to `sums`, which repeats as often as `rays` is longer.
/// `bundles` is as for [`shadow::cast`].
pub fn gather<M: Machine>(
    stage: &Stage,
    marcher: &mut Marcher<M>,
    rays: &[Spots<M>],
    bundles: &[usize],
    sums: &mut [Sums<M>],
) -> Result<(), Cancelled> {
    let machine = marcher.machine;
    let surfaces = surfaces(machine, stage, marcher, rays, sums)?;
    for lamp in &stage.lights {
        let mut blocked = Vec::new();
        if stage.shadows {
            let targets = facing(machine, lamp, &surfaces);
            blocked = shadow::cast(machine, stage, marcher, lamp.position, &targets, bundles)?;
        }
        add_lamp(machine, stage, lamp, &surfaces, &blocked, sums);
    }
    Ok(())
}

/// Also counts the hits.
#[inline(never)]
fn surfaces<M: Machine>(
    machine: M,
    stage: &Stage,
    marcher: &Marcher<M>,
    rays: &[Spots<M>],
    sums: &mut [Sums<M>],
) -> Result<Vec<Surface<M>>, Cancelled> {
    // Separate loops keep each chain of dependent operations short.
    vectorized!(machine, {
        let zero = machine.splat(0.0);
        let camera = Camera::new(machine, stage);
        let mut surfaces = Vec::with_capacity(rays.len());
        for (ray, pixel) in rays.iter().zip((0..sums.len()).cycle()) {
            let hit = ray.depth.lt(MISS);
            let depth = ray.depth.when(hit, zero);
            let (origin, direction) = camera.ray(ray);
            let tolerance = depth.mul_add(stage.tolerance_per_distance, stage.base_tolerance());
            surfaces.push(Surface {
                point: direction.mul_add(depth, origin),
                normal: direction,
                direction,
                tolerance: tolerance.when(hit, zero),
            });
            sums[pixel].hits = (sums[pixel].hits + 1.0).when(hit, sums[pixel].hits);
        }
        let (set, mut trail) = (marcher.set, marcher.set.trail::<TOGETHER>());
        let (runs, odd) = surfaces.as_chunks_mut::<TOGETHER>();
        assert!(odd.is_empty(), "pixels come in fours");
        for run in runs {
            marcher.check_cancel()?;
            let (mut points, mut hits) = ([run[0].point; TOGETHER], [machine.first(0); TOGETHER]);
            for k in 0..TOGETHER {
                (points[k], hits[k]) = (run[k].point, run[k].tolerance.gt(0.0));
            }
            let gradients = set.gradients(points, hits, &mut trail);
            for k in 0..TOGETHER {
                run[k].normal = gradients[k];
            }
        }
        for surface in &mut surfaces {
            // The gradient's own square could overflow.
            let gradient = surface.normal;
            let size = gradient.0.abs() + gradient.1.abs() + gradient.2.abs();
            let (normal, _) = (gradient * size.recip()).direction_and_length();
            surface.normal = normal.when(
                size.gt(M::Float::TINY) & size.lt(1e37),
                surface.direction * -1.0,
            );
        }
        Ok(surfaces)
    })
}

/// The ends of the shadow rays to the surfaces that face `lamp`.
#[inline(never)]
fn facing<M: Machine>(machine: M, lamp: &Lamp, surfaces: &[Surface<M>]) -> Vec<Targets<M>> {
    vectorized!(machine, {
        let mut targets = Vec::with_capacity(surfaces.len());
        for Surface {
            point,
            normal,
            tolerance,
            ..
        } in surfaces
        {
            let faces = (machine.splat3(lamp.position) - *point)
                .dot(*normal)
                .gt(0.0);
            targets.push(Targets {
                point: normal.mul_add(*tolerance * SHADOW_OFFSET, *point),
                width: tolerance.when(faces, 0.0),
            });
        }
        targets
    })
}

/// `blocked` is empty without shadows.
#[inline(never)]
fn add_lamp<M: Machine>(
    machine: M,
    stage: &Stage,
    lamp: &Lamp,
    surfaces: &[Surface<M>],
    blocked: &[Lanes<M>],
    sums: &mut [Sums<M>],
) {
    vectorized!(machine, {
        let (diffuse, specular) = (machine.splat3(lamp.diffuse), machine.splat3(lamp.specular));
        for ((index, surface), pixel) in surfaces.iter().enumerate().zip((0..sums.len()).cycle()) {
            let (to_light, _) =
                (machine.splat3(lamp.position) - surface.point).direction_and_length();
            let cosine = to_light.dot(surface.normal);
            let mut lit: Mask<M> = surface.tolerance.gt(0.0) & cosine.gt(0.0);
            if let Some(blocked) = blocked.get(index) {
                lit &= !blocked.lt(MISS);
            }
            let bounce = surface.direction.dot(surface.normal) * -2.0;
            let alignment = cosine
                .mul_add(bounce, to_light.dot(surface.direction))
                .min(1.0);
            let highlight = alignment.pow(stage.shininess).when(alignment.gt(0.0), 0.0);
            let color = &mut sums[pixel].color;
            *color = specular
                .mul_add(highlight, diffuse.mul_add(cosine, *color))
                .when(lit, *color);
        }
    });
}

/// The 8-bit sRGB values of pixels of `samples` samples, as by [`Lanes::round_in_place`].
#[inline(always)]
pub fn develop<M: Machine>(machine: M, stage: &Stage, sums: &Sums<M>, samples: f64) -> Triple<M> {
    let misses = -sums.hits + samples;
    let unlit = machine.splat3(stage.ambient).mul_add(sums.hits, sums.color);
    let mean = machine.splat3(stage.background).mul_add(misses, unlit) * samples.recip();
    Triple(srgb(mean.0), srgb(mean.1), srgb(mean.2))
}

#[inline(always)]
fn srgb<M: Machine>(linear: Lanes<M>) -> Lanes<M> {
    let curve = linear
        .min(1.0)
        .pow(1.0 / 2.4)
        .mul_add(1.055 * 255.0, -0.055 * 255.0);
    curve
        .when(linear.gt(0.003_130_8), linear * (12.92 * 255.0))
        .round_in_place()
}
