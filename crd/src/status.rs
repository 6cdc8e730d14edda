//! The status. Doc comments here are what `kubectl explain` prints.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Reason;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Phase {
    Pending,
    Rendering,
    Suspended,
    Succeeded,
    Failed,
}

impl Phase {
    pub const ALL: [Self; 5] = [
        Self::Pending,
        Self::Rendering,
        Self::Suspended,
        Self::Succeeded,
        Self::Failed,
    ];

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// How the render stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JuliaRenderStatus {
    /// Pending, Rendering, Suspended, Succeeded or Failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// The generation that this status is about, or -1 until the operator has seen the resource.
    #[serde(default = "unseen")]
    pub observed_generation: i64,
    /// Complete is always there, and its message says what the render waits for. Reconciling,
    /// Suspended, Failed and Stalled are there while they are true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The hash of the scene, which names the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scene_hash: Option<String>,
    /// The first and last frame of a film that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<[i64; 2]>,
    /// f32, f64 for a view too fine for that, or both. f64 is traced on CPUs, also by GPU workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<String>,
    /// Tiles whose result has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles_done: Option<i64>,
    /// Tiles in the whole render.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles_total: Option<i64>,
    /// The share of tiles done, such as 40%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    /// Workers on the render now or, once it has succeeded, the workers that took part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<i64>,
    /// How many of those workers trace on a GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_workers: Option<i64>,
    /// The most workers that the installer allows all of this namespace's renders together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_workers: Option<i64>,
    /// When the operator took up this scene, or last resumed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When the render succeeded or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,
    /// The time from startTime to the latest progress, such as 1m20s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<String>,
    /// An estimate of the time left, from the last half minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<i64>,
    /// The same as text, such as 1m20s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_left: Option<String>,
    /// How many of a film's frames have been traced, such as 12/240.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames_done: Option<String>,
    /// The value of the annotation quatfarm.dev/retry that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    /// The URL of the finished image, or of the folder of a film's frames.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Where `quatfarm get` fetches the image, and the studio its preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub download: Option<Download>,
    /// What the render took, once it has succeeded or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<RenderTotals>,
}

fn unseen() -> i64 {
    -1
}

impl JuliaRenderStatus {
    pub fn is_finished(&self) -> bool {
        self.phase.is_some_and(Phase::is_finished)
    }

    pub fn reason(&self) -> Option<Reason> {
        Reason::named(&self.summary()?.reason)
    }

    /// Whether it is about the resource's present spec and retry.
    pub fn is_current(&self, render: &kube::api::DynamicObject) -> bool {
        Some(self.observed_generation) == render.metadata.generation
            && self.retry == crate::retry_of(render)
    }

    /// Whether it has failed with tiles that another try could keep.
    pub fn can_resume(&self) -> bool {
        matches!(
            self.reason(),
            Some(Reason::DeadlineExceeded | Reason::TileFailed)
        )
    }

    /// Of a resource of any release.
    pub fn of(render: &kube::api::DynamicObject) -> Self {
        Self::deserialize(&render.data["status"]).unwrap_or_default()
    }

    /// The `Complete` condition, whose reason and message sum up the render in every phase.
    pub fn summary(&self) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.type_ == "Complete")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Download {
    /// The farm's namespace.
    pub namespace: String,
    /// The stitchers' Service.
    pub service: String,
    /// Shows the stitcher that this resource was read. A render's opens only the picture that its spec draws.
    pub ticket: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RenderTotals {
    /// Seconds from startTime to the stored image, or to the failure.
    pub seconds: f64,
    /// The image's size.
    pub bytes: i64,
    /// Pixels times image.samples, whether they took them all or not.
    pub rays: i64,
    /// What traced it: GPU, CPU or Mixed.
    pub backend: String,
    /// Whether its workers divided their time between it and other renders.
    #[serde(default)]
    pub shared_workers: bool,
    /// Results that were not needed, mostly copies of tiles that an idle worker took over.
    pub tiles_wasted: i64,
    /// Seconds in each stage, summed over all tiles.
    pub stage_seconds: BTreeMap<String, f64>,
    /// The workers that did most, up to 32.
    pub by_worker: Vec<WorkerTotals>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerTotals {
    /// The pod or machine, and a suffix that tells its processes apart.
    pub name: String,
    /// The GPU or CPU that it traced on.
    pub adapter: String,
    /// Its tiles that went into the image.
    pub tiles: i64,
    /// Seconds of tracing, reading back and encoding those tiles, summed over its threads, so it can exceed the time on the clock.
    pub seconds: f64,
}
