//! How finely a frame must be traced, and whether 32-bit floats can do it. It follows from the
//! scene alone, so every worker decides alike.

use std::f64::consts::LN_2;

use glam::{DVec3, DVec4};

use crate::{Fractal, Frame, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

/// Rounding moves a point near the solid by about one epsilon, so a tolerance needs a few.
const FINEST_SINGLE: f64 = 4.0 * f32::EPSILON as f64;
const FINEST_DOUBLE: f64 = 4.0 * f64::EPSILON;
/// Past this, the squared length of a corner's ray nears the end of a 32-bit float's range.
const WIDEST_SINGLE: f64 = 1e15;

impl Fractal {
    /// An orbit is followed until |z|^2 exceeds this.
    pub const ESCAPE: f64 = 256.0;
    /// The most that [`Fractal::distance`] is trusted for: it soars where the derivative vanishes.
    pub const LONGEST_STEP: f64 = 0.2;

    /// A low estimate of the way from `point` to the solid, negative inside it.
    pub fn distance(&self, point: DVec3) -> f64 {
        let mut z = point.extend(self.slice);
        let mut dz = 1.0;
        let mut left = self.iterations as i32;
        while left > 0 && z.length_squared() <= Self::ESCAPE {
            dz *= 2.0 * z.length();
            z = self.next(z);
            left -= 1;
        }
        let length = z.length();
        if length <= 2.0 {
            return -1.0;
        }
        0.5 * length * (length.ln() - 0.5f64.powi(left) * LN_2) / dz
    }

    /// z^2 + c. A quaternion's real part is `x`.
    pub fn next(&self, z: DVec4) -> DVec4 {
        let real = 2.0 * z.x * z.x - z.length_squared();
        (2.0 * z.x * z).with_x(real) + DVec4::from(self.c)
    }
}

impl Frame {
    /// A ray hits where the distance estimate falls under this times the way it has come: a
    /// twentieth of a pixel, in a picture of at least 256 rows.
    pub fn tolerance_per_distance(&self) -> f64 {
        let height = f64::from(self.image.height);
        self.view().pixel * (height / 256.0).min(1.0) / 20.0
    }

    /// How far every ray of the picture runs before it can hit.
    pub fn clear_distance(&self) -> f64 {
        let view = self.view();
        let spread = half_diagonal(self) + self.tolerance_per_distance();
        let mut clear = (view.origin.length() - 2.0).max(0.0);
        // Marches one cone around the whole view, for as long as that gains much.
        for _ in 0..64 {
            let estimate = self.fractal.distance(view.origin + view.forward * clear);
            let step = estimate.min(Fractal::LONGEST_STEP) - clear * spread;
            if step > clear / 100.0 {
                clear += step;
            } else {
                break;
            }
        }
        clear
    }
}

/// From the picture's middle to its corner, at distance 1.
fn half_diagonal(frame: &Frame) -> f64 {
    let (width, height) = (f64::from(frame.image.width), f64::from(frame.image.height));
    frame.view().pixel * width.hypot(height) / 2.0
}

fn finest_tolerance(frame: &Frame) -> f64 {
    frame.tolerance_per_distance() * frame.clear_distance()
}

pub(crate) fn needed(frame: &Frame) -> Precision {
    if finest_tolerance(frame) < FINEST_SINGLE || half_diagonal(frame) > WIDEST_SINGLE {
        Precision::Double
    } else {
        Precision::Single
    }
}

pub(crate) fn check(frame: &Frame) -> Result<(), Refusal> {
    // A far camera's own position is rounded too, which may cost half a pixel at most.
    let camera_rounding = f64::EPSILON * frame.view().origin.length() / 10.0;
    if finest_tolerance(frame) < FINEST_DOUBLE.max(camera_rounding) {
        return Err(Refusal::of(
            "spec.camera.fov",
            "the view is finer than 64-bit numbers can resolve; widen it, use fewer pixels or move the camera off the surface",
        ));
    }
    Ok(())
}
