//! The manifest as text: reading it, writing the page's changes into it, and its file.

use std::{
    collections::HashSet,
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use axum::{Json, body::Bytes};
use quatfarm_codec::carried::{self, Carried};
use quatfarm_scene::{
    KIND, MAX_MANIFEST_BYTES, ManifestError, SPEC_SCHEMA, documents, first_manifest, manifest_text,
};
use quatfarm_store::Output;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Studio,
    failure::{Answer, Failure, off_thread},
    yaml,
};

/// With whether it came out of a picture.
fn text_of(mut source: impl Read) -> anyhow::Result<(String, bool)> {
    let mut bytes = Vec::new();
    (&mut source)
        .take(MAX_MANIFEST_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if carried::is_picture(&bytes) {
        let carried = Carried::read(bytes.chain(source))?;
        return Ok((tidy_text(&serde_json::from_str(&carried.manifest)?), true));
    }
    Ok((manifest_text(&bytes)?.into(), false))
}

/// As [`text_of`], or `None` if there is no such file yet.
pub fn read_file(path: &Path) -> anyhow::Result<Option<(String, bool)>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && is_a_manifest_name(path) => Ok(None),
        file => file
            .map_err(Into::into)
            .and_then(text_of)
            .map(Some)
            .with_context(|| format!("cannot open {}", path.display())),
    }
}

fn is_a_manifest_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// A resource that a program wrote, as a person would: without what is at its default.
pub fn tidy_text(resource: &Value) -> String {
    fn without_defaults(value: &mut Value, schema: &Value) {
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                let schema = &schema["properties"][name];
                let is_usual = yaml::same(field, &schema["default"]);
                without_defaults(field, schema);
                !is_usual
            }),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| without_defaults(item, &schema["items"])),
            _ => {}
        }
    }
    let (mut spec, mut metadata) = (
        resource["spec"].clone(),
        resource["metadata"]
            .as_object()
            .cloned()
            .unwrap_or_default(),
    );
    without_defaults(&mut spec, &SPEC_SCHEMA);
    metadata.retain(|name, _| ["name", "namespace", "labels"].contains(&name.as_str()));
    yaml::write(
        &json!({"apiVersion": resource["apiVersion"], "kind": KIND, "metadata": metadata, "spec": spec}),
    )
}

/// Each render, unchecked, by its JSON pointer into the documents.
fn renders(all: &Value) -> Vec<(String, &Value)> {
    let count = |list: &Value| list.as_array().map_or(0, Vec::len);
    let places = (0..count(all)).flat_map(|index| {
        let listed =
            (0..count(&all[index]["items"])).map(move |item| format!("/{index}/items/{item}"));
        listed.chain([format!("/{index}")])
    });
    let found = places.filter_map(|place| all.pointer(&place).map(|resource| (place, resource)));
    found
        .filter(|(_, resource)| resource["kind"] == KIND && resource["spec"].is_object())
        .collect()
}

/// From a manifest's or a picture's bytes.
pub async fn read(bytes: Bytes) -> Answer<Json<Value>> {
    off_thread(move || {
        let (text, _) = text_of(&bytes[..])?;
        let all = documents(&text)?.into();
        let found: Vec<_> = renders(&all)
            .into_iter()
            .map(|(_, resource)| resource)
            .collect();
        if found.is_empty() {
            return Err(ManifestError::NoRender.into());
        }
        Ok(Json(json!({"text": text, "renders": found})))
    })
    .await
}

#[derive(Deserialize)]
pub struct Edit {
    text: String,
    /// Among the text's renders.
    index: usize,
    resource: Value,
}

pub async fn edit(Json(edit): Json<Edit>) -> Answer<Json<String>> {
    let old = documents(&edit.text)?;
    let mut new = Value::from(old.clone());
    let (place, _) = renders(&new)
        .into_iter()
        .nth(edit.index)
        .context("The manifest has no such render.")?;
    *new.pointer_mut(&place).expect("it was found there") = edit.resource;
    Ok(Json(yaml::rewrite(
        &edit.text,
        &old,
        new.as_array().expect("it is a list"),
    )))
}

pub async fn on_disk(studio: Studio) -> Answer<Json<Value>> {
    let path = studio.file.lock().expect("it cannot panic").clone();
    let found = path.as_deref().map(read_file).transpose()?.flatten();
    let is_a_picture = found
        .as_ref()
        .is_some_and(|(_, is_a_picture)| *is_a_picture);
    Ok(Json(
        json!({"path": path, "text": found.map(|(text, _)| text), "isPicture": is_a_picture, "firstText": first_manifest(path.as_deref()), "folder": std::env::current_dir()?}),
    ))
}

#[derive(Deserialize)]
pub struct Save {
    path: PathBuf,
    text: String,
    /// What the page takes the file to hold.
    expected: Option<String>,
    replace: bool,
}

pub async fn save(studio: Studio, Json(save): Json<Save>) -> Answer<Json<PathBuf>> {
    off_thread(move || {
        let (path, mut own) = (
            std::path::absolute(&save.path)?,
            studio.file.lock().expect("it cannot panic"),
        );
        let is_own = own.as_ref() == Some(&path);
        let found = read_file(&path);
        if !(is_a_manifest_name(&path) || is_own && matches!(found, Ok(Some((_, false))))) {
            return Err(anyhow!("A manifest's name ends in .yaml, .yml or .json.").into());
        }
        let (name, kept) = (
            path.display(),
            HashSet::<&str>::from_iter(yaml::comments(&save.text)),
        );
        let question = match found? {
            _ if save.replace => None,
            None => None,
            Some(_) if !is_own => Some(format!("{name} exists. Replace it?")),
            Some((text, _)) if Some(&text) != save.expected.as_ref() => Some(format!(
                "{name} has changed since it was opened. Replace it?"
            )),
            Some((text, _)) => yaml::comments(&text)
                .find(|comment| !kept.contains(comment))
                .map(|lost| format!("Saving drops a comment of {name}: “{lost}”. Replace it?")),
        };
        if let Some(question) = question {
            return Err(Failure::NeedsConsent(question));
        }
        let mut file = Output::create(&path)?;
        file.write(save.text.as_bytes())?;
        file.finish()?;
        Ok(Json(own.insert(path).clone()))
    })
    .await
}
