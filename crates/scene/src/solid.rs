//! The solid that a [`Fractal`] describes, in plain 64-bit arithmetic.

use std::{f64::consts::LN_2, iter::successors};

use glam::{DMat4, DVec3, DVec4};

use crate::Fractal;

/// A quaternion's real part is `x`.
#[derive(Clone, Debug)]
pub struct Solid {
    c: DVec4,
    power: u32,
    iterations: u32,
    slice: f64,
    /// From (x, y, z, slice) to the quaternion that starts the orbit.
    pub rotation: DMat4,
    /// Each cut's unit normal and offset.
    pub cuts: Vec<(DVec3, f64)>,
}

/// In dust, a gap surrounds 0 and each of its preimages. The derivative vanishes there, so the
/// estimate soars although the solid is near.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// It is there for an orbit that has at least this many iterations left.
    pub iterations: u32,
    /// If no iteration is taken to stretch by less than this, the estimate stays within the gap.
    pub least_stretch: f64,
}

impl Gap {
    pub const NONE: Gap = Gap {
        iterations: u32::MAX,
        least_stretch: 0.0,
    };
}

impl Fractal {
    /// An orbit is followed until |z|^2 exceeds this.
    pub const ESCAPE: f64 = 256.0;
    /// The most that [`Solid::distance`] is trusted for: it soars where the derivative vanishes.
    pub const LONGEST_STEP: f64 = 0.2;

    pub fn solid(&self) -> Solid {
        let turn = |(axis, degrees): (usize, &f64)| {
            // libm's, so that every platform finds the same precision for a frame.
            let (sine, cosine) = libm::sincos(degrees.to_radians());
            let mut columns = DMat4::IDENTITY.to_cols_array_2d();
            (columns[axis][axis], columns[axis][3]) = (cosine, sine);
            (columns[3][axis], columns[3][3]) = (-sine, cosine);
            DMat4::from_cols_array_2d(&columns)
        };
        let turns = self.rotation.iter().enumerate().map(turn);
        let cuts = self.cuts.iter();
        Solid {
            c: self.c.into(),
            power: self.power,
            iterations: self.iterations,
            slice: self.slice,
            rotation: turns.fold(DMat4::IDENTITY, |so_far, turn| turn * so_far),
            cuts: cuts
                .map(|cut| (DVec3::from(cut.normal).normalize_or_zero(), cut.offset))
                .collect(),
        }
    }
}

impl Solid {
    /// Where the point's orbit starts.
    #[inline]
    pub fn start(&self, point: DVec3) -> DVec4 {
        self.rotation * point.extend(self.slice)
    }

    /// z^2 + c or z^3 + c.
    #[inline]
    pub fn next(&self, z: DVec4) -> DVec4 {
        let (real_squared, length_squared) = (z.x * z.x, z.length_squared());
        let raised = match self.power {
            2 => (2.0 * z.x * z).with_x(2.0 * real_squared - length_squared),
            _ => ((4.0 * real_squared - length_squared) * z)
                .with_x((4.0 * real_squared - 3.0 * length_squared) * z.x),
        };
        raised + self.c
    }

    /// From the start to the last iteration, or to the first that has escaped.
    pub fn orbit(&self, point: DVec3) -> impl Iterator<Item = DVec4> {
        let next = |&z: &DVec4| (z.length_squared() <= Fractal::ESCAPE).then(|| self.next(z));
        successors(Some(self.start(point)), next).take(self.iterations as usize + 1)
    }

    /// Whether the point belongs to the solid: no cut removes it, and its orbit stays within 2 of the origin.
    pub fn contains(&self, point: DVec3) -> bool {
        self.beyond_cuts(point) <= 0.0
            && successors(Some(self.start(point)), |&z| Some(self.next(z)))
                .take(self.iterations as usize + 1)
                .all(|z| z.length_squared() <= 4.0)
    }

    /// How deep the point lies in what the cuts remove. It is negative in what they keep.
    #[inline]
    pub fn beyond_cuts(&self, point: DVec3) -> f64 {
        let beyond = |(normal, offset): &(DVec3, f64)| normal.dot(point) - offset;
        self.cuts.iter().map(beyond).fold(f64::MIN, f64::max)
    }

    /// A low estimate of the way from `point` to the uncut solid, negative inside it.
    #[inline]
    pub fn distance(&self, point: DVec3) -> f64 {
        self.safe_distance(point, Gap::NONE)
    }

    /// The same, but without soaring in the gaps of dust.
    #[inline]
    pub fn safe_distance(&self, point: DVec3, gap: Gap) -> f64 {
        self.distance_from(self.start(point), self.iterations as i32, gap)
    }

    /// Of any quaternion, with this many iterations left.
    #[inline]
    fn distance_from(&self, mut z: DVec4, mut left: i32, gap: Gap) -> f64 {
        let mut dz = 1.0;
        while left > 0 && z.length_squared() <= Fractal::ESCAPE {
            let stretch = match self.power {
                2 => 2.0 * z.length(),
                _ => 3.0 * z.length_squared(),
            };
            dz *= match left as u32 >= gap.iterations {
                true => stretch.max(gap.least_stretch),
                false => stretch,
            };
            z = self.next(z);
            left -= 1;
        }
        let length = z.length();
        if length <= 2.0 {
            return -1.0;
        }
        0.5 * length * (length.ln() - f64::from(self.power).recip().powi(left) * LN_2) / dz
    }

    /// The share of [`Solid::distance`] that is safe to step. The estimate is a lower bound for a
    /// connected set, but runs high in dust, which a set is the more, the sooner 0 escapes.
    pub fn trust(&self) -> f64 {
        let orbit = successors(Some(DVec4::ZERO), |&z| Some(self.next(z)));
        let stays = orbit.take(7).take_while(|z| z.length_squared() <= 4.0);
        (stays.count() + 1) as f64 / 8.0
    }

    /// The gap around 0. There is none unless the orbit of 0 escapes.
    pub fn gap(&self) -> Gap {
        let orbit = successors(Some(DVec4::ZERO), |&z| Some(self.next(z)));
        let mut orbit = orbit.take(self.iterations as usize + 1);
        let Some(iterations) = orbit.position(|z| z.length_squared() > 4.0) else {
            return Gap::NONE;
        };
        // The gap is the root of the one around c, whose radius is about twice the estimate.
        let estimate = self.distance_from(self.c, self.iterations as i32 - 1, Gap::NONE);
        let around_c = (2.0 * estimate).clamp(0.0, 1.0);
        Gap {
            iterations: iterations as u32,
            least_stretch: match self.power {
                2 => around_c.sqrt(),
                _ => libm::cbrt(around_c * around_c),
            },
        }
    }

    /// A radius around `point` that is proven to hold none of the solid.
    #[inline]
    pub fn clearance(&self, point: DVec3) -> f64 {
        let grow = |&(z, radius): &(DVec4, f64)| {
            let stretch = match self.power {
                2 => 2.0 * z.length() + radius,
                _ => 3.0 * z.length() * (z.length() + radius) + radius * radius,
            };
            Some((self.next(z), stretch * radius))
        };
        let escapes = |&radius: &f64| {
            successors(Some((self.start(point), radius)), grow)
                .take(self.iterations as usize + 1)
                .take_while(|(_, radius)| radius.is_finite())
                .any(|(z, radius)| z.length() - radius > 2.0)
        };
        let estimate = self.distance(point).clamp(0.0, Fractal::LONGEST_STEP);
        successors(Some(estimate), |radius| Some(radius / 2.0))
            .take(64)
            .find(escapes)
            .unwrap_or(0.0)
            .max(self.beyond_cuts(point))
    }
}
