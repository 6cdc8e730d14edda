//! Rays and cones, and the stretch of each that may meet the solid. Twin of ray.wgsl.

use glam::DVec3;
use quatfarm_scene::Fractal;

use super::{
    lanes::{Lanes, Machine, Mask},
    triple::Triple,
};
use crate::{prepared::PreparedScene, step_constants::LEAST_RATE};

/// The way to what hits nothing.
pub const MISS: f64 = f64::INFINITY;

/// Rays or cones, over the stretch from `start` to `end`.
#[derive(Clone, Copy)]
pub struct Rays<M: Machine> {
    pub origin: Triple<M>,
    pub direction: Triple<M>,
    pub start: Lanes<M>,
    pub end: Lanes<M>,
    /// The most that the first ball may claim.
    pub first_ball: Lanes<M>,
    /// A cone's radius, or a ray's tolerance, at the origin.
    pub width: Lanes<M>,
    /// A cone through a lens or to a wide light also widens by `flare` per unit of way from `waist`.
    pub flare: Lanes<M>,
    pub waist: Lanes<M>,
}

impl<M: Machine> Rays<M> {
    /// From `start` on, without a flare or a limit on the first ball.
    #[inline(always)]
    pub fn new(origin: Triple<M>, direction: Triple<M>, start: Lanes<M>, width: Lanes<M>) -> Self {
        Self {
            origin,
            direction,
            start,
            end: start.like(MISS),
            first_ball: start.like(Fractal::LONGEST_STEP),
            width,
            flare: start.like(0.0),
            waist: start.like(0.0),
        }
    }

    #[inline(always)]
    pub fn radius_at(&self, way: Lanes<M>, widening: f64) -> Lanes<M> {
        let straight = way.mul_add(widening, self.width).abs();
        (way - self.waist).abs().mul_add(self.flare, straight)
    }

    #[inline(always)]
    fn keep_within(&mut self, radius: Lanes<M>) {
        let middle = -self.origin.dot(self.direction);
        let closest = self.direction.mul_add(middle, self.origin);
        let half = (radius * radius - closest.dot(closest)).max(0.0).sqrt();
        self.start = self.start.max(middle - half);
        self.end = self.end.min(middle + half);
    }

    /// How fast it enters what the cut removes, and how far away that is at the origin.
    #[inline(always)]
    fn approach(&self, machine: M, (normal, offset): (DVec3, f64)) -> (Lanes<M>, Lanes<M>) {
        let normal = machine.splat3(normal);
        (
            normal.dot(self.direction),
            -normal.dot(self.origin) + offset,
        )
    }

    /// Shortens rays to the bounding sphere and what the cuts keep. Returns the lanes that then
    /// start on a cut, and its normal.
    #[inline(always)]
    pub fn clip(&mut self, machine: M, scene: &PreparedScene) -> (Mask<M>, Triple<M>) {
        self.keep_within(machine.splat(scene.radius));
        let (mut on_cut, mut face) = (machine.first(0), self.direction);
        for &cut in &scene.cuts {
            let (rate, gap) = self.approach(machine, cut);
            let entering = rate.lt(-LEAST_RATE);
            let crossing = gap / rate.when(entering, rate.max(LEAST_RATE));
            let later = entering & crossing.gt(self.start);
            self.start = crossing.when(later, self.start);
            self.end = self.end.when(entering, self.end.min(crossing));
            (on_cut, face) = (on_cut | later, machine.splat3(cut.0).when(later, face));
        }
        (on_cut, face)
    }

    /// Shortens cones to where some part of them is within the bounding sphere and what the cuts keep.
    #[inline(always)]
    pub fn clip_cones(&mut self, machine: M, scene: &PreparedScene, widening: f64) {
        let slope = self.flare + widening.abs();
        let at_the_middle = self.radius_at(-self.origin.dot(self.direction), widening);
        self.keep_within(slope.mul_add(scene.radius, at_the_middle) + scene.radius);
        for &cut in &scene.cuts {
            let (rate, gap) = self.approach(machine, cut);
            let (crossing, closing) = (gap / rate, rate.abs() - slope);
            let (lead, crosses) = (
                self.radius_at(crossing, widening) / closing,
                closing.gt(1e-6),
            );
            let (start, end) = (
                self.start.max(crossing - lead),
                self.end.min(crossing + lead),
            );
            self.start = start.when(crosses & rate.lt(0.0), self.start);
            self.end = end.when(crosses & rate.gt(0.0), self.end);
        }
    }
}
