//! From an animation and its scene to the scene of each frame.

use std::{
    collections::{BTreeMap, BTreeSet},
    f64::consts::TAU,
};

use glam::{DQuat, DVec3, DVec4};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Animation, Interpolation,
    curve::{self, Cubic},
    flight,
};
use crate::{Camera, Orbit, Scene, ValidationError, orbit::about};

/// The parts of the scene that a loop may leave whole turns from where they began.
const ANGLES: [&str; 5] = [
    "/camera/orbit/azimuth",
    "/camera/orbit/elevation",
    "/camera/orbit/roll",
    "/fractal/rotation/",
    "/shading/sky/rotation",
];
const DISTANCE: &str = "/camera/orbit/distance";
const FOV: &str = "/camera/fov";
const ITERATIONS: &str = "/fractal/iterations";

#[derive(Debug, PartialEq)]
pub struct Motion {
    scene: Value,
    /// Each keyed number's keys, by its JSON pointer into `scene`.
    tracks: BTreeMap<String, Vec<(u32, f64)>>,
    /// The keyed cameras of a flight that was turned into an orbit, which would round them.
    poses: BTreeMap<u32, Camera>,
    /// Each key as `pointer@frame=bits`, for the hash: the keyframes' order and grouping are not in it.
    pub canonical_lines: Vec<String>,
}

impl Motion {
    pub fn new(scene: &Scene, animation: &Animation) -> Result<Self, ValidationError> {
        let scene = json!(scene);
        let mut keys: BTreeMap<String, BTreeMap<u32, f64>> = BTreeMap::new();
        for (index, keyframe) in animation.keyframes.iter().enumerate() {
            let refuse = |pointer: &str, message: &str| {
                ValidationError::of(
                    &format!("spec.animation.keyframes[{index}]{}", field_path(pointer)),
                    message,
                )
            };
            if keyframe.frame >= animation.frames {
                let last = animation.frames - 1;
                return Err(refuse(
                    "/frame",
                    &format!("is past the last frame, {last}: frames are counted from 0"),
                ));
            }
            let mut numbers = Vec::new();
            collect_numbers(String::new(), &json!(keyframe.values), &mut numbers);
            for (pointer, value) in numbers {
                if pointer != ITERATIONS && !scene.pointer(&pointer).is_some_and(Value::is_f64) {
                    return Err(refuse(
                        &pointer,
                        "the scene itself has no such value; give it there too",
                    ));
                }
                if pointer.starts_with("/camera/position/") && !scene["camera"]["orbit"].is_null() {
                    return Err(refuse(&pointer, "camera.orbit takes its place; key that"));
                }
                if keys
                    .entry(pointer.clone())
                    .or_default()
                    .insert(keyframe.frame, value)
                    .is_some()
                {
                    return Err(refuse(
                        &pointer,
                        &format!("is given twice for frame {}", keyframe.frame),
                    ));
                }
            }
        }
        let track = |(pointer, mut keys): (String, BTreeMap<u32, f64>)| {
            keys.entry(0).or_insert(
                scene
                    .pointer(&pointer)
                    .and_then(Value::as_f64)
                    .unwrap_or_default(),
            );
            (pointer, keys.into_iter().collect())
        };
        let tracks: BTreeMap<String, Vec<(u32, f64)>> = keys.into_iter().map(track).collect();
        let lines = tracks.iter().flat_map(|(pointer, keys)| {
            keys.iter().map(move |(frame, value)| {
                format!("{pointer}@{frame}={:016x}", (value + 0.0).to_bits())
            })
        });
        let mut motion = Self {
            canonical_lines: lines.collect(),
            tracks,
            scene,
            poses: BTreeMap::new(),
        };
        if animation.interpolation == Interpolation::Flight {
            motion.fly_along_arcs()?;
        }
        if animation.loops {
            motion.close(animation.frames)?;
        }
        motion.rest_the_floor(animation);
        Ok(motion)
    }

