use std::fmt::Display;

/// A failed call to NATS. Callers retry whatever the kind, so only the text is kept.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct QueueError(pub(crate) String);

pub(crate) trait Doing<T> {
    fn doing(self, action: &str) -> Result<T, QueueError>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing(self, action: &str) -> Result<T, QueueError> {
        self.map_err(|error| QueueError(format!("cannot {action}: {error}")))
    }
}

impl From<quatfarm_protocol::envelope::Unreadable> for QueueError {
    fn from(error: quatfarm_protocol::envelope::Unreadable) -> Self {
        Self(error.to_string())
    }
}
