//! What any stitcher may be asked, and its answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{JobId, ResultId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Only the stitcher that has the render answers, with a [`Preview`].
    Preview(ResultId),
    /// Answered with [`Holdings`] at once. These namespaces have changed, and are listed again soon.
    Holdings { changed: Vec<String> },
    /// Each with whether it is thought to be there. Answered with each one's URL, if it is.
    Outputs(Vec<(ResultId, bool)>),
    /// Answered with an unfinished job's [`crate::Totals`], if it has any.
    Spent(JobId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    /// It is another after each listing, and for each stitcher.
    pub version: (String, u64),
    /// Of each namespace's results.
    pub bytes: BTreeMap<String, u64>,
}

/// A small copy of the rows that have come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub frame: u32,
    /// A letter for each of its rows: `g` from a GPU, `c` from a CPU, `e` if an earlier stitcher stored it, or a space.
    pub sources: String,
    /// In Base64.
    pub png: String,
}
