//! The two ways to find a light: by aiming at it, and by bouncing into it. Each counts by the square of
//! its density, and their shares add up to 1.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3};

use super::material::Material;
use crate::{
    lighting::{Emitter, Lighting},
    rules::BOX_GAIN,
};

/// An emitter as one point sees it, on the plane at distance 1.
struct Facing {
    axis: DVec3,
    distance: f64,
    sides: [DVec3; 2],
    half: DVec2,
    area: f64,
}

impl Emitter {
    fn facing(&self, point: DVec3, up: DVec3) -> Facing {
        let (axis, distance) = (self.position - point).normalize_and_length();
        let (across, half) = (
            axis.cross(up).normalize_or_zero(),
            self.half / distance.max(1e-15),
        );
        let area = half.element_product() * if self.is_box { 4.0 } else { PI };
        Facing {
            axis,
            distance,
            sides: [across, across.cross(axis)],
            half,
            area,
        }
    }

    /// Its radiance at a spot of its unit disc or square, times its area.
    fn flux(&self, facing: &Facing, spot: DVec2) -> DVec3 {
        let profile = match self.is_box {
            true => BOX_GAIN * spot.map(|x| (1.0 - x.powi(8)).max(0.0)).element_product(),
            false => f64::from(spot.length_squared() <= 1.0),
        };
        self.color * profile * PI * (1.0 + facing.half.element_product())
    }
}

/// A shadow ray, and the light that comes if it gets through.
pub struct Aim {
    pub direction: DVec3,
    pub reach: f64,
    pub reward: DVec3,
}

impl Lighting {
    /// The first number picks an emitter, and then serves within it.
    pub(super) fn aim(
        &self,
        point: DVec3,
        material: &Material,
        [pick, turn]: [f64; 2],
    ) -> Option<Aim> {
        let emitter = self
            .emitters
            .iter()
            .rfind(|emitter| pick >= emitter.first)?;
        let (facing, within) = (
            emitter.facing(point, self.emitter_up),
            ((pick - emitter.first) / emitter.chance).min(1.0),
        );
        let spot = match emitter.is_box {
            true => DVec2::new((4.0 * turn - 2.0).abs(), 2.0 * within) - 1.0,
            false => DVec2::from_angle(TAU * (turn - 0.5)) * (0.999 * within).sqrt(),
        };
        let [x, y] = (spot * facing.half).into();
        let (direction, length) =
            (facing.axis + facing.sides[0] * x + facing.sides[1] * y).normalize_and_length();
        let (share, density) = material.reflect(direction);
        let per_area = emitter.chance * length.powi(3).max(1.0);
        let weight = (1.0 + (density * facing.area / per_area).powi(2)).recip();
        let reward = share * emitter.flux(&facing, spot) * weight / per_area;
        Some(Aim {
            direction,
            reach: facing.distance * length,
            reward,
        })
    }

    /// What a ray sees before it ends after `way`, if it was picked with this density. The camera sees no lamp.
    pub(super) fn emitted(
        &self,
        [origin, direction]: [DVec3; 2],
        way: f64,
        density: f64,
        is_the_camera: bool,
    ) -> DVec3 {
        let seen = |emitter: &Emitter| {
            let facing = emitter.facing(origin, self.emitter_up);
            let cosine = facing.axis.dot(direction);
            if facing.area == 0.0
                || cosine <= 0.0
                || facing.distance >= way * cosine
                || is_the_camera && !emitter.is_in_the_sky
            {
                return DVec3::ZERO;
            }
            let spot =
                DVec2::from(facing.sides.map(|side| side.dot(direction))) / (facing.half * cosine);
            let odds = (density * facing.area * cosine.powi(3) / emitter.chance).powi(2);
            emitter.flux(&facing, spot) / facing.area * odds / (1.0 + odds)
        };
        self.emitters.iter().map(seen).sum::<DVec3>()
            + self.dome_at(direction) * f64::from(way.is_infinite())
    }
}

#[cfg(test)]
mod tests {
    use glam::DMat3;
    use proptest::{prelude::*, test_runner::RngSeed};
    use quatfarm_scene::{Frame, Model, Scene, Sky, SkyName};

    use super::{super::material::tests::*, *};
    use crate::rules::CERTAIN;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn aiming_at_lights_and_bouncing_into_them_find_the_same_light(material in white(0.2), radius in 3.0..9.0, rotation in 0.0..360.0) {
            let mut scene = Scene::new([0.0; 4]);
            (scene.shading.model, scene.lights[0].radius) = (Model::Physical, radius);
            scene.shading.sky = Some(Sky { name: SkyName::Studio, rotation, ..Sky::default() });
            let lighting = Lighting::new(&Frame::new(scene).unwrap(), DMat3::IDENTITY).unwrap();
            let bouncing = |is_alone: bool| integrate(|numbers| {
                let direction = material.bounce(numbers);
                let (share, density) = material.reflect(direction);
                let claimed = if is_alone { CERTAIN } else { density };
                share / density.max(1e-300) * lighting.emitted([DVec3::ZERO, direction], f64::INFINITY, claimed, false)
            });
            let aiming = integrate(|numbers| lighting.aim(DVec3::ZERO, &material, numbers).unwrap().reward);
            prop_assert!(aiming.x > 0.0);
            prop_assert!(((bouncing(false) + aiming) / bouncing(true) - 1.0).abs().max_element() < 0.01);
        }
    }
}
