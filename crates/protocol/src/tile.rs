//! A tile on its way to a worker, and what comes back with its band.

use quatfarm_scene::{Frame, Revision, Rows};
use serde::{Deserialize, Serialize};

use crate::StageSeconds;

/// All that a worker needs. A field that it does not know makes the tile unreadable to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tile {
    pub frame: Frame,
    pub rows: Rows,
    /// Where the frame starts on its film's reel.
    pub top: u32,
    pub revision: Revision,
}

impl Tile {
    /// Where a tile lies on its reel, even if the rest of it cannot be read.
    pub fn reel_rows_in(payload: &[u8]) -> Option<Rows> {
        let body = &serde_json::from_slice::<serde_json::Value>(payload).ok()?["body"];
        let rows = Rows::deserialize(&body["rows"]).ok()?;
        Some(rows.shifted_down(u32::deserialize(&body["top"]).ok()?))
    }

    pub fn reel_rows(&self) -> Rows {
        self.rows.shifted_down(self.top)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultHead {
    /// On the film's reel.
    pub rows: Rows,
    pub adler: u32,
    pub hit: bool,
    pub rays: u64,
    pub worker: String,
    pub gpu: bool,
    pub adapter: String,
    /// The tile's share of its worker's seconds. `spent` counts each thread's.
    pub busy: f64,
    pub spent: StageSeconds,
}
