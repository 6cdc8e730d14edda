use std::{error::Error, io};

const CAUSE_CHARS: usize = 400;

/// Its text is safe to show: see [`without_secrets`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Missing(String),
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
        match error {
            object_store::Error::NotFound { .. } => Self::Missing(text),
            _ => Self::Failed(text),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A URL's query can hold a signature, and S3 echoes the key's id and session token in the body of
/// some errors. Of the body, only its code is kept.
fn without_secrets(error: &str) -> String {
    let (before_body, body) = error.split_once(['<', '{']).unwrap_or((error, ""));
    let code = body
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split('<').next());
    let words = before_body
        .split_whitespace()
        .filter_map(|word| word.split('?').next());
    words
        .chain(code)
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(CAUSE_CHARS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_lose_their_secrets_and_keep_their_cause() {
        let error = "Error performing PUT https://x.example/a.png?sv=1&sig=SECRET in 3ms - 403 Forbidden: \
            <?xml version=\"1.0\"?><Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>SECRET</AWSAccessKeyId>";
        assert_eq!(
            without_secrets(error),
            "Error performing PUT https://x.example/a.png in 3ms - 403 Forbidden: SignatureDoesNotMatch"
        );
    }
}