    /// Turns the keys of the camera's position and up into those of an orbit.
    fn fly_along_arcs(&mut self) -> Result<(), ValidationError> {
        let of_the_pose = self
            .tracks
            .iter()
            .filter(|(pointer, _)| flight::is_of_the_pose(pointer));
        let frames: BTreeSet<u32> = of_the_pose
            .flat_map(|(_, keys)| keys)
            .map(|(frame, _)| *frame)
            .collect();
        if frames.is_empty() || !self.scene["camera"]["orbit"].is_null() {
            return Ok(());
        }
        // The target must be where each pose took it to be.
        for (_, keys) in self
            .tracks
            .iter_mut()
            .filter(|(pointer, _)| pointer.starts_with(flight::TARGET))
        {
            let at_poses = frames
                .iter()
                .map(|frame| (*frame, curve::linear(keys, *frame)));
            *keys = Vec::from_iter(BTreeMap::from_iter(at_poses.chain(keys.iter().copied())));
        }
        let pose = |frame| {
            (
                frame,
                self.scene_with(|_, keys| curve::linear(keys, frame)).camera,
            )
        };
        self.poses = frames.into_iter().map(pose).collect();
        if let Some((frame, _)) = self
            .poses
            .iter()
            .find(|(_, camera)| camera.axes()[0] == DVec3::ZERO)
        {
            let message = format!(
                "in frame {frame}: the camera stands on its target, or its up runs along the view"
            );
            return Err(ValidationError::of("spec.camera", message));
        }
        let pole = self.poses[&0].pole();
        self.tracks
            .retain(|pointer, _| !flight::is_of_the_pose(pointer));
        self.tracks.extend(flight::orbit_through(&self.poses, pole));
        self.scene["camera"]["orbit"] = json!(Orbit::default());
        self.scene["camera"]["up"] = json!(pole.to_array());
        Ok(())
    }

    fn close(&mut self, frames: u32) -> Result<(), ValidationError> {
        for (pointer, keys) in &mut self.tracks {
            *keys = curve::unrolled(
                keys,
                frames,
                ANGLES.iter().any(|angle| pointer.starts_with(angle)),
            );
        }
        let change = |keys: &curve::Keys, from: u32, to: u32| {
            (curve::linear(keys, frames + from) - curve::linear(keys, frames + to)).abs()
        };
        let is_keyed_last = |keys: &curve::Keys| keys.iter().any(|(frame, _)| *frame == frames - 1);
        let mut tracks = self.tracks.values();
        if frames > 1
            && tracks.clone().any(|keys| is_keyed_last(keys))
            && tracks.all(|keys| change(keys, frames - 1, frames) < 1e-9)
        {
            let last = frames - 1;
            let message = format!(
                "frame {last} repeats frame 0, which a loop goes on to by itself; remove that keyframe, and set frames to {last}"
            );
            return Err(ValidationError::of("spec.animation.loop", message));
        }
        Ok(())
    }

    /// One height for the whole film, under the solid where that hangs lowest.
    fn rest_the_floor(&mut self, animation: &Animation) {
        const LOOKS: u32 = 24;
        let floor = &self.scene["shading"]["floor"];
        if floor.is_null() || !floor["height"].is_null() {
            return;
        }
        let heights = (0..=LOOKS).filter_map(|look| {
            let scene = self.scene_at(animation, (animation.frames - 1) * look / LOOKS);
            Some(scene.shading.floor?.height_under(&scene.fractal))
        });
        self.scene["shading"]["floor"]["height"] = heights.reduce(f64::min).into();
    }

    /// A count that changes by less than one from frame to frame would pop, so it need not be whole.
    pub fn iterations_at(&self, animation: &Animation, frame: u32) -> Option<f64> {
        let keys = self.tracks.get(ITERATIONS)?;
        let at = |frame| self.value_at(animation, ITERATIONS, keys, frame);
        let frame = frame + u32::from(animation.loops) * animation.frames;
        let count = at(frame);
        let is_quick =
            (at(frame + 1) - count).abs() >= 1.0 && (at(frame.max(1) - 1) - count).abs() >= 1.0;
        Some(if is_quick { count.round() } else { count })
    }

    /// Before its camera and lights are placed, and before any turn. In a flight, the camera is on an orbit.
    pub fn keyed_at(&self, animation: &Animation, frame: u32) -> Scene {
        let on_the_tracks = frame + u32::from(animation.loops) * animation.frames;
        self.scene_with(|pointer, keys| self.value_at(animation, pointer, keys, on_the_tracks))
    }

