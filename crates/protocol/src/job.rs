//! A job: one scene of one resource, from its first tile to its stored image.

use std::fmt;

use quatfarm_scene::{Film, Revision, short_digest};
use serde::{Deserialize, Serialize};

/// Sixteen hex digits, so it is safe in any subject, consumer name or key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JobId(u64);

impl JobId {
    /// `owner` is the resource's uid, so a new resource of an old name never gets the old one's tiles.
    /// Nor does a picture get the bands of another revision of the tracers.
    pub fn new(owner: &str, film: &Film) -> Self {
        Self::parse(&short_digest(&format!(
            "{owner} {} {:?} {}",
            film.hash(),
            film.numbers(),
            Revision::NUMBER
        )))
        .expect("a short digest is sixteen hex digits")
    }

    pub fn parse(text: &str) -> Option<Self> {
        let id = Self(u64::from_str_radix(text, 16).ok()?);
        (id.to_string() == text).then_some(id)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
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
        Self::parse(&text).ok_or("a job's id is sixteen hex digits")
    }
}

/// What to draw and where it belongs. It never changes under one id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub namespace: String,
    pub name: String,
    pub film: Film,
    pub revision: Revision,
    /// It is only being timed: its image is stored among its segments, and goes with them.
    pub trial: bool,
}
