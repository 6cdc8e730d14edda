//! Arithmetic on one vector of floats, for any instruction set and either float type.
//!
//! Everything here is inlined into a function that has the instruction set switched on. A closure
//! would not be, so the vector code uses plain loops. Only exactly rounded operations are used:
//! every processor with fused multiply-add gives the same bits.

use std::{
    f64::consts::LN_2,
    ops::{Add, Div, Mul, Neg, Sub},
};

use fearless_simd::{SimdFloatElement, prelude::*};
use glam::DVec3;

use super::triple::Triple;

pub trait Float: SimdFloatElement + Send + Sync {
    const MANTISSA_BITS: u32;
    /// Added to products that tend to zero, because subnormal numbers are slow on some processors.
    const TINY: f64;
    fn of(value: f64) -> Self;
    fn to_f64(self) -> f64;
    /// A float whose bits are `index`. It is only ever moved, never computed with.
    fn from_index(index: usize) -> Self;
    fn to_index(self) -> usize;
}

macro_rules! float {
    ($float:ident, $tiny:expr) => {
        impl Float for $float {
            const MANTISSA_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const TINY: f64 = $tiny;
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as _
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as _
            }
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self::from_bits(index as _)
            }
            #[inline(always)]
            fn to_index(self) -> usize {
                self.to_bits() as _
            }
        }
    };
}
float!(f32, 1e-30);
float!(f64, 1e-200);

/// An instruction set and a float type.
pub trait Machine: Copy {
    type Simd: Simd;
    type Float: Float;
    const LANES: usize = <Native<Self> as SimdBase<Self::Simd>>::LEN;
    /// Vector registers. AVX-512 and NEON have the most.
    const REGISTERS: usize = match size_of::<Lanes<Self>>() == 64 || cfg!(target_arch = "aarch64") {
        true => 32,
        false => 16,
    };
    fn simd(self) -> Self::Simd;

    #[inline(always)]
    fn float(value: f64) -> Self::Float {
        Self::Float::of(value)
    }

    #[inline(always)]
    fn repeat(self, value: Self::Float) -> Lanes<Self> {
        Lanes(Native::<Self>::splat(self.simd(), value))
    }

    /// 0, 1, 2 and so on.
    #[inline(always)]
    fn counting(self) -> Lanes<Self> {
        Lanes(Native::<Self>::from_fn(self.simd(), |lane| {
            Self::float(lane as f64)
        }))
    }

    #[inline(always)]
    fn splat(self, value: f64) -> Lanes<Self> {
        self.repeat(Self::float(value))
    }

    #[inline(always)]
    fn splat3(self, value: DVec3) -> Triple<Self> {
        Triple(
            self.splat(value.x),
            self.splat(value.y),
            self.splat(value.z),
        )
    }

    #[inline(always)]
    fn load(self, values: &[Self::Float]) -> Lanes<Self> {
        Lanes(Native::<Self>::from_slice(
            self.simd(),
            &values[..Self::LANES],
        ))
    }

    /// The first `count` lanes.
    #[inline(always)]
    fn first(self, count: usize) -> Mask<Self> {
        self.mask((1 << count.min(Self::LANES)) - 1)
    }

    #[inline(always)]
    fn mask(self, bits: u64) -> Mask<Self> {
        Mask::<Self>::from_bitmask(self.simd(), bits)
    }

    /// `first`, `first + 1` and so on, each as by [`Float::from_index`].
    #[inline(always)]
    fn indices(self, first: usize) -> Lanes<Self> {
        let lanes = Native::<Self>::from_fn(self.simd(), Self::Float::from_index);
        let first = Native::<Self>::splat(self.simd(), Self::Float::from_index(first));
        Lanes(SimdFloat::from_bits(lanes.to_bits() + first.to_bits()))
    }
}

#[inline(always)]
pub fn lanes_of<M: Machine>(bitmask: u64) -> impl Iterator<Item = usize> {
    let left = |bits: u64| (bits != 0).then_some(bits);
    std::iter::successors(left(bitmask), move |bits| left(bits & (bits - 1)))
        .map(|bits| bits.trailing_zeros() as usize % M::LANES)
}

/// The second half only names the float type.
impl<S: Simd, F: Float> Machine for (S, F) {
    type Simd = S;
    type Float = F;
    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }
}

