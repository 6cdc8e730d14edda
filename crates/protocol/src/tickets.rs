//! Tickets: proof of having read a resource, which the download server can check by itself.
//!
//! A render's ticket opens the output of its one scene, and lies in its status. It gives away nothing that the spec
//! beside it does not, since the spec draws the same picture. A namespace's ticket lies in a `ResultPass`, opens all
//! its results, and lasts until the end of the next day.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{ResultId, seconds_since_1970};

/// The header that carries a ticket. A URL would end up in audit logs.
pub const TICKET_HEADER: &str = "quatfarm-ticket";
const SHORTEST_KEY: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    Read,
    Delete,
}

impl Right {
    /// Also that of the `ResultPass` that holds it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Delete => "delete",
        }
    }
}

/// Since 1970.
pub fn today() -> u64 {
    seconds_since_1970() / 86_400
}

#[derive(Clone)]
pub struct Tickets(Hmac<Sha256>);

impl Tickets {
    pub fn new(key: &str) -> Result<Self, String> {
        let keyed = Hmac::new_from_slice(key.as_bytes()).ok();
        (keyed.filter(|_| key.len() >= SHORTEST_KEY).map(Self))
            .ok_or(format!("it must have {SHORTEST_KEY} characters or more"))
    }

    pub fn issue(&self, result: &ResultId) -> String {
        hex::encode(
            self.digest(&[&result.namespace, &result.name, &result.hash])
                .finalize()
                .into_bytes(),
        )
    }

    pub fn admit(&self, result: &ResultId, ticket: &[u8]) -> bool {
        self.matches(&[&result.namespace, &result.name, &result.hash], ticket)
    }

    pub fn issue_for_namespace(&self, namespace: &str, right: Right, day: u64) -> String {
        hex::encode(
            self.digest(&["", namespace, right.name(), &day.to_string()])
                .finalize()
                .into_bytes(),
        )
    }

    /// The operator's clock may be ahead, so tomorrow's passes too.
    pub fn admit_to_namespace(&self, namespace: &str, right: Right, ticket: &[u8]) -> bool {
        (today() - 1..=today() + 1)
            .any(|day| self.matches(&["", namespace, right.name(), &day.to_string()], ticket))
    }

    fn matches(&self, parts: &[&str], ticket: &[u8]) -> bool {
        hex::decode(ticket).is_ok_and(|ticket| self.digest(parts).verify_slice(&ticket).is_ok())
    }

    fn digest(&self, parts: &[&str]) -> Hmac<Sha256> {
        // Each with its length, so that no part can reach into the next.
        let add = |digest: Hmac<Sha256>, part: &&str| {
            digest
                .chain_update((part.len() as u64).to_be_bytes())
                .chain_update(part)
        };
        parts.iter().fold(self.0.clone(), add)
    }
}
