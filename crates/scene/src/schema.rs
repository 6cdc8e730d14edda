//! Holds a value to the schema that the CRD is made from, so that a local render and the API server
//! apply one set of names, types and ranges.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value};

use crate::{Problem, ValidationError, scene::SCENE_SCHEMA};

const DECIMAL_COMMAS: &str = "decimal commas split a number in two, so write 0.5, not 0,5";

const UNKEYABLE: &str = "cannot be keyed, since only values that can change smoothly can; set it once for the whole film, outside of animation";

pub(crate) fn of<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Does what kubectl and the API server do first: an empty field is unset, and 640.0 is 640.
pub(crate) fn normalise(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            let known = &schema["properties"];
            fields.retain(|name, field| !field.is_null() || known.get(name).is_none());
            for (name, field) in fields {
                normalise(field, &known[name]);
            }
        }
        Value::Array(items) => {
            for item in items {
                normalise(item, &schema["items"]);
            }
        }
        Value::Number(number) if type_of(schema) == "integer" => {
            if let Some(float) = number.as_f64().filter(|float| float.fract() == 0.0) {
                *value = (float as i64).into();
            }
        }
        _ => {}
    }
}

pub(crate) fn check(value: &Value, schema: &Value) -> Result<(), ValidationError> {
    let mut checker = Checker::default();
    checker.value("spec", value, schema);
    if checker.problems.is_empty() {
        Ok(())
    } else {
        Err(ValidationError(checker.problems))
    }
}

/// An optional field's type is a list that ends in "null".
pub(crate) fn type_of(schema: &Value) -> &str {
    let named = &schema["type"];
    named.as_str().or(named[0].as_str()).unwrap_or_default()
}

#[derive(Default)]
struct Checker {
    problems: Vec<Problem>,
}

impl Checker {
    fn refuse(&mut self, path: &str, message: String) {
        self.problems.push(Problem {
            field: path.to_owned(),
            message,
        });
    }

    fn value(&mut self, path: &str, value: &Value, schema: &Value) {
        match (type_of(schema), value) {
            ("object", Value::Object(fields)) => self.object(path, fields, schema),
            ("array", Value::Array(items)) => self.list(path, items, schema),
            ("boolean", Value::Bool(_)) => {}
            ("string", Value::String(text)) => {
                if let Some(choices) = schema["enum"]
                    .as_array()
                    .filter(|choices| !choices.contains(value))
                {
                    let choices: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
                    self.refuse(
                        path,
                        format!(
                            "must be one of {}, not {:?}",
                            choices.join(", "),
                            excerpt(text)
                        ),
                    );
                }
            }
            ("number", Value::Number(_)) => self.number(path, value, schema),
            ("integer", Value::Number(number)) if !number.is_f64() => {
                self.number(path, value, schema);
            }
            (wanted, _) => self.refuse(path, wrong_type(wanted, value)),
        }
    }

    fn object(&mut self, path: &str, fields: &Map<String, Value>, schema: &Value) {
        let known = &schema["properties"];
        for (name, field) in fields {
            let field_path = format!("{path}.{}", excerpt(name));
            match known.get(name) {
                Some(field_schema) => self.value(&field_path, field, field_schema),
                None if is_in_a_keyframe_and_the_scene(&field_path) => {
                    self.refuse(&field_path, UNKEYABLE.into())
                }
                None => self.refuse(&field_path, unknown_field(name, known)),
            }
        }
        let required = schema["required"].as_array().into_iter().flatten();
        for name in required.filter_map(Value::as_str) {
            if !fields.contains_key(name) {
                self.refuse(&format!("{path}.{name}"), "is required".into());
            }
        }
    }

    fn list(&mut self, path: &str, items: &[Value], schema: &Value) {
        let count = items.len() as u64;
        let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
        let exact = schema["minItems"].as_u64() == Some(most);
        if exact && count != most {
            let needs = format!("needs {most} numbers, not {count}");
            let split = count > most && count <= 2 * most
                || items
                    .iter()
                    .any(|item| item.as_str().is_some_and(has_decimal_comma));
            self.refuse(
                path,
                if split {
                    format!("{needs}: {DECIMAL_COMMAS}")
                } else {
                    needs
                },
            );
        } else if count > most {
            self.refuse(
                path,
                format!("may have at most {most} entries, not {count}"),
            );
        } else {
            for (index, item) in items.iter().enumerate() {
                self.value(&format!("{path}[{index}]"), item, &schema["items"]);
            }
        }
    }

