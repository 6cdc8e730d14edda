//! The fields that decide the picture.
//!
//! Doc comments here are what `kubectl explain` prints. The ranges are enforced from the generated
//! schema, by the API server on a cluster and by [`crate::schema`] everywhere else.
//! Defaults are frozen: stored resources and scene hashes both leave them out.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_json::Value;

use crate::{FaceMaterial, Image, Model, Orbit, Palette, Preset, Shading, schema};

pub(crate) static SCENE_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Scene>);

pub(crate) const FARTHEST: f64 = 1e12;
pub(crate) const BRIGHTEST: f64 = 1e6;

/// Everything that decides the picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    /// The quaternion Julia set to draw.
    pub fractal: Fractal,
    /// Where the picture is taken from.
    #[serde(default)]
    pub camera: Camera,
    /// The size and sampling of the picture, and its file.
    #[serde(default)]
    pub image: Image,
    /// The solid's surface.
    #[serde(default)]
    pub material: Material,
    /// Up to 8 lights, which do not fade with distance. The default is one white light, or none under a
    /// sky that is not uniform.
    #[serde(default = "default_lights")]
    #[schemars(length(max = Light::MOST))]
    pub lights: Vec<Light>,
    /// The model of light, the sky, the floor, the background and exposure.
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
                power: default_power(),
                rotation: [0.0; 3],
                cuts: Vec::new(),
            },
            camera: Camera::default(),
            image: Image::default().for_model(Model::Phong),
            material: Material::default(),
            lights: default_lights(),
            shading: Shading::default(),
        }
    }

    /// The most rays that leave the camera for each pixel: its samples, split up if there is a lens.
    pub fn sight_rays(&self) -> u32 {
        match self.camera.aperture {
            0.0 => self.image.samples,
            _ => rays_over_a_disc(self.image.samples, 12),
        }
    }

    /// The fewest samples after which a pixel may stop. Paths are too unlike to be judged by a few.
    pub fn first_samples(&self) -> u32 {
        self.shading.path_bounces().map_or(4, |_| 16)
    }

    /// The shadow rays that each sight ray in a penumbra sends to a light.
    pub fn shadow_rays(&self, light: &Light) -> u32 {
        let sight_rays = self.sight_rays();
        match self.shading.shadows && self.shading.path_bounces().is_none() {
            false => 0,
            true if light.radius == 0.0 => 1,
            true => rays_over_a_disc(sight_rays, 8).div_ceil(sight_rays).max(2),
        }
    }

    /// The lines along which each sight ray probes for occlusion.
    pub fn occlusion_lines(&self) -> u32 {
        match (self.shading.occlusion, self.sight_rays()) {
            (None, _) => 0,
            (_, 1) => 8,
            (_, ..32) => 4,
            _ => 2,
        }
    }
}

/// A lens or a light takes many rays to look smooth, so each of a few samples is split into up to 4.
/// More samples always give more rays.
fn rays_over_a_disc(samples: u32, per_root: u32) -> u32 {
    ((per_root * per_root * samples).isqrt().next_multiple_of(8)).clamp(samples, 4 * samples)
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
    /// 2 for z^2 + c, or 3 for the cubic set z^3 + c.
    #[serde(default = "default_power")]
    #[schemars(range(min = 2, max = 3))]
    pub power: u32,
    /// Turns the slice in four dimensions: the degrees by which x, then y, then z turn towards the fourth axis.
    #[serde(default)]
    #[schemars(inner(range(min = -36_000, max = 36_000)))]
    pub rotation: [f64; 3],
    /// Up to 4 planes. Each removes all that lies on one side of it, and shows the inside.
    #[serde(default)]
    #[schemars(length(max = Cut::MOST))]
    pub cuts: Vec<Cut>,
}

fn default_power() -> u32 {
    2
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    /// Points to the side that is removed, as [x, y, z]. Its length does not matter.
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub normal: [f64; 3],
    /// How far the plane is from the origin, along the normal. From 2 on it removes nothing.
    #[serde(default)]
    #[schemars(range(min = -100, max = 100))]
    pub offset: f64,
    /// The face's own surface, in the physical model. What is unset is as on the solid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub material: Option<FaceMaterial>,
}

impl Cut {
    pub const MOST: usize = 4;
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
    /// Places the camera by angles and a distance from lookAt, in place of position. up is then its axis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orbit: Option<Orbit>,
    /// The point in the middle of the picture, as [x, y, z].
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub look_at: [f64; 3],
    /// The direction that is up in the picture, as [x, y, z]. It must not run along the view.
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub up: [f64; 3],
    /// The vertical field of view in degrees, above 0 and below 180.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 180))]
    pub fov: f64,
    /// The radius of the lens, which blurs what is out of focus. 0 is a pinhole.
    #[schemars(range(min = 0, max = FARTHEST))]
    pub aperture: f64,
    /// The distance along the view that is sharp. 0 focuses on lookAt.
    #[schemars(range(min = 0, max = FARTHEST))]
    pub focus: f64,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            position: [0.0, 0.0, 4.0],
            orbit: None,
            look_at: [0.0; 3],
            up: [0.0, 1.0, 0.0],
            fov: 45.0,
            aperture: 0.0,
            focus: 0.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    /// The surface's colour in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub color: [f64; 3],
    /// The share of the colour that shows without any light. Phong's model only.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub ambient: f64,
    /// The strength of matte reflection. Phong's model only.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub diffuse: f64,
    /// The strength of highlights. In the physical model a non-metal reflects 0.08 times this head-on,
    /// and at 0 it is purely matte.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub specular: f64,
    /// The Phong exponent, above 0. More gives smaller highlights. Phong's model only.
    #[schemars(range(max = BRIGHTEST), extend("exclusiveMinimum" = 0))]
    pub shininess: f64,
    /// Colours each point by how near its orbit comes to a trap, in place of color.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub palette: Option<Palette>,
    /// gold, copper, silver, chrome, porcelain, clay or obsidian. It sets the fields that you leave out.
    /// This and the next three are for the physical model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// 1 is a metal, which reflects in its own colour. Unset, it is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub metallic: Option<f64>,
    /// From a mirror at 0 to dull at 1. Unset, it is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub roughness: Option<f64>,
    /// The strength of a smooth, clear layer on top, such as a glaze. Unset, it is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub coat: Option<f64>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: [0.9, 0.5, 0.15],
            ambient: 0.05,
            diffuse: 0.85,
            specular: 0.5,
            shininess: 40.0,
            palette: None,
            preset: None,
            metallic: None,
            roughness: None,
            coat: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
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
    /// The light's size, which softens its shadows. 0 is a point.
    #[schemars(range(min = 0, max = FARTHEST))]
    pub radius: f64,
    /// The light keeps its place in the picture. position and radius are then those that it would have with the
    /// default camera, so [0, 0, 4] is at the camera.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_camera: bool,
}

impl Light {
    pub const MOST: usize = 8;
}

impl Default for Light {
    fn default() -> Self {
        Self {
            position: [4.0, 6.0, 8.0],
            color: [1.0; 3],
            intensity: 1.0,
            radius: 0.0,
            follows_camera: false,
        }
    }
}

pub(crate) fn default_lights() -> Vec<Light> {
    vec![Light::default()]
}
