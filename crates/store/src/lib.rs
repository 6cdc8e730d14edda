//! Where images lie, in a farm's store and in a user's own folder: every key, listing, deleting,
//! and the one way to write a file durably.

mod catalog;
mod clouds;
mod copy;
mod durable;
mod error;
mod finished;
pub mod frame_folder;
pub mod keys;
mod ledger;
mod objects;
mod output;
mod patience;
mod retry;
pub mod room;
mod segment;
mod series;
pub mod unfinished;
mod upload;

pub use error::StoreError;
pub use ledger::Ledger;
pub use objects::Store;
pub use output::Output;
pub use retry::{Retrier, pauses};
pub use segment::Segment;
pub use series::FileSeries;
pub use upload::{Piece, Upload};
