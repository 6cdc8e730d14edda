//! A frame in the terms that both fast tracers compute in, worked out once in 64-bit floats.
//!
//! Two changes of coordinates make it cheap and precise:
//!
//! - An orbit needs only three numbers: the real part, the part along c's imaginary axis, and the
//!   squared length of the rest. The world is turned until x alone gives the first, and z adds only to the last.
//! - Rays start on a sphere around the camera that reaches almost to the solid, so that a far
//!   camera spends none of a float's digits on empty space.

use glam::{DMat3, DVec3, DVec4, Vec4Swizzles};
use quatfarm_scene::{Frame, Gap, Palette, Solid, Trap};

use crate::{
    film::Film,
    lighting::Lighting,
    rules::{DISC_UP, NARROWEST_RAMP},
    sampling::Sampling,
};

pub struct PreparedScene {
    /// The real part of c and the length of its imaginary part.
    pub c: [f64; 2],
    pub power: u32,
    pub iterations: u32,
    /// Times (x, y, 1), each gives a part of the orbit's start: the real one, the one along c's
    /// imaginary axis, and one across it. z is the fourth.
    pub parts: [DVec3; 3],
    /// A factor of up to 1 on the gains in [`crate::step_constants`].
    pub trust: f64,
    /// Marching heeds it. Occlusion does not.
    pub gap: Gap,
    /// No ray can hit outside this radius around the origin.
    pub radius: f64,
    /// Each cut's unit normal and offset.
    pub cuts: Vec<(DVec3, f64)>,
    /// Turns a direction back into the scene's coordinates.
    pub to_world: DMat3,

    /// Where the middle ray leaves the sphere of radius `clear` around the camera.
    pub base: DVec3,
    pub clear: f64,
    pub forward: DVec3,
    pub right: DVec3,
    pub up: DVec3,
    /// A pixel's width at distance 1.
    pub pixel: f64,
    pub tolerance_per_distance: f64,
    pub aperture: f64,
    pub focus: f64,
    pub sampling: Sampling,
    pub seed: u32,
    /// As [`Sampling::spread`].
    pub sample_spread: f64,

    pub coloring: Coloring,
    pub ambient: f64,
    pub shininess: f64,
    pub lamps: Vec<Lamp>,
    pub disc_up: DVec3,
    pub occlusion: Option<Probing>,
    /// In place of the last five, in the physical model.
    pub lighting: Option<Lighting>,
    pub film: Film,
}

/// A light, with the material's factors folded into its colour.
pub struct Lamp {
    pub position: DVec3,
    pub radius: f64,
    pub diffuse: DVec3,
    pub specular: DVec3,
    /// As [`quatfarm_scene::Scene::shadow_rays`].
    pub shadow_rays: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Probing {
    pub strength: f64,
    /// The reach and the tolerance both grow with the distance from the camera.
    pub reach_per_tolerance: f64,
    /// For each sample.
    pub lines: u32,
}

/// The surface's colour as a first one and a sum of ramps, which takes no search. A plain colour has no ramps.
pub struct Coloring {
    pub is_a_palette: bool,
    pub first: DVec3,
    pub ramps: Vec<Ramp>,
    pub trap: Trap,
    pub first_iteration: u32,
    pub scale: f64,
    pub offset: f64,
}

/// Adds `change` times (place - start) * steepness, kept within 0 and 1.
pub struct Ramp {
    pub start: f64,
    pub steepness: f64,
    pub change: DVec3,
}

impl PreparedScene {
    pub fn new(frame: &Frame) -> Self {
        let (fractal, material, view) = (&frame.fractal, &frame.material, frame.view());
        let (solid, c) = (fractal.solid(), DVec4::from(fractal.c));
        let ((to_world, parts), clear) = match frame.blend() {
            None => (align(&solid, c, fractal.slice), frame.clear_distance()),
            // It is only developed, from normals and depths that are the world's.
            Some(_) => ((DMat3::IDENTITY, [DVec3::ZERO; 3]), 0.0),
        };
        let (turn, sampling) = (to_world.transpose(), Sampling::new(frame));
        let lamps = frame.lights.iter().map(|light| {
            let power = DVec3::from(light.color) * light.intensity;
            Lamp {
                position: turn * DVec3::from(light.position),
                radius: light.radius,
                diffuse: power * material.diffuse,
                specular: power * material.specular,
                shadow_rays: frame.shadow_rays(light),
            }
        });
        let cuts = solid.cuts.iter();
        Self {
            c: [c.x, c.yzw().length()],
            power: fractal.power,
            iterations: fractal.iterations,
            parts,
            trust: solid.trust(),
            gap: solid.gap(),
            radius: bounding_radius(frame),
            cuts: cuts
                .map(|&(normal, offset)| (turn * normal, offset))
                .collect(),
            to_world,
            base: turn * (view.origin + view.forward * clear),
            clear,
            forward: turn * view.forward,
            right: turn * view.right,
            up: turn * view.up,
            pixel: view.pixel,
            tolerance_per_distance: frame.tolerance_per_distance(),
            aperture: view.aperture,
            focus: view.focus,
            sampling,
            seed: frame.moment().number,
            sample_spread: sampling.spread(),
            coloring: Coloring::new(frame),
            ambient: material.ambient,
            shininess: material.shininess,
            lamps: lamps.collect(),
            disc_up: turn * DISC_UP,
            occlusion: Probing::new(frame),
            lighting: Lighting::new(frame, turn),
            film: Film::new(frame),
        }
    }

