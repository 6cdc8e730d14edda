//! A pool's Deployment, made from its PodTemplate. No client.
//!
//! The chart holds only the template, since a Deployment of its own could not both start at zero and
//! keep its replicas through an upgrade.

use crate::scaling::PoolRules;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::PodTemplate};
use kube::{Resource, ResourceExt};
use quatfarm_scene::short_digest;
use serde_json::{Value, json};

/// On the PodTemplate: the pool's rules, in JSON.
const RULES: &str = "quatfarm.dev/pool";
/// On the Deployment: which template it was made from.
const REVISION: &str = "quatfarm.dev/revision";
/// On the pods: the Deployment's name.
pub const SELECTOR: &str = "quatfarm.dev/deployment";

pub fn rules(template: &PodTemplate) -> Result<PoolRules, String> {
    let text = template.annotations().get(RULES).map_or("", String::as_str);
    serde_json::from_str(text)
        .map_err(|error| format!("its annotation {RULES} cannot be read: {error}"))
}

pub fn revision(template: &PodTemplate) -> String {
    short_digest(&json!([template.uid(), template.template]).to_string())
}

pub fn replicas(deployment: &Deployment) -> u32 {
    let replicas = deployment.spec.as_ref().and_then(|spec| spec.replicas);
    replicas.unwrap_or(0) as u32
}

/// What to apply, if anything has to change. Without a `target` the replicas stay as they are.
pub fn change(
    template: &PodTemplate,
    rules: &PoolRules,
    current: Option<&Deployment>,
    target: Option<u32>,
) -> Option<Value> {
    let (name, revision) = (template.name_any(), revision(template));
    let now = current.map(replicas);
    let replicas = target.or(now).unwrap_or(rules.min_replicas);
    let is_fresh =
        current.is_some_and(|current| current.annotations().get(REVISION) == Some(&revision));
    if is_fresh && now == Some(replicas) {
        return None;
    }
    let mut pods = template.template.clone().unwrap_or_default();
    let labels = pods
        .metadata
        .get_or_insert_default()
        .labels
        .get_or_insert_default();
    labels.insert(SELECTOR.into(), name.clone());
    let mut deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {
            "name": name,
            "labels": labels,
            "annotations": {REVISION: revision},
            "ownerReferences": [template.controller_owner_ref(&())],
        },
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {SELECTOR: name}},
            // A surge would ask for more GPUs than the pool's maximum.
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": "50%"}},
            "revisionHistoryLimit": 1,
            "template": pods,
        },
    });
    // Leaving the replicas out would reset them to 1, so they are repeated, unless they have changed since.
    if let (None, Some(current)) = (target, current) {
        deployment["metadata"]["resourceVersion"] = json!(current.resource_version());
    }
    Some(deployment)
}
