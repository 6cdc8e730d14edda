//! What the page hears when a call fails: a sentence for the user.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use quatfarm_crd::cause;

pub enum Failure {
    Refused(anyhow::Error),
    /// It would replace something. The page puts this question to the user, and may then call again with `replace`.
    NeedsConsent(String),
}

pub type Answer<T> = Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::Refused(error) => {
                (StatusCode::UNPROCESSABLE_ENTITY, cause(&error)).into_response()
            }
            Self::NeedsConsent(question) => (StatusCode::CONFLICT, question).into_response(),
        }
    }
}

/// For work that would hold up the server's other calls.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    tokio::task::spawn_blocking(work).await?
}
