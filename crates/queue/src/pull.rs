//! Asking a consumer for messages, within the server's limit.

use std::sync::atomic::Ordering::Relaxed;

use async_nats::Message;
use serde_json::Value;

use crate::{Queue, QueueError, connection::Link, subjects};

impl Queue {
    /// Returns how many messages it asked for. They come to `inbox`.
    pub(crate) async fn pull(
        &self,
        link: &Link,
        [stream, consumer]: [&str; 2],
        inbox: &str,
        most: usize,
        mut request: Value,
    ) -> Result<usize, QueueError> {
        let most = most.min(self.most_in_a_pull.load(Relaxed));
        request["batch"] = most.into();
        let subject = subjects::next_message(stream, consumer);
        link.send(subject, Some(inbox.into()), request.to_string().into())
            .await?;
        Ok(most)
    }

    /// Whether the server ended a pull for asking too much. Later ones then ask for less.
    pub(crate) fn learn_limit(&self, status: &Message) -> bool {
        let limit = (status.description.as_deref()).and_then(|text| {
            text.strip_prefix("Exceeded MaxRequestBatch of ")?
                .parse()
                .ok()
        });
        limit
            .map(|limit| self.most_in_a_pull.store(limit, Relaxed))
            .is_some()
    }
}
