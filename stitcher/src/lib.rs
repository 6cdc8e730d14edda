//! The stitcher: joins compressed bands, without decoding them, into objects in a store.
//!
//! Progress lives in the store as immutable segments that name their rows. A first start, a restart,
//! a second stitcher and a resumed render all begin the same way, by looking at what is stored.

mod canvas;
mod collector;
mod download;
mod inventory;
mod joining;
mod metrics;
mod preview;
mod run;
mod session;
mod stitching;
mod thrift;

pub use download::download_routes;
pub use inventory::Inventory;
pub use run::{Stitcher, StitcherError};
