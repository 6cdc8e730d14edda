//! What a point's orbit tells of it: how far the solid is, and which way it faces. Twin of orbit.wgsl.

use std::{cell::Cell, f64::consts::LN_2, hint::black_box};

use fearless_simd::prelude::*;
use quatfarm_scene::{Fractal, Gap};

use super::{
    formula::{Formula, Orbit, with_formula},
    lanes::{Lanes, Machine, Mask, vectorized},
    triple::Triple,
};
use crate::{
    prepared::PreparedScene,
    step_constants::{GAIN, LONGEST_SCALE, NEAR_GAIN},
};

/// The |z|^2 past which an estimate follows an orbit no further.
pub const ESCAPE: f64 = 64.0;
/// An orbit that starts this far away ends at once.
pub const FAR: f64 = 100.0;
/// With this many iterations left, an orbit's level no longer matters.
const LEVELS: usize = 40;
/// A multiple of the number of vectors that are followed side by side.
pub const MOST_SIDE_BY_SIDE: usize = 12;

/// The set's constants.
pub struct Set<M: Machine> {
    machine: M,
    pub power: u32,
    iterations: u32,
    /// By the iterations left.
    levels: [M::Float; LEVELS + 1],
    /// As in [`Gap`].
    gap_iterations: u32,
    least_stretch_squared: Lanes<M>,
    gain: Lanes<M>,
    near_gain: Lanes<M>,
    /// These are doubled, like an [`Orbit`].
    c: [Lanes<M>; 2],
    parts: [Triple<M>; 3],
}

/// Where an orbit was left: its squared length and derivative, and its level. That is what
/// log2 |z| would be there for a point on the surface, power^(n - N).
pub type OrbitEnd<M> = [Lanes<M>; 3];

pub struct Estimate<M: Machine> {
    /// As [`quatfarm_scene::Solid::distance`].
    pub distance: Lanes<M>,
    /// The factor from `distance` to the radius of an empty ball.
    pub gain: Lanes<M>,
    /// About the radius of the solid's thinnest parts around here.
    pub thickness: Lanes<M>,
}

/// One point of an orbit.
#[derive(Clone, Copy)]
pub struct Footstep<M: Machine> {
    /// The real part, the part along and the rest.
    z: Triple<M>,
    /// The lanes whose orbits had not escaped before.
    pub reached: Mask<M>,
}

impl<M: Machine> Footstep<M> {
    #[inline(always)]
    pub fn z(&self) -> Orbit<M> {
        let Triple(real, along, rest) = self.z;
        Orbit {
            real,
            along,
            rest,
            dz_squared: real.like(1.0),
        }
    }
}

impl<M: Machine> Set<M> {
    pub fn new(machine: M, scene: &PreparedScene, gap: Gap) -> Self {
        let level = |left: usize| f64::from(scene.power).powi(-(left as i32)).max(1e-12);
        Self {
            machine,
            power: scene.power,
            iterations: scene.iterations,
            levels: std::array::from_fn(|left| M::float(level(left))),
            gap_iterations: gap.iterations,
            least_stretch_squared: machine.splat(gap.least_stretch.powi(2)),
            gain: machine.splat(GAIN * scene.trust),
            near_gain: machine.splat(NEAR_GAIN * scene.trust),
            c: scene.c.map(|part| machine.splat(2.0 * part)),
            parts: scene.parts.map(|part| machine.splat3(2.0 * part)),
        }
    }

    #[inline(always)]
    fn part(&self, index: usize, point: Triple<M>) -> Lanes<M> {
        let Triple(x, y, constant) = self.parts[index];
        x.mul_add(point.0, y.mul_add(point.1, constant))
    }

    #[inline(always)]
    fn start(&self, point: Triple<M>) -> Orbit<M> {
        let (across, other) = (self.part(2, point), point.2 + point.2);
        Orbit {
            real: self.parts[0].0.mul_add(point.0, self.parts[0].2),
            along: self.part(1, point),
            rest: across.mul_add(across, other * other),
            dz_squared: self.machine.splat(1.0),
        }
    }

