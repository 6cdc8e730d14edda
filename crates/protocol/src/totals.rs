//! Where a render's time went, and who did the work.

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};

use crate::Cost;

/// Seconds in each stage, summed over tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageSeconds {
    /// A worker had room for a tile of a render that it was on, and none to trace.
    pub waiting: f64,
    pub tracing: f64,
    pub read_back: f64,
    pub encoding: f64,
    pub sending: f64,
    pub stitching: f64,
    pub uploading: f64,
}

impl StageSeconds {
    pub fn by_stage(&self) -> [(&'static str, f64); 7] {
        [
            ("waiting", self.waiting),
            ("tracing", self.tracing),
            ("read_back", self.read_back),
            ("encoding", self.encoding),
            ("sending", self.sending),
            ("stitching", self.stitching),
            ("uploading", self.uploading),
        ]
    }
}

impl AddAssign for StageSeconds {
    fn add_assign(&mut self, more: Self) {
        self.waiting += more.waiting;
        self.tracing += more.tracing;
        self.read_back += more.read_back;
        self.encoding += more.encoding;
        self.sending += more.sending;
        self.stitching += more.stitching;
        self.uploading += more.uploading;
    }
}

/// One worker's part of an image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    pub gpu: bool,
    pub adapter: String,
    pub tiles: u64,
    pub rays: u64,
    /// Tracing, read-back and encoding.
    pub seconds: f64,
    /// On the clock, however many threads that took. This is what the image cost.
    pub busy: f64,
}

/// What a job has taken so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// By the worker's id.
    pub workers: BTreeMap<String, Contribution>,
    /// Results that came for rows that were done already.
    pub tiles_wasted: u64,
    pub spent: StageSeconds,
}

impl Totals {
    pub fn cost(&self) -> Cost {
        let seconds = |gpu: bool| {
            self.workers
                .values()
                .filter(|share| share.gpu == gpu)
                .fold(0.0, |sum, share| sum + share.busy)
        };
        Cost {
            cpu: seconds(false),
            gpu: seconds(true),
        }
    }
}
