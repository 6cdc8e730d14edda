//! Where a pixel's samples lie on the lens, on the lights and around the surface. All tracers use
//! these same points, and none depends on a tile, a thread or a frame's number.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use quatfarm_scene::Frame;

use crate::rules;

/// The ways in which a pixel can turn its discs of samples.
pub const TURNS: u32 = 64;
const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
/// Under 1, so that no probe runs along the surface.
const LEAN: f64 = 0.85;

#[derive(Clone, Debug)]
pub struct Sample {
    /// Right of and below the pixel's top left corner.
    pub offset: DVec2,
    /// In the unit disc, before the pixel's turn. So are `on_light`, one for each shadow ray.
    pub on_lens: DVec2,
    pub on_light: Vec<DVec2>,
    /// Added to the normal, it gives the line along which occlusion is probed. The probes are not
    /// turned from pixel to pixel: each sees a wide cone, so they leave no bands to break up.
    pub lean: DVec3,
    /// Where the probes stand within their stretches of that line, 0 to 1.
    pub stagger: f64,
}

/// The most shadow rays that a sample sends to one light, or 1.
pub fn light_points(frame: &Frame) -> usize {
    let rays = frame.lights.iter().map(|light| frame.shadow_rays(light));
    rays.fold(1, u32::max) as usize
}

pub fn samples(frame: &Frame) -> Vec<Sample> {
    let (count, light_points) = (frame.sight_rays() as usize, light_points(frame));
    let (lens, light, sphere) = (disc(count), disc(count * light_points), sphere(count));
    // Each use has an order of its own, so that no two go together.
    let [for_lens, for_light, for_lean, for_stagger] =
        [2.0, 3.0, 7.0, 11.0].map(|prime: f64| shuffled(count, prime.sqrt()));
    let sample = |(index, offset): (usize, [f64; 2])| Sample {
        offset: offset.into(),
        on_lens: lens[for_lens[index]],
        on_light: (light[for_light[index]..].iter().step_by(count).copied()).collect(),
        lean: sphere[for_lean[index]] * LEAN,
        stagger: (for_stagger[index] as f64 + 0.5) / count as f64,
    };
    let offsets = rules::sample_offsets(frame.sight_rays());
    offsets.into_iter().enumerate().map(sample).collect()
}

/// A fraction of 2^32 that differs as much as it can between neighbouring pixels, so that any few
/// of them average out. The factors are the first two powers of 1 / the plastic number.
pub fn scatter(x: u32, y: u32) -> u32 {
    (x.wrapping_mul(0xc13f_a9a9)).wrapping_add(y.wrapping_mul(0x91e1_0da5))
}

/// The cosine and sine of the angle by which this pixel turns its discs. That trades the ghost
/// images of a few fixed points for a fine grain.
pub fn turn_at(x: u32, y: u32) -> DVec2 {
    let turn = scatter(x, y) >> (u32::BITS - TURNS.ilog2());
    DVec2::from_angle(TAU * f64::from(turn) / f64::from(TURNS))
}

/// A sunflower's spiral, moved so that its mean is the centre.
fn disc(count: usize) -> Vec<DVec2> {
    let point = |index: f64| {
        DVec2::from_angle(index * GOLDEN_ANGLE) * ((index + 0.5) / count as f64).sqrt()
    };
    let points: Vec<_> = (0..count).map(|index| point(index as f64)).collect();
    let mean = points.iter().sum::<DVec2>() / count as f64;
    let centred = |point: &DVec2| (*point - mean).clamp_length_max(1.0);
    points.iter().map(centred).collect()
}

/// The same spiral from pole to pole.
fn sphere(count: usize) -> Vec<DVec3> {
    let point = |index: f64| {
        let height = 1.0 - (2.0 * index + 1.0) / count as f64;
        (DVec2::from_angle(index * GOLDEN_ANGLE) * (1.0 - height * height).sqrt()).extend(height)
    };
    let points: Vec<_> = (0..count).map(|index| point(index as f64)).collect();
    let mean = points.iter().sum::<DVec3>() / count as f64;
    let centred = |point: &DVec3| (*point - mean).clamp_length_max(1.0);
    points.iter().map(centred).collect()
}

/// The numbers below `count`, in the order of their multiples of an irrational number.
fn shuffled(count: usize, irrational: f64) -> Vec<usize> {
    let key = |index: &usize| ((*index + 1) as f64 * irrational).fract();
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|a, b| key(a).total_cmp(&key(b)));
    order
}
