//! Whether 32-bit floats can resolve a frame's pixels. It follows from the scene alone, so every
//! worker decides alike.

use crate::{Frame, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

const FINEST_SINGLE: f64 = 4e-6;
const FINEST_DOUBLE: f64 = 1e-14;

/// A pixel's width where the view may first meet the solid.
fn footprint(frame: &Frame) -> f64 {
    let view = frame.view();
    let to_target = view.origin.distance(frame.camera.look_at.into());
    view.pixel * to_target.min(view.origin.length() + 2.0)
}

pub(crate) fn needed(frame: &Frame) -> Precision {
    if footprint(frame) < FINEST_SINGLE {
        Precision::Double
    } else {
        Precision::Single
    }
}

pub(crate) fn check(frame: &Frame) -> Result<(), Refusal> {
    if footprint(frame) < FINEST_DOUBLE {
        return Err(Refusal::of(
            "spec.camera.fov",
            "the view is finer than 64-bit numbers can resolve; widen it or use fewer pixels",
        ));
    }
    Ok(())
}
