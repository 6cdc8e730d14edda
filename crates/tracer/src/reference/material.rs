//! How a surface scatters light: Lambert under GGX, with Smith's masking and Schlick's Fresnel, under a clear coat.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3};
use quatfarm_scene::Finish;

use super::ray::around;
use crate::{
    lighting::mean,
    rules::{
        COAT_REFLECTANCE, GLOSS_FAVOUR, GRAZING, LEAST_ALPHA, LEAST_FACING, SPECULAR_REFLECTANCE,
    },
};

/// A surface as seen from one direction.
#[derive(Debug)]
pub struct Material {
    normal: DVec3,
    view: DVec3,
    diffuse: DVec3,
    gloss: Lobe,
    coat: Lobe,
}

#[derive(Debug)]
struct Lobe {
    alpha: f64,
    head_on: DVec3,
    grazing: f64,
    /// That it is the one sampled.
    chance: f64,
}

/// A fit that lies above the mean of Schlick's fifth power over a lobe. What a layer is taken to reflect
/// by it is kept from those below, so no surface gives back more than it gets.
fn schlick_bound(facing: f64, alpha: f64) -> f64 {
    let slant = 1.0 - facing;
    ((slant.powi(5) + 0.11 * slant * (15.0 * alpha).min(1.0)) / (1.0 + 3.5 * alpha)).min(1.0)
}

impl Material {
    pub fn new(
        finish: &Finish,
        color: DVec3,
        [normal, direction]: [DVec3; 2],
        least_alpha: f64,
    ) -> Self {
        let view =
            (normal * (LEAST_FACING + normal.dot(direction)).max(0.0) - direction).normalize();
        let coat_alpha = least_alpha.max(LEAST_ALPHA);
        let alpha = finish.roughness.powi(2).max(coat_alpha);
        let [slant, coat_slant] =
            [alpha, coat_alpha].map(|alpha| schlick_bound(normal.dot(view), alpha));
        let by_coat = finish.coat * (COAT_REFLECTANCE + (1.0 - COAT_REFLECTANCE) * coat_slant);
        let plain = SPECULAR_REFLECTANCE * finish.specular;
        let plain_grazing = (GRAZING * plain).min(1.0);
        let under = (1.0 - finish.metallic) * (1.0 - plain - (plain_grazing - plain) * slant);
        let diffuse = color * under * (1.0 - by_coat);
        let head_on = DVec3::splat(plain).lerp(color, finish.metallic) * (1.0 - by_coat);
        let grazing = (plain_grazing + (1.0 - plain_grazing) * finish.metallic) * (1.0 - by_coat);
        let by_gloss = mean(head_on) + (grazing - mean(head_on)) * slant;
        let favour =
            GLOSS_FAVOUR / (GLOSS_FAVOUR * (by_gloss + by_coat) + mean(diffuse)).max(1e-20);
        Self {
            normal,
            view,
            diffuse,
            gloss: Lobe {
                alpha,
                head_on,
                grazing,
                chance: by_gloss * favour,
            },
            coat: Lobe {
                alpha: coat_alpha,
                head_on: DVec3::splat(COAT_REFLECTANCE * finish.coat),
                grazing: finish.coat,
                chance: by_coat * favour,
            },
        }
    }

    /// The share of the light from there that goes to the view, per unit of solid angle, and the density with
    /// which [`Material::bounce`] picks that direction.
    pub fn reflect(&self, to_light: DVec3) -> (DVec3, f64) {
        let (facing, rise) = (self.normal.dot(self.view), self.normal.dot(to_light));
        if rise <= 0.0 {
            return (DVec3::ZERO, 0.0);
        }
        let half = (self.view + to_light).normalize();
        let schlick = (1.0 - half.dot(self.view)).max(0.0).powi(5);
        let mut share = self.diffuse * rise / PI;
        let mut density = (1.0 - self.gloss.chance - self.coat.chance).max(0.0) * rise / PI;
        for lobe in [&self.gloss, &self.coat] {
            let squared = lobe.alpha.powi(2);
            let off_peak =
                half.cross(self.normal).length_squared() / squared + half.dot(self.normal).powi(2);
            let unmasked = |cosine: f64| {
                (cosine + (squared + (1.0 - squared) * cosine.powi(2)).sqrt()).recip()
            };
            let visible = unmasked(facing) / (PI * squared * off_peak.powi(2));
            share += lobe.head_on.lerp(DVec3::splat(lobe.grazing), schlick)
                * visible
                * unmasked(rise)
                * rise;
            density += lobe.chance * visible / 2.0;
        }
        (share, density)
    }

    /// The first number picks a lobe, and then serves within it.
    pub fn bounce(&self, [mut pick, turn]: [f64; 2]) -> DVec3 {
        let (normal, circle) = (self.normal, DVec2::from_angle(TAU * (turn - 0.5)));
        for lobe in [&self.gloss, &self.coat] {
            if pick < lobe.chance {
                // The facets that the view sees are a cap of a sphere, once the surface is stretched to an alpha of 1.
                let stretch = |vector: DVec3| {
                    vector
                        .project_onto_normalized(normal)
                        .lerp(vector, lobe.alpha)
                        .normalize()
                };
                let view = stretch(self.view);
                let rise = 1.0 - pick / lobe.chance * (1.0 + view.dot(normal));
                let on_cap =
                    normal * rise + around(normal, circle * (1.0 - rise * rise).max(0.0).sqrt());
                return (-self.view).reflect(stretch(on_cap + view));
            }
            pick -= lobe.chance;
        }
        let spread = (pick / (1.0 - self.gloss.chance - self.coat.chance).max(1e-9)).min(1.0);
        normal * (1.0 - spread).sqrt() + around(normal, circle * spread.sqrt())
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The mean over an even grid of pairs of numbers.
    pub fn integrate(value: impl Fn([f64; 2]) -> DVec3) -> DVec3 {
        const COUNT: u32 = 20_000;
        let pairs = (0..COUNT).map(f64::from).map(|index| {
            [
                (index + 0.5) / f64::from(COUNT),
                (index * 0.618_033_988_75).fract(),
            ]
        });
        pairs.map(value).sum::<DVec3>() / f64::from(COUNT)
    }

    pub fn white(least_roughness: f64) -> impl Strategy<Value = Material> {
        let part = || prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
        (
            part(),
            part(),
            prop_oneof![part(), 0.0..12.5],
            part(),
            part(),
        )
            .prop_map(
                move |(metallic, roughness, specular, coat, facing): (_, f64, _, _, f64)| {
                    let finish = Finish {
                        metallic,
                        roughness,
                        specular,
                        coat,
                        ..Finish::MATTE_WHITE
                    };
                    let direction = -DVec3::new((1.0 - facing * facing).sqrt(), facing, 0.0);
                    Material::new(
                        &finish,
                        DVec3::ONE,
                        [DVec3::Y, direction],
                        least_roughness.powi(2),
                    )
                },
            )
    }

    fn returned(material: &Material) -> f64 {
        let weight = |numbers| {
            let (share, density) = material.reflect(material.bounce(numbers));
            share / density.max(1e-300)
        };
        integrate(weight).max_element()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_material_gives_back_more_than_it_gets(material in white(0.0)) {
            prop_assert!((0.25..1.002).contains(&returned(&material)), "{}", returned(&material));
        }
    }
}
