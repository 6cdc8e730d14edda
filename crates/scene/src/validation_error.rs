//! Why a spec is refused, field by field.

use std::fmt;

/// Enough to fix a manifest in one go, and few enough to fit in a status.
const MOST_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The field's path, such as `spec.lights[1].color`.
    pub field: String,
    pub message: String,
}

/// One or more problems with a spec.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ValidationError(pub Vec<Problem>);

impl ValidationError {
    pub fn of(field: &str, message: impl fmt::Display) -> Self {
        Self(vec![Problem {
            field: field.to_owned(),
            message: message.to_string(),
        }])
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.0.iter().take(MOST_SHOWN).enumerate() {
            let separator = if index == 0 { "" } else { "; " };
            write!(f, "{separator}{}: {}", problem.field, problem.message)?;
        }
        match self.0.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}
