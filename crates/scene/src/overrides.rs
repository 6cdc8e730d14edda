//! `--set image.width=20000`: one field of a spec, replaced before the spec is checked.

use std::str::FromStr;

use serde_json::{Value, json};

use crate::{ValidationError, manifest::yaml_options, schema::type_of, spec::SPEC_SCHEMA};

#[derive(Clone, Debug)]
pub struct Override {
    steps: Vec<String>,
    pub(crate) value: Value,
}

impl FromStr for Override {
    type Err = String;

    /// The value is YAML, so `[1, 2, 3]` is a list and `null` restores the default.
    fn from_str(text: &str) -> Result<Self, String> {
        let (path, value) = text
            .split_once('=')
            .ok_or("write FIELD=VALUE, such as image.width=20000")?;
        let path = path.trim().strip_prefix("spec.").unwrap_or(path.trim());
        let steps: Vec<String> = path
            .split(['.', '[', ']'])
            .filter(|step| !step.is_empty())
            .map(str::to_owned)
            .collect();
        if steps.is_empty() {
            return Err("name a field before the =".into());
        }
        let typed = value.trim();
        let value: Value = serde_saphyr::from_str_with_options(value, yaml_options())
            .map_err(|error| error.to_string())?;
        if value.is_null() && typed != "null" {
            return Err("the value is empty, or a # has made it a comment; colours are lists such as [1, 0, 0], and null restores a default".into());
        }
        Ok(Self { steps, value })
    }
}

impl Override {
    pub(crate) fn apply(&self, spec: &mut Value) -> Result<(), ValidationError> {
        let (mut place, mut schema) = (spec, &*SPEC_SCHEMA);
        for (depth, step) in self.steps.iter().enumerate() {
            // One number of a list that the manifest leaves out is set within that list's default.
            if place.is_null() {
                let empty = if type_of(schema) == "array" {
                    json!([])
                } else {
                    json!({})
                };
                *place = schema.get("default").cloned().unwrap_or(empty);
            }
            (place, schema) = match (place, step.parse::<usize>()) {
                (Value::Object(fields), _) => (
                    fields.entry(step).or_insert(Value::Null),
                    &schema["properties"][step],
                ),
                (Value::Array(items), Ok(index)) if index <= items.len() => {
                    items.resize(items.len().max(index + 1), Value::Null);
                    (&mut items[index], &schema["items"])
                }
                _ => {
                    let parent = [&["spec".to_owned()], &self.steps[..depth]]
                        .concat()
                        .join(".");
                    return Err(ValidationError::of(
                        &parent,
                        format!("has no part {step:?} to set"),
                    ));
                }
            };
        }
        *place = self.value.clone();
        Ok(())
    }
}
