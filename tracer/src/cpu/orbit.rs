//! The iteration z^2 + c, and what it tells of a point: how far the solid is, and which way it faces.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use quatfarm_scene::Fractal;

use super::lanes::{Float, Lanes, Machine, Mask, Triple};
use crate::stage::Stage;

/// Orbits are checked for escape only every few iterations. From |z|^2 = 64, three more stay well
/// within a 32-bit float, and so do four from inside the bounding sphere.
const ESCAPE: f64 = 64.0;
const FIRST_RUN: u32 = 4;
const RUN: u32 = 3;

/// The set's constants, in every lane.
#[derive(Clone, Copy)]
pub struct Set<M: Machine> {
    machine: M,
    iterations: u32,
    /// 2^-iterations
    first_level: f64,
    /// These are all doubled, like an [`Orbit`].
    real: Lanes<M>,
    imaginary: Lanes<M>,
    cosine: Lanes<M>,
    sine: Lanes<M>,
    slice_along: Lanes<M>,
    slice_across: Lanes<M>,
}

/// Twice z, which saves every factor 2 of the iteration.
#[derive(Clone, Copy)]
struct Orbit<M: Machine> {
    real: Lanes<M>,
    real_squared: Lanes<M>,
    /// The part along c's imaginary axis.
    along: Lanes<M>,
    /// The squared length of the other two parts.
    rest: Lanes<M>,
    length_squared: Lanes<M>,
    dz_squared: Lanes<M>,
}

/// Where an orbit was left.
#[derive(Clone, Copy)]
pub struct OrbitEnd<M: Machine> {
    length_squared: Lanes<M>,
    dz_squared: Lanes<M>,
    /// What log2 |z| would be now for a point on the surface: 2^(n - N).
    level: Lanes<M>,
}

pub struct Estimate<M: Machine> {
    /// As [`Fractal::distance`].
    pub distance: Lanes<M>,
    /// 1 on the surface, falling to 0 as the distance outgrows `thickness`.
    pub nearness: Lanes<M>,
    /// About the radius of the solid's thinnest parts around here.
    pub thickness: Lanes<M>,
}

impl<M: Machine> OrbitEnd<M> {
    #[inline(always)]
    pub fn estimate(self) -> Estimate<M> {
        let log_length = self.length_squared.log2().mul_add(0.5, -1.0);
        // Taking |z| as at least 2 keeps the estimate falling towards the middle of the solid.
        let scale = (self.length_squared.max(16.0) / self.dz_squared).sqrt() * (LN_2 / 4.0);
        Estimate {
            distance: scale * (log_length - self.level),
            nearness: self.level / log_length.max(self.level),
            thickness: scale * (self.level + self.level),
        }
    }
}

impl<M: Machine> Set<M> {
    #[inline(always)]
    pub fn new(machine: M, stage: &Stage) -> Self {
        let [cosine, sine] = stage.axis;
        Self {
            machine,
            iterations: stage.iterations,
            first_level: 0.5f64.powi(stage.iterations as i32),
            real: machine.splat(2.0 * stage.c[0]),
            imaginary: machine.splat(2.0 * stage.c[1]),
            cosine: machine.splat(2.0 * cosine),
            sine: machine.splat(2.0 * sine),
            slice_along: machine.splat(2.0 * stage.slice * sine),
            slice_across: machine.splat(-2.0 * stage.slice * cosine),
        }
    }

    /// Twice the point's parts: real, along c's imaginary axis, and the two across it.
    #[inline(always)]
    fn parts(&self, point: Triple<M>) -> [Lanes<M>; 4] {
        [
            point.0 + point.0,
            point.1.mul_add(self.cosine, self.slice_along),
            point.1.mul_add(self.sine, self.slice_across),
            point.2 + point.2,
        ]
    }

    #[inline(always)]
    fn start(&self, point: Triple<M>) -> Orbit<M> {
        let [real, along, across, depth] = self.parts(point);
        let rest = across.mul_add(across, depth * depth);
        Orbit::new(real, along, rest, self.machine.splat(1.0))
    }

    #[inline(always)]
    fn next(&self, z: Orbit<M>) -> Orbit<M> {
        Orbit::new(
            z.length_squared.mul_add(-0.5, z.real_squared + self.real),
            z.real.mul_add(z.along, self.imaginary),
            z.real_squared.mul_add(z.rest, M::Float::TINY),
            z.dz_squared.mul_add(z.length_squared, M::Float::TINY),
        )
    }

