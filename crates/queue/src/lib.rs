//! Everything on NATS: subjects, streams, and how the messages of `quatfarm-protocol` travel.
//!
//! Nothing here needs to survive. Tiles and results travel in JetStream, heartbeats and orders on
//! plain subjects, and all of it can be made again from the resources and the store.

mod connection;
mod control;
mod dispatch_lock;
mod error;
mod pieces;
mod results;
mod streams;
mod subjects;
mod tiles;

pub use connection::{NatsOptions, Queue, Role};
pub use control::{Order, Report, process_id};
pub use dispatch_lock::DispatchLock;
pub use error::QueueError;
pub use pieces::{Assembled, Assembler, BandResult, Piece};
pub use results::ResultReader;
pub use streams::Inventory;
pub use tiles::{ACK_WAIT, Delivery, Receipt};
