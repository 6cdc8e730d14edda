//! Writes new values into a manifest's text, and leaves the rest of it as the user typed it.

use std::ops::Range;

use quatfarm_scene::documents;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, Span, StructureStyle};

/// A value that would be longer on one line gets a line for each of its parts.
const WIDEST: usize = 90;
/// Of keys. Any others follow these, by their letters.
const ORDER: [&str; 13] = [
    "apiVersion",
    "kind",
    "metadata",
    "name",
    "frame",
    "fractal",
    "c",
    "camera",
    "position",
    "image",
    "width",
    "material",
    "lights",
];

/// Where a value stands in the text.
struct Node {
    bytes: Range<usize>,
    is_block: bool,
    /// In a map, each key is followed by its value.
    children: Vec<Node>,
    text: String,
}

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

pub fn write(document: &Value) -> String {
    block(document, 0).trim_start().to_owned() + "\n"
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

fn patch_all(text: &str, old: &[Value], new: &[Value]) -> Option<String> {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    // An empty document is not among `old`.
    let roots = std::iter::from_fn(|| parse(&mut events)).filter(|root| !root.children.is_empty());
    let mut editor = Editor {
        text,
        edits: Vec::new(),
    };
    for ((root, old), new) in roots.zip(old).zip(new) {
        editor.patch(&root, old, new);
    }
    editor
        .edits
        .sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut edited, mut done) = (String::new(), 0);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for (bytes, replacement) in editor.edits {
        edited += text.get(done..bytes.start)?;
        edited += &replacement.replace('\n', line_end);
        done = bytes.end;
    }
    Some(edited + &text[done..])
}

/// The next value, or `None` at the end of the text or of a collection.
fn parse<'a>(events: &mut impl Iterator<Item = (Event<'a>, Span)>) -> Option<Node> {
    fn next<'a>(events: &mut impl Iterator<Item = (Event<'a>, Span)>) -> Result<Node, usize> {
        loop {
            let (event, span) = events.next().ok_or(0usize)?;
            let mut node = Node {
                bytes: span.byte_range().unwrap_or_default(),
                is_block: false,
                children: Vec::new(),
                text: String::new(),
            };
            match event {
                Event::Scalar { value, .. } => node.text = value.into(),
                Event::Alias { .. } => {}
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => return Err(node.bytes.end),
                Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                    let end = loop {
                        match next(events) {
                            Ok(child) => node.children.push(child),
                            Err(end) => break end,
                        }
                    };
                    node.is_block = style == StructureStyle::Block;
                    node.bytes.end = node
                        .children
                        .last()
                        .filter(|_| node.is_block)
                        .map_or(end, |last| last.bytes.end);
                }
                _ => continue,
            }
            return Ok(node);
        }
    }
    next(events).ok()
}