type Native<M> = <<M as Machine>::Float as SimdFloatElement>::Native<<M as Machine>::Simd>;
pub type Mask<M> = <Native<M> as SimdBase<<M as Machine>::Simd>>::Mask;

#[derive(Clone, Copy)]
pub struct Lanes<M: Machine>(Native<M>);

/// A vector, or a number that stands for itself in every lane.
pub trait Operand<M: Machine>: Copy {
    fn beside(self, other: Lanes<M>) -> Native<M>;
}

impl<M: Machine> Operand<M> for Lanes<M> {
    #[inline(always)]
    fn beside(self, _: Lanes<M>) -> Native<M> {
        self.0
    }
}

impl<M: Machine> Operand<M> for f64 {
    #[inline(always)]
    fn beside(self, other: Lanes<M>) -> Native<M> {
        Native::<M>::splat(other.0.token(), M::Float::of(self))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<M: Machine, R: Operand<M>> $operator<R> for Lanes<M> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, right: R) -> Self {
                Self($operator::$method(self.0, right.beside(self)))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<M: Machine> Neg for Lanes<M> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! comparisons {
    ($($method:ident $inner:ident),*) => {$(
        #[inline(always)]
        pub fn $method(self, right: impl Operand<M>) -> Mask<M> {
            self.0.$inner(right.beside(self))
        }
    )*};
}

impl<M: Machine> Lanes<M> {
    comparisons!(lt simd_lt, le simd_le, gt simd_gt, ge simd_ge);

    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<M>, term: impl Operand<M>) -> Self {
        Self(self.0.mul_add(factor.beside(self), term.beside(self)))
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Self(value.beside(self))
    }

    #[inline(always)]
    pub fn saturate(self) -> Self {
        self.max(0.0).min(1.0)
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn fract(self) -> Self {
        Self(self.0 - self.0.floor())
    }

    /// Up to 1.6% low, and much quicker than a division.
    #[inline(always)]
    pub fn rough_recip(self) -> Self {
        let one = 1.0.beside(self).to_bits();
        let guess = Self(SimdFloat::from_bits(one + one - self.0.to_bits()));
        guess * (-self).mul_add(guess, 2.0)
    }

    /// Of a positive number, to three digits, and much quicker than a root and a division.
    #[inline(always)]
    pub fn rough_inverse_root(self) -> Self {
        let (one, nearly) = (1.0.beside(self).to_bits(), 0.966_215.beside(self).to_bits());
        let guess = Self(SimdFloat::from_bits(
            nearly + (one >> 1) - (self.0.to_bits() >> 1),
        ));
        (guess * -0.500_45) * (self * guess).mul_add(guess, -3.0)
    }

    /// `other` where `self` is no number, as orbits that have overflowed need. On x86 that comes free.
    #[inline(always)]
    pub fn min(self, other: impl Operand<M>) -> Self {
        match cfg!(target_arch = "x86_64") {
            true => Self(self.0.min(other.beside(self))),
            false => Self(self.0.min_precise(other.beside(self))),
        }
    }

    /// As [`Lanes::min`].
    #[inline(always)]
    pub fn max(self, other: impl Operand<M>) -> Self {
        match cfg!(target_arch = "x86_64") {
            true => Self(self.0.max(other.beside(self))),
            false => Self(self.0.max_precise(other.beside(self))),
        }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        Self(self.0.recip())
    }

    /// `self` in the lanes of `mask`, `otherwise` in the rest.
    #[inline(always)]
    pub fn when(self, mask: Mask<M>, otherwise: impl Operand<M>) -> Self {
        Self(mask.select(self.0, otherwise.beside(self)))
    }

    /// The lanes of `mask`, side by side from the first lane on.
    #[inline(always)]
    pub fn packed(self, mask: Mask<M>) -> Self {
        Self(self.0.compress(mask))
    }

    #[inline(always)]
    pub fn store(self, out: &mut [M::Float]) {
        self.0.store_slice(&mut out[..M::LANES]);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> f64 {
        self.0.as_slice()[lane].to_f64()
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: f64) {
        self.as_mut_slice()[lane] = M::float(value);
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [M::Float] {
        self.0.as_mut_slice()
    }

    /// Adding this rounds a small number to a whole one, and leaves it in the lowest bits.
    const ROUNDER: f64 = (3u64 << (M::Float::MANTISSA_BITS - 1)) as f64;

    /// Of a small number.
    #[inline(always)]
    pub fn round(self) -> Self {
        (self + Self::ROUNDER) - Self::ROUNDER
    }

    /// Rounds numbers that are not negative, for [`Lanes::rounded_lane`] to read.
    #[inline(always)]
    pub fn round_in_place(self) -> Self {
        self + (1u64 << M::Float::MANTISSA_BITS) as f64
    }

    #[inline(always)]
    pub fn rounded_lane(&self, lane: usize) -> usize {
        self.low_bits(lane) & 0x3f_ffff
    }

    #[inline(always)]
    pub fn low_bits(&self, lane: usize) -> usize {
        self.0.as_slice()[lane].to_index()
    }

    /// The lowest byte of a number that was rounded in place, below the bits of `higher`.
    #[inline(always)]
    pub fn join_bytes(self, higher: Self) -> Self {
        let offset = self.like(0.0).round_in_place().0.to_bits();
        Self(SimdFloat::from_bits(
            self.0.to_bits() - offset + (higher.0.to_bits() << 8),
        ))
    }

    /// The polynomial with these factors, from the highest power down.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, factors: [f64; N]) -> Self {
        let mut sum = self.like(factors[0]);
        for k in 1..N {
            sum = sum.mul_add(self, factors[k]);
        }
        sum
    }

    /// Of a positive number, to four digits, and as many near 1.
    #[inline(always)]
    pub fn rough_log2(self) -> Self {
        self.log2_by([
            0.250_287_8,
            -0.389_675_2,
            0.485_737_8,
            -0.720_629_2,
            1.442_640_5,
        ])
    }

    /// To six digits.
    #[inline(always)]
    pub fn log2(self) -> Self {
        self.log2_by([
            0.165_175_35,
            -0.270_926_71,
            0.298_260_4,
            -0.359_203_95,
            0.480_402_38,
            -0.721_368_39,
            1.442_701_01,
        ])
    }

    #[inline(always)]
    fn log2_by<const N: usize>(self, factors: [f64; N]) -> Self {
        let shift = M::Float::MANTISSA_BITS;
        let one = 1.0.beside(self).to_bits();
        // Splits so that the mantissa lies between sqrt(1/2) and sqrt(2).
        let low = std::f64::consts::FRAC_1_SQRT_2.beside(self).to_bits();
        let biased = (self.0.to_bits() + (one - low)) >> shift;
        let mantissa = Self(SimdFloat::from_bits(
            self.0.to_bits() + one - (biased << shift),
        ));
        let offset = Self::ROUNDER.beside(self).to_bits() - (one >> shift);
        let exponent = Self(SimdFloat::from_bits(biased + offset)) - Self::ROUNDER;
        let f = mantissa - 1.0;
        f.mul_add(f.polynomial(factors), exponent)
    }

    /// Of a number under 100, to six digits.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        let exponent = self.max(-60.0);
        let rounded = exponent + Self::ROUNDER;
        let f = exponent - (rounded - Self::ROUNDER);
        let series = f.polynomial([0.001_34, 0.009_672_2, 0.055_503_3, 0.240_222_3, LN_2, 1.0]);
        let scale = rounded.0.to_bits() << M::Float::MANTISSA_BITS;
        Self(SimdFloat::from_bits(series.0.to_bits() + scale))
    }

    /// Of an angle in whole turns, from -1/2 to 1/2, to three digits.
    #[inline(always)]
    pub fn cosine_and_sine(self) -> [Self; 2] {
        // Of half the angle.
        let cosine = (self * self).polynomial([-1.222_032, 4.041_248, -4.933_935, 0.999_993]);
        let sine = (self * self).polynomial([2.334_212, -5.147_738, 3.141_317]) * self;
        [
            (cosine + cosine).mul_add(cosine, -1.0),
            (sine + sine) * cosine,
        ]
    }
}

/// One on the stack makes the compiler align the frame. Otherwise spilled vectors straddle cache
/// lines, or with bad luck a page, which can halve a loop's speed.
#[repr(align(64))]
pub struct CacheLine(#[expect(dead_code)] u8);

/// Runs `$body` as a function of its own with the machine's instructions switched on.
macro_rules! vectorized {
    ($machine:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $machine.simd(),
            #[inline(always)]
            || {
                std::hint::black_box(
                    &mut std::mem::MaybeUninit::<$crate::cpu::lanes::CacheLine>::uninit(),
                );
                $body
            },
        )
    };
}
pub(super) use vectorized;
