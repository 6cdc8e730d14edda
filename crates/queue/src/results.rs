//! Results: published by workers, read by a stitcher.
//!
//! A stitcher acknowledges nothing. It reads with a consumer of its own and purges results once they
//! are in the store, so the stitcher that follows it sees at once all that was not stored.

use std::time::Duration;

use async_nats::jetstream::{
    self,
    consumer::{AckPolicy, pull},
};
use futures::StreamExt;
use quatfarm_protocol::JobId;
use serde_json::json;
use tokio::time::Instant;

use crate::{
    BandResult, Piece, Queue,
    error::{Doing, QueueError},
    subjects::{self, RESULT_STREAM},
};

const MOST_PIECE_BYTES: usize = 1 << 20;
const PULL_MESSAGES: usize = 512;
const PULL_BYTES: usize = 4 * MOST_PIECE_BYTES;
const PULL_LIFE: Duration = Duration::from_secs(1);
/// The server removes a killed stitcher's consumer after this long.
const CONSUMER_LIFE: Duration = Duration::from_secs(10);

impl Queue {
    /// Returns when the server has stored every piece. It fails while the stream is full.
    pub async fn publish_result(&self, job: JobId, result: &BandResult) -> Result<(), QueueError> {
        self.require_connection()?;
        let mut acks = Vec::new();
        for piece in result.pieces(self.client.max_payload().min(MOST_PIECE_BYTES)) {
            acks.push(
                self.jetstream
                    .publish(subjects::results(job), piece)
                    .await
                    .doing("publish a result")?,
            );
        }
        for ack in acks {
            ack.await.doing("publish a result")?;
        }
        Ok(())
    }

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
        let stream = self.stream(RESULT_STREAM).await?;
        let consumer = stream.create_consumer(config).await.doing("read results")?;
        let inbox = self.client.new_inbox();
        Ok(ResultReader {
            queue: self.clone(),
            consumer: consumer.cached_info().name.clone(),
            pending: consumer.cached_info().num_pending,
            replies: self.subscribe(inbox.clone()).await?,
            inbox,
            delivered: 0,
            last_sequence: 0,
            messages_left: 0,
            overdue: Instant::now(),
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
            purge.await.doing("release results")?;
        }
        Ok(())
    }
}

pub struct ResultReader {
    queue: Queue,
    consumer: String,
    inbox: String,
    replies: async_nats::Subscriber,
    pending: u64,
    delivered: u64,
    last_sequence: u64,
    /// Of the open pull.
    messages_left: usize,
    /// If the server has not ended the pull by now, it has forgotten it.
    overdue: Instant,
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
        let reply = tokio::time::timeout_at(self.overdue, self.replies.next()).await;
        let Some(message) = reply.doing("read results")? else {
            return Err(QueueError("the connection is closed".into()));
        };
        if let Some(status) = message.status {
            self.messages_left = 0;
            return match status {
                async_nats::StatusCode::TIMEOUT => {
                    self.pending = 0;
                    Ok(None)
                }
                async_nats::StatusCode::NO_RESPONDERS => {
                    Err(QueueError("the results' consumer is gone".into()))
                }
                _ => Ok(None),
            };
        }
        self.messages_left -= 1;

        let message = jetstream::Message {
            message,
            context: self.queue.jetstream.clone(),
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
        self.queue.require_connection()?;
        let subject = subjects::next_message(RESULT_STREAM, &self.consumer);
        let request = json!({"batch": PULL_MESSAGES, "max_bytes": PULL_BYTES, "expires": PULL_LIFE.as_nanos()});
        let client = &self.queue.client;
        let sent =
            client.publish_with_reply(subject, self.inbox.clone(), request.to_string().into());
        sent.await.doing("pull results")?;
        (self.messages_left, self.overdue) = (PULL_MESSAGES, Instant::now() + 3 * PULL_LIFE);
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
