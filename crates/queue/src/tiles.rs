//! Tile messages: published by the dispatcher, pulled and acknowledged by workers.

use std::time::Duration;

use async_nats::jetstream::{self, AckKind};
use futures::StreamExt;
use quatfarm_protocol::JobId;
use quatfarm_protocol::Tile;
use quatfarm_scene::{Film, Revision, Rows};
use serde_json::json;

use crate::{
    Queue,
    error::{Doing, QueueError},
    subjects::{self, TILE_STREAM},
};
use quatfarm_protocol::envelope;

/// A tile goes to another worker when its own has been silent for this long.
pub const ACK_WAIT: Duration = Duration::from_secs(6);
const PULL_TIMEOUT: Duration = Duration::from_secs(2);
/// Well under the client's limit of 5000 unanswered publishes, with several jobs at once.
const PUBLISH_BATCH: usize = 256;

pub struct Delivery {
    /// An error if this version cannot trace the tile exactly.
    pub tile: Result<Tile, QueueError>,
    /// 1 the first time.
    pub attempt: u64,
    pub receipt: Receipt,
}

/// A worker's hold on a tile. Lost acknowledgements cost only a second delivery, so none is awaited.
#[derive(Clone)]
pub struct Receipt {
    queue: Queue,
    subject: async_nats::Subject,
}

impl Receipt {
    /// The tile is finished, or nobody needs it.
    pub async fn settle(&self) {
        self.send(AckKind::Ack).await;
    }

    pub async fn hand_back(&self) {
        self.send(AckKind::Nak(None)).await;
    }

    /// Keeps the tile for another [`ACK_WAIT`].
    pub async fn extend(&self) {
        self.send(AckKind::Progress).await;
    }

    async fn send(&self, kind: AckKind) {
        if self.queue.outage().is_none() {
            let _ = self
                .queue
                .client
                .publish(self.subject.clone(), kind.into())
                .await;
        }
    }
}

impl Queue {
    pub async fn publish_tiles(
        &self,
        job: JobId,
        film: &Film,
        tiles: &[Rows],
    ) -> Result<(), QueueError> {
        for batch in tiles.chunks(PUBLISH_BATCH) {
            self.require_connection()?;
            let mut acks = Vec::with_capacity(batch.len());
            for of_one_frame in
                batch.chunk_by(|a, b| film.number_at(a.start) == film.number_at(b.start))
            {
                let number = film.number_at(of_one_frame[0].start);
                let (frame, top) = (
                    film.frame(number).doing("resolve a frame")?,
                    film.rows_of(number).start,
                );
                for rows in of_one_frame {
                    let payload = envelope::seal(&Tile {
                        frame: frame.clone(),
                        rows: rows.shifted_up(top),
                        top,
                        revision: Revision,
                    });
                    acks.push(
                        self.jetstream
                            .publish(subjects::tiles(job), payload)
                            .await
                            .doing("publish a tile")?,
                    );
                }
            }
            for ack in acks {
                ack.await.doing("publish a tile")?;
            }
        }
        Ok(())
    }

    /// Up to `most` tiles that are waiting now. No pull stays open, so a worker is never sent a tile
    /// of a job that it has since been taken off.
    pub async fn pull_tiles(&self, job: JobId, most: usize) -> Result<Vec<Delivery>, QueueError> {
        self.require_connection()?;
        let inbox = self.client.new_inbox();
        let mut replies = self.subscribe(inbox.clone()).await?;
        let subject = subjects::next_message(TILE_STREAM, &job.to_string());
        let request = json!({"batch": most, "no_wait": true}).to_string();
        self.client
            .publish_with_reply(subject, inbox, request.into())
            .await
            .doing("pull tiles")?;
        let mut deliveries = Vec::new();
        // A status ends the batch: the queue is empty, or is not there.
        while deliveries.len() < most
            && let Ok(Some(message)) = tokio::time::timeout(PULL_TIMEOUT, replies.next()).await
            && message.status.is_none()
        {
            deliveries.extend(self.delivery(message));
        }
        Ok(deliveries)
    }

    fn delivery(&self, message: async_nats::Message) -> Option<Delivery> {
        let message = jetstream::Message {
            message,
            context: self.jetstream.clone(),
        };
        let tile = envelope::open(&message.payload)
            .map_err(QueueError::from)
            .and_then(|tile: Tile| {
                if tile.rows.is_empty() || !tile.frame.rows().covers(tile.rows) {
                    return Err(QueueError(format!("{} are not in the frame", tile.rows)));
                }
                Ok(tile)
            });
        Some(Delivery {
            tile,
            attempt: message.info().ok()?.delivered as u64,
            receipt: Receipt {
                queue: self.clone(),
                subject: message.reply.clone()?,
            },
        })
    }
}
