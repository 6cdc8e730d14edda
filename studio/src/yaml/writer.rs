//! Values as new YAML, laid out as a person would.

use serde_json::Value;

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

pub fn write(document: &Value) -> String {
    block(document, 0).trim_start().to_owned() + "\n"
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

pub fn flow(value: &Value, first: &[&str]) -> String {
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

pub fn after_a_key(value: &Value, first: &[&str], indent: usize) -> String {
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
pub fn block(value: &Value, indent: usize) -> String {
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
