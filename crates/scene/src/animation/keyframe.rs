//! A keyframe's schema is derived from the scene's, so every continuous value can be keyed, with
//! its range. It has no defaults, or the API server would fill in what a keyframe leaves out.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{scene::SCENE_SCHEMA, schema::type_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keyframe {
    pub frame: u32,
    /// Parts of the scene.
    #[serde(flatten)]
    pub values: Map<String, Value>,
}

impl JsonSchema for Keyframe {
    fn schema_name() -> Cow<'static, str> {
        "Keyframe".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut scene = SCENE_SCHEMA.clone();
        // All frames of a film share one size and one way of sampling.
        scene["properties"]["image"] = Value::Null;
        let mut schema = continuous_part(&scene).expect("a scene has continuous values");
        let mut iterations = scene["properties"]["fractal"]["properties"]["iterations"].clone();
        iterations
            .as_object_mut()
            .and_then(|field| field.remove("default"));
        schema["properties"]["fractal"]["properties"]["iterations"] = iterations;
        schema["description"] = "A frame's number, and any continuous values of the scene, or fractal.iterations. Lists of lights and the like go by position.".into();
        schema["required"] = json!(["frame"]);
        schema["properties"]["frame"] = json!({"type": "integer", "minimum": 0, "maximum": 99_999, "description": "The frame that has these values."});
        schema.try_into().expect("it is an object")
    }
}

fn continuous_part(schema: &Value) -> Option<Value> {
    const KEPT: [&str; 7] = [
        "description",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
    ];
    let mut part: Value = KEPT
        .iter()
        .filter_map(|key| Some((*key, schema.get(key)?.clone())))
        .collect();
    part["type"] = type_of(schema).into();
    match type_of(schema) {
        "number" => {}
        "array" => part["items"] = continuous_part(&schema["items"])?,
        "object" => {
            let fields = schema["properties"].as_object()?.iter();
            let fields: Map<_, _> = fields
                .filter_map(|(name, field)| Some((name.clone(), continuous_part(field)?)))
                .collect();
            part["properties"] = Some(fields).filter(|fields| !fields.is_empty())?.into();
        }
        _ => return None,
    }
    // A keyframe may name only the first few of a list of things.
    if type_of(&part["items"]) == "object" {
        part.as_object_mut()?.remove("minItems");
    }
    Some(part)
}
