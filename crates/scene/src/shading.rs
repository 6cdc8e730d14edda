//! The `shading` field. Doc comments on fields are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Floor, Sky, scene::BRIGHTEST};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Shading {
    /// phong is quick. physical traces paths of light, for metals, reflections, a sky and a floor.
    pub model: Model,
    /// How often light may bounce in the physical model, 0 to 64. 0 is direct light only. Unset, it is 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 64))]
    pub bounces: Option<u32>,
    /// Light from all around, in the physical model. Unset, there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sky: Option<Sky>,
    /// A plane under the solid, in the physical model. It is grey and slightly glossy unless you say otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<Floor>,
    /// Whether the solid casts shadows on itself. In the physical model it always does.
    pub shadows: bool,
    /// The colour where no ray hits, in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub background: [f64; 3],
    /// Fades the background into a second colour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gradient: Option<Gradient>,
    /// Ambient occlusion, which darkens folds and hollows. Phong's model only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occlusion: Option<Occlusion>,
    /// Brightens the whole picture, in stops: 1 doubles the light and -1 halves it.
    #[schemars(range(min = -20, max = 20))]
    pub exposure: f64,
    /// How a PNG takes bright light: clip cuts it off at 1, soft rolls it off from 0.5, and filmic
    /// also deepens the shadows.
    pub tone_curve: ToneCurve,
}

impl Default for Shading {
    fn default() -> Self {
        Self {
            model: Model::Phong,
            bounces: None,
            sky: None,
            floor: None,
            shadows: true,
            background: [0.0; 3],
            gradient: None,
            occlusion: None,
            exposure: 0.0,
            tone_curve: ToneCurve::Clip,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    Phong,
    Physical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToneCurve {
    Clip,
    Soft,
    Filmic,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gradient {
    /// The second colour, in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub to: [f64; 3],
    /// vertical fades from the top to the bottom, radial from the middle to the corners.
    #[serde(default)]
    pub shape: GradientShape,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GradientShape {
    #[default]
    Vertical,
    Radial,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Occlusion {
    /// The share of its light that a wholly enclosed point loses, 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub strength: f64,
    /// How far away the solid still darkens a point, as a share of the picture's height there.
    #[schemars(range(min = 0.001, max = 1))]
    pub reach: f64,
}

impl Default for Occlusion {
    fn default() -> Self {
        Self {
            strength: 1.0,
            reach: 0.15,
        }
    }
}
