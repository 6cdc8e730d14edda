//! From an animation and its scene to the scene of each frame.

use std::{collections::BTreeMap, convert::identity, f64::consts::TAU};

use glam::{DQuat, DVec3};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Animation, Interpolation, curve};
use crate::{Scene, ValidationError};

#[derive(Debug, PartialEq)]
pub struct Motion {
    scene: Value,
    /// Each keyed number's keys, by its JSON pointer into `scene`.
    tracks: BTreeMap<String, Vec<(u32, f64)>>,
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
                if !scene.pointer(&pointer).is_some_and(Value::is_f64) {
                    return Err(refuse(
                        &pointer,
                        "the scene itself has no such value; give it there too",
                    ));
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
        let mut motion = Self {
            tracks: keys.into_iter().map(track).collect(),
            scene,
        };
        motion.rest_the_floor(animation);
        Ok(motion)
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

    pub fn scene_at(&self, animation: &Animation, frame: u32) -> Scene {
        let mut scene = self.scene.clone();
        for (pointer, keys) in &self.tracks {
            let value = match (animation.interpolation, pointer.as_str()) {
                (Interpolation::Linear, _) => curve::linear(keys, frame),
                (Interpolation::Smooth, "/camera/fov") => {
                    curve::smooth(keys, frame, libm::log, libm::exp)
                }
                (Interpolation::Smooth, _) => curve::smooth(keys, frame, identity, identity),
            };
            *scene
                .pointer_mut(pointer)
                .expect("a track names a value of the scene") = value.into();
        }
        let mut scene = Scene::deserialize(scene).expect("only numbers were changed");
        let part_of_a_turn =
            (i64::from(animation.turntable) * i64::from(frame)).rem_euclid(animation.frames.into());
        if part_of_a_turn != 0 {
            turn(
                &mut scene,
                TAU * part_of_a_turn as f64 / f64::from(animation.frames),
            );
        }
        scene
    }

    /// Each key as `pointer@frame=bits`, for the hash: the keyframes' order and grouping are not in it.
    pub fn canonical_lines(&self) -> impl Iterator<Item = String> {
        self.tracks.iter().flat_map(|(pointer, keys)| {
            keys.iter().map(move |(frame, value)| {
                format!("{pointer}@{frame}={:016x}", (value + 0.0).to_bits())
            })
        })
    }
}

/// Carries the camera, the lights and the sky around together, so that the solid seems to turn under them.
fn turn(scene: &mut Scene, angle: f64) {
    let (centre, axis) = (
        DVec3::from(scene.camera.look_at),
        DVec3::from(scene.camera.up).normalize_or_zero(),
    );
    // libm's, because a frame must have the same numbers on every platform to be known again.
    let (sine, cosine) = libm::sincos(-angle / 2.0);
    let Some(rotation) = (axis * sine)
        .extend(cosine)
        .try_normalize()
        .map(DQuat::from_vec4)
    else {
        return;
    };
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
