//! Every message is JSON with a version, and one of another version is never guessed at.

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Raise it when a message changes its meaning. Pixels have their own `Revision`.
/// A new scene field needs no raise: a worker that does not know the field refuses the tile.
const VERSION: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("cannot read a message: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("a message is of version {0}, and this program reads version {VERSION}")]
    OtherVersion(u32),
}

#[derive(Serialize, Deserialize)]
struct Envelope<Body> {
    version: u32,
    body: Body,
}

pub fn seal(body: &impl Serialize) -> Bytes {
    let envelope = Envelope {
        version: VERSION,
        body,
    };
    serde_json::to_vec(&envelope)
        .expect("messages have only string keys")
        .into()
}

pub fn open<Body: DeserializeOwned>(payload: &[u8]) -> Result<Body, Unreadable> {
    match serde_json::from_slice(payload)? {
        Envelope {
            version: VERSION,
            body,
        } => Ok(body),
        Envelope { version, .. } => Err(Unreadable::OtherVersion(version)),
    }
}
