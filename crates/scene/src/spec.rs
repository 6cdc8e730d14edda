//! A resource's `spec`: the scene, and the fields that say how it runs but never change the picture.

use std::{borrow::Cow, fmt, sync::LazyLock};

use schemars::{JsonSchema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Animation, Film, Scene, Survey, ValidationError, schema};

pub static SPEC_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<RenderSpec>);

/// What to render, and how to schedule it. Only fractal.c is required.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RenderSpec {
    #[serde(flatten)]
    pub scene: Scene,
    /// Makes a film of the scene, as numbered frames.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub animation: Option<Animation>,
    /// How the farm runs the render. Editing it never renders again.
    #[serde(default)]
    pub scheduling: Scheduling,
    /// Stops the render while true. Finished tiles are kept.
    #[serde(default)]
    pub suspend: bool,
    /// Fails the render this many seconds after it starts. Suspending it resets the clock, as on a Job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub active_deadline_seconds: Option<u32>,
    /// Deletes the resource this many seconds after it succeeds or fails. The image stays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = i32::MAX))]
    pub ttl_seconds_after_finished: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    /// Which workers may trace it: Any, GPU or CPU, in any letter case.
    pub backend: Backend,
    /// -100 to 100. A higher priority takes the next free workers.
    #[schemars(range(min = -100, max = 100))]
    pub priority: i32,
    /// The most workers on this render at one time. Unset means no cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub max_workers: Option<u32>,
    /// Rows in one tile, cut down where memory demands. Unset, tiles are planned by cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 131_072))]
    pub tile_rows: Option<u32>,
}

/// Which workers may trace a render.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Backend {
    #[default]
    Any,
    Gpu,
    Cpu,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "Any",
            Self::Gpu => "GPU",
            Self::Cpu => "CPU",
        })
    }
}

impl From<Backend> for String {
    fn from(backend: Backend) -> Self {
        backend.to_string()
    }
}

impl TryFrom<String> for Backend {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        [Self::Any, Self::Gpu, Self::Cpu]
            .into_iter()
            .find(|backend| backend.to_string().eq_ignore_ascii_case(&text))
            .ok_or_else(|| format!("must be Any, GPU or CPU, not {text:?}"))
    }
}

// A plain string, because a schema's `enum` would insist on one letter case.
impl JsonSchema for Backend {
    fn schema_name() -> Cow<'static, str> {
        "Backend".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"type": "string", "maxLength": 32})
    }
}

/// A spec that has passed every rule but those of [`Render::survey`].
#[derive(Clone, Debug, PartialEq)]
pub struct Render {
    pub film: Film,
    pub scheduling: Scheduling,
    pub suspend: bool,
    pub active_deadline_seconds: Option<u32>,
    pub ttl_seconds_after_finished: Option<u32>,
}

impl Render {
    /// Checks a resource's `spec`. A local render and the operator both come through here.
    pub fn from_spec(mut spec: Value) -> Result<Self, ValidationError> {
        schema::normalise(&mut spec, &SPEC_SCHEMA);
        schema::check(&spec, &SPEC_SCHEMA)?;
        let spec: RenderSpec = serde_path_to_error::deserialize(spec).map_err(|error| {
            ValidationError::of(&format!("spec.{}", error.path()), error.inner())
        })?;
        Ok(Self {
            film: Film::new(spec.scene, spec.animation)?,
            scheduling: spec.scheduling,
            suspend: spec.suspend,
            active_deadline_seconds: spec.active_deadline_seconds,
            ttl_seconds_after_finished: spec.ttl_seconds_after_finished,
        })
    }

    /// Checks every frame. For a long film that takes seconds.
    pub fn survey(&self) -> Result<Survey, ValidationError> {
        self.film.survey()?.check_backend(self.scheduling.backend)
    }
}
