//! A frame in the terms that both fast tracers compute in, worked out once in 64-bit floats.
//!
//! Two changes of coordinates make it cheap and precise:
//!
//! - The world is turned about the x axis until c has no j part. An orbit then needs three numbers:
//!   the real part, the part along c's imaginary axis, and the squared length of the rest.
//! - Rays start on a sphere around the camera that reaches almost to the solid, so that a far
//!   camera spends none of a float's digits on empty space.

use glam::{DMat3, DVec3};
use quatfarm_scene::Frame;

use crate::rules;

pub struct Stage {
    /// The real part of c and the length of its imaginary part.
    pub c: [f64; 2],
    /// The cosine and sine of the angle from i to c's imaginary axis, towards k.
    pub axis: [f64; 2],
    pub slice: f64,
    pub iterations: u32,
    /// A factor of up to 1 on the gains in [`crate::stride`].
    pub trust: f64,
    /// No ray can hit outside this radius around the origin.
    pub radius: f64,

    /// Where the middle ray leaves the sphere of radius `clear` around the camera.
    pub base: DVec3,
    pub clear: f64,
    pub forward: DVec3,
    pub right: DVec3,
    pub up: DVec3,
    /// A pixel's width at distance 1.
    pub pixel: f64,
    pub tolerance_per_distance: f64,
    pub size: [u32; 2],
    /// Right of and below a pixel's middle.
    pub samples: Vec<[f64; 2]>,
    /// How far the farthest sample is from its pixel's middle.
    pub sample_spread: f64,

    pub lights: Vec<Lamp>,
    pub ambient: DVec3,
    pub background: DVec3,
    pub shininess: f64,
    pub shadows: bool,
    /// As [`Frame::shared_rows`].
    pub shared_rows: u32,
}

/// A light, with the material's factors folded into its colour.
pub struct Lamp {
    pub position: DVec3,
    pub diffuse: DVec3,
    pub specular: DVec3,
    pub radius: f64,
    pub shadow_rays: u32,
}

impl Stage {
    pub fn new(frame: &Frame) -> Self {
        let [_, i, j, _] = frame.fractal.c;
        Self::turned(frame, DMat3::from_rotation_x(-j.atan2(i)))
    }

    /// In the world's own coordinates, for the general kernels. They have no use for `axis`.
    pub fn unturned(frame: &Frame) -> Self {
        Self::turned(frame, DMat3::IDENTITY)
    }

    fn turned(frame: &Frame, turn: DMat3) -> Self {
        let [real, i, j, k] = frame.fractal.c;
        let imaginary = i.hypot(j).hypot(k);
        let axis = if imaginary > 0.0 {
            [i.hypot(j) / imaginary, k / imaginary]
        } else {
            [0.0, 1.0]
        };

        let view = frame.view();
        let clear = frame.clear_distance();
        let tolerance_per_distance = frame.tolerance_per_distance();
        // |z^2 + c| <= r needs |z|^2 <= r + |c|. The estimate is over a quarter of the way to that sphere.
        let c_length = real.hypot(imaginary);
        let root = if frame.fractal.power == 2 {
            f64::sqrt
        } else {
            f64::cbrt
        };
        let solid = (0..frame.fractal.iterations.min(16)).fold(2.0, |r, _| root(r + c_length));
        let margin = 4.0 * tolerance_per_distance * (view.origin.length() + 2.0);
        let bound = (solid + margin).min(2.0);
        let offsets = rules::sample_offsets(frame.sight_rays()).into_iter();
        let samples: Vec<_> = offsets
            .map(|[right, down]| [right - 0.5, down - 0.5])
            .collect();

        let material = &frame.material;
        let color = match material.palette {
            Some(_) => DVec3::ONE,
            None => material.color.into(),
        };
        let lights = frame.lights.iter().map(|light| {
            let power = DVec3::from(light.color) * light.intensity;
            Lamp {
                position: turn * DVec3::from(light.position),
                diffuse: power * color * material.diffuse,
                specular: power * material.specular,
                radius: light.radius,
                shadow_rays: frame.shadow_rays(light),
            }
        });
        Self {
            c: [real, imaginary],
            axis,
            slice: frame.fractal.slice,
            trust: frame.fractal.solid().trust(),
            iterations: frame.fractal.iterations,
            radius: (bound.powi(2) - frame.fractal.slice.powi(2))
                .max(0.0)
                .sqrt(),
            base: turn * (view.origin + view.forward * clear),
            clear,
            forward: turn * view.forward,
            right: turn * view.right,
            up: turn * view.up,
            pixel: view.pixel,
            tolerance_per_distance,
            size: [frame.image.width, frame.image.height],
            sample_spread: samples
                .iter()
                .map(|[x, y]| (x * x + y * y).sqrt())
                .fold(0.0, f64::max),
            samples,
            lights: lights.collect(),
            ambient: color * material.ambient,
            background: frame.shading.background.into(),
            shininess: material.shininess,
            shadows: frame.shading.shadows,
            shared_rows: frame.shared_rows(),
        }
    }

    /// The tolerance where rays start.
    pub fn base_tolerance(&self) -> f64 {
        self.clear * self.tolerance_per_distance
    }
}
