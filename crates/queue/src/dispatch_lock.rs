//! One dispatcher to a farm.
//!
//! The lock is a subscription, so it ends with its holder's connection and needs no storage. Two that
//! start at once hear each other, and the later one yields.

use std::time::{Duration, SystemTime};

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use crate::{Queue, QueueError, subjects};
use quatfarm_protocol::envelope;

const CLAIM_EVERY: Duration = Duration::from_secs(1);
/// A holder that does not answer in this time is frozen or cut off.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

#[derive(PartialEq, PartialOrd, Serialize, Deserialize)]
struct Claim {
    since: SystemTime,
    lot: u64,
}

/// Held until it is dropped or lost.
pub struct DispatchLock(AbortOnDropHandle<()>);

impl DispatchLock {
    pub fn is_lost(&self) -> bool {
        self.0.is_finished()
    }
}

impl Queue {
    /// `None` while another dispatcher has the lock.
    pub async fn take_dispatch_lock(&self) -> Result<Option<DispatchLock>, QueueError> {
        self.require_connection()?;
        let question = async_nats::Request::new().timeout(Some(ANSWER_WITHIN));
        if self
            .client
            .send_request(subjects::TURN, question)
            .await
            .is_ok()
        {
            return Ok(None);
        }
        let claims = self.subscribe(subjects::TURN.into()).await?;
        let holder = tokio::spawn(self.clone().hold_turn(claims));
        Ok(Some(DispatchLock(AbortOnDropHandle::new(holder))))
    }

    async fn hold_turn(self, mut claims: async_nats::Subscriber) {
        let ours = Claim {
            since: SystemTime::now(),
            lot: fastrand::u64(..),
        };
        let mut ticks = tokio::time::interval(CLAIM_EVERY);
        loop {
            let subject = tokio::select! {
                _ = ticks.tick() => subjects::TURN.into(),
                Some(message) = claims.next() => match (message.reply, envelope::open::<Claim>(&message.payload)) {
                    (Some(asker), _) => asker.to_string(),
                    (None, Ok(theirs)) if theirs < ours => return,
                    (None, Ok(theirs)) if theirs > ours => subjects::TURN.into(),
                    _ => continue,
                },
            };
            self.tell(subject, &ours).await;
        }
    }
}
