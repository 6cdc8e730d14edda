//! What a drag or a click does to the camera or to a light. The camera never ends inside the solid, or under the floor.

use anyhow::Context;
use axum::Json;
use quatfarm_scene::{Camera, Frame, Scene};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    dive,
    failure::{Answer, off_thread},
    lights,
    stage::{Stage, significant},
    view::View,
};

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
    /// To a place as in [`lights::handles`].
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

fn after(stage: &Stage, gesture: Gesture) -> anyhow::Result<Scene> {
    let (view, mut scene) = (stage.eye.view, stage.written.clone());
    match gesture {
        Gesture::Orbit { across, up } => return stage.orbit(across, up),
        Gesture::Pan { across, down } => {
            let shift = (view.up * down - view.right * across)
                * stage.eye.size.y
                * view.origin.distance(stage.target());
            return stage.moved(view.origin + shift, stage.target() + shift);
        }
        Gesture::Zoom { factor } => return stage.zoom(factor),
        Gesture::Aim { at } => return stage.moved(view.origin, stage.surface_at(at)?),
        Gesture::Dive { at, detail } => return dive::towards(stage, at.into(), detail),
        Gesture::Fit => return stage.fit(),
        Gesture::Focus { at } => {
            let depth = (stage.surface_at(at)? - view.origin).dot(view.forward);
            scene.camera.focus = significant(depth);
            if scene.camera.aperture == 0.0 {
                scene.camera.aperture = significant(depth * stage.eye.size.y / 60.0);
            }
        }
        Gesture::Light { index, at } => {
            let light = scene
                .lights
                .get_mut(index)
                .context("There is no such light.")?;
            lights::drag(light, &stage.written.camera, at);
        }
    }
    Ok(scene)
}

/// A drag that would end in a refused frame goes only part of its way.
fn changes(view: &View, gesture: Gesture) -> anyhow::Result<Value> {
    let stage = Stage::new(view)?;
    let mut outcome = Err(anyhow::anyhow!("The camera cannot go there."));
    for share in (1..=16).rev().map(|step| f64::from(step) / 16.0) {
        let mut scene = after(
            &stage,
            match gesture {
                Gesture::Orbit { across, up } => Gesture::Orbit {
                    across,
                    up: up * share,
                },
                Gesture::Pan { across, down } => Gesture::Pan {
                    across,
                    down: down * share,
                },
                other => other,
            },
        )?;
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
    use glam::DVec2;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::probe::lattice;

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
            let handles = lights::handles(&Stage::new(&view).unwrap().written);
            assert!(
                DVec2::from(handles[1]).distance(DVec2::new(-0.6, 0.2)) < 1e-3,
                "{handles:?}"
            );
        }
    }
}
