//! What a drag or a click does to the camera or to a light. The camera never ends inside the solid, or under the floor.

use std::f64::consts::PI;

use anyhow::{Context, bail};
use axum::Json;
use glam::{DQuat, DVec2, DVec3};
use quatfarm_scene::{Camera, Frame, Light, Orbit, Scene};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    dive,
    failure::{Answer, off_thread},
    probe::{Eye, Probe, lattice},
    view::View,
};

const STEEPEST: f64 = 89.5;
/// The camera keeps this share of its distance clear around it.
const ELBOW_ROOM: f64 = 0.004;
/// Once the surface is this much nearer than the target, a zoom aims at it, so that later drags suit its scale.
const NEAR_SURFACE: f64 = 0.4;
const FIT_MARGIN: f64 = 1.1;

/// Points are in the picture, from (0, 0) at its top left to (1, 1).
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Gesture {
    /// In degrees.
    Orbit {
        across: f64,
        up: f64,
    },
    /// In heights of the picture.
    Pan {
        across: f64,
        down: f64,
    },
    Zoom {
        factor: f64,
    },
    Aim {
        at: [f64; 2],
    },
    Focus {
        at: [f64; 2],
    },
    Dive {
        at: [f64; 2],
        detail: bool,
    },
    Fit,
    /// To a place as in [`light_handles`].
    Light {
        index: usize,
        at: [f64; 2],
    },
}

#[derive(Deserialize)]
pub struct Request {
    #[serde(flatten)]
    view: View,
    gesture: Gesture,
}

/// Answers with the parts of the scene that change.
pub async fn make(Json(request): Json<Request>) -> Answer<Json<Value>> {
    off_thread(move || Ok(Json(changes(&request.view, request.gesture)?))).await
}

/// A frame, both as it is seen and as it is written.
pub struct Stage {
    pub frame: Frame,
    pub eye: Eye,
    pub probe: Probe,
    pub written: Scene,
    /// Undoes a turntable's turn.
    unturn: DQuat,
}

impl Stage {
    pub fn new(view: &View) -> anyhow::Result<Self> {
        let film = view.film()?;
        let (frame, written) = (film.frame(view.frame)?, view.written(&film));
        let mut placed = written.camera.clone();
        placed.place();
        let attitude = |camera: &Camera| {
            let [right, up, back] = camera.axes();
            DQuat::from_rotation_axes(right, up, back)
        };
        let unturn = attitude(&placed) * attitude(&frame.camera).inverse();
        Ok(Self {
            eye: Eye::of(&frame),
            probe: Probe::new(&frame.fractal),
            frame,
            written,
            unturn,
        })
    }

    pub fn with_iterations(&self, iterations: u32) -> Self {
        let mut written = self.written.clone();
        written.fractal.iterations = iterations;
        Self {
            probe: Probe::new(&written.fractal),
            written,
            frame: self.frame.clone(),
            ..*self
        }
    }

    fn target(&self) -> DVec3 {
        self.frame.camera.look_at.into()
    }

    fn surface_at(&self, point: [f64; 2]) -> anyhow::Result<DVec3> {
        self.eye
            .hit(&self.probe, point.into())
            .context("There is no surface there.")
    }

    /// The written scene with its camera at `position`, or as much further back as it needs to be clear.
    pub fn moved(&self, position: DVec3, target: DVec3) -> anyhow::Result<Scene> {
        let (probe, offset) = (&self.probe, position - target);
        let mut offsets = (0..200).map(|step| offset * 1.06f64.powi(step));
        let offset = offsets
            .find(|offset| probe.room(target + *offset) > ELBOW_ROOM * offset.length())
            .context("There is no room there.")?;

        // Short numbers, to a millionth of the view.
        let unit = 10f64.powf(6.0 - (offset.length() * self.eye.size.y).log10().ceil());
        let tidy = |vector: DVec3| (vector * unit).round() / unit + 0.0;
        let mut scene = self.written.clone();
        let camera = &mut scene.camera;
        let (pole, position) = (camera.pole(), tidy(target + self.unturn * offset));
        camera.look_at = tidy(target).into();
        match camera.orbit {
            None => camera.position = position.into(),
            Some(before) => {
                let new = Orbit::of(
                    &Camera {
                        position: (DVec3::from(camera.look_at) + self.unturn * offset).into(),
                        ..camera.clone()
                    },
                    pole,
                );
                let degrees = |angle: f64| (angle * 1e3).round() / 1e3 + 0.0;
                camera.orbit = Some(Orbit {
                    azimuth: degrees(
                        new.azimuth + 360.0 * ((before.azimuth - new.azimuth) / 360.0).round(),
                    ),
                    elevation: degrees(new.elevation),
                    distance: tidy(DVec3::X * new.distance).x,
                    roll: before.roll,
                });
            }
        }
        Ok(scene)
    }

