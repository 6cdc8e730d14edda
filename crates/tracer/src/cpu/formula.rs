//! The formulas z^2 + c and z^3 + c, on twice z, which saves most factors 2. Twin of formula.wgsl.

use super::{
    lanes::{Float, Lanes, Machine},
    triple::Triple,
};

#[derive(Clone, Copy)]
pub struct Orbit<M: Machine> {
    pub real: Lanes<M>,
    /// The part along c's imaginary axis.
    pub along: Lanes<M>,
    /// The squared length of the other two parts.
    pub rest: Lanes<M>,
    pub dz_squared: Lanes<M>,
}

impl<M: Machine> Orbit<M> {
    #[inline(always)]
    pub fn imaginary_squared(self) -> Lanes<M> {
        self.along.mul_add(self.along, self.rest)
    }

    #[inline(always)]
    pub fn length_squared(self) -> Lanes<M> {
        self.real * self.real + self.imaginary_squared()
    }
}

pub trait Formula {
    /// How many iterations stay within a 32-bit float: from near the bounding sphere, and from
    /// [`super::orbit::ESCAPE`]. Orbits are checked only that often.
    const FIRST_RUN: u32;
    const RUN: u32;

    /// `c` is doubled too. The derivative's square grows by a factor of `least` or more.
    fn next<M: Machine>(z: Orbit<M>, c: [Lanes<M>; 2], least: Option<Lanes<M>>) -> Orbit<M>;

    /// From a gradient at the point after `z`, the gradient at `z`. Its parts are by the real part,
    /// by the part along, and by the rest's length over that length.
    fn pull_back<M: Machine>(z: Orbit<M>, slope: Triple<M>) -> Triple<M>;
}

#[inline(always)]
fn at_least<M: Machine>(value: Lanes<M>, least: Option<Lanes<M>>) -> Lanes<M> {
    match least {
        Some(least) => value.max(least),
        None => value,
    }
}

pub struct Square;

impl Formula for Square {
    const FIRST_RUN: u32 = 4;
    const RUN: u32 = 3;

    #[inline(always)]
    fn next<M: Machine>(z: Orbit<M>, c: [Lanes<M>; 2], least: Option<Lanes<M>>) -> Orbit<M> {
        let real_squared = z.real * z.real;
        Orbit {
            real: (real_squared - z.imaginary_squared()).mul_add(0.5, c[0]),
            along: z.real.mul_add(z.along, c[1]),
            rest: real_squared.mul_add(z.rest, M::Float::TINY),
            dz_squared: z
                .dz_squared
                .mul_add(at_least(z.length_squared(), least), M::Float::TINY),
        }
    }

    #[inline(always)]
    fn pull_back<M: Machine>(z: Orbit<M>, slope: Triple<M>) -> Triple<M> {
        let scaled = z.real * slope.2;
        Triple(
            (z.rest).mul_add(scaled, z.real.mul_add(slope.0, z.along * slope.1)),
            z.real.mul_add(slope.1, -(z.along * slope.0)),
            z.real.mul_add(scaled, -slope.0),
        )
    }
}

pub struct Cube;

impl Formula for Cube {
    const FIRST_RUN: u32 = 2;
    const RUN: u32 = 2;

    #[inline(always)]
    fn next<M: Machine>(z: Orbit<M>, c: [Lanes<M>; 2], least: Option<Lanes<M>>) -> Orbit<M> {
        let (real_squared, stretch) = (z.real * z.real, z.length_squared() * 0.75);
        let factor = z.length_squared().mul_add(-0.25, real_squared);
        Orbit {
            real: z.real.mul_add(real_squared - stretch, c[0]),
            along: factor.mul_add(z.along, c[1]),
            rest: (factor * factor).mul_add(z.rest, M::Float::TINY),
            dz_squared: z
                .dz_squared
                .mul_add(at_least(stretch * stretch, least), M::Float::TINY),
        }
    }

    #[inline(always)]
    fn pull_back<M: Machine>(z: Orbit<M>, slope: Triple<M>) -> Triple<M> {
        let real_squared = z.real * z.real;
        let factor = z.length_squared().mul_add(-0.25, real_squared);
        let by_factor = z.along.mul_add(slope.1, factor * z.rest * slope.2);
        let by_imaginary = (z.real * slope.0).mul_add(-1.5, by_factor * -0.5);
        let own = (real_squared - z.imaginary_squared()) * 0.75;
        Triple(
            own.mul_add(slope.0, z.real * by_factor * 1.5),
            by_imaginary.mul_add(z.along, factor * slope.1),
            (factor * factor).mul_add(slope.2, by_imaginary),
        )
    }
}

/// Evaluates `$body` with `$formula` as the type of this power.
macro_rules! with_formula {
    ($power:expr, $formula:ident => $body:expr) => {
        if $power == 2 {
            type $formula = super::formula::Square;
            $body
        } else {
            type $formula = super::formula::Cube;
            $body
        }
    };
}
pub(super) use with_formula;
