//! Every message is JSON with a version, and one of another version is never guessed at.

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// Raise it when a message changes its meaning. Pixels have their own `Revision`.
/// A new scene field needs no raise: a worker that does not know the field refuses the tile.
const VERSION: u32 = 4;
/// These fields of a heartbeat mean the same in every version, so that everyone is seen in an upgrade.
const LASTING_FIELDS: [&str; 4] = ["id", "profile", "private", "leaving"];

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
    match serde_json::from_slice(payload) {
        Ok(Envelope {
            version: VERSION,
            body,
        }) => Ok(body),
        Ok(Envelope { version, .. }) => Err(Unreadable::OtherVersion(version)),
        Err(error) => Err(
            match serde_json::from_slice::<Envelope<Value>>(payload)?.version {
                VERSION => error.into(),
                other => Unreadable::OtherVersion(other),
            },
        ),
    }
}

/// Of another version's heartbeat, it keeps who sent it, and sets `foreign`.
pub fn open_heartbeat<Body: DeserializeOwned>(payload: &[u8]) -> Result<Body, Unreadable> {
    let opened = open(payload);
    if !matches!(opened, Err(Unreadable::OtherVersion(_))) {
        return opened;
    }
    let mut fields = serde_json::from_slice::<Envelope<Map<String, Value>>>(payload)?.body;
    fields.retain(|name, _| LASTING_FIELDS.contains(&name.as_str()));
    fields.insert("foreign".into(), true.into());
    Ok(serde_json::from_value(fields.into())?)
}