    fn orbit(&self, across: f64, up: f64) -> anyhow::Result<Scene> {
        let (pole, offset) = (
            self.unturn.inverse() * self.written.camera.pole(),
            self.eye.view.origin - self.target(),
        );
        let elevation = 90.0 - offset.angle_between(pole).to_degrees();
        let rise = (elevation + up).clamp(-STEEPEST, STEEPEST) - elevation;
        let level_axis = offset.cross(pole).normalize_or(-self.eye.view.right);
        let turn = DQuat::from_axis_angle(pole, across.to_radians())
            * DQuat::from_axis_angle(level_axis, rise.to_radians());
        self.moved(self.target() + turn * offset, self.target())
    }

    fn zoom(&self, factor: f64) -> anyhow::Result<Scene> {
        let (origin, forward) = (self.eye.view.origin, self.eye.view.forward);
        let distance = origin.distance(self.target());
        let surface = self
            .eye
            .hit(&self.probe, DVec2::splat(0.5))
            .map_or(distance, |hit| origin.distance(hit).min(distance));
        if factor >= 1.0 {
            return self.moved(self.target() - forward * distance * factor, self.target());
        }
        let target = if surface * factor < NEAR_SURFACE * distance {
            origin + forward * surface
        } else {
            self.target()
        };
        self.moved(origin + forward * surface * (1.0 - factor), target)
    }

    fn fit(&self) -> anyhow::Result<Scene> {
        let quatfarm_scene::View {
            right, up, forward, ..
        } = self.eye.view;
        let sides = [
            (right, up, forward),
            (up, forward, right),
            (forward, right, up),
        ];
        let rays = sides.into_iter().flat_map(|(a, b, along)| {
            lattice(40).flat_map(move |point| {
                [along, -along].map(|along| {
                    (
                        4.0 * (a * (point.x - 0.5) + b * (point.y - 0.5)) - 3.0 * along,
                        along,
                    )
                })
            })
        });
        let points: Vec<_> = rays
            .filter_map(|(origin, direction)| self.probe.march(origin, direction, 0.004))
            .collect();
        if points.is_empty() {
            bail!("This slice of the set is empty. Try fewer iterations, or a slice nearer 0.");
        }
        let middle = |axis: DVec3| {
            let along = points.iter().map(|point| point.dot(axis));
            axis * (along.clone().fold(f64::MAX, f64::min) + along.fold(f64::MIN, f64::max)) / 2.0
        };
        let target = middle(right) + middle(up) + middle(forward);
        let needed = |point: &DVec3| {
            let from = *point - target;
            (DVec2::new(from.dot(right), from.dot(up)).abs() * 2.0 * FIT_MARGIN / self.eye.size)
                .max_element()
                - from.dot(forward)
        };
        self.moved(
            target - forward * points.iter().map(needed).fold(0.0, f64::max),
            target,
        )
    }

