//! Heartbeats and orders. They are repeated, so they travel on plain subjects and may be lost.

use std::future::ready;

use futures::{Stream, StreamExt, stream};
use quatfarm_protocol::{Progress, StitcherOrder, StitcherReport, WorkerOrders, WorkerReport};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Queue,
    error::{Doing, QueueError},
    subjects,
};
use quatfarm_protocol::envelope;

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
        let messages = self.subscribe(subjects::ALL_REPORTS.into()).await?;
        Ok(messages.filter_map(|message| {
            ready(match message.subject.as_str() {
                subjects::WORKER_REPORTS => read(&message).map(Report::Worker),
                subjects::STITCHER_REPORTS => read(&message).map(Report::Stitcher),
                subjects::PROGRESS_REPORTS => read(&message).map(Report::Progress),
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

    pub async fn order_stitcher(&self, id: &str, order: &StitcherOrder) {
        self.tell(subjects::stitcher_orders(id), order).await;
    }

    pub async fn worker_orders(
        &self,
        id: &str,
    ) -> Result<impl Stream<Item = Order<WorkerOrders>> + Unpin + use<>, QueueError> {
        self.orders(subjects::worker_orders(id)).await
    }

    pub async fn stitcher_orders(
        &self,
        id: &str,
    ) -> Result<impl Stream<Item = Order<StitcherOrder>> + Unpin + use<>, QueueError> {
        self.orders(subjects::stitcher_orders(id)).await
    }

    async fn orders<T: DeserializeOwned>(
        &self,
        subject: String,
    ) -> Result<impl Stream<Item = Order<T>> + Unpin + use<T>, QueueError> {
        let given = self.subscribe(subject).await?;
        let roll_calls = self.subscribe(subjects::ROLL_CALL.into()).await?;
        Ok(stream::select(
            given.filter_map(|message| ready(read(&message).map(Order::Given))),
            roll_calls.map(|_| Order::RollCall),
        ))
    }

    pub(crate) async fn subscribe(
        &self,
        subject: String,
    ) -> Result<async_nats::Subscriber, QueueError> {
        self.client.subscribe(subject).await.doing("subscribe")
    }

    pub(crate) async fn tell(&self, subject: String, body: &impl Serialize) {
        if self.outage().is_none()
            && let Err(error) = self
                .client
                .publish(subject.clone(), envelope::seal(body))
                .await
        {
            tracing::warn!("cannot publish on {subject}: {error}");
        }
    }
}

fn read<T: DeserializeOwned>(message: &async_nats::Message) -> Option<T> {
    envelope::open(&message.payload)
        .inspect_err(|error| tracing::warn!("ignored on {}: {error}", message.subject))
        .ok()
}
