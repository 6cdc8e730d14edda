//! The sky, and the rules that span fields in the physical model. Doc comments on fields are what `kubectl explain` prints.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Animation, Finish, Floor, Material, Model, Scene, Shading, ValidationError,
    scene::{BRIGHTEST, FARTHEST, default_lights},
};

const USUAL_BOUNCES: u32 = 4;
const STUDIO_FLOOR_RADIUS: f64 = 7.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sky {
    /// uniform is the same from every side. studio has soft boxes, overcast is a grey day, and sunset has
    /// a low sun. Those three take the place of the default light.
    pub name: SkyName,
    /// A uniform sky's light in linear [red, green, blue], and a tint on any other.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub color: [f64; 3],
    /// A factor on its light.
    #[schemars(range(min = 0, max = BRIGHTEST))]
    pub intensity: f64,
    /// The degrees by which it is turned about its up, anticlockwise from above.
    #[schemars(range(min = -36_000, max = 36_000))]
    pub rotation: f64,
    /// The direction of its zenith, as [x, y, z]. Unset, it is the floor's normal, or else [0, 1, 0].
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub up: Option<[f64; 3]>,
    /// The camera sees it in place of the background.
    pub visible: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkyName {
    Uniform,
    Studio,
    Overcast,
    Sunset,
}

impl Default for Sky {
    fn default() -> Self {
        Self {
            name: SkyName::Uniform,
            color: [1.0; 3],
            intensity: 1.0,
            rotation: 0.0,
            up: None,
            visible: false,
        }
    }
}

impl Shading {
    /// `None` under Phong's model.
    pub fn path_bounces(&self) -> Option<u32> {
        (self.model == Model::Physical).then(|| self.bounces.unwrap_or(USUAL_BOUNCES))
    }

    pub fn zenith(&self) -> DVec3 {
        let given = self
            .sky
            .and_then(|sky| sky.up)
            .map(|up| DVec3::from(up).normalize_or_zero());
        given.unwrap_or(self.floor.unwrap_or_default().up())
    }

    pub fn shows_sky(&self) -> bool {
        self.sky.is_some_and(|sky| sky.visible)
    }

    pub(crate) fn has_a_shaped_sky(&self) -> bool {
        self.sky.is_some_and(|sky| sky.name != SkyName::Uniform)
    }

    /// 0 is endless.
    pub fn floor_radius(&self) -> f64 {
        let usual = if self.has_a_shaped_sky() && !self.shows_sky() {
            STUDIO_FLOOR_RADIUS
        } else {
            0.0
        };
        self.floor.and_then(|floor| floor.radius).unwrap_or(usual)
    }
}

/// Refuses the first field that offends.
fn refuse_any<const N: usize>(
    fields: [(&str, bool); N],
    message: &str,
) -> Result<(), ValidationError> {
    let offender = fields.into_iter().find(|(_, offends)| *offends);
    offender.map_or(Ok(()), |(field, _)| {
        Err(ValidationError::of(&format!("spec.{field}"), message))
    })
}

impl Scene {
    /// Whether a path has anything to aim at.
    pub fn may_have_emitters(&self) -> bool {
        !self.lights.is_empty()
            || self
                .shading
                .sky
                .is_some_and(|sky| matches!(sky.name, SkyName::Studio | SkyName::Sunset))
    }

    /// Spells out the defaults that depend on other fields, before a film moves them.
    pub(crate) fn settle(&mut self, animation: Option<&Animation>) -> Result<(), ValidationError> {
        self.image = self.image.clone().for_model(self.shading.model);
        self.camera.check_orbit()?;
        if animation.is_none() {
            self.place_camera_and_lights();
        }
        let mut keyframes = animation
            .into_iter()
            .flat_map(|animation| &animation.keyframes);
        if self.shading.has_a_shaped_sky() && self.lights == default_lights() {
            let is_keyed = keyframes.any(|keyframe| keyframe.values.contains_key("lights"));
            refuse_any(
                [("lights", is_keyed)],
                "this sky takes the place of the default light; give a light of your own to key it",
            )?;
            self.lights.clear();
        }
        let Some(animation) = animation else {
            return Ok(());
        };
        if self.material.preset.is_some() {
            Finish {
                color: self.material.color,
                specular: self.material.specular,
                ..
            } = self.material.finish();
        }
        let camera_up = self.camera.pole();
        let is_askew = |up: DVec3| animation.turntable != 0 && up.cross(camera_up).length() > 1e-6;
        refuse_any(
            [
                (
                    "shading.floor.normal",
                    self.shading.floor.is_some_and(|floor| is_askew(floor.up())),
                ),
                (
                    "shading.sky.up",
                    self.shading.has_a_shaped_sky() && is_askew(self.shading.zenith()),
                ),
            ],
            "must run along camera.up, about which animation.turntable turns",
        )
    }

    /// No field is ignored in silence, and no surface gives back more light than it gets.
    pub(crate) fn check_model(&self) -> Result<(), ValidationError> {
        let (material, shading) = (&self.material, &self.shading);
        if shading.model == Model::Phong {
            return refuse_any(
                [
                    ("material.preset", material.preset.is_some()),
                    ("material.metallic", material.metallic.is_some()),
                    ("material.roughness", material.roughness.is_some()),
                    ("material.coat", material.coat.is_some()),
                    (
                        "fractal.cuts[].material",
                        self.fractal.cuts.iter().any(|cut| cut.material.is_some()),
                    ),
                    ("shading.bounces", shading.bounces.is_some()),
                    ("shading.sky", shading.sky.is_some()),
                    ("shading.floor", shading.floor.is_some()),
                ],
                "is only for shading.model: physical; set that, or leave this out",
            );
        }
        let usual = Material::default();
        refuse_any(
            [
                ("material.ambient", material.ambient != usual.ambient),
                ("material.diffuse", material.diffuse != usual.diffuse),
                ("material.shininess", material.shininess != usual.shininess),
                ("shading.occlusion", shading.occlusion.is_some()),
                ("shading.shadows", !shading.shadows),
            ],
            "is only for shading.model: phong; leave it out, since the sky, the lights and material.roughness decide this",
        )?;
        let glows = |color: &[f64; 3]| color.iter().any(|part| *part > 1.0);
        let mut stops = material.palette.iter().flat_map(|palette| &palette.stops);
        refuse_any(
            [
                ("material.color", glows(&material.color)),
                (
                    "material.palette.stops",
                    stops.any(|stop| glows(&stop.color)),
                ),
            ],
            "must be at most 1 in the physical model, where a surface cannot give more light than it gets",
        )?;
        refuse_any(
            [(
                "material.specular",
                material.specular > Finish::MOST_SPECULAR,
            )],
            "must be at most 12.5 in the physical model",
        )?;
        refuse_any(
            [
                (
                    "shading.floor.normal",
                    shading.floor.is_some_and(|floor| floor.up() == DVec3::ZERO),
                ),
                ("shading.sky.up", shading.zenith() == DVec3::ZERO),
            ],
            "must not be zero",
        )?;
        if shading.shows_sky() {
            refuse_any(
                [
                    ("shading.background", shading.background != [0.0; 3]),
                    ("shading.gradient", shading.gradient.is_some()),
                    (
                        "shading.floor.shadowsOnly",
                        shading.floor.is_some_and(|floor| floor.shadows_only),
                    ),
                    ("image.alpha", self.image.alpha),
                ],
                "cannot go with shading.sky.visible, which fills the whole background",
            )?;
        }
        let is_under = |floor: Floor| {
            floor.up().dot(self.camera.position.into()) <= floor.height_under(&self.fractal)
        };
        refuse_any(
            [("camera.position", shading.floor.is_some_and(is_under))],
            "is under the floor; move it up, or lower shading.floor.height",
        )
    }
}
