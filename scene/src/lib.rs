//! What to draw: the scene's types, defaults and limits, its hash, and its cut into tiles. No I/O.

mod animation;
mod film;
mod frame;
mod hash;
mod manifest;
mod overrides;
mod precision;
mod refusal;
mod rows;
mod scene;
mod schema;
mod spec;
mod tiles;

pub use animation::{Animation, Interpolation, Keyframe};
pub use film::{Film, Survey};
pub use frame::{Frame, View};
pub use hash::short_digest;
pub use manifest::{
    API_VERSION, KIND, MAX_MANIFEST_BYTES, Manifest, ManifestError, read_manifests,
    read_manifests_with,
};
pub use overrides::Override;
pub use precision::Precision;
pub use refusal::{Problem, Refusal};
pub use rows::{RowSet, Rows};
pub use scene::{Camera, Fractal, Image, Light, Material, Scene, Shading};
pub use spec::{Backend, Render, RenderSpec, Scheduling};
pub use tiles::{row_cost, tile_rows};
