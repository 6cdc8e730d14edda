//! Surfaces to light, by Phong's model. Twin of shade.wgsl.

use fearless_simd::prelude::*;

use super::{
    Kernel,
    blocks::Batch,
    lanes::{Lanes, Machine, vectorized},
    ray::MISS,
    surface::Surface,
    triple::Triple,
};
use crate::{
    TraceError,
    prepared::Lamp,
    rules::{DOUBT, HALO},
};

#[derive(Clone, Copy)]
pub struct Light<M: Machine> {
    pub color: Triple<M>,
    /// A variance, summed over the channels, for bright light that the sample may just have missed.
    pub doubt: Lanes<M>,
}

/// What each vector of a batch's samples found.
pub struct Shaded<M: Machine> {
    pub lights: Vec<Light<M>>,
    pub albedos: Vec<Triple<M>>,
    /// How much of the background each hides, by which the other two are already multiplied. Under Phong's
    /// model there are none, and a hit hides all.
    pub coverages: Vec<Lanes<M>>,
}

impl<M: Machine> Kernel<'_, M> {
    /// The light that each surface sends back along its ray, and its doubt.
    #[inline(never)]
    pub(super) fn shade(
        &mut self,
        batch: &Batch<M>,
        surfaces: &mut [Surface<M>],
    ) -> Result<Shaded<M>, TraceError> {
        let colors = self.inspect(surfaces)?;
        let (scene, mut lights) = (self.scene, Vec::with_capacity(colors.len()));
        vectorized!(self.machine, {
            for color in &colors {
                let (color, doubt) = (*color * scene.ambient, self.machine.splat(0.0));
                lights.push(Light { color, doubt });
            }
        });
        for lamp in &scene.lamps {
            let seen = self.shares_seen(lamp, batch, surfaces)?;
            self.add_lamp(lamp, surfaces, &colors, &seen, &mut lights);
        }
        if let Some(probing) = scene.occlusion {
            self.occlude(probing, batch, surfaces, &mut lights)?;
        }
        Ok(Shaded {
            lights,
            albedos: colors,
            coverages: Vec::new(),
        })
    }

    #[inline(never)]
    fn add_lamp(
        &self,
        lamp: &Lamp,
        surfaces: &[Surface<M>],
        colors: &[Triple<M>],
        seen: &[Lanes<M>],
        lights: &mut [Light<M>],
    ) {
        let (machine, shininess) = (self.machine, self.scene.shininess);
        let may_stop_early = self.scene.sampling.may_stop_early();
        vectorized!(machine, {
            let (diffuse, specular) = (machine.splat3(lamp.diffuse), machine.splat3(lamp.specular));
            for (index, surface) in surfaces.iter().enumerate() {
                let (seen, light) = (seen[index], &mut lights[index]);
                let counts = if lamp.radius > 0.0 {
                    surface.hit()
                } else {
                    seen.gt(0.0)
                };
                if counts.all_false() {
                    continue;
                }
                let (to_light, _) =
                    (machine.splat3(lamp.position) - surface.point).direction_and_length();
                let cosine = to_light.dot(surface.normal);
                let bounce = surface.direction.dot(surface.normal) * -2.0;
                let alignment = (cosine.mul_add(bounce, to_light.dot(surface.direction))).min(1.0);
                let power = (alignment.rough_log2() * shininess).when(alignment.gt(0.0), -MISS);
                let highlight = power.exp2().when(alignment.gt(0.0), 0.0);
                let reflected = specular.mul_add(highlight, diffuse.times(colors[index]) * cosine);
                light.color = reflected
                    .mul_add(seen, light.color)
                    .when(seen.gt(0.0), light.color);
                if may_stop_early {
                    let halo = (power * HALO).exp2() * lamp.specular.length_squared();
                    let mut missed = halo * seen;
                    if lamp.radius > 0.0 {
                        missed = reflected.dot(reflected).mul_add(-seen + 1.0, missed);
                    }
                    light.doubt = missed
                        .mul_add(DOUBT, light.doubt)
                        .when(cosine.gt(0.0), light.doubt);
                }
            }
        });
    }
}
