//! What a store holds, as the commands and the studio hear of it. Times are seconds since 1970.

use quatfarm_scene::Format;
use serde::{Deserialize, Serialize};

/// Names one still, or one film with all its frames.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResultId {
    pub namespace: String,
    pub name: String,
    pub hash: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub results: Vec<StoredResult>,
    pub usage: Vec<Usage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredResult {
    #[serde(flatten)]
    pub id: ResultId,
    /// Of its newest file.
    pub stored: u64,
    pub bytes: u64,
    pub format: Format,
    /// How many of a film's frames there are, and the number of the first.
    pub frames: Option<(u32, u32)>,
    pub size: Option<[u32; 2]>,
    /// Of all the renders that made it. Release 0.1.0 kept none.
    pub cost: Option<Cost>,
}

/// Seconds of one CPU core, and of one GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub cpu: f64,
    pub gpu: f64,
}

/// What one render has used, whether it succeeded or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(flatten)]
    pub id: ResultId,
    /// Tells apart the renders of one result.
    pub run: u64,
    pub ended: u64,
    pub size: [u32; 2],
    pub cost: Cost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// The spec that draws it. Of a film of release 0.1.0, only that of its first frame is known.
    pub spec: serde_json::Value,
    /// The frames that are stored, in order. A still is frame 0.
    pub numbers: Vec<u32>,
    pub is_a_film: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub bytes: u64,
    /// Files under its names that Quatfarm did not write.
    pub left: u32,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        (self.cpu, self.gpu) = (self.cpu + more.cpu, self.gpu + more.gpu);
    }
}

pub fn seconds_since_1970() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}
