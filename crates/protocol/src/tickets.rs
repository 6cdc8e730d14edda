//! Tickets: proof of having read a resource, which the download server can check by itself.
//!
//! A ticket opens the output of one scene of one resource, and lies in that resource's status. It
//! gives away nothing that the spec beside it does not, since the spec draws the same picture.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::ResultId;

/// The header that carries a ticket. A URL would end up in audit logs.
pub const TICKET_HEADER: &str = "quatfarm-ticket";
const SHORTEST_KEY: usize = 16;

#[derive(Clone)]
pub struct Tickets(Hmac<Sha256>);

impl Tickets {
    pub fn new(key: &str) -> Result<Self, String> {
        let keyed = Hmac::new_from_slice(key.as_bytes()).ok();
        (keyed.filter(|_| key.len() >= SHORTEST_KEY).map(Self))
            .ok_or(format!("it must have {SHORTEST_KEY} characters or more"))
    }

    pub fn issue(&self, output: &ResultId) -> String {
        hex::encode(self.digest(output).finalize().into_bytes())
    }

    pub fn admit(&self, output: &ResultId, ticket: &[u8]) -> bool {
        hex::decode(ticket).is_ok_and(|ticket| self.digest(output).verify_slice(&ticket).is_ok())
    }

    fn digest(&self, output: &ResultId) -> Hmac<Sha256> {
        let parts = [&output.namespace, &output.name, &output.hash];
        parts.into_iter().fold(self.0.clone(), |digest, part| {
            // With its length, so that no part can reach into the next.
            digest
                .chain_update((part.len() as u64).to_be_bytes())
                .chain_update(part)
        })
    }
}
