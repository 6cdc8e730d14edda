//! Squares or cubes, from any slice. Twin of general_orbit.wgsl.

use fearless_simd::prelude::*;
use glam::Vec4Swizzles;
use quatfarm_scene::{Fractal, Trap};

use crate::{
    cpu::{
        lanes::{Float, Lanes, Machine, Mask, Triple},
        orbit::{Estimate, Field, OrbitEnd, Set, move_end},
    },
    looks::Looks,
};

/// Orbits are checked for escape every second iteration. From this |z|^2, two more cubes fit a 32-bit float.
const ESCAPE: f64 = 64.0;
/// With this many iterations left, an orbit's level no longer matters.
const LEVELS: usize = 40;

#[derive(Clone, Copy)]
pub struct GeneralSet<M: Machine> {
    machine: M,
    /// It turns the end of any orbit into an estimate.
    plain: Set<M>,
    cubic: bool,
    iterations: u32,
    /// By the iterations left.
    levels: [f64; LEVELS + 1],
    c: [Lanes<M>; 2],
    parts: [(Triple<M>, Lanes<M>); 4],
}

#[derive(Clone, Copy)]
struct Orbit<M: Machine> {
    real: Lanes<M>,
    /// The part along c's imaginary axis.
    along: Lanes<M>,
    /// The squared length of the other two parts.
    rest: Lanes<M>,
    dz_squared: Lanes<M>,
}

impl<M: Machine> GeneralSet<M> {
    #[inline(always)]
    pub fn new(machine: M, looks: &Looks) -> Self {
        let (stage, zero) = (&looks.stage, machine.splat(0.0));
        let mut parts = [(Triple(zero, zero, zero), zero); 4];
        for k in 0..4 {
            let part = looks.parts[k];
            parts[k] = (machine.splat3(part.xyz()), machine.splat(part.w));
        }
        let level = |left: usize| f64::from(looks.power).powi(-(left as i32)).max(1e-12);
        Self {
            machine,
            plain: Set::new(machine, stage),
            cubic: looks.power == 3,
            iterations: stage.iterations,
            levels: std::array::from_fn(level),
            c: [machine.splat(stage.c[0]), machine.splat(stage.c[1])],
            parts,
        }
    }

    #[inline(always)]
    fn part(&self, index: usize, point: Triple<M>) -> Lanes<M> {
        let (Triple(x, y, z), constant) = self.parts[index];
        x.mul_add(point.0, y.mul_add(point.1, z.mul_add(point.2, constant)))
    }

    #[inline(always)]
    fn start(&self, point: Triple<M>) -> Orbit<M> {
        let (across, other) = (self.part(2, point), self.part(3, point));
        Orbit {
            real: self.part(0, point),
            along: self.part(1, point),
            rest: across.mul_add(across, other * other),
            dz_squared: self.machine.splat(1.0),
        }
    }

    /// The power's real part, and the factor on z's imaginary ones. Both follow from z's real part
    /// and the squared length of the others.
    #[inline(always)]
    fn raise(&self, real: Lanes<M>, imaginary: Lanes<M>) -> (Lanes<M>, Lanes<M>) {
        let real_squared = real * real;
        if self.cubic {
            let factor = real_squared.mul_add(3.0, -imaginary);
            (imaginary.mul_add(-3.0, real_squared) * real, factor)
        } else {
            (real_squared - imaginary, real + real)
        }
    }

    #[inline(always)]
    fn next(&self, z: Orbit<M>) -> Orbit<M> {
        let imaginary = z.along.mul_add(z.along, z.rest);
        let length_squared = z.real.mul_add(z.real, imaginary);
        let (real, factor) = self.raise(z.real, imaginary);
        let stretch = match self.cubic {
            true => length_squared * length_squared * 9.0,
            false => length_squared * 4.0,
        };
        Orbit {
            real: real + self.c[0],
            along: factor.mul_add(z.along, self.c[1]),
            rest: (factor * factor).mul_add(z.rest, M::Float::TINY),
            dz_squared: z.dz_squared.mul_add(stretch, M::Float::TINY),
        }
    }