    fn number(&mut self, path: &str, value: &Value, schema: &Value) {
        if let Some(choices) = schema["enum"].as_array() {
            if !choices.contains(value) {
                let choices: Vec<String> = choices.iter().map(Value::to_string).collect();
                self.refuse(
                    path,
                    format!("must be {}, not {value}", choices.join(" or ")),
                );
            }
            return;
        }
        type Holds = fn(&f64, &f64) -> bool;
        let bounds: [(&str, &str, Holds); 4] = [
            ("minimum", "at least", f64::ge),
            ("exclusiveMinimum", "above", f64::gt),
            ("maximum", "at most", f64::le),
            ("exclusiveMaximum", "below", f64::lt),
        ];
        for (keyword, words, holds) in bounds {
            if let (Some(bound), Some(number)) = (schema[keyword].as_f64(), value.as_f64())
                && !holds(&number, &bound)
            {
                self.refuse(path, format!("must be {words} {bound}, not {value}"));
            }
        }
    }
}

fn wrong_type(wanted: &str, found: &Value) -> String {
    let numeric = matches!(wanted, "number" | "integer");
    let wanted = match wanted {
        "object" => "a map of fields",
        "array" => "a list in [brackets]",
        "boolean" => "true or false",
        "number" => "a finite number",
        "integer" => "a whole number",
        _ => "text",
    };
    let (found, hint) = match found {
        Value::String(text) if numeric => (format!("{:?}", excerpt(text)), number_hint(text)),
        Value::String(text) => (format!("{:?}", excerpt(text)), None),
        Value::Array(_) => ("a list".into(), None),
        Value::Object(_) => ("a map".into(), None),
        other => (other.to_string(), None),
    };
    let hint = hint.map(|hint| format!(": {hint}")).unwrap_or_default();
    format!("must be {wanted}, not {found}{hint}")
}

/// Why text that was meant as a number is not one.
fn number_hint(text: &str) -> Option<&'static str> {
    let digits = text.trim_start_matches(['-', '+']);
    if has_decimal_comma(text) {
        Some("use no decimal commas or thousands separators: write 0.5 and 1280")
    } else if text.contains(['\u{2212}', '\u{2013}']) {
        Some("write the minus sign as a plain hyphen, -")
    } else if digits.len() > 1 && digits.starts_with('0') && digits.parse::<u64>().is_ok() {
        Some("kubectl reads a leading zero as octal, so leave it out")
    } else if text.parse().is_ok_and(f64::is_finite) {
        Some("leave out the quotes")
    } else {
        None
    }
}

fn has_decimal_comma(text: &str) -> bool {
    text.contains(',') && text.replace(',', "").parse::<f64>().is_ok()
}

fn is_in_a_keyframe_and_the_scene(path: &str) -> bool {
    let within = path
        .strip_prefix("spec.animation.keyframes[")
        .and_then(|rest| rest.split_once("]."));
    within.is_some_and(|(_, path)| {
        let field =
            path.split(['.', '['])
                .fold(&*SCENE_SCHEMA, |schema, step| match step.ends_with(']') {
                    true => &schema["items"],
                    false => &schema["properties"][step],
                });
        !field.is_null()
    })
}

fn unknown_field(name: &str, known: &Value) -> String {
    // `{fov: 45,5}` is read as two fields, the second named 5.
    if name.parse::<u64>().is_ok() {
        return format!("unknown field: {DECIMAL_COMMAS}");
    }
    let names: Vec<&str> = known
        .as_object()
        .into_iter()
        .flat_map(|known| known.keys().map(String::as_str))
        .collect();
    format!("unknown field (the fields here are {})", names.join(", "))
}

/// The start of a user's text, safe to print.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars()
        .take(60)
        .map(|c| if c.is_control() { '?' } else { c })
        .collect()
}
