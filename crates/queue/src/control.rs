//! Heartbeats and orders. They are repeated, so they travel on plain subjects and may be lost.

use std::{future::ready, time::Duration};

use futures::{Stream, StreamExt, stream};
use quatfarm_protocol::{
    Progress, StitcherOrder, StitcherReport, WorkerOrders, WorkerReport,
    envelope::{self, Unreadable},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Queue, QueueError, subjects};

/// Heartbeats get answers, unless there is no dispatcher or this server is parted from its.
const UNANSWERED: Duration = Duration::from_secs(12);

/// To the dispatcher.
#[derive(Debug)]
pub enum Report {
    Worker(WorkerReport),
    Stitcher(StitcherReport),
    Progress(Progress),
}

/// From the dispatcher.
#[derive(Debug)]
pub enum Order<T> {
    Given(T),
    /// A dispatcher has started, and wants a heartbeat now.
    RollCall,
}

/// An id for this process that is safe as one token of a subject, whatever the name holds.
pub fn process_id(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
    let name: String = name.chars().map(safe).take(63).collect();
    format!("{name}-{:06x}", fastrand::u32(..1 << 24))
}

impl Queue {
    pub async fn report(&self, report: &Report) {
        match report {
            Report::Worker(body) => self.tell(subjects::WORKER_REPORTS.into(), body).await,
            Report::Stitcher(body) => self.tell(subjects::STITCHER_REPORTS.into(), body).await,
            Report::Progress(body) => self.tell(subjects::PROGRESS_REPORTS.into(), body).await,
        }
    }

    pub async fn reports(&self) -> Result<impl Stream<Item = Report> + Unpin + use<>, QueueError> {
        let messages = self.listen(subjects::ALL_REPORTS.into()).await?;
        Ok(messages.filter_map(|message| {
            ready(match message.subject.as_str() {
                subjects::WORKER_REPORTS => {
                    read(&message, envelope::open_heartbeat).map(Report::Worker)
                }
                subjects::STITCHER_REPORTS => {
                    read(&message, envelope::open_heartbeat).map(Report::Stitcher)
                }
                subjects::PROGRESS_REPORTS => read(&message, envelope::open).map(Report::Progress),
                _ => None,
            })
        }))
    }

    pub async fn call_roll(&self) {
        self.tell(subjects::ROLL_CALL.into(), &()).await;
    }

    pub async fn order_worker(&self, id: &str, orders: &WorkerOrders) {
        self.tell(subjects::worker_orders(id), orders).await;
    }

    pub async fn order_stitcher(&self, id: &str, epoch: u64, order: &StitcherOrder) {
        self.tell(subjects::stitcher_orders(id), &(epoch, order))
            .await;
    }

    pub async fn worker_orders(
        &self,
        id: &str,
    ) -> Result<impl Stream<Item = Order<WorkerOrders>> + Unpin + use<>, QueueError> {
        self.orders(subjects::worker_orders(id)).await
    }

    /// Each with its dispatcher's epoch.
    pub async fn stitcher_orders(
        &self,
        id: &str,
    ) -> Result<impl Stream<Item = Order<(u64, StitcherOrder)>> + Unpin + use<>, QueueError> {
        self.orders(subjects::stitcher_orders(id)).await
    }

    async fn orders<T: DeserializeOwned>(
        &self,
        subject: String,
    ) -> Result<impl Stream<Item = Order<T>> + Unpin + use<T>, QueueError> {
        let given = self.listen(subject).await?;
        let given = stream::unfold((self.clone(), given), async |(queue, mut given)| {
            loop {
                match tokio::time::timeout(UNANSWERED, given.next()).await {
                    Ok(order) => return Some((order?, (queue, given))),
                    Err(_) => queue.try_another_server(),
                }
            }
        })
        .boxed();
        let roll_calls = self.listen(subjects::ROLL_CALL.into()).await?;
        Ok(stream::select(
            given.filter_map(|message| ready(read(&message, envelope::open).map(Order::Given))),
            roll_calls.map(|_| Order::RollCall),
        ))
    }

    pub(crate) async fn tell(&self, subject: String, body: &impl Serialize) {
        if let Ok(link) = self.live_link()
            && let Err(error) = link.send(subject.clone(), None, envelope::seal(body)).await
        {
            tracing::warn!("on {subject}: {error}");
        }
    }
}

fn read<T>(message: &async_nats::Message, open: fn(&[u8]) -> Result<T, Unreadable>) -> Option<T> {
    open(&message.payload)
        .inspect_err(|error| tracing::warn!("ignored on {}: {error}", message.subject))
        .ok()
}
