//! One job at one stitcher, from looking at the store to reporting the outcome.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use quatfarm_dispatch::{Job, Progress, Stage, Stored};
use quatfarm_queue::{Queue, Report};
use tokio::{
    sync::{Semaphore, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Store,
    canvas::Canvas,
    collector::{Collector, Tally},
    metrics::Metrics,
    patience::Patience,
};

/// The time to store what is held once the job is taken away. What is not stored stays in NATS.
const LAST_WRITES: Duration = Duration::from_secs(5);
const READ_AGAIN: Duration = Duration::from_millis(100);
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(10);
const REPORT_EVERY: Duration = Duration::from_millis(500);

/// What all of a stitcher's sessions share.
pub struct Bench {
    pub id: String,
    pub queue: Queue,
    pub store: Store,
    pub metrics: Metrics,
    /// Bounds the memory of images that are being uploaded.
    pub uploads: Semaphore,
}

pub struct Session {
    pub bench: Arc<Bench>,
    pub job: Job,
    pub stop: CancellationToken,
    pub stage: watch::Sender<Option<Stage>>,
    pub patience: Patience,
    pub started: Instant,
}

impl Session {
    pub fn new(
        bench: Arc<Bench>,
        job: Job,
        stop: CancellationToken,
        stage: watch::Sender<Option<Stage>>,
    ) -> Self {
        Self {
            bench,
            job,
            stop,
            stage,
            patience: Patience::default(),
            started: Instant::now(),
        }
    }

    /// Runs until `stop`, also after the image is stored: the dispatcher may not have heard yet.
    /// Returns whether nothing of the job is left in the store's segments.
    pub async fn run(self) -> bool {
        let work = async {
            let Some(stored) = self.stitch().await else {
                return false;
            };
            self.bench.store.settle(&self.job).await;
            tracing::info!(job = %self.job.id, url = stored.url, bytes = stored.bytes, "image stored");
            self.stage.send_replace(Some(Stage::Stored(stored)));
            // Whatever fails here is swept up later.
            let _ = self.bench.queue.discard_results(self.job.id).await;
            let tidy = self.bench.store.discard_work(self.job.id).await.is_ok();
            self.stop.cancelled().await;
            tidy
        };
        let grace = async {
            self.stop.cancelled().await;
            sleep(LAST_WRITES).await;
        };
        tokio::select! {
            tidy = work => tidy,
            () = grace => false,
            () = self.keep_reporting() => false,
        }
    }

    async fn keep_reporting(&self) {
        let (mut stages, mut troubles) = (self.stage.subscribe(), self.patience.trouble());
        loop {
            let stage = match (
                stages.borrow_and_update().clone(),
                troubles.borrow_and_update().clone(),
            ) {
                (stored @ Some(Stage::Stored(_)), _) => stored,
                (stage, trouble) => trouble.map(Stage::Blocked).or(stage),
            };
            if let Some(stage) = stage {
                let progress = Progress {
                    stitcher: self.bench.id.clone(),
                    job: self.job.id,
                    stage,
                };
                self.bench.queue.report(&Report::Progress(progress)).await;
                sleep(SHORTEST_REPORT_GAP).await;
            }
            tokio::select! {
                _ = stages.changed() => {}
                _ = troubles.changed() => {}
                () = sleep(REPORT_EVERY) => {}
            }
        }
    }

    /// `None` if it is stopped first.
    async fn stitch(&self) -> Option<Stored> {
        let (store, job) = (&self.bench.store, &self.job);
        let mut tally = Tally::default();
        while !self.stop.is_cancelled() {
            let look = || async { futures::try_join!(store.frames(job), store.segments(job.id)) };
            let (frames, segments) = self.patience.insist(look).await;
            tally.bytes_stored = frames.values().sum();
            let canvas = Canvas::new(job.film.clone(), frames.into_keys(), segments);
            let outcome = if canvas.is_stored() {
                Ok(true)
            } else {
                Collector::new(self, &mut tally, canvas).run().await
            };
            match outcome {
                Ok(true) => {
                    return Some(Stored {
                        url: store.output_url(job),
                        bytes: tally.bytes_stored,
                        empty: !tally.hit && tally.frames_stored == job.film.count(),
                        found: tally.frames_stored == 0 && tally.totals.workers.is_empty(),
                        totals: tally.totals,
                    });
                }
                Ok(false) => {}
                Err(error) => tracing::debug!(job = %job.id, "{error}; trying again"),
            }
            self.stage.send_replace(None);
            self.stop.run_until_cancelled(sleep(READ_AGAIN)).await;
            self.stop
                .run_until_cancelled(self.bench.queue.connected())
                .await;
        }
        None
    }
}
