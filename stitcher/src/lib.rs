//! The stitcher: joins compressed bands, without decoding them, into objects in a store.
//!
//! Progress lives in the store as immutable segments that name their rows. A first start, a restart,
//! a second stitcher and a resumed render all begin the same way, by looking at what is stored.

mod canvas;
mod clouds;
mod collector;
mod download;
mod draft;
mod metrics;
mod patience;
mod run;
mod segment;
mod session;
mod store;
mod tickets;
mod upload;

pub use download::download_routes;
pub use run::{Stitcher, StitcherError};
pub use store::{Store, StoreError};
pub use tickets::{OutputOf, TICKET_HEADER, Tickets};
