//! Files that follow from the types are committed, and must not drift. `UPDATE=1` rewrites them.

use std::{collections::BTreeSet, env, fmt::Write, fs, path::PathBuf, process::Command};

use quatfarm_crd::Reason;
use serde_json::{Value, json};

const FIELDS_INTRODUCTION: &str = "# Fields of a JuliaRender

<!-- Generated from the schema. Edit the fields' comments, and run: UPDATE=1 tests/quick -->

Only `spec.fractal.c` is required. Every colour is linear RGB, and `kubectl explain jr.spec --recursive` lists the same
fields on a cluster. [The resource](resource.md) says how they make a picture, and [Status](status.md) explains the
conditions.
";

fn in_repository(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", path].iter().collect()
}

#[track_caller]
fn assert_committed(path: &str, text: &str) {
    if env::var_os("UPDATE").is_some() {
        fs::write(in_repository(path), text).unwrap();
    }
    assert!(
        fs::read_to_string(in_repository(path)).unwrap() == text,
        "{path} is out of date; run: UPDATE=1 tests/quick"
    );
}

#[test]
fn the_committed_definition_is_what_the_command_prints() {
    let printed = Command::new(env!("CARGO_BIN_EXE_quatfarm"))
        .arg("crd")
        .output()
        .unwrap();
    assert_committed(
        "charts/quatfarm/files/crds.yaml",
        &String::from_utf8(printed.stdout).unwrap(),
    );
}

#[test]
fn the_reference_page_holds_every_field() {
    let definition = json!(quatfarm_crd::definition());
    let root = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let mut page = FIELDS_INTRODUCTION.to_owned();
    for part in ["spec", "status"] {
        describe(part, &root[part], &mut page);
    }
    assert_committed("docs/reference/fields.md", &page);
}

#[test]
fn the_manual_lists_every_reason_and_no_other() {
    let page = fs::read_to_string(in_repository("docs/reference/status.md")).unwrap();
    let rows = page.split("## Reasons").nth(1).unwrap().lines();
    let listed: BTreeSet<_> = rows
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next())
        .collect();
    assert_eq!(
        listed,
        Reason::ALL.iter().map(|reason| reason.name()).collect()
    );
}

/// A table of the object's fields, and after it those of the objects within.
fn describe(path: &str, object: &Value, page: &mut String) {
    let fields = object["properties"].as_object().unwrap();
    // A keyframe repeats the scene's fields, and conditions are Kubernetes' own.
    let is_opened = |name: &str| !path.ends_with("keyframes[]") && name != "conditions";
    let inner = |name: &str, field: &'_ Value| match (
        field.get("properties"),
        field["items"].get("properties"),
    ) {
        (Some(_), _) if is_opened(name) => Some((format!("{path}.{name}"), field.clone())),
        (_, Some(_)) if is_opened(name) => {
            Some((format!("{path}.{name}[]"), field["items"].clone()))
        }
        _ => None,
    };
    writeln!(
        page,
        "\n## {path}\n\n| Field | Values | Default | Meaning |\n|---|---|---|---|"
    )
    .unwrap();
    for (name, field) in fields {
        let is_required = object["required"]
            .as_array()
            .is_some_and(|names| names.contains(&json!(name)));
        let default = match &field["default"] {
            _ if is_required && path.starts_with("spec") => "required".into(),
            Value::Null | Value::Object(_) => String::new(),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                "one, with the defaults".into()
            }
            value => format!("`{}`", plain(value)),
        };
        let values = match inner(name, field) {
            Some((path, _)) => format!(
                "[{}](#{})",
                values(field),
                path.to_lowercase().replace(['.', '[', ']'], "")
            ),
            None => values(field),
        };
        let meaning = field["description"]
            .as_str()
            .unwrap_or_else(|| panic!("{path}.{name} has no description"));
        writeln!(
            page,
            "| `{name}` | {values} | {default} | {} |",
            meaning.replace('\n', " ")
        )
        .unwrap();
    }
    for (path, object) in fields.iter().filter_map(|(name, field)| inner(name, field)) {
        describe(&path, &object, page);
    }
}

fn values(field: &Value) -> String {
    if let Some(choices) = field["enum"].as_array() {
        let choices = choices.iter().filter(|choice| !choice.is_null());
        return choices
            .map(|choice| format!("`{}`", plain(choice)))
            .collect::<Vec<_>>()
            .join(", ");
    }
    let bound = |key: &str| field.get(key).map(plain);
    let is_open = |key: &str| field[key] == true;
    match (
        field["type"].as_str().unwrap_or("string"),
        bound("minimum"),
        bound("maximum"),
    ) {
        ("array", ..) => match (bound("minItems"), bound("maxItems")) {
            // A vector may be longer in the schema, only so that decimal commas get a message of their own.
            (Some(least), _) if least != "0" => {
                format!("list of {least}: {}", values(&field["items"]))
            }
            (_, Some(most)) => format!("list of up to {most}: {}", values(&field["items"])),
            _ => format!("list: {}", values(&field["items"])),
        },
        (kind, Some(least), Some(most)) => {
            let from = if is_open("exclusiveMinimum") {
                "above"
            } else {
                "from"
            };
            let to = if is_open("exclusiveMaximum") {
                "and below"
            } else {
                "to"
            };
            format!("{kind} {from} {least} {to} {most}")
        }
        (kind, ..) => kind.into(),
    }
}

/// As a user would type it.
fn plain(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.clone(),
        (Value::Array(items), _) => format!(
            "[{}]",
            items.iter().map(plain).collect::<Vec<_>>().join(", ")
        ),
        (_, Some(number)) if number.abs() >= 1e6 && number.abs().log10().fract() == 0.0 => {
            format!("{number:e}")
        }
        (_, Some(number)) => number.to_string(),
        _ => value.to_string(),
    }
}
