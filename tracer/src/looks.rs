//! What the fast tracers' general kernels need of a frame besides its [`Stage`].

use glam::{DVec3, DVec4, Vec4Swizzles};
use quatfarm_scene::{Frame, Occlusion, Palette, Trap};

use crate::{
    sampling::{self, Sample},
    stage::Stage,
};

/// Two stops at one place are taken to be this far apart.
pub const NARROWEST_RAMP: f64 = 1e-6;

pub struct Looks {
    pub stage: Stage,
    /// Times (x, y, z, 1), each gives a part of the orbit's start: the real one, the one along c's
    /// imaginary axis, and the two across it. Cubes keep to those three numbers as squares do.
    pub parts: [DVec4; 4],
    pub power: u32,
    pub cuts: Vec<(DVec3, f64)>,
    pub aperture: f64,
    pub focus: f64,
    pub occlusion: Option<Occlusion>,
    pub coloring: Option<Coloring>,
    pub samples: Vec<Sample>,
}

/// A palette as its first colour and a sum of ramps, which takes no search.
pub struct Coloring {
    pub trap: Trap,
    pub first_iteration: u32,
    pub scale: f64,
    pub offset: f64,
    pub first: DVec3,
    pub ramps: Vec<Ramp>,
}

/// Adds `change` times (place - start) / (end - start), kept within 0 and 1.
pub struct Ramp {
    pub start: f64,
    pub end: f64,
    pub change: DVec3,
}

impl Looks {
    pub fn new(frame: &Frame) -> Self {
        let (solid, view) = (frame.fractal.solid(), frame.view());
        let along = DVec4::from(frame.fractal.c).yzw().normalize_or(DVec3::X);
        let (across, other) = along.any_orthonormal_pair();
        let [along, across, other] = [along, across, other].map(|axis| axis.extend(0.0).wxyz());
        let part = |axis| {
            let factors: DVec4 = solid.rotation.transpose() * axis;
            factors.with_w(factors.w * frame.fractal.slice)
        };
        Self {
            stage: Stage::unturned(frame),
            parts: [DVec4::X, along, across, other].map(part),
            power: frame.fractal.power,
            cuts: solid.cuts,
            aperture: view.aperture,
            focus: view.focus,
            occlusion: frame.shading.occlusion,
            coloring: frame.material.palette.as_ref().map(Coloring::new),
            samples: sampling::samples(frame),
        }
    }

    /// How far occlusion reaches, in tolerances: both grow with the distance from the camera.
    pub fn reach_per_tolerance(&self, occlusion: Occlusion) -> f64 {
        let stage = &self.stage;
        occlusion.reach * stage.pixel * f64::from(stage.size[1]) / stage.tolerance_per_distance
    }
}

impl Coloring {
    fn new(palette: &Palette) -> Self {
        let stops = palette.colors();
        let ramps = stops.windows(2).map(|pair| Ramp {
            start: pair[0].at,
            end: pair[1].at,
            change: DVec3::from(pair[1].color) - DVec3::from(pair[0].color),
        });
        Self {
            trap: palette.trap,
            first_iteration: palette.first_iteration,
            scale: palette.scale,
            offset: palette.offset,
            first: stops[0].color.into(),
            ramps: ramps.collect(),
        }
    }
}
