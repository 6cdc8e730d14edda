use std::{error::Error, io};

use serde_json::Value;

const CAUSE_CHARS: usize = 400;
/// How S3, MinIO, Ceph and their kin say that there is no room.
const FULL: [&str; 4] = [
    "Insufficient Storage",
    "StorageFull",
    "QuotaExceeded",
    "InsufficientCapacity",
];
/// Where Google's, Azure's and OAuth's errors have their cause.
const JSON_CAUSES: [&str; 5] = [
    "/error",
    "/error/code",
    "/error/message",
    "/error_description",
    "/message",
];

/// Its text is safe to show: see [`without_secrets`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Missing(String),
    #[error("{0}")]
    Full(String),
    #[error("{0}")]
    Failed(String),
}

impl From<object_store::Error> for StoreError {
    fn from(error: object_store::Error) -> Self {
        let mut text = error.to_string();
        // "error sending request" leaves out whether it was the name, the port or the certificate.
        let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        if let Some(root) = root
            .map(ToString::to_string)
            .filter(|root| !text.contains(root))
        {
            text += &format!(": {root}");
        }
        let text = without_secrets(&text);
        let is_full = root
            .and_then(|root| root.downcast_ref())
            .is_some_and(is_full);
        match error {
            object_store::Error::NotFound { .. } => Self::Missing(text),
            _ if is_full || FULL.iter().any(|words| text.contains(words)) => Self::Full(text),
            _ => Self::Failed(text),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match is_full(&error) {
            true => Self::Full(error.to_string()),
            false => Self::Failed(error.to_string()),
        }
    }
}

pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// A URL's query can hold a signature, and S3 echoes the key's id and session token in the body of
/// some errors. Of the body, only its cause is kept.
fn without_secrets(error: &str) -> String {
    let (before_body, body) = error.split_at(error.find(['<', '{']).unwrap_or(error.len()));
    let code = body
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split('<').next());
    let json = serde_json::Deserializer::from_str(body).into_iter().next();
    let json: Value = json.and_then(Result::ok).unwrap_or_default();
    let causes = JSON_CAUSES
        .iter()
        .filter_map(|place| json.pointer(place)?.as_str());
    let words = ([before_body].into_iter().chain(code).chain(causes))
        .flat_map(str::split_whitespace)
        .filter_map(|word| word.split('?').next());
    let text = words.collect::<Vec<_>>().join(" ");
    text.chars().take(CAUSE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_lose_their_secrets_and_keep_their_cause() {
        let request =
            "Error performing PUT https://x.example/a.png?sv=1&sig=SECRET in 3ms - 403 Forbidden:";
        for (body, cause) in [
            (
                "<?xml version=\"1.0\"?><Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>SECRET</AWSAccessKeyId>",
                "SignatureDoesNotMatch",
            ),
            (
                r#"{"error": "invalid_client", "error_description": "The key has\r\nexpired.", "token": "SECRET"}: more"#,
                "invalid_client The key has expired.",
            ),
            (
                r#"{"error": {"code": 403, "message": "Billing is off", "errors": ["SECRET"]}}"#,
                "Billing is off",
            ),
        ] {
            assert_eq!(
                without_secrets(&format!("{request} {body}")),
                format!(
                    "Error performing PUT https://x.example/a.png in 3ms - 403 Forbidden: {cause}"
                )
            );
        }
    }
}
