//! One dispatcher to a farm.
//!
//! The lock is a subscription, so it ends with its holder's connection and needs no storage. It holds only
//! while its holder hears its own claims come back. So one that was frozen or cut off has lost the lock before
//! anyone can take it, and must ask like a newcomer. Each holder has a higher epoch than those before it.
//! Where two meet, the higher one stays, and stitchers obey no lower one.

use std::time::{Duration, SystemTime};

use futures::StreamExt;
use quatfarm_protocol::envelope;
use tokio::{
    sync::watch,
    time::{Instant, interval, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Queue, QueueError, connection::Link, subjects};

const CLAIM_EVERY: Duration = Duration::from_millis(500);
const CLAIM_LASTS: Duration = Duration::from_millis(2500);
/// A holder that does not answer in this time has lost the lock.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

/// Held until it is dropped or lost.
pub struct DispatchLock {
    pub epoch: u64,
    good_until: watch::Receiver<Instant>,
    holder: AbortOnDropHandle<()>,
}

impl DispatchLock {
    pub fn is_held(&self) -> bool {
        !self.holder.is_finished() && Instant::now() < *self.good_until.borrow()
    }
}

impl Queue {
    /// `None` while another dispatcher has the lock. The new epoch is above `highest_heard`.
    pub async fn take_dispatch_lock(
        &self,
        highest_heard: u64,
    ) -> Result<Option<DispatchLock>, QueueError> {
        let link = self.live_link()?;
        let question = async_nats::Request::new().timeout(Some(ANSWER_WITHIN));
        let ask = async { Ok(link.client.send_request(subjects::TURN, question).await) };
        if self.unless_stalled(ask).await?.is_ok() {
            return Ok(None);
        }
        // The clock orders holders that have never heard of each other.
        let clock = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_micros() as u64;
        let epoch = clock.max(highest_heard.saturating_add(1));
        let claims = link.subscribe(subjects::TURN.into()).await?;
        let (sender, mut good_until) = watch::channel(Instant::now());
        let holder = AbortOnDropHandle::new(tokio::spawn(hold(link, claims, epoch, sender)));
        match good_until.changed().await {
            Ok(()) => Ok(Some(DispatchLock {
                epoch,
                good_until,
                holder,
            })),
            Err(_) => Err(QueueError("it does not answer".into())),
        }
    }
}

/// A claim is an epoch, and the time since its holder began.
async fn hold(
    link: Link,
    mut claims: async_nats::Subscriber,
    epoch: u64,
    good_until: watch::Sender<Instant>,
) {
    let (began, mut ticks) = (Instant::now(), interval(CLAIM_EVERY));
    let mut end = began + CLAIM_LASTS;
    while Instant::now() < end {
        let subject = tokio::select! {
            () = sleep_until(end) => continue,
            _ = ticks.tick() => subjects::TURN.into(),
            Some(message) = claims.next() => match (message.reply, envelope::open::<(u64, Duration)>(&message.payload)) {
                (Some(asker), _) => asker,
                (None, Ok((theirs, _))) if theirs > epoch => break,
                (None, Ok((theirs, _))) if theirs < epoch => subjects::TURN.into(),
                (None, Ok((_, sent))) if Instant::now() < end => {
                    end = began + sent + CLAIM_LASTS;
                    good_until.send_replace(end);
                    continue;
                }
                _ => continue,
            },
        };
        if Instant::now() < end {
            let _ = link
                .send(subject, None, envelope::seal(&(epoch, began.elapsed())))
                .await;
        }
    }
    // Before the next question, which would wait for an answer from here.
    let _ = claims.unsubscribe().await;
}
