//! A physically lit frame's surfaces, floor, sky and lights, worked out once for all three tracers.

use std::f64::consts::TAU;

use glam::{DMat3, DQuat, DVec2, DVec3};
use quatfarm_scene::{Cut, Finish, Frame, Light, Sky};

use crate::{
    rules::{BOUNCE_WIDENING, CORE_GLOW, DISC_UP, GROUND_BAND},
    skies::{self, Dome},
};

/// Places in [`Lighting::finishes`].
pub const SOLID: usize = 0;
pub const FLOOR: usize = 1;
/// What measures the shadows on a floor that shows only those.
pub const CATCHER: usize = 2;
pub const FIRST_FACE: usize = 3;
pub const MOST_FINISHES: usize = FIRST_FACE + Cut::MOST;
pub const MOST_EMITTERS: usize = Light::MOST + 4;

/// A sky's sources stand this far away.
const SKY_DISTANCE: f64 = 1e9;
/// Bounced light is held to this many times all the light there is, against fireflies.
const FIREFLY: f64 = 4.0;
const SKY_POINTS: u32 = 128;

pub struct Lighting {
    pub bounces: u32,
    pub finishes: Vec<Finish>,
    pub floor: Option<Plane>,
    pub dome: Dome,
    pub zenith: DVec3,
    pub glow_axis: DVec3,
    pub shows_sky: bool,
    pub emitters: Vec<Emitter>,
    /// Sets which way up emitters are. It is a little off the zenith, where lights are often put.
    pub emitter_up: DVec3,
    pub brightest_bounce: f64,
    /// How a bounced ray's tolerance grows.
    pub widening: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Plane {
    pub normal: DVec3,
    pub height: f64,
    /// One over the square of the radius at which the camera no longer sees it.
    pub fading: f64,
    /// The finish that the camera sees.
    pub seen_as: usize,
    /// The solid's, for rays that leave the floor.
    pub tolerance: f64,
    /// What the dome gives it, as a mean over the channels.
    pub dome_light: f64,
}

/// A light or a sky's source: a disc or a box that faces whatever it lights.
#[derive(Clone, Copy)]
pub struct Emitter {
    pub position: DVec3,
    pub half: DVec2,
    /// What a white matte surface that faces it shows.
    pub color: DVec3,
    /// It is sampled by the numbers from `first` to `first + chance`.
    pub first: f64,
    pub chance: f64,
    pub is_box: bool,
    pub is_in_the_sky: bool,
}

pub fn mean(color: DVec3) -> f64 {
    color.element_sum() / 3.0
}

impl Lighting {
    /// `turn` takes the scene's coordinates to the tracer's. `None` under Phong's model.
    pub fn new(frame: &Frame, turn: DMat3) -> Option<Self> {
        let (shading, solid) = (&frame.shading, frame.material.finish());
        let bounces = shading.path_bounces()?;
        let faces =
            (frame.fractal.cuts.iter()).map(|cut| cut.material.unwrap_or_default().over(solid));
        let others = [
            solid,
            shading.floor.unwrap_or_default().finish(),
            Finish::MATTE_WHITE,
        ];

        let sky = shading.sky.unwrap_or(Sky {
            intensity: 0.0,
            ..Sky::default()
        });
        let ((dome, sources), tint) = (skies::of(sky.name), DVec3::from(sky.color) * sky.intensity);
        let zenith = shading.zenith();
        let towards = |[azimuth, elevation]: [f64; 2]| {
            let turned = DQuat::from_rotation_y((azimuth + sky.rotation).to_radians())
                * DQuat::from_rotation_x(-elevation.to_radians());
            turn * (DQuat::from_rotation_arc(DVec3::Y, zenith) * turned * DVec3::Z)
        };
        let lamps = frame.lights.iter().map(|light| Emitter {
            position: turn * DVec3::from(light.position),
            half: DVec2::splat(light.radius),
            color: DVec3::from(light.color) * light.intensity,
            first: 0.0,
            chance: 0.0,
            is_box: false,
            is_in_the_sky: false,
        });
        let of_the_sky = sources.iter().map(|source| Emitter {
            position: towards(source.place) * SKY_DISTANCE,
            half: DVec2::from(source.half) * SKY_DISTANCE,
            color: source.color * tint,
            first: 0.0,
            chance: 0.0,
            is_box: source.is_box,
            is_in_the_sky: true,
        });
        let mut emitters: Vec<Emitter> = lamps
            .chain(of_the_sky)
            .filter(|emitter| mean(emitter.color) > 0.0)
            .collect();
        let power: f64 = emitters.iter().map(|emitter| mean(emitter.color)).sum();
        let mut first = 0.0;
        for emitter in &mut emitters {
            (emitter.first, emitter.chance) = (first, mean(emitter.color) / power);
            first += emitter.chance;
        }

        let [top, low, haze, glow, ground] =
            [dome.zenith, dome.low, dome.haze, dome.glow, dome.ground].map(|color| color * tint);
        let all_light = emitters.iter().map(|emitter| emitter.color).sum::<DVec3>() + top;
        let mut lighting = Self {
            bounces,
            finishes: others.into_iter().chain(faces).collect(),
            floor: None,
            dome: Dome {
                zenith: top,
                low,
                haze,
                glow,
                ground,
            },
            zenith: turn * zenith,
            glow_axis: towards(sources.first().map_or([0.0; 2], |source| source.place)),
            shows_sky: sky.visible,
            emitters,
            emitter_up: turn * (zenith + 0.02 * DISC_UP).normalize(),
            brightest_bounce: FIREFLY * all_light.max_element(),
            widening: frame.tolerance_per_distance().max(BOUNCE_WIDENING),
        };
        lighting.floor = shading.floor.map(|floor| Plane {
            normal: turn * floor.up(),
            height: floor.height_under(&frame.fractal),
            fading: Some(shading.floor_radius())
                .filter(|radius| *radius > 0.0)
                .map_or(0.0, |radius| radius.max(1e-6).powi(-2)),
            seen_as: if floor.shadows_only { CATCHER } else { FLOOR },
            tolerance: frame.tolerance_per_distance()
                * frame
                    .view()
                    .origin
                    .length()
                    .max(frame.clear_distance())
                    .max(1.0),
            dome_light: if floor.shadows_only {
                lighting.dome_light_on(turn * floor.up())
            } else {
                0.0
            },
        });
        Some(lighting)
    }

