//! What the farm's programs say to each other: ids, messages and their versions. No I/O.

mod by_namespace;
pub mod envelope;
mod job;
mod messages;
mod questions;
mod results;
mod tickets;
mod tile;
mod totals;

pub use by_namespace::ByNamespace;
pub use job::{FarmId, Job, JobId};
pub use messages::{
    Progress, StitchState, StitcherOrder, StitcherReport, Stored, TileFailure, TileRef,
    WorkerOrders, WorkerProfile, WorkerReport,
};
pub use questions::{Holdings, Preview, Question};
pub use results::{
    Catalog, Contents, Cost, Removal, ResultId, StoredResult, Usage, seconds_since_1970,
};
pub use tickets::{Right, TICKET_HEADER, Tickets, today};
pub use tile::{ResultHead, Tile};
pub use totals::{Contribution, StageSeconds, Totals};
