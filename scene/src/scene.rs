//! The fields that decide the picture.
//!
//! Doc comments here are what `kubectl explain` prints. The ranges are enforced from the generated
//! schema, by the API server on a cluster and by [`crate::schema`] everywhere else.
//! Defaults are frozen: stored resources and scene hashes both leave them out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const FARTHEST: f64 = 1e12;
const BRIGHTEST: f64 = 1e6;

/// Everything that decides the picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    /// The quaternion Julia set to draw.
    pub fractal: Fractal,
    /// Where the picture is taken from.
    #[serde(default)]
    pub camera: Camera,
    /// The size and sampling of the picture.
    #[serde(default)]
    pub image: Image,
    /// The solid's Phong surface.
    #[serde(default)]
    pub material: Material,
    /// Up to 8 point lights, which do not fade with distance. The default is one white light.
    #[serde(default = "default_lights")]
    #[schemars(length(max = 8))]
    pub lights: Vec<Light>,
    /// Shadows and the background.
    #[serde(default)]
    pub shading: Shading,
}

impl Scene {
    /// The default scene around the constant `c`.
    pub fn new(c: [f64; 4]) -> Self {
        Self {
            fractal: Fractal {
                c,
                iterations: default_iterations(),
                slice: 0.0,
            },
            camera: Camera::default(),
            image: Image::default(),
            material: Material::default(),
            lights: default_lights(),
            shading: Shading::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fractal {
    /// The constant in z^2 + c: four numbers, the real part first. Its length is at most 2.
    #[schemars(inner(range(min = -2, max = 2)))]
    pub c: [f64; 4],
    /// How often z^2 + c is applied, 1 to 1000. More gives a thinner solid with finer detail.
    #[serde(default = "default_iterations")]
    #[schemars(range(min = 1, max = 1000))]
    pub iterations: u32,
    /// The fourth coordinate, at which the set is cut to give a solid. Past -2 and 2 there is nothing.
    #[serde(default)]
    #[schemars(range(min = -100, max = 100))]
    pub slice: f64,
}

fn default_iterations() -> u32 {
    10
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Camera {
    /// Where the camera stands, as [x, y, z]. The solid lies within 2 of the origin.
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub position: [f64; 3],
    /// The point in the middle of the picture, as [x, y, z].
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub look_at: [f64; 3],
    /// The direction that is up in the picture, as [x, y, z]. It must not run along the view.
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub up: [f64; 3],
    /// The vertical field of view in degrees, above 0 and below 180.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 180))]
    pub fov: f64,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            position: [0.0, 0.0, 4.0],
            look_at: [0.0; 3],
            up: [0.0, 1.0, 0.0],
            fov: 45.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// Pixels across, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub width: u32,
    /// Pixels down, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub height: u32,
    /// Rays per pixel, 1 to 1024. More gives smoother edges.
    #[schemars(range(min = 1, max = 1024))]
    pub samples: u32,
}

impl Image {
    pub fn extension(&self) -> &'static str {
        "png"
    }
}

impl Default for Image {
    fn default() -> Self {
        Self {
            width: 1280,
            height: 1280,
            samples: 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    /// The surface's colour in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub color: [f64; 3],
    /// The share of the colour that shows without any light.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub ambient: f64,
    /// The strength of matte reflection.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub diffuse: f64,
    /// The strength of highlights.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub specular: f64,
    /// The Phong exponent, above 0. More gives smaller highlights.
    #[schemars(range(max = BRIGHTEST), extend("exclusiveMinimum" = 0))]
    pub shininess: f64,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: [0.9, 0.5, 0.15],
            ambient: 0.05,
            diffuse: 0.85,
            specular: 0.5,
            shininess: 40.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Light {
    /// Where the light stands, as [x, y, z].
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub position: [f64; 3],
    /// The light's colour in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub color: [f64; 3],
    /// A factor on the light's colour.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub intensity: f64,
}

impl Default for Light {
    fn default() -> Self {
        Self {
            position: [4.0, 6.0, 8.0],
            color: [1.0; 3],
            intensity: 1.0,
        }
    }
}

fn default_lights() -> Vec<Light> {
    vec![Light::default()]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shading {
    /// Whether the solid casts shadows on itself.
    pub shadows: bool,
    /// The colour where no ray hits, in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub background: [f64; 3],
}

impl Default for Shading {
    fn default() -> Self {
        Self {
            shadows: true,
            background: [0.0; 3],
        }
    }
}
