//! Reads what `kubectl apply` reads: YAML or JSON, several documents, lists, UTF-8 or UTF-16.

use std::{borrow::Cow, path::Path};

use serde_json::Value;

use crate::{Override, Render, Survey, ValidationError, schema::excerpt};

pub const API_VERSION: &str = "quatfarm.dev/v1alpha1";
pub const KIND: &str = "JuliaRender";
pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

const TOP_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// One `JuliaRender` of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub namespace: Option<String>,
    pub render: Render,
    pub survey: Survey,
    /// As it was written, after any overrides.
    pub resource: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("a manifest may be at most 1 MiB")]
    TooLarge,
    #[error(
        "it is not a manifest in YAML or JSON, nor a PNG or EXR that Quatfarm made; a JPEG or a video carries no manifest, so use the original file"
    )]
    NotText,
    #[error("{0}")]
    Syntax(String),
    #[error("{resource}: {refusal}")]
    Refused {
        resource: String,
        refusal: ValidationError,
    },
    #[error("it holds no resource of kind {KIND}")]
    NoRender,
}

/// Every `JuliaRender` in the file, checked. Resources of other API groups are passed over.
pub fn read_manifests(bytes: &[u8]) -> Result<Vec<Manifest>, ManifestError> {
    read_manifests_with(bytes, &[])
}

pub fn read_manifests_with(
    bytes: &[u8],
    overrides: &[Override],
) -> Result<Vec<Manifest>, ManifestError> {
    let text = manifest_text(bytes)?;
    let mut manifests = Vec::new();
    for (index, resource) in documents(&text)?
        .into_iter()
        .flat_map(list_items)
        .enumerate()
    {
        let label = match resource["metadata"]["name"].as_str() {
            Some(name) => excerpt(name),
            None => format!("document {}", index + 1),
        };
        manifests.extend(read_resource(resource, overrides).map_err(|refusal| {
            ManifestError::Refused {
                resource: label,
                refusal,
            }
        })?);
    }
    if manifests.is_empty() {
        return Err(ManifestError::NoRender);
    }
    Ok(manifests)
}

/// UTF-8, or UTF-16 with its mark.
pub fn manifest_text(bytes: &[u8]) -> Result<Cow<'_, str>, ManifestError> {
    let (text, _, is_garbled) =
        encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(MAX_MANIFEST_BYTES)]);
    if is_garbled && text.contains('\0') {
        return Err(ManifestError::NotText);
    }
    if bytes.len() > MAX_MANIFEST_BYTES {
        return Err(ManifestError::TooLarge);
    }
    Ok(text)
}

pub(crate) fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // Room for any real 1 MiB of manifests, and none for an alias bomb.
        budget: serde_saphyr::budget! {
            max_documents: 20_000,
            max_nodes: 400_000,
            max_total_scalar_bytes: 4 * MAX_MANIFEST_BYTES,
        },
    }
}

/// Each as plain data, unchecked.
pub fn documents(text: &str) -> Result<Vec<Value>, ManifestError> {
    // `jq` prints several resources as JSON values one after another, which is not YAML. One value
    // is YAML, and that parser is the one that notices a repeated key.
    let json = serde_json::Deserializer::from_str(text).into_iter();
    if let Ok(values @ [_, _, ..]) = json.collect::<Result<Vec<Value>, _>>().as_deref() {
        return Ok(values.to_vec());
    }
    serde_saphyr::from_multiple_with_options(text, yaml_options()).map_err(|error| {
        let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        // Text copied from a web page often holds these, and they look like spaces in the excerpt.
        let hint = match text.lines().position(|line| line.contains('\u{a0}')) {
            Some(index) => format!(
                "\nline {} has a no-break space; type a plain one",
                index + 1
            ),
            None => String::new(),
        };
        ManifestError::Syntax(format!("{}{hint}", cause.trim_start_matches("error: ")))
    })
}

/// `kubectl get` wraps several resources in a list.
fn list_items(mut document: Value) -> Vec<Value> {
    let is_list = document["kind"]
        .as_str()
        .is_some_and(|kind| kind.ends_with("List"));
    match document.get_mut("items") {
        Some(Value::Array(items)) if is_list => std::mem::take(items),
        _ => vec![document],
    }
}

fn read_resource(
    mut resource: Value,
    overrides: &[Override],
) -> Result<Option<Manifest>, ValidationError> {
    for (field, wanted) in [("apiVersion", API_VERSION), ("kind", KIND)] {
        if resource[field].is_null() {
            return Err(ValidationError::of(
                field,
                format!("is required; add the line `{field}: {wanted}` at the top"),
            ));
        }
    }
    let api_version = text_at(&resource["apiVersion"], "apiVersion")?;
    let kind = text_at(&resource["kind"], "kind")?;
    if !api_version.starts_with("quatfarm") && !kind.eq_ignore_ascii_case(KIND) {
        return Ok(None);
    }
    for (field, found, wanted) in [
        ("apiVersion", api_version, API_VERSION),
        ("kind", kind, KIND),
    ] {
        if found != wanted {
            let message = format!("must be {wanted}, not {:?}", excerpt(found));
            return Err(ValidationError::of(field, message));
        }
    }
    only_fields(&resource, "", &TOP_FIELDS)?;
    let metadata = &resource["metadata"];
    only_fields(metadata, "metadata.", &METADATA_FIELDS)?;
    let name = text_at(&metadata["name"], "metadata.name")?.to_owned();
    if !is_resource_name(&name) {
        return Err(ValidationError::of(
            "metadata.name",
            "must be at most 253 lower-case letters, digits, '-' and '.', and start and end with a letter or digit",
        ));
    }
    let namespace = metadata["namespace"].as_str().map(str::to_owned);
    let mut render = match &mut resource["spec"] {
        Value::Null => return Err(ValidationError::of("spec", "is required")),
        spec => {
            overrides.iter().try_for_each(|field| field.apply(spec))?;
            Render::from_spec(spec.clone())?
        }
    };
    let survey = render.survey()?;
    render.film.adopt(survey);
    Ok(Some(Manifest {
        name,
        namespace,
        survey,
        render,
        resource,
    }))
}

fn text_at<'a>(value: &'a Value, field: &str) -> Result<&'a str, ValidationError> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Err(ValidationError::of(field, "is required")),
        _ => Err(ValidationError::of(field, "must be text; put it in quotes")),
    }
}

fn only_fields(value: &Value, prefix: &str, known: &[&str]) -> Result<(), ValidationError> {
    let mut names = value
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    match names.find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(ValidationError::of(
            &format!("{prefix}{}", excerpt(name)),
            "unknown field; check its spelling and indentation",
        )),
        None => Ok(()),
    }
}

/// Kubernetes' rule for names. It also makes the name safe in a URL, and as a file's name.
pub fn is_resource_name(name: &str) -> bool {
    let is_label = |label: &str| {
        label
            .bytes()
            .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// A commented manifest to start from, named after its file.
pub fn first_manifest(file: Option<&Path>) -> String {
    let stem = file
        .and_then(Path::file_stem)
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words = Vec::from_iter(
        stem.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty()),
    );
    let name = Some(words.join("-"))
        .filter(|name| is_resource_name(name))
        .unwrap_or("first".into());
    let file = file.map_or("first.yaml".into(), |file| {
        excerpt(&file.file_name().unwrap_or_default().to_string_lossy())
    });
    (include_str!("../../../examples/first.yaml")
        .replace("name: first", &format!("name: \"{name}\"")))
    .replace("get first", &format!("get {name}"))
    .replace("first.yaml", &file)
}
