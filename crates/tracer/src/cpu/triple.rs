//! Three vectors of floats that go together. As in [`super::lanes`], everything is inlined.

use std::ops::{Add, Mul, Sub};

use super::lanes::{Float, Lanes, Machine, Mask, Operand};

/// A point, a direction or a colour in each lane.
#[derive(Clone, Copy)]
pub struct Triple<M: Machine>(pub Lanes<M>, pub Lanes<M>, pub Lanes<M>);

impl<M: Machine> Triple<M> {
    #[inline(always)]
    pub fn dot(self, other: Self) -> Lanes<M> {
        (self.0).mul_add(other.0, self.1.mul_add(other.1, self.2 * other.2))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self(
            self.1 * other.2 - self.2 * other.1,
            self.2 * other.0 - self.0 * other.2,
            self.0 * other.1 - self.1 * other.0,
        )
    }

    /// Its length is 1 to three digits.
    #[inline(always)]
    pub fn rough_direction(self) -> Self {
        self * self.dot(self).max(M::Float::TINY).rough_inverse_root()
    }

    /// Two unit vectors across this unit vector.
    #[inline(always)]
    pub fn basis(self, up: Self) -> [Self; 2] {
        let across = self.cross(up).rough_direction();
        [across, across.cross(self)]
    }

    #[inline(always)]
    pub fn grey(value: Lanes<M>) -> Self {
        Self(value, value, value)
    }

    #[inline(always)]
    pub fn unit(self) -> Self {
        self.direction_and_length().0
    }

    /// A point of the plane across this unit vector.
    #[inline(always)]
    pub fn around(self, up: Self, [x, y]: [Lanes<M>; 2]) -> Self {
        let [across, upward] = self.basis(up);
        across.mul_add(x, upward * y)
    }

    #[inline(always)]
    pub fn lerp(self, other: Self, share: Lanes<M>) -> Self {
        (other - self).mul_add(share, self)
    }

    #[inline(always)]
    pub fn copy_lane(&mut self, to: usize, other: &Self, from: usize) {
        self.0.set(to, other.0.get(from));
        self.1.set(to, other.1.get(from));
        self.2.set(to, other.2.get(from));
    }

    #[inline(always)]
    pub fn mean(self) -> Lanes<M> {
        (self.0 + self.1 + self.2) * (1.0 / 3.0)
    }

    #[inline(always)]
    pub fn largest(self) -> Lanes<M> {
        self.0.max(self.1).max(self.2)
    }

    /// Part by part.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 * other.1, self.2 * other.2)
    }

    /// `self * factor + term`
    #[inline(always)]
    pub fn mul_add(self, factor: Lanes<M>, term: Self) -> Self {
        Self(
            self.0.mul_add(factor, term.0),
            self.1.mul_add(factor, term.1),
            self.2.mul_add(factor, term.2),
        )
    }

    #[inline(always)]
    pub fn when(self, mask: Mask<M>, otherwise: Self) -> Self {
        Self(
            self.0.when(mask, otherwise.0),
            self.1.when(mask, otherwise.1),
            self.2.when(mask, otherwise.2),
        )
    }

    #[inline(always)]
    pub fn direction_and_length(self) -> (Self, Lanes<M>) {
        let length = self.dot(self).max(M::Float::TINY).sqrt();
        (self * length.recip(), length)
    }
}

impl<M: Machine> Add for Triple<M> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl<M: Machine> Sub for Triple<M> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl<M: Machine, R: Operand<M>> Mul<R> for Triple<M> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}
