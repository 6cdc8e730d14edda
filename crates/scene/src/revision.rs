//! The tracers' revision. Pictures of two revisions look alike, but would show a seam or a flicker
//! where they met, so no picture or film mixes them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// This program's revision. A message that names another cannot be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Revision;

impl Revision {
    /// Raise it with any change to a tracer's pixels.
    pub const NUMBER: u32 = 2;
    /// Of the pictures that name none.
    pub const FIRST: u32 = 1;
}

#[derive(Debug)]
pub struct OtherRevision {
    pub found: u32,
    pub own: u32,
}

impl fmt::Display for OtherRevision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tracer revision {}, not {}", self.found, self.own)
    }
}

impl TryFrom<u32> for Revision {
    type Error = OtherRevision;

    fn try_from(number: u32) -> Result<Self, OtherRevision> {
        (number == Self::NUMBER)
            .then_some(Self)
            .ok_or(OtherRevision {
                found: number,
                own: Self::NUMBER,
            })
    }
}

impl From<Revision> for u32 {
    fn from(_: Revision) -> Self {
        Revision::NUMBER
    }
}
