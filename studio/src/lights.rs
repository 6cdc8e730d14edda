//! The handles by which lights are dragged.

use std::f64::consts::PI;

use glam::{DVec2, DVec3};
use quatfarm_scene::{Camera, Light, Scene};

use crate::stage::significant;

/// The point around which a light is dragged, and the camera's axes in the terms of its position.
fn frame_of(light: &Light, camera: &Camera) -> (DVec3, [DVec3; 3]) {
    let mut camera = if light.follows_camera {
        Camera::default()
    } else {
        camera.clone()
    };
    camera.place();
    (camera.look_at.into(), camera.axes())
}

/// Each light's place in a unit disc, whose middle is behind the camera and whose rim is behind the solid.
pub fn handles(scene: &Scene) -> Vec<[f64; 2]> {
    let handle = |light: &Light| {
        let (centre, [right, up, back]) = frame_of(light, &scene.camera);
        let direction = (DVec3::from(light.position) - centre).normalize_or(back);
        (DVec2::new(direction.dot(right), -direction.dot(up)).normalize_or(DVec2::X)
            * direction.angle_between(back)
            / PI)
            .into()
    };
    scene.lights.iter().map(handle).collect()
}

/// To a place as in [`handles`].
pub fn drag(light: &mut Light, camera: &Camera, at: [f64; 2]) {
    let (centre, [right, up, back]) = frame_of(light, camera);
    let handle = DVec2::from(at).clamp_length_max(1.0);
    let (aside, angle) = (handle.normalize_or_zero(), PI * handle.length());
    let direction = (right * aside.x - up * aside.y) * angle.sin() + back * angle.cos();
    let offset = direction * centre.distance(light.position.into());
    light.position = (centre + offset.map(significant)).into();
}
