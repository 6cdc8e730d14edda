//! Where images lie, in a farm's store and in a user's own folder: every key, listing, deleting,
//! and the one way to write a file durably.

mod clouds;
mod durable;
mod error;
mod finished;
pub mod frame_folder;
pub mod keys;
mod objects;
mod output;
mod patience;
mod retry;
pub mod room;
mod segment;
mod series;
mod upload;

pub use error::StoreError;
pub use objects::Store;
pub use output::Output;
pub use retry::{Retrier, pauses};
pub use segment::Segment;
pub use series::FileSeries;
pub use upload::{Piece, Upload};
