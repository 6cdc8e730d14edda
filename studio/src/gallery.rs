//! The results that a namespace has stored, with or without their renders.

use anyhow::Context;
use axum::{
    Json,
    extract::{Path, Query},
};
use quatfarm_crd::archive::Archive;
use quatfarm_protocol::{ResultId, Right};
use quatfarm_scene::API_VERSION;
use serde_json::{Value, json};

use crate::{
    Studio,
    document::tidy_text,
    failure::Answer,
    farm::{Scope, in_time},
};

/// The newest. `quatfarm ls` has the rest.
const MOST_LISTED: usize = 300;

pub async fn list(studio: Studio, Query(Scope { namespace }): Query<Scope>) -> Answer<Json<Value>> {
    let namespace = Some(&*namespace).filter(|namespace| !namespace.is_empty());
    let catalog = Archive::joint_catalog(studio.farm.client().await?, [namespace, None], None);
    let results = catalog.await?.results;
    Ok(Json(
        json!({"count": results.len(), "results": results[..results.len().min(MOST_LISTED)]}),
    ))
}

pub async fn manifest(studio: Studio, Path(id): Path<ResultId>) -> Answer<Json<String>> {
    in_time(async {
        let archive = Archive::of_namespace(studio.farm.client().await?, &id.namespace, Right::Read).await?.context("It has gone.")?;
        let spec = archive.contents(&id).await?.spec;
        Ok(Json(tidy_text(&json!({"apiVersion": API_VERSION, "metadata": {"name": id.name, "namespace": id.namespace}, "spec": spec}))))
    })
    .await
}
