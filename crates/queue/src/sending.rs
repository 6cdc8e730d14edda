//! A worker's results on their way into NATS.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use async_nats::{
    Request,
    jetstream::{publish::PublishAck, response::Response},
};
use bytes::Bytes;
use futures::{StreamExt, stream::FuturesUnordered};
use quatfarm_protocol::JobId;
use tokio::time::{sleep, timeout};

use crate::{
    BandResult, Queue,
    connection::CALL_TIMEOUT,
    error::{Doing, QueueError},
    pieces::OVERHEAD_BYTES,
    subjects,
    uplink::Place,
};

pub const MOST_PIECE_BYTES: usize = 1 << 20;
const RESEND_AFTER: Duration = Duration::from_millis(250);

impl Queue {
    /// Returns when the server has stored every piece, with the time for which the link could take no other result.
    /// It tries for as long as it takes: a full stream is how a slow store holds workers back. Safe to cancel.
    pub async fn publish_result(&self, job: JobId, result: &BandResult) -> Duration {
        let turn = self.uplink.turn.lock().await;
        let message_bytes = self.link().client.max_payload().min(MOST_PIECE_BYTES);
        let most_bytes = message_bytes.saturating_sub(OVERHEAD_BYTES).max(1);
        let (attempt, started, mut offset) = (fastrand::u64(..), Instant::now(), 0);
        let mut sending = FuturesUnordered::new();
        while offset < result.data.len() {
            tokio::select! {
                biased;
                Some(()) = sending.next() => {}
                place = self.uplink.place(most_bytes.min(result.data.len() - offset)) => {
                    let piece = result.piece(attempt, offset, place.bytes);
                    offset += place.bytes;
                    sending.push(self.insist(job, piece, place));
                }
            }
        }
        drop(turn);
        let on_link = started.elapsed();
        sending.collect::<()>().await;
        on_link
    }

    async fn insist(&self, job: JobId, piece: Bytes, place: Place<'_>) {
        let mut has_warned = false;
        while let Err(error) = self.publish_piece(job, piece.clone(), &place).await {
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("cannot publish a result: {error}; trying again");
            }
            sleep(RESEND_AFTER).await;
        }
    }

    async fn publish_piece(
        &self,
        job: JobId,
        piece: Bytes,
        place: &Place<'_>,
    ) -> Result<(), QueueError> {
        let (link, mut departure) = (self.live_link()?, place.depart());
        let request = Request::new().payload(piece).timeout(None);
        let mut answer = pin!(link.client.send_request(subjects::results(job), request));
        let answer = loop {
            match timeout(CALL_TIMEOUT, &mut answer).await {
                Err(_) if place.is_in_line(&mut departure) => {}
                answer => break answer,
            }
        };
        place.note_end(departure, answer.is_ok());
        let answer = answer.doing("hear from NATS")?.doing("reach the stream")?;
        match serde_json::from_slice(&answer.payload).doing("read the answer")? {
            Response::<PublishAck>::Ok(_) => Ok(()),
            Response::Err { error } => Err(QueueError(error.to_string())),
        }
    }
}
