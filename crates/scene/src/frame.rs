//! A scene that has passed every rule, and the geometry that follows from it.

use std::{
    fmt,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use glam::{DMat4, DVec3, DVec4};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    API_VERSION, BLOCK_ROWS, Blend, Exposure, KIND, Moment, Palette, Rows, Scene, ValidationError,
    hash, scene::SCENE_SCHEMA, schema,
};

/// Below this sine of the angle between `up` and the view, rounding would decide the camera's roll.
const LEAST_UP_SINE: f64 = 1e-9;

/// In a picture's manifest, it holds [`Blend::digest`].
pub const BLEND_ANNOTATION: &str = "quatfarm.dev/blend";

/// A checked scene. Cheap to clone; deserialising one checks it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Source", into = "Source")]
pub struct Frame(Arc<Checked>);

struct Checked {
    scene: Scene,
    blend: Option<Blend>,
    moment: Moment,
    /// These are found once, since they take a march.
    clear_distance: OnceLock<f64>,
    exposures: OnceLock<Vec<Exposure>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    scene: Scene,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blend: Option<Blend>,
}

/// The camera's basis. The ray through the image point (i, j) runs along
/// `forward + right * pixel * (i - width / 2) + up * pixel * (height / 2 - j)`.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub origin: DVec3,
    pub forward: DVec3,
    pub right: DVec3,
    pub up: DVec3,
    /// A pixel's width at distance 1.
    pub pixel: f64,
    /// The lens's radius. Its rays meet the pinhole's at the depth `focus`.
    pub aperture: f64,
    pub focus: f64,
}

impl Frame {
    pub fn new(scene: Scene) -> Result<Self, ValidationError> {
        Self::blended(scene, None)
    }

    pub(crate) fn blended(scene: Scene, blend: Option<Blend>) -> Result<Self, ValidationError> {
        Self::checked(scene, blend, Moment::ONLY)
    }

    pub(crate) fn exposure(scene: Scene, moment: Moment) -> Result<Self, ValidationError> {
        Self::checked(scene, None, moment)
    }

    fn checked(
        scene: Scene,
        blend: Option<Blend>,
        moment: Moment,
    ) -> Result<Self, ValidationError> {
        schema::check(&json!(scene), &SCENE_SCHEMA)?;
        let frame = Self(Arc::new(Checked {
            scene,
            blend,
            moment,
            clear_distance: OnceLock::new(),
            exposures: OnceLock::new(),
        }));
        frame.image.check()?;
        frame.material.palette.iter().try_for_each(Palette::check)?;
        frame.check_geometry()?;
        frame.check_model()?;
        frame.check_precision()?;
        Ok(frame)
    }

    fn check_geometry(&self) -> Result<(), ValidationError> {
        // The sum is written as the CRD's rule writes it, so that both round alike.
        let c_squared: f64 = self.fractal.c.iter().map(|part| part * part).sum();
        if c_squared > 4.0 {
            let message = format!("its length must be at most 2, not {}", c_squared.sqrt());
            return Err(ValidationError::of("spec.fractal.c", message));
        }
        let position = DVec3::from(self.camera.position);
        let Some(forward) = (DVec3::from(self.camera.look_at) - position).try_normalize() else {
            return Err(ValidationError::of(
                "spec.camera.lookAt",
                "must differ from position: the camera stands on its target",
            ));
        };
        let up = DVec3::from(self.camera.up).normalize_or_zero();
        if forward.cross(up).length() < LEAST_UP_SINE {
            return Err(ValidationError::of(
                "spec.camera.up",
                "must not be zero or run along the view from position to lookAt",
            ));
        }
        let view = self.view();
        if view.aperture > view.focus {
            let message = format!("must be at most the distance in focus, {}", view.focus);
            return Err(ValidationError::of("spec.camera.aperture", message));
        }
        let solid = self.fractal.solid();
        if let Some(index) = solid.cuts.iter().position(|cut| cut.0 == DVec3::ZERO) {
            let field = format!("spec.fractal.cuts[{index}].normal");
            return Err(ValidationError::of(&field, "must not be zero"));
        }
        if solid.contains(position) {
            return Err(ValidationError::of(
                "spec.camera.position",
                "is inside the solid; any point more than 2 from the origin is outside",
            ));
        }
        Ok(())
    }

    pub fn view(&self) -> View {
        let origin = DVec3::from(self.camera.position);
        let forward = (DVec3::from(self.camera.look_at) - origin).normalize();
        let right = forward
            .cross(DVec3::from(self.camera.up).normalize())
            .normalize();
        View {
            origin,
            forward,
            right,
            up: right.cross(forward),
            pixel: 2.0 * (self.camera.fov.to_radians() / 2.0).tan()
                / f64::from(self.image.size()[1]),
            aperture: self.camera.aperture,
            focus: match self.camera.focus {
                0.0 => origin.distance(self.camera.look_at.into()),
                focus => focus,
            },
        }
    }