    fn after(&self, gesture: Gesture) -> anyhow::Result<Scene> {
        let (view, mut scene) = (self.eye.view, self.written.clone());
        match gesture {
            Gesture::Orbit { across, up } => return self.orbit(across, up),
            Gesture::Pan { across, down } => {
                let shift = (view.up * down - view.right * across)
                    * self.eye.size.y
                    * view.origin.distance(self.target());
                return self.moved(view.origin + shift, self.target() + shift);
            }
            Gesture::Zoom { factor } => return self.zoom(factor),
            Gesture::Aim { at } => return self.moved(view.origin, self.surface_at(at)?),
            Gesture::Dive { at, detail } => return dive::towards(self, at.into(), detail),
            Gesture::Fit => return self.fit(),
            Gesture::Focus { at } => {
                let depth = (self.surface_at(at)? - view.origin).dot(view.forward);
                scene.camera.focus = significant(depth);
                if scene.camera.aperture == 0.0 {
                    scene.camera.aperture = significant(depth * self.eye.size.y / 60.0);
                }
            }
            Gesture::Light { index, at } => {
                let light = scene
                    .lights
                    .get_mut(index)
                    .context("There is no such light.")?;
                let (centre, [right, up, back]) = frame_of(light, &self.written.camera);
                let handle = DVec2::from(at).clamp_length_max(1.0);
                let (aside, angle) = (handle.normalize_or_zero(), PI * handle.length());
                let direction = (right * aside.x - up * aside.y) * angle.sin() + back * angle.cos();
                let offset = direction * centre.distance(light.position.into());
                light.position = (centre + offset.map(significant)).into();
            }
        }
        Ok(scene)
    }
}

