//! Questions to all stitchers. The first answer counts.

use std::{future::ready, time::Duration};

use futures::{Stream, StreamExt};
use quatfarm_protocol::{Question, envelope};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;

use crate::{Queue, QueueError, subjects};

/// Where an answer goes.
pub struct Asker(String);

impl Queue {
    /// `None` if no stitcher answers in time.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        question: &Question,
        patience: Duration,
    ) -> Option<T> {
        let link = self.live_link().ok()?;
        let asking = async {
            let inbox = link.client.new_inbox();
            let mut answers = link.subscribe(inbox.clone()).await.ok()?;
            link.send(subjects::QUESTIONS, Some(inbox), envelope::seal(question))
                .await
                .ok()?;
            envelope::open(&answers.next().await?.payload).ok()
        };
        timeout(patience, asking).await.ok()?
    }

    pub async fn questions(
        &self,
    ) -> Result<impl Stream<Item = (Question, Asker)> + Unpin + use<>, QueueError> {
        let messages = self.listen(subjects::QUESTIONS.into()).await?;
        Ok(messages.filter_map(|message| {
            ready(
                envelope::open(&message.payload)
                    .ok()
                    .zip(message.reply.map(|inbox| Asker(inbox.to_string()))),
            )
        }))
    }

    pub async fn answer(&self, asker: Asker, answer: &impl Serialize) {
        self.tell(asker.0, answer).await;
    }
}
