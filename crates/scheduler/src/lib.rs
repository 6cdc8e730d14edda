//! Who traces what next, and how many workers the backlog needs. No I/O and no clock: callers pass
//! in what they heard and the time, and carry out the decisions that come back.

mod blame;
mod farm;
mod job;
mod messages;
mod roster;
mod scaling;
mod seats;
mod shares;
mod standing;
mod totals;
mod window;

pub use farm::{Decisions, Farm};
pub use job::{Job, JobId, Policy, Submission};
pub use messages::{
    Progress, Stage, StitcherOrder, StitcherReport, Stored, TileFailure, TileRef, WorkerOrders,
    WorkerProfile, WorkerReport,
};
pub use scaling::{Demand, Fault, Plan, Pool, PoolPlan, PoolRules, Scaler, Unfinished, demands};
pub use standing::{Outcome, Standing, Wait};
pub use totals::{Contribution, Spent, Totals};