struct Editor<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |before| before + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..]
            .find(['\r', '\n'])
            .map_or(self.text.len(), |length| at + length)
    }

    fn remove_lines(&mut self, bytes: Range<usize>) {
        let start = self.text[..self.line_start(bytes.start)]
            .strip_suffix('\n')
            .unwrap_or_default()
            .trim_end_matches('\r')
            .len();
        self.edits
            .push((start..self.line_end(bytes.end), String::new()));
    }

    fn add_lines(&mut self, after: usize, lines: String) {
        self.edits
            .push((self.line_end(after)..self.line_end(after), lines));
    }

    fn patch(&mut self, node: &Node, old: &Value, new: &Value) {
        let indent = node.bytes.start - self.line_start(node.bytes.start);
        match (old, new) {
            _ if same(old, new) => {}
            (Value::Object(before), Value::Object(after))
                if !after.is_empty()
                    && node.children.len() == 2 * before.len()
                    && (before.keys().eq(after.keys()) || self.has_own_lines(node)) =>
            {
                for [key, value] in node.children.as_chunks().0 {
                    match after.get(&key.text) {
                        Some(field)
                            if value.bytes.len() <= 1
                                && old[&key.text].is_null()
                                && !field.is_null() =>
                        {
                            let after_colon = key.bytes.end + 1;
                            self.edits.push((
                                after_colon..value.bytes.end.max(after_colon),
                                after_a_key(field, &[], indent),
                            ));
                        }
                        Some(field) => self.patch(value, &old[&key.text], field),
                        None => self.remove_lines(key.bytes.start..value.bytes.end),
                    }
                }
                let added: serde_json::Map<_, _> = after
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| !before.contains_key(key))
                    .collect();
                if !added.is_empty() {
                    self.add_lines(node.bytes.end, block(&added.into(), indent));
                }
            }
            (Value::Array(before), Value::Array(after))
                if !after.is_empty()
                    && node.children.len() == before.len()
                    && (before.len() == after.len() || node.is_block) =>
            {
                // The ends that agree stay, and so do their comments.
                let kept = (before.iter().rev().zip(after.iter().rev()))
                    .take(before.len().min(after.len()) - 1)
                    .take_while(|(a, b)| same(a, b))
                    .count();
                let (items, after) = (
                    &node.children[..before.len() - kept],
                    &after[..after.len() - kept],
                );
                for (index, item) in items.iter().enumerate() {
                    match after.get(index) {
                        Some(value) => self.patch(item, &before[index], value),
                        None => self.remove_lines(item.bytes.clone()),
                    }
                }
                if let Some((last, added @ [_, ..])) = items.last().zip(after.get(items.len()..)) {
                    let line = &self.text[self.line_start(last.bytes.start)..];
                    self.add_lines(
                        last.bytes.end,
                        block(&added.into(), line.len() - line.trim_start().len()),
                    );
                }
            }
            _ => self.replace(node, new),
        }
    }

    fn has_own_lines(&self, map: &Node) -> bool {
        map.is_block
            && self.text[self.line_start(map.bytes.start)..map.bytes.start]
                .trim()
                .is_empty()
    }

    fn replace(&mut self, node: &Node, new: &Value) {
        let keys: Vec<&str> = node
            .children
            .iter()
            .step_by(2)
            .map(|key| key.text.as_str())
            .collect();
        let mut bytes = node.bytes.clone();
        if let Some(first) = node.children.first().filter(|_| node.is_block) {
            // A list's dash may stand as far left as its key, where nothing else may.
            let dash = self.text[..first.bytes.start]
                .trim_end()
                .strip_suffix('-')
                .filter(|_| first.bytes.start > bytes.start || new.is_array());
            bytes.start = dash.map_or(bytes.start, str::len);
        }
        let before = self.text[..bytes.start].trim_end();
        let line = &self.text[self.line_start(before.len())..before.len()];
        if !line.ends_with(':') || line.contains(['#', '{', '[']) {
            let space = if node.is_block { " " } else { "" };
            return self
                .edits
                .push((bytes, format!("{space}{}", flow(new, &keys))));
        }
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        self.edits
            .push((before.len()..bytes.end, after_a_key(new, &keys, indent)));
    }
}

/// Those of `first` lead, in that order.
fn in_order<'a>(
    fields: &'a serde_json::Map<String, Value>,
    first: &[&str],
) -> Vec<(&'a String, &'a Value)> {
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(key, _)| {
        first
            .iter()
            .chain(&ORDER)
            .position(|known| known == key)
            .unwrap_or(usize::MAX)
    });
    fields
}

fn flow(value: &Value, first: &[&str]) -> String {
    match value {
        Value::Object(fields) => {
            let fields = in_order(fields, first)
                .into_iter()
                .map(|(key, field)| format!("{}: {}", word(key), flow(field, &[])));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| flow(item, &[]))).join(", ")
        ),
        Value::String(text) => word(text),
        _ => value.to_string().trim_end_matches(".0").into(),
    }
}

fn word(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-./".contains(c))
        && ![
            "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity",
        ]
        .contains(&&*text.to_lowercase());
    if is_plain {
        text.into()
    } else {
        Value::from(text).to_string()
    }
}

fn after_a_key(value: &Value, first: &[&str], indent: usize) -> String {
    let line = flow(value, first);
    let has_parts = value.is_object() || value[0].is_object();
    if has_parts
        && (indent + line.len() > WIDEST || value.is_array() || indent == 0)
        && line.len() > 2
    {
        block(value, indent + 2)
    } else {
        format!(" {line}")
    }
}

/// Each line starts with its line break.
fn block(value: &Value, indent: usize) -> String {
    let start = format!("\n{}", " ".repeat(indent));
    match value {
        Value::Object(fields) => in_order(fields, &[])
            .into_iter()
            .map(|(key, field)| format!("{start}{}:{}", word(key), after_a_key(field, &[], indent)))
            .collect(),
        Value::Array(items) => items
            .iter()
            .map(|item| format!("{start}- {}", flow(item, &[])))
            .collect(),
        _ => flow(value, &[]),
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
