//! How a user gets at a namespace's results with no render at hand. Doc comments here are what `kubectl explain` prints.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Download;

/// What the operator gives to whoever may get this pass.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "quatfarm.dev",
    version = "v1alpha1",
    kind = "ResultPass",
    plural = "resultpasses",
    doc = "Opens a namespace's stored results. The operator keeps two in each namespace that has any: read and delete.",
    namespaced
)]
pub struct ResultPassSpec {
    #[serde(flatten)]
    pub download: Download,
}
