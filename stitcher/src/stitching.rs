//! A session's course, from looking at the store to reporting the outcome.

use std::time::{Duration, Instant};

use quatfarm_protocol::{Progress, StitchState, Stored};
use quatfarm_queue::Report;
use quatfarm_store::{Ledger, StoreError, room};
use tokio::time::sleep;

use crate::{
    canvas::Canvas,
    collector::{Collector, Tally},
    session::Session,
};

/// The time to store what is held once the job is taken away. What is not stored stays in NATS.
const LAST_WRITES: Duration = Duration::from_secs(5);
const READ_AGAIN: Duration = Duration::from_millis(100);
/// One failure to read is a server that restarts. So many in a row are worth saying.
const FAILURES_TO_REPORT: u32 = 3;
const READ_AGAIN_LATER: Duration = Duration::from_millis(500);
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(10);
const REPORT_EVERY: Duration = Duration::from_millis(500);

impl Session {
    /// Runs until `stop`, also after the image is stored: the dispatcher may not have heard yet.
    /// Returns whether nothing of the job is left in the store's segments.
    pub async fn run(self) -> bool {
        let work = async {
            let (store, id) = (&self.context.store, self.job.id);
            let ledger = self.retrier.insist(|| store.ledger(id)).await;
            let mut tally = Tally::new(ledger.unwrap_or_else(|| Ledger::new(&self.job)));
            let Some(stored) = self.stitch(&mut tally).await else {
                if self.record(&mut tally.ledger).await && !tally.ledger.counted.is_empty() {
                    let _ = store.put_ledger(id, &tally.ledger).await;
                }
                return false;
            };
            self.context.store.settle(&self.job).await;
            tracing::info!(job = %self.job.id, url = stored.url, bytes = stored.bytes, "image stored");
            self.stage.send_replace(Some(StitchState::Stored(stored)));
            // Whatever fails here is swept up later.
            let _ = self.context.queue.discard_results(self.job.id).await;
            let tidy = self.record(&mut tally.ledger).await && store.discard_work(id).await.is_ok();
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

    /// Says whether it worked.
    async fn record(&self, ledger: &mut Ledger) -> bool {
        let outcome = self
            .context
            .store
            .record(ledger, Some(&self.job.film))
            .await;
        outcome.inspect_err(|error| tracing::warn!(job = %self.job.id, "cannot record what the render used: {error}")).is_ok()
    }

    async fn keep_reporting(&self) {
        let (mut stages, mut troubles) = (self.stage.subscribe(), self.retrier.trouble());
        loop {
            let stage = match (
                stages.borrow_and_update().clone(),
                troubles.borrow_and_update().clone(),
            ) {
                (stored @ Some(StitchState::Stored(_)), _) => stored,
                (stage, trouble) => trouble.map(StitchState::Blocked).or(stage),
            };
            if let Some(stage) = stage {
                let progress = Progress {
                    stitcher: self.context.id.clone(),
                    job: self.job.id,
                    stage,
                };
                self.context.queue.report(&Report::Progress(progress)).await;
                sleep(SHORTEST_REPORT_GAP).await;
            }
            tokio::select! {
                _ = stages.changed() => {}
                _ = troubles.changed() => {}
                () = sleep(REPORT_EVERY) => {}
            }
        }
    }

    /// What the store has, and the size of the finished frames.
    async fn look(&self) -> Result<(Canvas, u64), StoreError> {
        let (store, job) = (&self.context.store, &self.job);
        let (frames, segments) = futures::try_join!(store.frames(job), store.segments(job.id))?;
        let bytes = frames.values().sum();
        let canvas = Canvas::new(job.film.clone(), frames.into_keys(), segments);
        let needed = room::certain_bytes(&job.film, job.film.reel().len() - canvas.done().len());
        match room::shortfall(needed, store.free_bytes()) {
            Some(shortfall) => Err(StoreError::Full(shortfall)),
            None => Ok((canvas, bytes)),
        }
    }

    /// `None` if it is stopped first.
    async fn stitch(&self, tally: &mut Tally) -> Option<Stored> {
        let (store, job) = (&self.context.store, &self.job);
        let mut failures = 0;
        loop {
            let (canvas, bytes) = self.retrier.insist(|| self.look()).await;
            tally.bytes_stored = bytes;
            if canvas.is_stored() {
                break;
            }
            let tried = Instant::now();
            let outcome = Collector::new(self, tally, canvas).run().await;
            let has_lasted = tried.elapsed() > LAST_WRITES;
            failures = if has_lasted { 0 } else { failures } + u32::from(outcome.is_err());
            let trouble = match outcome {
                Ok(true) if job.film.is_still() => break,
                // Someone may have moved a frame since it was stored.
                Ok(true) => continue,
                Ok(false) => None,
                Err(error) => (failures >= FAILURES_TO_REPORT).then(|| error.to_string()),
            };
            if let Some(cause) = trouble.as_ref().filter(|_| failures == FAILURES_TO_REPORT) {
                tracing::warn!(job = %job.id, "{cause}; trying again");
            }
            let pause = if trouble.is_some() {
                READ_AGAIN_LATER
            } else {
                READ_AGAIN
            };
            self.stage.send_replace(trouble.map(StitchState::CutOff));
            self.stop.run_until_cancelled(sleep(pause)).await;
            self.stop
                .run_until_cancelled(self.context.queue.connected())
                .await;
            if self.stop.is_cancelled() {
                return None;
            }
        }
        Some(Stored {
            url: store.output_url(job),
            bytes: tally.bytes_stored,
            empty: !tally.hit && tally.frames_stored == job.film.count(),
            found: tally.frames_stored == 0 && tally.ledger.totals.workers.is_empty(),
            totals: tally.ledger.totals.clone(),
        })
    }
}
