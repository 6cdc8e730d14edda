//! The `animation` field. Doc comments on its types are what `kubectl explain` prints.

mod curve;
mod flight;
mod keyframe;
mod shutter;
mod tracks;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use keyframe::Keyframe;
pub(crate) use tracks::Motion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Animation {
    /// How many frames the film has, 1 to 100000. They are counted from 0.
    #[schemars(range(min = 1, max = 100_000))]
    pub frames: u32,
    /// Values at chosen frames. A value moves between the keyframes that give it, starts from the
    /// scene's own unless frame 0 gives it, and stays after the last.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub keyframes: Vec<Keyframe>,
    /// linear, smooth or flight. smooth is a curve through the keyframes that starts and ends at rest and
    /// never overshoots. flight is for a moving camera, which it turns along arcs and zooms by even factors.
    #[serde(default)]
    pub interpolation: Interpolation,
    /// Every keyed value goes on to where it began, so that frame 0 follows the last without a stop.
    #[serde(default, rename = "loop")]
    pub loops: bool,
    /// The share of the time between two frames for which the shutter is open, which blurs what moves.
    /// A film camera's is 0.5.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1))]
    pub shutter: f64,
    /// Frames a second, in a video. It is not part of the hash.
    #[serde(default = "usual_fps")]
    #[schemars(range(min = 1, max = 240))]
    pub fps: f64,
    /// Whole turns of the solid about the camera's up through lookAt, so that the film loops.
    /// A negative number turns the other way.
    #[serde(default)]
    #[schemars(range(min = -1000, max = 1000))]
    pub turntable: i32,
    /// The first and last frame to render, as [first, last]. Unset means all. It is not part of the hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(inner(range(min = 0, max = 99_999)))]
    pub range: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    #[default]
    Linear,
    Smooth,
    Flight,
}

impl Animation {
    fn is_keyed(&self, frame: u32) -> bool {
        frame == 0
            || self
                .keyframes
                .iter()
                .any(|keyframe| keyframe.frame == frame)
    }
}

pub(crate) fn usual_fps() -> f64 {
    30.0
}