    /// Follows the orbits of `count` vectors of `points`, whose unused lanes should be [`FAR`] away.
    /// Vectors up to the next multiple of [`MOST_SIDE_BY_SIDE`] may be followed too.
    #[inline(always)]
    pub fn follow_all(
        &self,
        count: usize,
        points: impl Fn(usize) -> Triple<M> + Copy,
        ends: &mut [OrbitEnd<M>],
    ) {
        // Each vector alone would wait on its own results, so as many go together as fit the registers.
        with_formula!(self.power, F => if count == 1 {
            self.follow_in_groups::<F, 1>(count, points, ends);
        } else if const { M::REGISTERS == 32 } {
            self.follow_in_groups::<F, 4>(count, points, ends);
        } else {
            self.follow_in_groups::<F, 3>(count, points, ends);
        });
    }

    #[inline(never)]
    fn follow_in_groups<F: Formula, const N: usize>(
        &self,
        count: usize,
        points: impl Fn(usize) -> Triple<M>,
        ends: &mut [OrbitEnd<M>],
    ) {
        vectorized!(self.machine, {
            let groups = &mut ends.as_chunks_mut::<N>().0[..count.div_ceil(N)];
            for (group, ends) in groups.iter_mut().enumerate() {
                let mut orbits = [self.start(points(N * group)); N];
                for k in 1..N {
                    orbits[k] = self.start(points(N * group + k));
                }
                self.follow::<F, N>(orbits, ends);
            }
        });
    }

    #[inline(always)]
    fn follow<F: Formula, const N: usize>(
        &self,
        mut orbits: [Orbit<M>; N],
        ends: &mut [OrbitEnd<M>; N],
    ) {
        let (mut left, mut running) = (self.iterations, [self.machine.first(M::LANES); N]);
        // 64-bit floats have the range for runs that are twice as long.
        let run = F::RUN * (size_of::<M::Float>() / size_of::<f32>()) as u32;
        // Runs of a fixed length are unrolled, and keep the orbits in registers.
        if left >= F::FIRST_RUN {
            self.run::<F, N>(&mut orbits, F::FIRST_RUN, &mut left);
            let mut goes_on = self.note::<N, true>(&orbits, left, &mut running, ends);
            while goes_on && left >= run {
                self.run::<F, N>(&mut orbits, run, &mut left);
                goes_on = self.note::<N, false>(&orbits, left, &mut running, ends);
            }
            if !goes_on || left == 0 {
                return;
            }
        }
        self.run::<F, N>(&mut orbits, left, &mut left);
        self.note::<N, false>(&orbits, 0, &mut running, ends);
    }

    #[inline(always)]
    fn run<F: Formula, const N: usize>(
        &self,
        orbits: &mut [Orbit<M>; N],
        length: u32,
        left: &mut u32,
    ) {
        let (in_gaps, c) = (*left >= self.gap_iterations, self.c);
        *left -= length;
        // With few registers, an unrolled run would spill the orbits themselves.
        let length = if M::REGISTERS == 16 {
            black_box(length)
        } else {
            length
        };
        // Two loops, so that a solid without gaps pays nothing for them.
        if in_gaps {
            for _ in 0..length {
                for k in 0..N {
                    orbits[k] = F::next(orbits[k], c, Some(self.least_stretch_squared));
                }
            }
        } else {
            for _ in 0..length {
                for k in 0..N {
                    orbits[k] = F::next(orbits[k], c, None);
                }
            }
        }
    }

    /// Moves the ends of the running orbits to where they are now, and says whether any runs on.
    #[inline(always)]
    fn note<const N: usize, const IS_FIRST: bool>(
        &self,
        orbits: &[Orbit<M>; N],
        left: u32,
        running: &mut [Mask<M>; N],
        ends: &mut [OrbitEnd<M>; N],
    ) -> bool {
        let level = self.machine.repeat(self.levels[LEVELS.min(left as usize)]);
        let mut any = self.machine.first(0);
        // Held in registers, the ends would push the orbits out.
        let ends = black_box(Cell::from_mut(ends.as_flattened_mut()).as_slice_of_cells());
        // Were it seen that a store puts back what was loaded, AVX2's masked store would be chosen,
        // which AMD's processors take tens of cycles over.
        let before = if M::REGISTERS == 16 {
            black_box(ends)
        } else {
            ends
        };
        let (ends, before) = (&ends[..3 * N], &before[..3 * N]);
        for k in 0..N {
            let now = [orbits[k].length_squared(), orbits[k].dz_squared, level];
            for part in 0..now.len() {
                ends[3 * k + part].set(match IS_FIRST {
                    true => now[part],
                    false => now[part].when(running[k], before[3 * k + part].get()),
                });
            }
            running[k] &= now[0].le(4.0 * ESCAPE);
            any |= running[k];
        }
        any.any_true()
    }

