//! The scene's hash, which names its stored image and so must never change.
//!
//! It covers a canonical form: one `path=bits` line for each value that is not at its default, in
//! order of path. A field that a later release adds is at its default in old scenes and adds no line.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Animation, Image, Interpolation, Scene, animation::Motion, scene::SCENE_SCHEMA};

const FORM_VERSION: &str = "quatfarm scene 1";

pub(crate) fn of_scene(scene: &Scene) -> String {
    of_lines(scene, Vec::new())
}

pub(crate) fn of_film(scene: &Scene, animation: &Animation, motion: &Motion) -> String {
    let mut lines = motion.canonical_lines.clone();
    lines.push(format!("frames={}", animation.frames));
    lines.extend((animation.turntable != 0).then(|| format!("turntable={}", animation.turntable)));
    match animation.interpolation {
        Interpolation::Linear => {}
        Interpolation::Smooth => lines.push("smooth".into()),
        Interpolation::Flight => lines.push("flight".into()),
    }
    lines.extend(animation.loops.then(|| "loop".into()));
    lines.extend(
        (animation.shutter > 0.0).then(|| format!("shutter={:016x}", animation.shutter.to_bits())),
    );
    of_lines(scene, lines)
}

fn of_lines(scene: &Scene, mut lines: Vec<String>) -> String {
    let mut value = json!(scene);
    // The schema cannot hold this default, since it follows the model.
    if scene.image.samples == Image::PHONG_SAMPLES {
        value["image"]
            .as_object_mut()
            .and_then(|image| image.remove("samples"));
    }
    canonical_lines("", &value, &SCENE_SCHEMA, &mut lines);
    lines.sort();
    short_digest(&format!("{FORM_VERSION}\n{}", lines.join("\n")))
}

/// The first 64 bits of the text's SHA-256, in hex.
pub fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

fn canonical_lines(path: &str, value: &Value, schema: &Value, lines: &mut Vec<String>) {
    if schema.get("default") == Some(value) {
        return;
    }
    match value {
        Value::Object(fields) => {
            // An optional group changes the picture by being there, even if it is all defaults.
            if schema["type"][1] == "null" {
                lines.push(format!("{path}={{}}"));
            }
            for (name, field) in fields {
                let schema = &schema["properties"][name];
                canonical_lines(&format!("{path}.{name}"), field, schema, lines);
            }
        }
        Value::Array(items) => {
            lines.push(format!("{path}=[{}]", items.len()));
            for (index, item) in items.iter().enumerate() {
                canonical_lines(&format!("{path}.{index}"), item, &schema["items"], lines);
            }
        }
        // Bits, because a library may change how it prints a float. Adding 0 turns -0 into 0.
        scalar => lines.push(match scalar.as_f64() {
            Some(number) => format!("{path}={:016x}", (number + 0.0).to_bits()),
            None => format!("{path}={scalar}"),
        }),
    }
}
