//! Tile messages: published by the dispatcher, pulled and acknowledged by workers.

use std::time::Duration;

use async_nats::jetstream::{self, AckKind, context::PublishErrorKind};
use futures::{StreamExt, future::join_all};
use quatfarm_protocol::{JobId, Tile, envelope};
use quatfarm_scene::{Film, Revision, Rows};
use serde_json::json;

use crate::{
    Queue,
    connection::{CALL_TIMEOUT, Link},
    error::{Doing, QueueError},
    subjects::{self, TILE_STREAM},
};

/// A tile goes to another worker when its own has been silent for this long.
pub const ACK_WAIT: Duration = Duration::from_secs(6);
/// Well under the client's limit of 5000 unanswered publishes, with several jobs at once.
const PUBLISH_BATCH: usize = 256;

pub struct Delivery {
    /// An error if this version cannot trace the tile exactly.
    pub tile: Result<Tile, QueueError>,
    /// On the reel, if that much can be read.
    pub rows: Option<Rows>,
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
    /// The tile is finished, or nobody needs it, or the dispatcher is to publish it again.
    pub async fn settle(&self) {
        self.send(AckKind::Ack).await;
    }

    /// The tile has failed here. This counts among its deliveries, as a crash does.
    pub async fn hand_back(&self) {
        self.send(AckKind::Nak(None)).await;
    }

    /// Keeps the tile for another [`ACK_WAIT`].
    pub async fn extend(&self) {
        self.send(AckKind::Progress).await;
    }

    async fn send(&self, kind: AckKind) {
        if let Ok(link) = self.queue.live_link() {
            let _ = link.send(self.subject.clone(), None, kind.into()).await;
        }
    }
}

impl Queue {
    /// On a failure, `tiles` keeps those that are sure not to be in the queue. Others may be lost too.
    pub async fn publish_tiles(
        &self,
        job: JobId,
        film: &Film,
        tiles: &mut Vec<Rows>,
    ) -> Result<(), QueueError> {
        while !tiles.is_empty() {
            let link = self.live_link()?;
            let batch: Vec<Rows> = tiles.drain(..tiles.len().min(PUBLISH_BATCH)).collect();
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
                    let ack = link.jetstream.publish(subjects::tiles(job), payload).await;
                    acks.push(ack.doing("publish a tile")?.into_future());
                }
            }
            let mut outcome = Ok(());
            for (rows, ack) in batch.into_iter().zip(join_all(acks).await) {
                if let Err(error) = ack {
                    tiles.extend((error.kind() != PublishErrorKind::TimedOut).then_some(rows));
                    outcome = Err(error);
                }
            }
            outcome.doing("publish a tile")?;
        }
        Ok(())
    }

    /// Up to `most` tiles that are waiting now. No pull stays open, so a worker is never sent a tile
    /// of a job that it has since been taken off.
    pub async fn pull_tiles(&self, job: JobId, most: usize) -> Result<Vec<Delivery>, QueueError> {
        let link = self.live_link()?;
        let inbox = link.client.new_inbox();
        let mut replies = link.subscribe(inbox.clone()).await?;
        let most = self
            .pull(
                &link,
                [TILE_STREAM, &job.to_string()],
                &inbox,
                most,
                json!({"no_wait": true}),
            )
            .await?;
        let mut deliveries = Vec::new();
        while deliveries.len() < most
            && let Ok(Some(message)) = tokio::time::timeout(CALL_TIMEOUT, replies.next()).await
        {
            // A status ends the batch: the queue is empty, or is not there.
            if message.status.is_some() {
                self.learn_limit(&message);
                break;
            }
            deliveries.extend(self.delivery(&link, message));
        }
        Ok(deliveries)
    }

    fn delivery(&self, link: &Link, message: async_nats::Message) -> Option<Delivery> {
        let message = jetstream::Message {
            message,
            context: link.jetstream.clone(),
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
            rows: tile
                .as_ref()
                .ok()
                .map(Tile::reel_rows)
                .or_else(|| Tile::reel_rows_in(&message.payload)),
            tile,
            attempt: message.info().ok()?.delivered as u64,
            receipt: Receipt {
                queue: self.clone(),
                subject: message.reply.clone()?,
            },
        })
    }
}
