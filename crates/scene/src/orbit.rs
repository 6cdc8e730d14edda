//! A camera that is placed by angles, and lights that follow it. Doc comments on fields are what `kubectl explain` prints.
//!
//! The functions are libm's, because a frame must have the same numbers on every platform to be known again.

use glam::{DQuat, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Camera, Scene, ValidationError, scene::FARTHEST};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Orbit {
    /// Degrees around up, anticlockwise from above. With the default up, 0 is on the z axis and 90 on the x axis.
    #[schemars(range(min = -360_000, max = 360_000))]
    pub azimuth: f64,
    /// Degrees above the level of lookAt. 90 looks straight down.
    #[schemars(range(min = -360_000, max = 360_000))]
    pub elevation: f64,
    /// How far the camera is from lookAt, above 0.
    #[schemars(range(max = FARTHEST), extend("exclusiveMinimum" = 0))]
    pub distance: f64,
    /// Degrees by which the camera leans to the left.
    #[schemars(range(min = -360_000, max = 360_000))]
    pub roll: f64,
}

impl Default for Orbit {
    fn default() -> Self {
        Self {
            azimuth: 0.0,
            elevation: 0.0,
            distance: 4.0,
            roll: 0.0,
        }
    }
}

/// `axis` has length 1.
pub(crate) fn about(axis: DVec3, radians: f64) -> DQuat {
    let (sine, cosine) = libm::sincos(radians / 2.0);
    DQuat::from_vec4((axis * sine).extend(cosine))
}

/// Takes +y to `pole`. Under +z, azimuth 0 looks along +y, as on a map.
fn upright(pole: DVec3) -> DQuat {
    let halfway = DVec3::Y.cross(pole).extend(1.0 + pole.y).try_normalize();
    halfway.map_or(DQuat::from_xyzw(0.0, 0.0, 1.0, 0.0), DQuat::from_vec4)
}

impl Orbit {
    /// The one about `pole` that puts a camera where this one is.
    pub fn of(camera: &Camera, pole: DVec3) -> Self {
        let level = |vector: DVec3| upright(pole).inverse() * vector;
        let back = level(DVec3::from(camera.position) - DVec3::from(camera.look_at));
        let unrolled = Self {
            azimuth: libm::atan2(back.x, back.z).to_degrees(),
            elevation: libm::atan2(back.y, libm::hypot(back.x, back.z)).to_degrees(),
            distance: back.length(),
            roll: 0.0,
        };
        let up = unrolled.attitude(pole).inverse() * DVec3::from(camera.up);
        Self {
            roll: libm::atan2(-up.x, up.y).to_degrees(),
            ..unrolled
        }
    }

    /// Turns the default camera into this one.
    fn attitude(&self, pole: DVec3) -> DQuat {
        upright(pole)
            * about(DVec3::Y, self.azimuth.to_radians())
            * about(DVec3::X, -self.elevation.to_radians())
            * about(DVec3::Z, self.roll.to_radians())
    }
}

impl Camera {
    pub fn pole(&self) -> DVec3 {
        DVec3::from(self.up).normalize_or_zero()
    }

    /// To the right in the picture, up in it, and back towards the viewer.
    pub fn axes(&self) -> [DVec3; 3] {
        let back = (DVec3::from(self.position) - DVec3::from(self.look_at)).normalize_or_zero();
        let right = self.pole().cross(back).normalize_or_zero();
        [right, back.cross(right), back]
    }

    pub fn distance(&self) -> f64 {
        let given = DVec3::from(self.position).distance(self.look_at.into());
        self.orbit.map_or(given, |orbit| orbit.distance)
    }

    /// Turns its orbit into a position and an up.
    pub fn place(&mut self) {
        if let Some(orbit) = self.orbit.take() {
            let attitude = orbit.attitude(self.pole());
            self.position =
                (DVec3::from(self.look_at) + attitude * DVec3::Z * orbit.distance).into();
            self.up = (attitude * DVec3::Y).into();
        }
    }

    pub(crate) fn check_orbit(&self) -> Result<(), ValidationError> {
        match self.orbit {
            Some(_) if self.position != Self::default().position => Err(ValidationError::of(
                "spec.camera.orbit",
                "takes the place of camera.position; leave one of them out",
            )),
            Some(_) if self.pole() == DVec3::ZERO => {
                Err(ValidationError::of("spec.camera.up", "must not be zero"))
            }
            _ => Ok(()),
        }
    }
}

impl Scene {
    /// Turns the orbit, and the lights that follow the camera, into plain positions.
    pub fn place_camera_and_lights(&mut self) {
        self.camera.place();
        let (camera, usual) = (&self.camera, Orbit::default());
        let target = DVec3::from(camera.look_at);
        let ([right, up, back], scale) = (camera.axes(), camera.distance() / usual.distance);
        for light in self.lights.iter_mut().filter(|light| light.follows_camera) {
            let [x, y, z] = light.position;
            light.position = (target + (right * x + up * y + back * z) * scale).into();
            (light.radius, light.follows_camera) = (light.radius * scale, false);
        }
    }
}