/// To four digits.
pub fn significant(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}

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
pub fn light_handles(scene: &Scene) -> Vec<[f64; 2]> {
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

/// A drag that would end in a refused frame goes only part of its way.
fn changes(view: &View, gesture: Gesture) -> anyhow::Result<Value> {
    let stage = Stage::new(view)?;
    let mut outcome = Err(anyhow::anyhow!("The camera cannot go there."));
    for share in (1..=16).rev().map(|step| f64::from(step) / 16.0) {
        let mut scene = stage.after(match gesture {
            Gesture::Orbit { across, up } => Gesture::Orbit {
                across,
                up: up * share,
            },
            Gesture::Pan { across, down } => Gesture::Pan {
                across,
                down: down * share,
            },
            other => other,
        })?;
        if !matches!(gesture, Gesture::Focus { .. }) {
            keep_the_lens(&mut scene, &stage.written.camera);
        }
        let mut placed = scene.clone();
        placed.place_camera_and_lights();
        outcome = Frame::new(placed).map(|_| scene).map_err(Into::into);
        if outcome.is_ok() || !matches!(gesture, Gesture::Orbit { .. } | Gesture::Pan { .. }) {
            break;
        }
    }
    Ok(difference(&json!(stage.written), json!(outcome?)))
}

/// The lens grows and shrinks with the view, so the blur stays as it looks.
fn keep_the_lens(scene: &mut Scene, before: &Camera) {
    let camera = &mut scene.camera;
    let factor = camera.distance() / before.distance();
    if (factor - 1.0).abs() > 1e-4 {
        (camera.aperture, camera.focus) = (
            significant(camera.aperture * factor),
            significant(camera.focus * factor),
        );
    }
}

/// What `new` has that `old` has not, shaped as a keyframe is: lists of things go by position.
fn difference(old: &Value, new: Value) -> Value {
    match new {
        Value::Object(fields) => {
            let changed = fields
                .into_iter()
                .filter(|(name, field)| old[name] != *field);
            changed
                .map(|(name, field)| (name.clone(), difference(&old[&name], field)))
                .collect()
        }
        Value::Array(items) if items.iter().all(Value::is_object) => {
            (items.into_iter().enumerate())
                .map(|(index, item)| difference(&old[index], item))
                .collect()
        }
        value => value,
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn merge(into: &mut Value, changes: Value) {
        match changes {
            Value::Object(fields) => fields
                .into_iter()
                .for_each(|(name, field)| merge(&mut into[name], field)),
            Value::Array(items) if items.iter().all(Value::is_object) => {
                let mut list = into.as_array().cloned().unwrap_or_default();
                list.resize(items.len(), json!({}));
                list.iter_mut()
                    .zip(items)
                    .for_each(|(item, changes)| merge(item, changes));
                *into = list.into();
            }
            value => *into = value,
        }
    }

    pub fn perform(view: &mut View, gesture: Gesture) -> anyhow::Result<()> {
        changes(view, gesture).map(|changes| merge(&mut view.spec, changes))
    }

    fn paper(camera: Value) -> View {
        let spec = json!({"fractal": {"c": [-0.162, 0.163, 0.56, -0.599]}, "camera": camera, "image": {"width": 1600, "height": 900}});
        View { spec, frame: 0 }
    }

    fn gestures() -> impl Strategy<Value = Gesture> {
        let point = || [0.2..0.8f64, 0.2..0.8f64];
        prop_oneof![
            (-180.0..180.0, -120.0..120.0).prop_map(|(across, up)| Gesture::Orbit { across, up }),
            (-0.3..0.3, -0.3..0.3).prop_map(|(across, down)| Gesture::Pan { across, down }),
            (0.05..2.0).prop_map(|factor| Gesture::Zoom { factor }),
            point().prop_map(|at| Gesture::Aim { at }),
            point().prop_map(|at| Gesture::Focus { at }),
            point().prop_map(|at| Gesture::Dive { at, detail: false }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_gestures_end_in_the_solid_or_under_the_floor(all in prop::collection::vec(gestures(), 12), orbits: bool, floor: bool) {
            let mut view = paper(if orbits { json!({"orbit": {}}) } else { json!({}) });
            view.spec["shading"] = if floor { json!({"model": "physical", "floor": {"height": -1.3}}) } else { json!({}) };
            for gesture in all {
                let outcome = perform(&mut view, gesture);
                prop_assert!(outcome.is_ok() || floor || !matches!(gesture, Gesture::Orbit { .. } | Gesture::Pan { .. }), "{outcome:?}");
                prop_assert!(view.frame().is_ok(), "{}", view.spec);
            }
        }
    }

    #[test]
    fn an_orbit_is_written_in_the_manifest_s_own_terms() {
        let turn = Gesture::Orbit {
            across: 90.0,
            up: 30.0,
        };
        let orbit = changes(&paper(json!({"orbit": {"azimuth": 720}})), turn).unwrap();
        assert_eq!(
            orbit,
            json!({"camera": {"orbit": {"azimuth": 810.0, "elevation": 30.0}}})
        );
        assert_eq!(
            changes(&paper(json!({})), turn).unwrap(),
            json!({"camera": {"position": [3.4641, 2.0, 0.0]}})
        );
    }

    #[test]
    fn aiming_puts_the_point_in_the_middle_also_on_a_turntable() {
        let mut view = paper(json!({}));
        (view.spec["animation"], view.frame) = (json!({"frames": 10, "turntable": 1}), 3);
        let before = Stage::new(&view).unwrap();
        let point = before.surface_at([0.45, 0.4]).unwrap();
        perform(&mut view, Gesture::Aim { at: [0.45, 0.4] }).unwrap();
        let after = Stage::new(&view).unwrap();
        assert!(
            after.target().distance(point) < 1e-4
                && after.eye.view.origin.distance(before.eye.view.origin) < 1e-4
        );
    }

    #[test]
    fn fitting_fills_the_frame_and_cuts_nothing_off() {
        let mut view = paper(json!({"position": [9, 3, 40], "lookAt": [5, 0, 0]}));
        perform(&mut view, Gesture::Fit).unwrap();
        let stage = Stage::new(&view).unwrap();
        let hits = lattice(60).filter(|point| stage.eye.hit(&stage.probe, *point).is_some());
        let reach = hits
            .map(|point| (point - 0.5).abs().max_element())
            .fold(0.0, f64::max);
        assert!((0.4..0.49).contains(&reach), "{reach}");
    }

    #[test]
    fn a_light_lands_where_it_is_dragged() {
        for follows in [false, true] {
            let mut view = paper(json!({"position": [3, 1, -2]}));
            view.spec["lights"] = json!([{}, {"followsCamera": follows}]);
            perform(
                &mut view,
                Gesture::Light {
                    index: 1,
                    at: [-0.6, 0.2],
                },
            )
            .unwrap();
            let handles = light_handles(&Stage::new(&view).unwrap().written);
            assert!(
                DVec2::from(handles[1]).distance(DVec2::new(-0.6, 0.2)) < 1e-3,
                "{handles:?}"
            );
        }
    }
}
