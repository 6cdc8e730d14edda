//! One frame of the spec that the page holds: whether it passes, and what its controls show.

use std::collections::BTreeMap;

use axum::Json;
use quatfarm_scene::{
    Film, Frame, Palette, Render, SPEC_SCHEMA, Scene, ValidationError, documents,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Studio,
    failure::{Answer, off_thread},
    lights,
};

macro_rules! examples {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../examples/", $name, ".yaml")))),*] };
}

/// Their materials and lights are offered as looks.
const LOOKS: &[(&str, &str)] = examples![
    "turntable",
    "morph",
    "poster",
    "tide",
    "cut-away",
    "gold",
    "porcelain",
    "dusk",
    "paper-white"
];

#[derive(Deserialize)]
pub struct View {
    pub spec: Value,
    #[serde(default)]
    pub frame: u32,
}

impl View {
    pub fn film(&self) -> Result<Film, ValidationError> {
        Ok(Render::from_spec(self.spec.clone())?.film)
    }

    pub fn frame(&self) -> Result<Frame, ValidationError> {
        self.film()?.frame(self.frame)
    }

    /// The frame's values in the manifest's own terms, as [`Film::keyed_scene`].
    pub fn written(&self, film: &Film) -> Scene {
        film.keyed_scene(self.frame).unwrap_or_else(|| {
            let mut scene = Scene::clone(film.first());
            let given = |name: &str| self.spec.get(name).filter(|part| !part.is_null()).cloned();
            scene.camera = given("camera")
                .and_then(|camera| serde_json::from_value(camera).ok())
                .unwrap_or(scene.camera);
            let lights = given("lights").filter(|_| !scene.lights.is_empty());
            scene.lights = lights
                .and_then(|lights| serde_json::from_value(lights).ok())
                .unwrap_or(scene.lights);
            scene
        })
    }
}

/// What the page needs once.
pub async fn start(studio: Studio) -> Answer<Json<Value>> {
    let names = &SPEC_SCHEMA["properties"]["material"]["properties"]["palette"]["properties"]["name"]
        ["enum"];
    let mut palettes = BTreeMap::new();
    for name in names.as_array().into_iter().flatten() {
        palettes.insert(
            name.as_str(),
            serde_json::from_value::<Palette>(json!({"name": name}))?.colors(),
        );
    }
    let mut looks = Vec::new();
    for (name, text) in LOOKS {
        looks.push(json!({"name": name, "spec": documents(text)?[0]["spec"]}));
    }
    Ok(Json(
        json!({"schema": *SPEC_SCHEMA, "palettes": palettes, "looks": looks, "firstNamespace": studio.first_namespace}),
    ))
}

pub async fn check(Json(view): Json<View>) -> Answer<Json<Value>> {
    off_thread(move || {
        let film = view
            .film()
            .and_then(|film| film.frame(view.frame).map(|_| film));
        Ok(Json(match film {
            Ok(film) => {
                let scene = view.written(&film);
                json!({"problems": [], "lights": lights::handles(&scene), "values": scene})
            }
            Err(refusal) => {
                let problems = refusal
                    .0
                    .iter()
                    .map(|problem| json!({"field": problem.field, "message": problem.message}));
                json!({"problems": Vec::from_iter(problems)})
            }
        }))
    })
    .await
}