    pub fn scene_at(&self, animation: &Animation, frame: u32) -> Scene {
        let mut scene = self.keyed_at(animation, frame);
        let pole = scene.camera.pole();
        let last_pose = self
            .poses
            .last_key_value()
            .filter(|(last, _)| frame > **last && !animation.loops);
        if let Some(pose) = self.poses.get(&frame).or(last_pose.map(|(_, pose)| pose)) {
            (scene.camera.orbit, scene.camera.position, scene.camera.up) =
                (None, pose.position, pose.up);
        }
        scene.place_camera_and_lights();
        let part_of_a_turn =
            (i64::from(animation.turntable) * i64::from(frame)).rem_euclid(animation.frames.into());
        if part_of_a_turn != 0 && pole != DVec3::ZERO {
            turn(
                &mut scene,
                pole,
                TAU * part_of_a_turn as f64 / f64::from(animation.frames),
            );
        }
        scene
    }

    fn scene_with(&self, value: impl Fn(&str, &curve::Keys) -> f64) -> Scene {
        let mut scene = self.scene.clone();
        for (pointer, keys) in &self.tracks {
            let place = scene
                .pointer_mut(pointer)
                .expect("a track names a value of the scene");
            *place = match value(pointer, keys) {
                count if pointer == ITERATIONS => (count.round() as u32).into(),
                number => number.into(),
            };
        }
        Scene::deserialize(scene).expect("only numbers were changed")
    }

    fn value_at(
        &self,
        animation: &Animation,
        pointer: &str,
        keys: &curve::Keys,
        frame: u32,
    ) -> f64 {
        let cubic = match animation.interpolation {
            Interpolation::Linear => return curve::linear(keys, frame),
            Interpolation::Smooth => Cubic {
                by_factors: pointer == FOV,
                flying: [false; 2],
            },
            Interpolation::Flight => Cubic {
                by_factors: [FOV, DISTANCE, "/camera/aperture", "/camera/focus"].contains(&pointer)
                    && keys.iter().all(|(_, value)| *value > 0.0),
                flying: [true, keys[keys.len() - 1].0 == animation.frames - 1],
            },
        };
        let view_size = |frame| {
            let [distance, fov] = [DISTANCE, FOV].map(|pointer| {
                self.tracks
                    .get(pointer)
                    .map_or(1.0, |keys| self.value_at(animation, pointer, keys, frame))
            });
            flight::view_size(distance, fov)
        };
        let is_aimed =
            animation.interpolation == Interpolation::Flight && pointer.starts_with(flight::TARGET);
        let in_a_zoom = is_aimed
            .then(|| flight::target_in_a_zoom(keys, frame, view_size))
            .flatten();
        in_a_zoom.unwrap_or_else(|| cubic.at(keys, frame))
    }

    /// Whether the camera jumps on its way to `frame`. Keyframes on both sides make that a cut, which is meant.
    pub fn jumps(&self, animation: &Animation, frame: u32, cameras: [&Camera; 2]) -> bool {
        animation.interpolation != Interpolation::Flight
            && flight::is_a_jump(
                cameras,
                360.0 * f64::from(animation.turntable) / f64::from(animation.frames),
            )
            && !(animation.is_keyed(frame - 1) && animation.is_keyed(frame))
    }
}

/// Carries the camera, the lights and the sky around together, so that the solid seems to turn under them.
fn turn(scene: &mut Scene, axis: DVec3, angle: f64) {
    let (centre, rotation) = (
        DVec3::from(scene.camera.look_at),
        DQuat::from_vec4(DVec4::from(about(axis, -angle)).normalize()),
    );
    if scene.camera.pole() != axis {
        scene.camera.up = (rotation * scene.camera.pole()).into();
    }
    let sense = scene.shading.zenith().dot(axis).signum();
    if let Some(sky) = &mut scene.shading.sky {
        sky.rotation = (sky.rotation - sense * angle.to_degrees()) % 360.0;
    }
    let lights = scene.lights.iter_mut().map(|light| &mut light.position);
    for position in lights.chain([&mut scene.camera.position]) {
        *position = (centre + rotation * (DVec3::from(*position) - centre)).into();
    }
}

fn collect_numbers(pointer: String, value: &Value, numbers: &mut Vec<(String, f64)>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| {
                collect_numbers(format!("{pointer}/{name}"), field, numbers)
            });
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, item)| {
                collect_numbers(format!("{pointer}/{index}"), item, numbers)
            });
        }
        _ => numbers.extend(value.as_f64().map(|number| (pointer, number))),
    }
}

/// `/lights/1/color` as `.lights[1].color`.
fn field_path(pointer: &str) -> String {
    let step = |name: &str| {
        if name.parse::<usize>().is_ok() {
            format!("[{name}]")
        } else {
            format!(".{name}")
        }
    };
    pointer.split('/').skip(1).map(step).collect()
}
