//! Writes new values into a manifest's text, and leaves the rest of it as the user typed it.

mod patch;
mod writer;

use patch::patch_all;
use quatfarm_scene::documents;
use serde_json::Value;
pub use writer::write;

/// `text` holds the documents `old`. Where its anchors or its layout are in the way, it is written anew.
pub fn rewrite(text: &str, old: &[Value], new: &[Value]) -> String {
    if text.trim_start().starts_with('{')
        && serde_json::Deserializer::from_str(text)
            .into_iter::<Value>()
            .all(|value| value.is_ok())
    {
        return new
            .iter()
            .map(|document| format!("{document:#}\n"))
            .collect();
    }
    let is_right =
        |edited: &String| documents(edited).is_ok_and(|found| same(&found.into(), &new.into()));
    patch_all(text, old, new)
        .filter(is_right)
        .unwrap_or_else(|| Vec::from_iter(new.iter().map(write)).join("---\n"))
}

/// Roughly: a `#` within quotes counts too.
pub fn comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter_map(|line| {
            line.trim_start().strip_prefix('#').or(Some(
                line.split_once(" #").map_or("", |(_, comment)| comment),
            ))
        })
        .map(str::trim)
        .filter(|comment| !comment.is_empty())
}

/// A browser writes 1.0 as 1.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => a == b || a.is_number() && a.as_f64() == b.as_f64(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    const TEXT: &str = "\
# Grüße from the top.
kind: ConfigMap   # another document
data: {a: 'b'}
---
# Nothing here.
---
kind: JuliaRender
spec:
  fractal:   # the shape
    c: [-0.8, 0.2,   0.3, 0.0]  # by eye
    iterations: 9

  # From above.
  camera: {fov: 30, position: [1, 2, 3]}
  material:
  lights:
  - {intensity: 2}   # the key
  - position: [1, 1, 1]
    radius: 1
  shading:
    exposure: 1
# The end.
";

    fn edited(text: &str, edit: impl FnOnce(&mut Value)) -> String {
        let old = documents(text).unwrap();
        let mut new = old.clone();
        edit(&mut new.last_mut().unwrap()["spec"]);
        let text = rewrite(text, &old, &new);
        assert!(
            same(&documents(&text).unwrap().into(), &new.into()),
            "{text}"
        );
        text
    }

    #[test]
    fn only_what_changes_is_touched() {
        let text = edited(TEXT, |spec| {
            (spec["fractal"]["c"][1], spec["fractal"]["c"][3]) = (0.25.into(), 0.into());
            spec["fractal"]
                .as_object_mut()
                .unwrap()
                .remove("iterations");
            (spec["camera"]["aperture"], spec["material"]) =
                (1e-9.into(), json!({"palette": {"name": "on"}}));
            spec["lights"].as_array_mut().unwrap().push(json!({}));
            spec["animation"] = json!({"frames": 9});
        });
        let expected = (TEXT
            .replace("0.2, ", "0.25, ")
            .replace("    iterations: 9\n", ""))
        .replace("3]}", "3], aperture: 1e-9}")
        .replace("material:", "material: {palette: {name: \"on\"}}")
        .replace("radius: 1\n", "radius: 1\n  - {}\n")
        .replace("exposure: 1\n", "exposure: 1\n  animation: {frames: 9}\n");
        assert_eq!(text, expected);
    }

    #[test]
    fn an_anchor_s_other_uses_keep_their_value_and_json_stays_json() {
        edited("spec:\n  a: &same [1, 2]\n  b: *same\n", |spec| {
            spec["a"][0] = 5.into()
        });
        let text = edited("{\"spec\": {\"a\": 1}}", |spec| spec["b"] = 2.into());
        assert_eq!(
            serde_json::from_str::<Value>(&text).unwrap(),
            json!({"spec": {"a": 1, "b": 2}})
        );
    }

    const PLACES: [&str; 12] = [
        "/fractal/iterations",
        "/fractal/slice",
        "/fractal/cuts",
        "/camera/fov",
        "/camera/orbit",
        "/camera",
        "/material",
        "/lights/1/radius",
        "/lights/1/color",
        "/shading/exposure",
        "/shading/sky",
        "/animation",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_edits_keep_the_other_lines_comments(edits in prop::collection::vec((0..PLACES.len(), 0..6usize), 1..8), crlf: bool) {
            let values = [Value::Null, json!(1.5), json!("a: b # c"), json!({}), json!([{"at": 1}, {"at": 2}]), json!({"x": vec![123_456.789; 9]})];
            let mut text = if crlf { TEXT.replace('\n', "\r\n") } else { TEXT.into() };
            for (place, value) in edits {
                text = edited(&text, |spec| {
                    let (parent, key) = PLACES[place].rsplit_once('/').unwrap();
                    if let Some(fields) = spec.pointer_mut(parent).and_then(Value::as_object_mut) {
                        match &values[value] {
                            Value::Null => fields.remove(key),
                            value => fields.insert(key.into(), value.clone()),
                        };
                    }
                });
            }
            prop_assert!(comments(TEXT).all(|comment| text.contains(comment)), "{}", text);
            prop_assert_eq!(text.matches("\r\n").count(), if crlf { text.matches('\n').count() } else { 0 });
        }
    }
}
