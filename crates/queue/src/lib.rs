//! Everything on NATS: subjects, typed and versioned messages, and streams.
//!
//! Nothing here needs to survive. Tiles and results travel in JetStream, heartbeats and orders on
//! plain subjects, and all of it can be made again from the resources and the store.

mod connection;
mod control;
mod envelope;
mod error;
mod pieces;
mod results;
mod streams;
mod subjects;
mod tiles;
mod turn;

pub use connection::{NatsOptions, Queue, Role};
pub use control::{Order, Report, process_id};
pub use error::QueueError;
pub use pieces::{Assembled, Assembler, BandResult, Piece, ResultHead};
pub use results::ResultReader;
pub use streams::Inventory;
pub use tiles::{ACK_WAIT, Delivery, Receipt, Tile};
pub use turn::Turn;
