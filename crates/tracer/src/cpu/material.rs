//! How surfaces scatter light. Twin of material.wgsl, and of reference/material.rs, which explains it.

use std::f64::consts::FRAC_1_PI;

use fearless_simd::prelude::*;

use super::{
    lanes::{Lanes, Machine},
    triple::Triple,
};
use crate::{
    lighting::{Lighting, SOLID},
    rules::{
        COAT_REFLECTANCE, GLOSS_FAVOUR, GRAZING, LEAST_ALPHA, LEAST_FACING, SPECULAR_REFLECTANCE,
    },
};

#[derive(Clone, Copy)]
pub struct Finish<M: Machine> {
    pub color: Triple<M>,
    /// Metallic, roughness, specular and coat.
    numbers: [Lanes<M>; 4],
}

pub struct Material<M: Machine> {
    normal: Triple<M>,
    view: Triple<M>,
    facing: Lanes<M>,
    diffuse: Triple<M>,
    /// The gloss, and the coat.
    lobes: [Lobe<M>; 2],
}

#[derive(Clone, Copy)]
struct Lobe<M: Machine> {
    alpha: Lanes<M>,
    head_on: Triple<M>,
    grazing: Lanes<M>,
    chance: Lanes<M>,
}

impl<M: Machine> Finish<M> {
    /// `place` is each lane's in [`Lighting::finishes`].
    #[inline(always)]
    pub fn new(
        machine: M,
        lighting: &Lighting,
        place: Lanes<M>,
        palette: Option<Triple<M>>,
    ) -> Self {
        let mut chosen = Self {
            color: Triple::grey(place),
            numbers: [place; 4],
        };
        for (index, finish) in lighting.finishes.iter().enumerate() {
            let lanes = place.ge(index as f64);
            if index > SOLID && lanes.all_false() {
                break;
            }
            let color = match palette {
                Some(color) if finish.takes_palette => color,
                _ => machine.splat3(finish.color.into()),
            };
            chosen.color = color.when(lanes, chosen.color);
            let numbers = [
                finish.metallic,
                finish.roughness,
                finish.specular,
                finish.coat,
            ];
            for k in 0..4 {
                chosen.numbers[k] = machine.splat(numbers[k]).when(lanes, chosen.numbers[k]);
            }
        }
        chosen
    }
}

#[inline(always)]
fn schlick_bound<M: Machine>(facing: Lanes<M>, alpha: Lanes<M>) -> Lanes<M> {
    let slant = -facing + 1.0;
    let rising = (alpha * 15.0)
        .min(1.0)
        .mul_add(0.11, slant.squared().squared());
    (rising * slant / alpha.mul_add(3.5, 1.0)).min(1.0)
}

impl<M: Machine> Material<M> {
    #[inline(always)]
    pub fn new(
        finish: Finish<M>,
        [normal, direction]: [Triple<M>; 2],
        least_alpha: Lanes<M>,
    ) -> Self {
        let (color, [metallic, roughness, specular, coat]) = (finish.color, finish.numbers);
        let view = (normal * (normal.dot(direction) + LEAST_FACING).max(0.0) - direction).unit();
        let (facing, coat_alpha) = (normal.dot(view).min(1.0), least_alpha.max(LEAST_ALPHA));
        let alpha = roughness.squared().max(coat_alpha);
        let slant = schlick_bound(facing, alpha);
        let by_coat = coat
            * schlick_bound(facing, coat_alpha).mul_add(1.0 - COAT_REFLECTANCE, COAT_REFLECTANCE);
        let (through, plain) = (-by_coat + 1.0, specular * SPECULAR_REFLECTANCE);
        let plain_grazing = (plain * GRAZING).min(1.0);
        let under = (-metallic + 1.0) * (-(plain_grazing - plain).mul_add(slant, plain) + 1.0);
        let diffuse = color * (under * through);
        let head_on = Triple::grey(plain).lerp(color, metallic) * through;
        let grazing = (-plain_grazing + 1.0).mul_add(metallic, plain_grazing) * through;
        let by_gloss = (grazing - head_on.mean()).mul_add(slant, head_on.mean());
        let favour = diffuse
            .mean()
            .mul_add(GLOSS_FAVOUR.recip(), by_gloss + by_coat)
            .max(1e-20)
            .recip();
        let lobes = [
            Lobe {
                alpha,
                head_on,
                grazing,
                chance: by_gloss * favour,
            },
            Lobe {
                alpha: coat_alpha,
                head_on: Triple::grey(coat * COAT_REFLECTANCE),
                grazing: coat,
                chance: by_coat * favour,
            },
        ];
        Self {
            normal,
            view,
            facing,
            diffuse,
            lobes,
        }
    }

