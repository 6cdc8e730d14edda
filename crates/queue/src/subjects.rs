//! Every name on NATS. The chart's permissions for workers are written against these.

use quatfarm_protocol::JobId;

pub const TILE_STREAM: &str = "QUATFARM_TILES";
pub const RESULT_STREAM: &str = "QUATFARM_RESULTS";

pub const ALL_TILES: &str = "quatfarm.tiles.*";
pub const ALL_RESULTS: &str = "quatfarm.results.*";

pub const ALL_REPORTS: &str = "quatfarm.reports.*";
pub const WORKER_REPORTS: &str = "quatfarm.reports.worker";
pub const STITCHER_REPORTS: &str = "quatfarm.reports.stitcher";
pub const PROGRESS_REPORTS: &str = "quatfarm.reports.progress";

pub const ROLL_CALL: &str = "quatfarm.orders.roll-call";
pub const QUESTIONS: &str = "quatfarm.orders.stitchers";
pub const TURN: &str = "quatfarm.turn";

pub fn tiles(job: JobId) -> String {
    format!("quatfarm.tiles.{job}")
}

pub fn results(job: JobId) -> String {
    format!("quatfarm.results.{job}")
}

pub fn job_of(subject: &str) -> Option<JobId> {
    JobId::parse(subject.rsplit('.').next()?)
}

pub fn worker_orders(id: &str) -> String {
    format!("quatfarm.orders.worker.{id}")
}

pub fn stitcher_orders(id: &str) -> String {
    format!("quatfarm.orders.stitcher.{id}")
}

/// One for each role, so that a worker can be barred from reading the others' replies.
pub fn inbox_prefix(role: &str) -> String {
    format!("quatfarm.inbox.{role}")
}

pub fn next_message(stream: &str, consumer: &str) -> String {
    format!("$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}")
}