    /// The gradient of |z|^2 where the orbit ends, at any length, and the orbit's least distance
    /// from `trap` from iteration `first` on. Lanes outside `running` yield rubbish.
    #[inline(always)]
    pub fn inspect(
        &self,
        point: Triple<M>,
        mut running: Mask<M>,
        trap: Trap,
        first: u32,
    ) -> (Triple<M>, Lanes<M>) {
        let start = self.start(point);
        let rest = start.rest.max(M::Float::TINY).sqrt();
        let mut z = Triple(start.real, start.along, rest);
        let (mut by_real, mut by_along) = (self.parts[0].0, self.parts[1].0);
        let by_rest = self.parts[2].0 * self.part(2, point) + self.parts[3].0 * self.part(3, point);
        let mut by_rest = by_rest * rest.recip();
        let mut gradient = by_real;
        let mut nearest = rest;
        for n in 0..=self.iterations {
            let imaginary = z.1.mul_add(z.1, z.2 * z.2);
            let length_squared = z.0.mul_add(z.0, imaginary);
            let distance = match trap {
                Trap::Origin => length_squared.sqrt(),
                Trap::Axis => imaginary.sqrt(),
                Trap::Plane => z.0.abs(),
                Trap::Sphere => (length_squared.sqrt() - 1.0).abs(),
            };
            let least = if n <= first {
                distance
            } else {
                distance.min(nearest)
            };
            nearest = least.when(running, nearest);
            // Half the gradient of `imaginary`.
            let by_imaginary = by_along.mul_add(z.1, by_rest * z.2);
            gradient = by_real.mul_add(z.0, by_imaginary).when(running, gradient);
            running &= length_squared.le(Fractal::ESCAPE);
            if running.all_false() {
                break;
            }

            let (real, factor) = self.raise(z.0, imaginary);
            let by_factor;
            (by_real, by_factor) = if self.cubic {
                let (own, six_real) = (z.0.mul_add(z.0, -imaginary) * 3.0, z.0 * 6.0);
                (
                    by_real * own - by_imaginary * six_real,
                    by_real * six_real - by_imaginary * 2.0,
                )
            } else {
                (by_real * factor - by_imaginary * 2.0, by_real * 2.0)
            };
            by_along = by_along.mul_add(factor, by_factor * z.1);
            by_rest = by_rest.mul_add(factor, by_factor * z.2);
            // Only the direction matters, and a thousand factors would leave the range of a float.
            let size = by_real.dot(by_real) + by_along.dot(by_along) + by_rest.dot(by_rest);
            let shrink = size.max(M::Float::TINY).sqrt().recip();
            (by_real, by_along, by_rest) = (by_real * shrink, by_along * shrink, by_rest * shrink);
            z = Triple(
                real + self.c[0],
                factor.mul_add(z.1, self.c[1]),
                factor * z.2,
            );
        }
        (gradient, nearest)
    }
}

impl<M: Machine> Field<M> for GeneralSet<M> {
    #[inline(always)]
    fn follow<const N: usize>(
        &self,
        points: [Triple<M>; N],
        mut running: [Mask<M>; N],
        ends: &mut [OrbitEnd<M>; N],
    ) {
        let mut orbits = [self.start(points[0]); N];
        for k in 1..N {
            orbits[k] = self.start(points[k]);
        }
        let mut left = self.iterations;
        loop {
            let run = 2 - left % 2;
            for _ in 0..run {
                for orbit in &mut orbits {
                    *orbit = self.next(*orbit);
                }
            }
            left -= run;
            let level = self.machine.splat(self.levels[LEVELS.min(left as usize)]);
            let mut any = self.machine.first(0);
            for k in 0..N {
                let z = orbits[k];
                let length_squared = z.real.mul_add(z.real, z.along.mul_add(z.along, z.rest));
                let now = [length_squared * 4.0, z.dz_squared, level];
                move_end(&mut ends[k], now, running[k]);
                running[k] &= length_squared.le(ESCAPE);
                any |= running[k];
            }
            if left == 0 || any.all_false() {
                return;
            }
        }
    }

    #[inline(always)]
    fn estimate(&self, end: OrbitEnd<M>) -> Estimate<M> {
        self.plain.estimate(end)
    }
}
