//! Results, as a stitcher reads them.
//!
//! A stitcher acknowledges nothing. It reads with a consumer of its own and purges results once they
//! are in the store, so the stitcher that follows it sees at once all that was not stored.

use std::time::Duration;

use async_nats::{
    StatusCode,
    jetstream::{
        self,
        consumer::{AckPolicy, pull},
    },
};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use quatfarm_protocol::JobId;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use crate::{
    Piece, Queue,
    connection::Link,
    error::{Doing, QueueError},
    sending::MOST_PIECE_BYTES,
    subjects::{self, RESULT_STREAM},
};

const PULL_MESSAGES: usize = 512;
const PULL_BYTES: usize = 4 * MOST_PIECE_BYTES;
/// On a slow link, so that the server does not take the stitcher for stuck.
const SMALL_PULL_BYTES: usize = MOST_PIECE_BYTES + (4 << 10);
const PULL_LIFE: Duration = Duration::from_secs(1);
const PULL_IS_LATE: Duration = Duration::from_secs(2);
/// How the server ends a pull that has had its fill.
const FILLED: [&str; 2] = ["Message Size Exceeds MaxBytes", "Batch Completed"];
/// The server removes a killed stitcher's consumer after this long.
const CONSUMER_LIFE: Duration = Duration::from_secs(15);

impl Queue {
    /// Reads the job's results from the oldest on.
    pub async fn read_results(&self, job: JobId) -> Result<ResultReader, QueueError> {
        let config = pull::Config {
            filter_subject: subjects::results(job),
            ack_policy: AckPolicy::None,
            inactive_threshold: CONSUMER_LIFE,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let (link, stream) = (self.live_link()?, self.stream(RESULT_STREAM).await?);
        let create = async { stream.create_consumer(config).await.doing("read results") };
        let consumer = self.unless_stalled(create).await?;
        let inbox = link.client.new_inbox();
        Ok(ResultReader {
            queue: self.clone(),
            consumer: consumer.cached_info().name.clone(),
            pending: consumer.cached_info().num_pending,
            replies: link.subscribe(inbox.clone()).await?,
            link,
            inbox,
            delivered: 0,
            last_sequence: 0,
            messages_left: 0,
            pulled: None,
            forgotten: None,
        })
    }

    /// Lets go of the job's results that stand before `sequence` in the stream.
    pub async fn release_results(&self, job: JobId, sequence: u64) -> Result<(), QueueError> {
        // To the server, a sequence of 0 or 1 means "all".
        if sequence > 1 {
            let stream = self.stream(RESULT_STREAM).await?;
            let purge = stream
                .purge()
                .filter(subjects::results(job))
                .sequence(sequence);
            self.unless_stalled(async { purge.await.doing("release results") })
                .await?;
        }
        Ok(())
    }
}

pub struct ResultReader {
    queue: Queue,
    link: Link,
    consumer: String,
    inbox: String,
    replies: async_nats::Subscriber,
    pending: u64,
    delivered: u64,
    last_sequence: u64,
    /// Of the open pull.
    messages_left: usize,
    pulled: Option<Instant>,
    /// Ends if the server has forgotten the pull, and its answer is not just slow to come.
    forgotten: Option<BoxFuture<'static, ()>>,
}

impl ResultReader {
    pub fn is_caught_up(&self) -> bool {
        self.pending == 0
    }

    /// Where the next unread piece will stand in the stream, at the earliest.
    pub fn next_sequence(&self) -> u64 {
        self.last_sequence + 1
    }

    /// The next piece, or `None` after a quiet spell or a damaged one. Safe to cancel.
    /// After an error pieces may have been missed, so read on with a new reader.
    pub async fn next(&mut self) -> Result<Option<Piece>, QueueError> {
        if self.messages_left == 0 {
            self.pull().await?;
        }
        let forgotten = self.forgotten.get_or_insert_with(|| {
            let (link, late) = (self.link.clone(), Instant::now() + PULL_IS_LATE);
            sleep_until(late)
                .then(async move |()| drop(link.echo().await))
                .boxed()
        });
        let message = tokio::select! {
            biased;
            Some(message) = self.replies.next() => message,
            () = forgotten => return Err(QueueError("a pull of results was not answered".into())),
        };
        self.forgotten = None;
        if let Some(status) = message.status {
            self.messages_left = 0;
            let words = message.description.as_deref().unwrap_or_default();
            if status == StatusCode::TIMEOUT {
                self.pending = 0;
            } else if !FILLED.contains(&words) && !self.queue.learn_limit(&message) {
                return Err(QueueError(format!(
                    "a pull of results was answered with {status} {words}"
                )));
            }
            return Ok(None);
        }
        self.messages_left -= 1;

        let message = jetstream::Message {
            message,
            context: self.link.jetstream.clone(),
        };
        let info = message.info().doing("read a result's sequence")?;
        self.delivered += 1;
        if info.consumer_sequence != self.delivered {
            return Err(QueueError("results were lost on the way".into()));
        }
        (self.pending, self.last_sequence) = (info.pending, info.stream_sequence);
        let piece = Piece::decode(message.payload.clone(), info.stream_sequence);
        Ok(piece
            .inspect_err(|error| tracing::warn!("{error}; its tile will be traced again"))
            .ok())
    }

    async fn pull(&mut self) -> Result<(), QueueError> {
        self.queue.live_link()?;
        let is_quick = self.pulled.is_some_and(|at| at.elapsed() < PULL_IS_LATE);
        let bytes = if is_quick {
            PULL_BYTES
        } else {
            SMALL_PULL_BYTES
        };
        let request = json!({"max_bytes": bytes, "expires": PULL_LIFE.as_nanos()});
        let pull = self.queue.pull(
            &self.link,
            [RESULT_STREAM, &self.consumer],
            &self.inbox,
            PULL_MESSAGES,
            request,
        );
        (self.messages_left, self.pulled) = (pull.await?, Some(Instant::now()));
        Ok(())
    }

    /// Does not wait. Should it fail, the server removes the consumer by itself.
    pub fn close(self) {
        tokio::spawn(async move {
            if let Ok(stream) = self.queue.stream(RESULT_STREAM).await {
                let _ = stream.delete_consumer(&self.consumer).await;
            }
        });
    }
}