    /// From the world to the camera's space, in which x is right, y up and z forward, and to the
    /// picture's, which runs from (0, 0) at the top left to (1, 1) once divided by its w.
    pub fn camera_matrices(&self) -> [DMat4; 2] {
        let (view, [width, height]) = (self.view(), self.image.size().map(f64::from));
        let [x, y, z] =
            [view.right, view.up, view.forward].map(|axis| axis.extend(-axis.dot(view.origin)));
        let (across, down) = (
            z / 2.0 + x / (view.pixel * width),
            z / 2.0 - y / (view.pixel * height),
        );
        let rows = [[x, y, z, DVec4::W], [across, down, z - DVec4::W, z]];
        rows.map(|[a, b, c, d]| DMat4::from_cols(a, b, c, d).transpose())
    }

    /// How far every ray of the picture runs before it can hit.
    pub fn clear_distance(&self) -> f64 {
        *(self.0.clear_distance).get_or_init(|| self.march_clear_distance())
    }

    pub fn blend(&self) -> Option<&Blend> {
        self.0.blend.as_ref()
    }

    /// None unless it is a blend.
    pub fn exposures(&self) -> &[Exposure] {
        (self.0.exposures).get_or_init(|| {
            self.blend()
                .map_or_else(Vec::new, |blend| blend.exposures(self))
        })
    }

    /// What rays are traced through: a blend's exposures, or else the frame itself.
    pub fn sharp_frames(&self) -> impl Iterator<Item = &Frame> {
        let exposures = self.exposures().iter().map(|exposure| &exposure.frame);
        exposures.chain(self.blend().is_none().then_some(self))
    }

    /// The first of [`Frame::sharp_frames`]. All of them take as many samples.
    pub fn first_sharp(&self) -> &Frame {
        (self.exposures().first()).map_or(self, |exposure| &exposure.frame)
    }

    pub fn moment(&self) -> Moment {
        self.0.moment
    }

    /// The file's rows.
    pub fn rows(&self) -> Rows {
        Rows::new(0, self.image.output().height)
    }

    /// These rows of the file, cut every `tile_rows`. Where that keeps blocks whole, a region's first tile is shorter.
    pub fn tiles(&self, rows: Rows, tile_rows: u32) -> impl Iterator<Item = Rows> + use<> {
        let lead = self.tile_lead(tile_rows);
        (rows.shifted_down(lead).tiles(tile_rows)).map(move |tile| tile.shifted_up(lead))
    }

    pub(crate) fn tile_lead(&self, tile_rows: u32) -> u32 {
        match tile_rows.is_multiple_of(BLOCK_ROWS) && tile_rows < self.rows().len() {
            true => self.image.output().top % BLOCK_ROWS,
            false => 0,
        }
    }

    /// The most samples in the whole file.
    pub fn rays(&self) -> u64 {
        let output = self.image.output();
        u64::from(output.width) * u64::from(output.height) * u64::from(self.image.samples)
    }

    /// Sixteen hex digits that name the picture.
    pub fn hash(&self) -> String {
        hash::of_scene(self)
    }

    /// A manifest in JSON that renders this picture again, or a blend's sharp middle.
    pub fn manifest(&self, name: &str) -> String {
        let mut metadata = json!({"name": name});
        if let Some(blend) = self.blend() {
            metadata["annotations"] = json!({BLEND_ANNOTATION: blend.digest()});
        }
        json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": self.0.scene})
            .to_string()
    }

    /// The warning for a picture in which no ray hit anything.
    pub fn why_empty(&self) -> String {
        let view = self.view();
        let [width, height] = self.image.size().map(f64::from);
        let half_diagonal = (view.pixel * width.hypot(height) / 2.0).atan();
        let distance = view.origin.length();
        let half_bound = (2.0 / distance).asin();
        let cause = if self.fractal.slice.abs() >= 2.0 {
            "the set has no points where fractal.slice is past -2 or 2"
        } else if distance > 2.0
            && view.forward.angle_between(-view.origin) > half_diagonal + half_bound
        {
            "the camera looks away from the set, which lies around [0, 0, 0]; change camera.lookAt"
        } else if 2.0 < distance * view.pixel {
            "the set is about a pixel wide from here; lower camera.fov or move the camera closer"
        } else if self.image.region.is_some() {
            "image.region may lie beside the set; try it without"
        } else if !self.fractal.cuts.is_empty() {
            "fractal.cuts may remove all of the set in this view; try it without"
        } else {
            "the set may be dust or absent in this view; try fewer fractal.iterations, a fractal.slice nearer 0, a shorter fractal.c or a wider camera.fov"
        };
        format!("no ray hit anything, so the picture is all background: {cause}")
    }
}

impl Deref for Frame {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.0.scene
    }
}

impl PartialEq for Checked {
    fn eq(&self, other: &Self) -> bool {
        (&self.scene, &self.blend, self.moment) == (&other.scene, &other.blend, other.moment)
    }
}

impl fmt::Debug for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (&self.scene, &self.blend).fmt(f)
    }
}

impl TryFrom<Source> for Frame {
    type Error = ValidationError;

    fn try_from(source: Source) -> Result<Self, ValidationError> {
        Self::blended(source.scene, source.blend)
    }
}

impl From<Frame> for Source {
    fn from(frame: Frame) -> Self {
        Self {
            scene: frame.0.scene.clone(),
            blend: frame.0.blend.clone(),
        }
    }
}
