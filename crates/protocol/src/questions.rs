//! What any stitcher may be asked, and its answers.

use serde::{Deserialize, Serialize};

/// Names one still, or one film with all its frames.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResultId {
    pub namespace: String,
    pub name: String,
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Only the stitcher that has the render answers, with a [`Preview`].
    Preview(ResultId),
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
