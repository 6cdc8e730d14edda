//! The iteration z^2 + c, and what it tells of a point: how far the solid is, and which way it faces.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use quatfarm_scene::Fractal;

use super::lanes::{Float, Lanes, Machine, Mask, Triple};
use crate::{
    stage::Stage,
    stride::{GAIN, NEAR_GAIN},
};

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
    gain: Lanes<M>,
    near_gain: Lanes<M>,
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

/// How far orbits have been followed.
struct Depth {
    left: u32,
    level: f64,
}

/// Where an orbit was left: its `length_squared` and `dz_squared`, and its level. That is what
/// log2 |z| would be there for a point on the surface, 2^(n - N).
pub type OrbitEnd<M> = [Lanes<M>; 3];

pub struct Estimate<M: Machine> {
    /// As [`quatfarm_scene::Solid::distance`].
    pub distance: Lanes<M>,
    /// The factor from `distance` to the radius of an empty ball.
    pub gain: Lanes<M>,
    /// About the radius of the solid's thinnest parts around here.
    pub thickness: Lanes<M>,
}

/// What rays can be marched through.
pub trait Field<M: Machine>: Copy {
    /// Follows the orbits of several vectors side by side, because each alone would wait on its
    /// own results. Lanes outside `running` yield rubbish.
    fn follow<const N: usize>(
        &self,
        points: [Triple<M>; N],
        running: [Mask<M>; N],
        ends: &mut [OrbitEnd<M>; N],
    );

    fn estimate(&self, end: OrbitEnd<M>) -> Estimate<M>;
}

