//! What the farm's programs say to each other: ids, messages and their versions. No I/O.

pub mod envelope;
mod job;
mod messages;
mod questions;
mod tickets;
mod tile;
mod totals;

pub use job::{FarmId, Job, JobId};
pub use messages::{
    Progress, StitchState, StitcherOrder, StitcherReport, Stored, TileFailure, TileRef,
    WorkerOrders, WorkerProfile, WorkerReport,
};
pub use questions::{Preview, Question, ResultId};
pub use tickets::{TICKET_HEADER, Tickets};
pub use tile::{ResultHead, Tile};
pub use totals::{Contribution, StageSeconds, Totals};