    #[inline(always)]
    fn matte_chance(&self) -> Lanes<M> {
        (-(self.lobes[0].chance + self.lobes[1].chance) + 1.0).max(0.0)
    }

    /// A lobe that no lane has is skipped. It would add exactly nothing.
    #[inline(always)]
    pub fn reflect(&self, to_light: Triple<M>) -> (Triple<M>, Lanes<M>) {
        let rise = self.normal.dot(to_light).max(0.0);
        let (mut share, mut density) = (
            self.diffuse * (rise * FRAC_1_PI),
            self.matte_chance() * rise * FRAC_1_PI,
        );
        if self.lobes[0]
            .chance
            .max(self.lobes[1].chance)
            .gt(0.0)
            .all_false()
        {
            return (share, density);
        }
        let half = (self.view + to_light).unit();
        let (slant, aside) = (
            (-half.dot(self.view) + 1.0).max(0.0),
            half.cross(self.normal),
        );
        let (schlick, sine_squared) = (slant.squared().squared() * slant, aside.dot(aside));
        for lobe in &self.lobes {
            let has_it = lobe.chance.gt(0.0) & rise.gt(0.0);
            if has_it.all_false() {
                continue;
            }
            let squared = lobe.alpha.squared();
            let off_peak = half
                .dot(self.normal)
                .squared()
                .mul_add(squared, sine_squared);
            let masked_view = self.facing
                + (-squared + 1.0)
                    .mul_add(self.facing.squared(), squared)
                    .sqrt();
            let masked_light = rise + (-squared + 1.0).mul_add(rise.squared(), squared).sqrt();
            let visible =
                (squared * FRAC_1_PI / (off_peak.squared() * masked_view)).when(has_it, 0.0);
            let fresnel = lobe.head_on.lerp(Triple::grey(lobe.grazing), schlick);
            share = fresnel.mul_add(visible * rise / masked_light, share);
            density = (lobe.chance * 0.5).mul_add(visible, density);
        }
        (share, density)
    }

    #[inline(always)]
    pub fn bounce(&self, disc_up: Triple<M>, [pick, turn]: [Lanes<M>; 2]) -> Triple<M> {
        let (normal, [gloss, coat]) = (self.normal, self.lobes);
        let aside = normal.around(disc_up, (turn - 0.5).cosine_and_sine());
        let glossy = gloss.chance + coat.chance;
        let (is_gloss, is_glossy) = (pick.lt(gloss.chance), pick.lt(glossy));
        let start = gloss.chance.when(is_glossy, glossy);
        let chance = gloss
            .chance
            .when(is_gloss, coat.chance.when(is_glossy, self.matte_chance()));
        let within = (pick.when(is_gloss, pick - start) / chance.max(1e-9)).min(1.0);
        let mut direction = normal.mul_add((-within + 1.0).sqrt(), aside * within.sqrt());
        if is_glossy.any_true() {
            let alpha = gloss.alpha.when(is_gloss, coat.alpha);
            let view = (normal * self.facing).lerp(self.view, alpha).unit();
            let rise = -within * (view.dot(normal) + 1.0) + 1.0;
            let stretched = normal.mul_add(
                rise,
                aside.mul_add((-rise.squared() + 1.0).max(0.0).sqrt(), view),
            );
            let half = (normal * stretched.dot(normal))
                .lerp(stretched, alpha)
                .unit();
            direction = (half * (half.dot(self.view) * 2.0) - self.view).when(is_glossy, direction);
        }
        direction.unit()
    }
}
