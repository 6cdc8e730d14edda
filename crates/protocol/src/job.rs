//! A job: one scene of one resource, from its first tile to its stored image.

use std::fmt;

use quatfarm_scene::{Film, Revision, short_digest};
use serde::{Deserialize, Serialize};

use crate::ResultId;

/// Tells apart the farms that share a store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FarmId(u32);

impl FarmId {
    /// `identity` lasts as long as the farm's resources do.
    pub fn new(identity: &str) -> Self {
        Self(digest(identity) as u32)
    }
}

fn digest(text: &str) -> u64 {
    u64::from_str_radix(&short_digest(text), 16).expect("a short digest is sixteen hex digits")
}

/// Hex digits, so it is safe in any subject, consumer name or key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JobId {
    render: u64,
    farm: FarmId,
    /// The tracers' revision, and whether it is a trial. The work that release 0.1.0 left has only `render`.
    variant: u8,
}

impl JobId {
    /// `owner` is the resource's uid, so a new resource of an old name never gets the old one's tiles.
    /// Nor does a picture get the bands of another revision of the tracers, or a trial's place in the store.
    pub fn new(farm: FarmId, owner: &str, film: &Film, trial: bool) -> Self {
        Self {
            render: digest(&format!("{owner} {} {:?}", film.hash(), film.numbers())),
            farm,
            variant: (Revision::NUMBER as u8) << 1 | u8::from(trial),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let number = u128::from_str_radix(text, 16).ok()?;
        let id = Self {
            render: number as u64,
            variant: (number >> 64) as u8,
            farm: FarmId((number >> 72) as u32),
        };
        (id.to_string() == text).then_some(id)
    }

    pub fn farm(self) -> FarmId {
        self.farm
    }

    /// The same for every job that was ever made of one resource's scene.
    pub fn render(self) -> u64 {
        self.render
    }

    /// It is only being timed: its image is stored among its segments, and goes with them.
    pub fn is_trial(self) -> bool {
        self.variant & 1 == 1
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.variant != 0 {
            write!(f, "{:08x}{:02x}", self.farm.0, self.variant)?;
        }
        write!(f, "{:016x}", self.render)
    }
}

impl fmt::Debug for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for JobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a job's id")
    }
}

/// What to draw and where it belongs. It never changes under one id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub id: JobId,
    pub namespace: String,
    pub name: String,
    pub film: Film,
    pub revision: Revision,
    /// An earlier operator began it, so frames by another revision are its own unfinished work.
    pub was_under_way: bool,
}

impl Job {
    pub fn result(&self) -> ResultId {
        ResultId {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            hash: self.film.hash(),
        }
    }
}
