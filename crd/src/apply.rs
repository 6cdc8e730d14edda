//! Puts a render on the cluster, as `kubectl apply` would.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, PostParams},
};
use serde_json::{Value, json};

use crate::JuliaRender;

/// Untyped, so that a resource of another release can still be read.
pub fn renders_in(client: Client, namespace: &str) -> Api<DynamicObject> {
    Api::namespaced_with(client, namespace, &ApiResource::erase::<JuliaRender>(&()))
}

/// `resource` has passed the manifest's checks. An existing one gets its whole spec, and keeps other labels and annotations.
pub async fn apply(renders: &Api<DynamicObject>, resource: &Value) -> anyhow::Result<()> {
    let given = &resource["metadata"];
    let name = given["name"].as_str().unwrap_or_default();
    let mut wanted: DynamicObject = serde_json::from_value(json!({
        "apiVersion": resource["apiVersion"],
        "kind": resource["kind"],
        "metadata": {"name": name, "labels": given["labels"], "annotations": given["annotations"]},
        "spec": resource["spec"],
    }))?;
    let Some(found) = renders.get_opt(name).await? else {
        return Ok(renders
            .create(&PostParams::default(), &wanted)
            .await
            .map(drop)?);
    };
    let own = std::mem::replace(&mut wanted.metadata, found.metadata);
    wanted
        .metadata
        .labels
        .get_or_insert_default()
        .extend(own.labels.unwrap_or_default());
    wanted
        .metadata
        .annotations
        .get_or_insert_default()
        .extend(own.annotations.unwrap_or_default());
    // The operator may be writing its status meanwhile, which a patch of the rest does not mind.
    let patch = json!([
        {"op": "add", "path": "/spec", "value": wanted.data["spec"]},
        {"op": "add", "path": "/metadata/labels", "value": wanted.metadata.labels},
        {"op": "add", "path": "/metadata/annotations", "value": wanted.metadata.annotations},
    ]);
    let patch = kube::api::Patch::<()>::Json(serde_json::from_value(patch)?);
    Ok(renders
        .patch(name, &Default::default(), &patch)
        .await
        .map(drop)?)
}