    pub fn has_backdrop(&self) -> bool {
        self.lighting.as_ref().is_some_and(Lighting::has_backdrop)
    }
}

/// The turned world's axes, and [`PreparedScene::parts`] there.
fn align(solid: &Solid, c: DVec4, slice: f64) -> (DMat3, [DVec3; 3]) {
    let along = c.yzw().normalize_or(DVec3::X).extend(0.0).wxyz();
    // From here on, in the coordinates of the slice and its normal.
    let [real, along] = [DVec4::X, along].map(|axis| solid.rotation.transpose() * axis);
    let x = real.xyz().normalize_or(DVec3::X);
    let [first, second] = <[DVec3; 2]>::from(x.any_orthonormal_pair());
    let y = (first * first.dot(along.xyz()) + second * second.dot(along.xyz())).normalize_or(first);
    let z = x.cross(y);
    let in_plane = |axis: DVec4| DVec3::new(axis.xyz().dot(x), axis.xyz().dot(y), axis.w);
    let [real, along] = [real, along].map(in_plane);
    let parts = [real, along, real.cross(along)].map(|part| part.with_z(part.z * slice));
    (DMat3::from_cols(x, y, z), parts)
}

/// |z^2 + c| <= r needs |z|^2 <= r + |c|. The estimate is over a quarter of the way to that sphere.
fn bounding_radius(frame: &Frame) -> f64 {
    let fractal = &frame.fractal;
    let root = match fractal.power {
        2 => f64::sqrt,
        _ => f64::cbrt,
    };
    let c_length = DVec4::from(fractal.c).length();
    let solid = (0..fractal.iterations.min(16)).fold(2.0, |r, _| root(r + c_length));
    let margin = 4.0 * frame.tolerance_per_distance() * (frame.view().origin.length() + 2.0);
    let bound = (solid + margin).min(2.0);
    (bound.powi(2) - fractal.slice.powi(2)).max(0.0).sqrt()
}

impl Probing {
    pub fn new(frame: &Frame) -> Option<Self> {
        let picture_height = frame.view().pixel * f64::from(frame.image.size()[1]);
        frame.shading.occlusion.map(|occlusion| Self {
            strength: occlusion.strength,
            reach_per_tolerance: occlusion.reach * picture_height / frame.tolerance_per_distance(),
            lines: frame.occlusion_lines(),
        })
    }
}

impl Coloring {
    fn new(frame: &Frame) -> Self {
        let given = frame.material.palette.as_ref();
        let stops = given.map(Palette::colors).unwrap_or_default();
        let ramps = stops.windows(2).map(|pair| Ramp {
            start: pair[0].at,
            steepness: (pair[1].at - pair[0].at).max(NARROWEST_RAMP).recip(),
            change: DVec3::from(pair[1].color) - DVec3::from(pair[0].color),
        });
        let palette = given.cloned().unwrap_or_default();
        Self {
            is_a_palette: given.is_some(),
            first: (stops
                .first()
                .map_or(frame.material.color, |stop| stop.color))
            .into(),
            ramps: ramps.collect(),
            trap: palette.trap,
            first_iteration: palette.first_iteration,
            scale: palette.scale,
            offset: palette.offset,
        }
    }
}
