//! The `JuliaRender` resource: its spec, its status, its CustomResourceDefinition, and a client for it.

// Clippy takes two printer columns of one type for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

mod apply;
pub mod archive;
pub mod follow;
mod pass;
mod reason;
mod rules;
mod status;
mod totals;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use quatfarm_scene::RenderSpec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use apply::{apply, renders_in};
pub use pass::{ResultPass, ResultPassSpec};
pub use reason::Reason;
pub use status::{Download, JuliaRenderStatus, Phase, RenderTotals, WorkerTotals};

/// An annotation: the render is only being timed, so its image is thrown away once it is stored. The value
/// is its title in the metrics; an empty one keeps it out of them.
pub const TRIAL: &str = "quatfarm.dev/trial";

/// Whether this value of [`TRIAL`] means "not a trial", and so is no title.
pub fn says_no(value: &str) -> bool {
    ["false", "no", "off", "0"].contains(&value.trim().to_lowercase().as_str())
}

/// An annotation: each new value runs a finished render again. A failed one keeps the tiles that it had.
pub const RETRY: &str = "quatfarm.dev/retry";
/// A label: the name of the manifest that `submit --vary` made the render of.
pub const BATCH: &str = "quatfarm.dev/batch";

/// As the status notes it.
pub fn retry_of(render: &impl kube::ResourceExt) -> Option<String> {
    render
        .annotations()
        .get(RETRY)
        .map(|value| value.chars().take(64).collect())
}

/// An annotation: how many pods of its backend to keep while the render is unfinished, suspended or not.
pub const KEEP_WORKERS: &str = "quatfarm.dev/keep-workers";

/// What to render, and how to schedule it. Only fractal.c is required.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rules::for_kubernetes)]
#[kube(
    group = "quatfarm.dev",
    version = "v1alpha1",
    kind = "JuliaRender",
    doc = "A picture of a quaternion Julia set, which the farm renders into its store.",
    namespaced,
    status = "JuliaRenderStatus",
    shortname = "jr",
    selectable = ".status.phase",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Progress", type_ = "string", json_path = ".status.progress"),
    printcolumn(name = "Workers", type_ = "integer", json_path = ".status.workers"),
    printcolumn(name = "Duration", type_ = "string", json_path = ".status.duration"),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Complete")].reason"#
    ),
    printcolumn(name = "Frames", type_ = "string", json_path = ".status.framesDone"),
    printcolumn(name = "Left", type_ = "string", json_path = ".status.timeLeft"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    ),
    printcolumn(
        name = "Output",
        type_ = "string",
        json_path = ".status.output",
        priority = 1
    )
)]
pub struct JuliaRenderSpec {
    #[serde(flatten)]
    pub render: RenderSpec,
}

pub fn definition() -> CustomResourceDefinition {
    let mut crd = serde_json::json!(JuliaRender::crd());
    let status =
        &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    // Flux and Helm take a resource without a status to be finished.
    status["default"] = serde_json::json!({"observedGeneration": -1});
    serde_json::from_value(crd).expect("a default leaves a definition valid")
}

/// What `quatfarm crd` prints.
pub fn definition_yaml() -> String {
    let texts = [definition(), ResultPass::crd()].map(|definition| {
        serde_saphyr::to_string(&definition).expect("a definition is plain data")
    });
    texts.join("---\n")
}

/// The error with its causes. Of a refusal by the API server, it has only the sentence.
pub fn cause(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for part in error.chain() {
        if let Some(kube::Error::Api(status)) = part.downcast_ref() {
            parts.push(status.message.clone());
            break;
        }
        parts.push(part.to_string());
    }
    parts.join(": ")
}

/// For names that go into a URL.
pub fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> anyhow::Result<()> {
    match names
        .into_iter()
        .find(|name| !quatfarm_scene::is_resource_name(name))
    {
        Some(wrong) => anyhow::bail!("{wrong:?} is not a name in Kubernetes"),
        None => Ok(()),
    }
}