impl<M: Machine> Set<M> {
    #[inline(always)]
    pub fn new(machine: M, stage: &Stage) -> Self {
        let [cosine, sine] = stage.axis;
        Self {
            machine,
            iterations: stage.iterations,
            gain: machine.splat(GAIN * stage.trust),
            near_gain: machine.splat(NEAR_GAIN * stage.trust),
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
    fn start_all<const N: usize>(&self, points: [Triple<M>; N]) -> [Orbit<M>; N] {
        let mut orbits = [self.start(points[0]); N];
        for k in 1..N {
            orbits[k] = self.start(points[k]);
        }
        orbits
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

    /// Iterates `length` times, and returns the level there.
    #[inline(always)]
    fn run<const N: usize>(
        &self,
        orbits: &mut [Orbit<M>; N],
        length: u32,
        depth: &mut Depth,
    ) -> Lanes<M> {
        for _ in 0..length {
            for k in 0..N {
                orbits[k] = self.next(orbits[k]);
            }
        }
        depth.left -= length;
        depth.level *= f64::from(1 << length);
        self.machine.splat(depth.level.max(1e-12))
    }

    /// Room for whole orbits.
    #[inline(always)]
    pub fn trail<const N: usize>(&self) -> Vec<[Footstep<M>; N]> {
        let (zero, reached) = (self.machine.splat(0.0), self.machine.first(0));
        let z = Triple(zero, zero, zero);
        vec![[Footstep { z, reached }; N]; self.iterations as usize + 1]
    }

    /// The gradient of |z|^2 where the orbit ends, at any length. Lanes outside `running` yield rubbish.
    /// The orbit is followed out and then back, along a [`Set::trail`].
    #[inline(always)]
    pub fn gradients<const N: usize>(
        &self,
        points: [Triple<M>; N],
        mut running: [Mask<M>; N],
        trail: &mut [[Footstep<M>; N]],
    ) -> [Triple<M>; N] {
        let mut orbits = self.start_all(points);
        let mut length = 0;
        for footsteps in &mut *trail {
            let mut any = self.machine.first(0);
            for k in 0..N {
                let z = orbits[k];
                footsteps[k] = Footstep {
                    z: Triple(z.real, z.along, z.rest),
                    reached: running[k],
                };
                running[k] &= z.length_squared.le(4.0 * Fractal::ESCAPE);
                any |= running[k];
                orbits[k] = self.next(z);
            }
            length += 1;
            if any.all_false() {
                break;
            }
        }
        // The gradient by the real part, by the part along, and by the rest's length over that length.
        let mut slopes = points;
        let mut beyond = [self.machine.first(0); N];
        for footsteps in trail[..length].iter().rev() {
            for k in 0..N {
                let (Triple(real, along, rest), slope) = (footsteps[k].z, slopes[k]);
                let scaled = real * slope.2;
                let earlier = Triple(
                    rest.mul_add(scaled, real.mul_add(slope.0, along * slope.1)),
                    real.mul_add(slope.1, -(along * slope.0)),
                    real.mul_add(scaled, -slope.0),
                );
                slopes[k] = earlier.when(beyond[k], Triple(real, along, self.machine.splat(1.0)));
                beyond[k] = footsteps[k].reached;
            }
        }
        for k in 0..N {
            let ([_, _, across, depth], slope) = (self.parts(points[k]), slopes[k]);
            let by_y = slope.1.mul_add(self.cosine, slope.2 * across * self.sine) * 0.5;
            slopes[k] = Triple(slope.0, by_y, slope.2 * depth);
        }
        slopes
    }
}

impl<M: Machine> Field<M> for Set<M> {
    #[inline(always)]
    fn follow<const N: usize>(
        &self,
        points: [Triple<M>; N],
        mut running: [Mask<M>; N],
        ends: &mut [OrbitEnd<M>; N],
    ) {
        let mut orbits = self.start_all(points);
        let mut depth = Depth {
            left: self.iterations,
            level: self.first_level,
        };
        // Runs of a fixed length are unrolled, and keep the orbits in registers.
        if depth.left >= FIRST_RUN {
            let level = self.run(&mut orbits, FIRST_RUN, &mut depth);
            for k in 0..N {
                ends[k] = [orbits[k].length_squared, orbits[k].dz_squared, level];
            }
            loop {
                let mut any = self.machine.first(0);
                for k in 0..N {
                    running[k] &= orbits[k].length_squared.le(4.0 * ESCAPE);
                    any |= running[k];
                }
                if depth.left == 0 || any.all_false() {
                    return;
                }
                if depth.left < RUN {
                    break;
                }
                let level = self.run(&mut orbits, RUN, &mut depth);
                note(&orbits, &running, level, ends);
            }
        }
        let level = self.run(&mut orbits, depth.left, &mut depth);
        note(&orbits, &running, level, ends);
    }

    #[inline(always)]
    fn estimate(&self, [length_squared, dz_squared, level]: OrbitEnd<M>) -> Estimate<M> {
        let log_length = length_squared.log2().mul_add(0.5, -1.0);
        // Taking |z| as at least 2 keeps the estimate falling towards the middle of the solid.
        let scale = (length_squared.max(16.0) / dz_squared).sqrt() * (LN_2 / 4.0);
        // 1 on the surface, falling to 0 as the distance outgrows the solid's thickness.
        let nearness = level / log_length.max(level);
        Estimate {
            distance: scale * (log_length - level),
            gain: nearness.mul_add(self.near_gain, self.gain),
            thickness: scale * (level + level),
        }
    }
}

/// Moves the ends of the orbits that are still running to where they are now.
#[inline(always)]
fn note<M: Machine, const N: usize>(
    orbits: &[Orbit<M>; N],
    running: &[Mask<M>; N],
    level: Lanes<M>,
    ends: &mut [OrbitEnd<M>; N],
) {
    for k in 0..N {
        let now = [orbits[k].length_squared, orbits[k].dz_squared, level];
        move_end(&mut ends[k], now, running[k]);
    }
}

/// Sets `end` to `now` in the lanes that are still `running`.
#[inline(always)]
pub fn move_end<M: Machine>(end: &mut OrbitEnd<M>, now: OrbitEnd<M>, running: Mask<M>) {
    // Held in registers, the ends would push the orbits out.
    let end = std::hint::black_box(end);
    for part in 0..now.len() {
        end[part] = now[part].when(running, end[part]);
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
