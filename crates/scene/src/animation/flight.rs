//! What is particular to `interpolation: flight`, and how to tell that a film needs it.

use std::collections::BTreeMap;

use glam::DVec3;

use super::curve::{self, Keys};
use crate::{Camera, Orbit};

/// From one frame to the next, more than these is a jump.
const MOST_ZOOM: f64 = 2.0;
const MOST_DEGREES: f64 = 30.0;

pub const TARGET: &str = "/camera/lookAt/";

pub fn is_of_the_pose(pointer: &str) -> bool {
    ["/camera/position/", "/camera/up/"]
        .iter()
        .any(|start| pointer.starts_with(start))
}

/// The keys of an orbit about `pole` that passes through these cameras, each turn by the shorter way.
pub fn orbit_through(
    cameras: &BTreeMap<u32, Camera>,
    pole: DVec3,
) -> [(String, Vec<(u32, f64)>); 4] {
    let orbits: Vec<_> = cameras
        .iter()
        .map(|(frame, camera)| (*frame, Orbit::of(camera, pole)))
        .collect();
    let track = |name: &str, part: fn(&Orbit) -> f64| {
        let mut keys: Vec<_> = orbits
            .iter()
            .map(|(frame, orbit)| (*frame, part(orbit)))
            .collect();
        if matches!(name, "azimuth" | "roll") {
            for index in 1..keys.len() {
                let last = keys[index - 1].1;
                keys[index].1 =
                    curve::nearest_turn(keys[index].1, last, last - keys[index.max(2) - 2].1);
            }
        }
        (format!("/camera/orbit/{name}"), keys)
    };
    [
        track("azimuth", |orbit| orbit.azimuth),
        track("elevation", |orbit| orbit.elevation),
        track("distance", |orbit| orbit.distance),
        track("roll", |orbit| orbit.roll),
    ]
}

/// In a zoom the target moves in step with the view's size, so the nearer end is never further out of the picture
/// than it is at the wider one. `None` where the view changes too little for that.
pub fn target_in_a_zoom(keys: &Keys, frame: u32, view_size: impl Fn(u32) -> f64) -> Option<f64> {
    let (index, Some(_)) = curve::locate(keys, frame) else {
        return None;
    };
    let mut ends = [keys[index], keys[index + 1]].map(|(frame, value)| (view_size(frame), value));
    ends.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [(narrow, near), (wide, far)] = ends;
    let share = ((view_size(frame) - narrow) / (wide - narrow)).clamp(0.0, 1.0);
    (wide > MOST_ZOOM * narrow).then_some(near + (far - near) * share)
}

pub fn view_size(distance: f64, fov: f64) -> f64 {
    distance * libm::tan(fov.to_radians() / 2.0)
}

/// `turntable` is the degrees by which that turns each frame.
pub fn is_a_jump(cameras: [&Camera; 2], turntable: f64) -> bool {
    let [before, after] = cameras.map(|camera| view_size(camera.distance(), camera.fov));
    let [from, to] = cameras.map(Camera::axes);
    let turn = (0..3)
        .map(|axis| from[axis].angle_between(to[axis]).to_degrees())
        .fold(0.0, f64::max);
    before.max(after) > MOST_ZOOM * before.min(after) || turn > MOST_DEGREES + turntable.abs()
}