    /// Follows the orbits of several vectors side by side, because each alone would wait on its
    /// own results. Lanes outside `running` yield rubbish.
    #[inline(always)]
    pub fn follow<const N: usize>(
        &self,
        points: [Triple<M>; N],
        mut running: [Mask<M>; N],
    ) -> [OrbitEnd<M>; N] {
        let mut orbits = [self.start(points[0]); N];
        for k in 1..N {
            orbits[k] = self.start(points[k]);
        }
        let one = self.machine.splat(1.0);
        let mut ends = [OrbitEnd {
            length_squared: one,
            dz_squared: one,
            level: one,
        }; N];
        let mut left = self.iterations;
        let mut run = left.min(FIRST_RUN);
        let mut level = self.first_level;
        loop {
            for _ in 0..run {
                for orbit in &mut orbits {
                    *orbit = self.next(*orbit);
                }
            }
            left -= run;
            level *= f64::from(1 << run);
            let level = self.machine.splat(level.max(1e-12));
            let mut any = self.machine.first(0);
            for k in 0..N {
                let (orbit, end) = (orbits[k], &mut ends[k]);
                end.length_squared = orbit.length_squared.when(running[k], end.length_squared);
                end.dz_squared = orbit.dz_squared.when(running[k], end.dz_squared);
                end.level = level.when(running[k], end.level);
                running[k] &= orbit.length_squared.le(4.0 * ESCAPE);
                any |= running[k];
            }
            if left == 0 || any.all_false() {
                return ends;
            }
            run = left.min(RUN);
        }
    }

    /// The gradient of |z|^2 where the orbit ends, at any length. Lanes outside `running` yield rubbish.
    /// `trail` is room for the orbit, which is followed out and then back.
    #[inline(always)]
    pub fn gradient(
        &self,
        point: Triple<M>,
        mut running: Mask<M>,
        trail: &mut [Footstep<M>],
    ) -> Triple<M> {
        let mut z = self.start(point);
        let mut steps = 0;
        for footstep in trail.iter_mut() {
            *footstep = Footstep {
                z: Triple(z.real, z.along, z.rest),
                reached: running,
            };
            steps += 1;
            running &= z.length_squared.le(4.0 * Fractal::ESCAPE);
            if running.all_false() {
                break;
            }
            z = self.next(z);
        }
        // The gradient by the real part, by the part along, and by the rest's length over that length.
        let zero = self.machine.splat(0.0);
        let mut slope = Triple(zero, zero, zero);
        let mut beyond = self.machine.first(0);
        for footstep in trail[..steps].iter().rev() {
            let Triple(real, along, rest) = footstep.z;
            let scaled = real * slope.2;
            let earlier = Triple(
                rest.mul_add(scaled, real.mul_add(slope.0, along * slope.1)),
                real.mul_add(slope.1, -(along * slope.0)),
                real.mul_add(scaled, -slope.0),
            );
            slope = earlier.when(beyond, Triple(real, along, zero + 1.0));
            beyond = footstep.reached;
        }
        let [_, _, across, depth] = self.parts(point);
        let by_y = slope.1.mul_add(self.cosine, slope.2 * across * self.sine) * 0.5;
        Triple(slope.0, by_y, slope.2 * depth)
    }

    /// Room for [`Set::gradient`].
    pub fn trail(&self) -> Vec<Footstep<M>> {
        let z = Triple(self.real, self.real, self.real);
        let reached = self.machine.first(0);
        vec![Footstep { z, reached }; self.iterations as usize + 1]
    }
}

/// One point of an orbit.
#[derive(Clone, Copy)]
pub struct Footstep<M: Machine> {
    z: Triple<M>,
    /// The lanes whose orbits had not escaped before.
    reached: Mask<M>,
}

impl<M: Machine> Orbit<M> {
    #[inline(always)]
    fn new(real: Lanes<M>, along: Lanes<M>, rest: Lanes<M>, dz_squared: Lanes<M>) -> Self {
        let real_squared = real * real;
        let length_squared = real_squared + along.mul_add(along, rest);
        Self {
            real,
            real_squared,
            along,
            rest,
            length_squared,
            dz_squared,
        }
    }
}
