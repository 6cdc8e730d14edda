//! What to draw: the scene's types, defaults and limits, its hash, and its cut into tiles. No I/O.

mod frame;
mod hash;
mod manifest;
mod precision;
mod refusal;
mod rows;
mod scene;
mod schema;
mod spec;
mod tiles;

pub use frame::{Frame, View};
pub use hash::short_digest;
pub use manifest::{
    API_VERSION, KIND, MAX_MANIFEST_BYTES, Manifest, ManifestError, read_manifests,
};
pub use precision::Precision;
pub use refusal::{Problem, Refusal};
pub use rows::{RowSet, Rows};
pub use scene::{Camera, Fractal, Image, Light, Material, Scene, Shading};
pub use spec::{Backend, Render, RenderSpec, Scheduling};
pub use tiles::{row_cost, tile_rows};
