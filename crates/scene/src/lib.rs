//! What to draw: the scene's types, defaults and limits, its hash, and its cut into tiles. No I/O.

mod animation;
mod blend;
mod film;
mod finish;
mod floor;
mod frame;
mod hash;
mod image;
mod manifest;
mod orbit;
mod overrides;
mod palette;
mod physical;
mod precision;
mod revision;
mod rows;
mod scene;
mod schema;
mod shading;
mod solid;
mod spec;
mod tiles;
mod validation_error;
mod variation;

pub use animation::{Animation, Interpolation, Keyframe};
pub use blend::{Blend, Exposure, Moment};
pub use film::{Film, Survey};
pub use finish::{FaceMaterial, Finish, Preset};
pub use floor::Floor;
pub use frame::{BLEND_ANNOTATION, Frame, View};
pub use hash::short_digest;
pub use image::{Channel, Filter, Format, Image, Layer, Region};
pub use manifest::{
    API_VERSION, KIND, MAX_MANIFEST_BYTES, Manifest, ManifestError, documents, first_manifest,
    is_resource_name, manifest_text, read_manifests, read_manifests_with,
};
pub use orbit::Orbit;
pub use overrides::Override;
pub use palette::{Palette, PaletteName, Stop, Trap};
pub use physical::{Sky, SkyName};
pub use precision::Precision;
pub use revision::{OtherRevision, Revision};
pub use rows::{RowSet, Rows};
pub use scene::{Camera, Cut, Fractal, Light, Material, Scene};
pub use shading::{Gradient, GradientShape, Model, Occlusion, Shading, ToneCurve};
pub use solid::{Gap, Solid};
pub use spec::{Backend, Render, RenderSpec, SPEC_SCHEMA, Scheduling};
pub use tiles::{BLOCK_ROWS, row_cost, tile_rows};
pub use validation_error::{Problem, ValidationError};
pub use variation::Variation;
