//! What workers and stitchers tell the dispatcher, and what it tells them.
//!
//! Each message states the whole of what it is about and is repeated, so a lost one costs only time.

use quatfarm_scene::{Revision, RowSet, Rows};
use serde::{Deserialize, Serialize};

use crate::{Job, JobId, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TileRef {
    pub job: JobId,
    pub rows: Rows,
}

/// What a worker is. It does not change while the process runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerProfile {
    /// Unique to the process, and safe in a subject.
    pub id: String,
    /// The pod or machine, the same after a restart.
    pub name: String,
    pub pool: String,
    pub gpu: bool,
    pub adapter: String,
    pub version: String,
    /// Of its tracers.
    pub revision: u32,
}

/// A worker's heartbeat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerReport {
    pub profile: WorkerProfile,
    /// Its messages are of another version.
    pub foreign: bool,
    /// Tile cost traced in a second; unknown before the first tile.
    pub speed: Option<f64>,
    /// How long its recent tiles took from start to result.
    pub tile_seconds: Option<f64>,
    /// How many tiles it takes at once.
    pub appetite: u32,
    /// It holds no tile, and found none in its queues.
    pub idle: bool,
    pub leaving: bool,
    /// Its last orders, from which a restarted dispatcher learns the seats.
    pub pulling: Vec<JobId>,
    pub held: Vec<TileRef>,
    /// Jobs whose tiles its version cannot trace exactly.
    pub refused: Vec<JobId>,
    /// Worker-seconds given to each job since the last report.
    pub busy: Vec<(JobId, f64)>,
    /// Since the last report.
    pub failures: Vec<TileFailure>,
    /// Tiles that it took off their queue and has let go of, through no fault of theirs, since the last report.
    pub returned: Vec<TileRef>,
}

impl WorkerReport {
    pub fn is_of_this_release(&self) -> bool {
        !self.foreign && self.profile.revision == Revision::NUMBER
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TileFailure {
    pub tile: TileRef,
    pub cause: String,
    /// It would fail on any worker, so no other need try.
    pub is_of_the_scene: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkerOrders {
    /// Take each next tile from the first of these that has one.
    pub pull: Vec<JobId>,
    /// Jobs with no more tiles than workers, of which each worker holds one tile at most.
    pub one_at_a_time: Vec<JobId>,
    /// Held tiles that nobody needs any more.
    pub drop: Vec<TileRef>,
    /// Held tiles that must make way for more urgent ones.
    pub put_off: Vec<TileRef>,
}

/// A stitcher's heartbeat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StitcherReport {
    pub id: String,
    /// It stores into a folder of one dispatcher's own, and no other may use it.
    pub private: bool,
    /// Its messages are of another version.
    pub foreign: bool,
    pub leaving: bool,
    /// Of the latest dispatcher that it has heard. It obeys no earlier one.
    pub epoch: u64,
    pub jobs: Vec<JobId>,
    /// Jobs that its version cannot read.
    pub refused: Vec<JobId>,
    /// Jobs that have segments in the store and are not being stitched here.
    pub leftovers: Vec<JobId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StitcherOrder {
    /// With the [`Job`], which is read apart from its id so that it can be refused.
    Start(JobId, serde_json::Value),
    Keep {
        /// Any other job stores what it has and stops.
        jobs: Vec<JobId>,
        /// Leftovers that no render will resume.
        discard: Vec<JobId>,
    },
}

impl StitcherOrder {
    pub fn start(job: &Job) -> Self {
        Self::Start(job.id, serde_json::json!(job))
    }
}

/// How far a stitcher is with one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub stitcher: String,
    pub job: JobId,
    pub stage: StitchState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StitchState {
    Collecting {
        /// Rows that are in the store, or in both NATS and the stitcher. It shrinks if some are lost.
        done: RowSet,
        /// No result waits in NATS, so a tile that is not in `done` has not come.
        caught_up: bool,
        largest_band_bytes: u64,
        /// Why the image will probably not fit in the store.
        shortfall: Option<String>,
    },
    /// The results cannot be read from NATS, for this reason.
    CutOff(String),
    /// The store fails or stalls, for this reason.
    Blocked(String),
    Stored(Stored),
}

/// A finished image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub url: String,
    pub bytes: u64,
    /// No ray hit anything.
    pub empty: bool,
    /// The image was in the store before the stitcher looked.
    pub found: bool,
    pub totals: Totals,
}