    #[inline(always)]
    pub fn estimate(&self, [length_squared, dz_squared, level]: OrbitEnd<M>) -> Estimate<M> {
        let log_length = length_squared.rough_log2().mul_add(0.5, -1.0);
        // Taking |z| as at least 2 keeps the estimate falling towards the middle of the solid.
        let scale = (length_squared.max(16.0) / dz_squared).sqrt();
        let scale = scale.min(LONGEST_SCALE) * (LN_2 / 4.0);
        // 1 on the surface, falling to 0 as the distance outgrows the solid's thickness.
        let nearness = level * log_length.max(level).rough_recip();
        Estimate {
            distance: scale * (log_length - level),
            gain: nearness.mul_add(self.near_gain, self.gain),
            thickness: scale * (level + level),
        }
    }

    /// Writes the whole orbits of the lanes that are `running` to a [`Set::trail`], and returns the part used.
    #[inline(always)]
    pub fn walk<'t, F: Formula, const N: usize>(
        &self,
        points: [Triple<M>; N],
        mut running: [Mask<M>; N],
        trail: &'t mut [[Footstep<M>; N]],
    ) -> &'t [[Footstep<M>; N]] {
        let mut orbits = [self.start(points[0]); N];
        for k in 1..N {
            orbits[k] = self.start(points[k]);
        }
        for (n, footsteps) in trail.iter_mut().enumerate() {
            let mut any = self.machine.first(0);
            for k in 0..N {
                let z = orbits[k];
                footsteps[k].z = Triple(z.real, z.along, z.rest);
                footsteps[k].reached = running[k];
                running[k] &= z.length_squared().le(4.0 * Fractal::ESCAPE);
                any |= running[k];
                orbits[k] = F::next(z, self.c, None);
            }
            if any.all_false() {
                return &trail[..=n];
            }
        }
        trail
    }

    /// Room for whole orbits.
    #[inline(always)]
    pub fn trail<const N: usize>(&self) -> Vec<[Footstep<M>; N]> {
        let (z, reached) = (self.parts[0], self.machine.first(0));
        vec![[Footstep { z, reached }; N]; self.iterations as usize + 1]
    }

    /// The gradient of |z|^2 where the orbit ends, at any length, by going back along its trail.
    /// Lanes outside `wanted` yield rubbish.
    #[inline(always)]
    pub fn gradients<F: Formula, const N: usize>(
        &self,
        points: [Triple<M>; N],
        wanted: [Mask<M>; N],
        trail: &[[Footstep<M>; N]],
    ) -> [Triple<M>; N] {
        let (mut slopes, mut beyond) = (points, [self.machine.first(0); N]);
        for footsteps in trail.iter().rev() {
            for k in 0..N {
                let (z, reached) = (footsteps[k].z(), footsteps[k].reached);
                let at_the_end = Triple(z.real, z.along, self.machine.splat(1.0));
                slopes[k] = F::pull_back(z, slopes[k]).when(beyond[k], at_the_end);
                beyond[k] = reached & wanted[k];
            }
        }
        for k in 0..N {
            let Triple(by_real, by_along, by_rest) = slopes[k];
            let by_across = by_rest * self.part(2, points[k]);
            let in_plane = self.parts[1].mul_add(by_along, self.parts[2] * by_across);
            let by_x = self.parts[0].0.mul_add(by_real, in_plane.0);
            slopes[k] = Triple(by_x, in_plane.1, by_rest * points[k].2 * 4.0);
        }
        slopes
    }
}