    /// Whether the camera sees anything where it misses the solid.
    pub fn has_backdrop(&self) -> bool {
        self.floor.is_some() || self.shows_sky
    }

    pub fn dome_at(&self, direction: DVec3) -> DVec3 {
        let (dome, rise) = (&self.dome, direction.dot(self.zenith));
        let (lowness, nearness) = (
            1.0 - rise.max(0.0),
            0.5 + 0.5 * direction.dot(self.glow_axis),
        );
        let above = dome.zenith
            + dome.low * lowness
            + dome.haze * lowness.powi(8)
            + dome.glow * (nearness.powi(16) + CORE_GLOW * nearness.powi(256));
        above.lerp(dome.ground, (-rise / GROUND_BAND).clamp(0.0, 1.0))
    }

    fn dome_light_on(&self, normal: DVec3) -> f64 {
        let (across, along) = normal.any_orthonormal_pair();
        let seen = (0..SKY_POINTS).map(f64::from).map(|index| {
            let share = (index + 0.5) / f64::from(SKY_POINTS);
            let spot = DVec2::from_angle(index * TAU * 0.618_034) * share.sqrt();
            mean(self.dome_at(across * spot.x + along * spot.y + normal * (1.0 - share).sqrt()))
        });
        seen.sum::<f64>() / f64::from(SKY_POINTS)
    }
}
