//! Everything on NATS: subjects, streams, and how the messages of `quatfarm-protocol` travel.
//!
//! Nothing here needs to survive. Tiles and results travel in JetStream, heartbeats and orders on
//! plain subjects, and all of it can be made again from the resources and the store.

mod connection;
mod control;
mod dispatch_lock;
mod error;
mod options;
mod pieces;
mod pull;
mod questions;
mod results;
mod sending;
mod streams;
mod subjects;
mod tiles;
mod uplink;

pub use connection::{Queue, Role};
pub use control::{Order, Report, process_id};
pub use dispatch_lock::DispatchLock;
pub use error::QueueError;
pub use options::NatsOptions;
pub use pieces::{Assembled, Assembler, BandResult, Piece};
pub use questions::Asker;
pub use results::ResultReader;
pub use streams::Inventory;
pub use tiles::{ACK_WAIT, Delivery, Receipt};
