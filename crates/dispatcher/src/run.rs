//! The dispatcher's loop: listen, decide, act, and tell the owner.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use futures::{FutureExt, Stream, StreamExt, future::join_all};
use prometheus::Registry;
use quatfarm_protocol::{JobId, StitchState};
use quatfarm_queue::{DispatchLock, Queue, QueueError, Report};
use quatfarm_scheduler::{Decisions, Farm, Wait};
use tokio::{sync::watch, time::sleep};

use crate::{Snapshot, Wanted, janitor, metrics::Metrics};

/// Reports that come within this time are decided on together.
const SHORTEST_ROUND: Duration = Duration::from_millis(2);
const ROUND_WITH_WORK: Duration = Duration::from_millis(20);
const ROUND_AT_REST: Duration = Duration::from_millis(500);
const SNAPSHOT_EVERY: Duration = Duration::from_millis(100);
const SWEEP_EVERY: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(250);
/// Time for everyone to answer a roll call, so that seats and stitchers stay as they were.
const ROLL_CALL: Duration = Duration::from_millis(150);

pub struct Dispatcher {
    queue: Queue,
    farm: Farm,
    wanted: watch::Receiver<Wanted>,
    submitted: BTreeSet<JobId>,
    snapshot: watch::Sender<Snapshot>,
    snapshot_due: Instant,
    metrics: Metrics,
    private_stitcher: Option<String>,
    /// Kept through any fault of NATS, or a dispatcher that waits would take the farm.
    lock: Option<DispatchLock>,
}

impl Dispatcher {
    pub fn new(
        queue: Queue,
        mut wanted: watch::Receiver<Wanted>,
        registry: &Registry,
    ) -> prometheus::Result<(Self, watch::Receiver<Snapshot>)> {
        let (snapshot, snapshots) = watch::channel(Snapshot::default());
        wanted.mark_changed();
        let dispatcher = Self {
            queue,
            farm: Farm::default(),
            wanted,
            submitted: BTreeSet::new(),
            snapshot,
            snapshot_due: Instant::now(),
            metrics: Metrics::register(registry)?,
            private_stitcher: None,
            lock: None,
        };
        Ok((dispatcher, snapshots))
    }

    /// Uses this stitcher and no other.
    pub fn with_private_stitcher(self, id: &str) -> Self {
        Self {
            private_stitcher: Some(id.into()),
            ..self
        }
    }

    /// Runs until it is dropped, or the sender of `wanted` is. It may be dropped at any moment.
    pub async fn run(mut self) {
        while self.wanted.clone().wait_for(Option::is_some).await.is_ok()
            && self.wanted.has_changed().is_ok()
        {
            let halt = match self.serve_a_turn().await {
                Ok(()) => Wait::OtherDispatcher,
                Err(error) => Wait::Nats(error.to_string()),
            };
            // Whatever happened in the meantime, the queues are rebuilt from the stitchers' word.
            for job in self.farm.open_jobs() {
                self.farm.queue_lost(job);
            }
            if self.snapshot.borrow().halt.as_ref() != Some(&halt) {
                tracing::warn!("{halt}");
            }
            self.take_wanted();
            self.share(Some(halt));
            sleep(RETRY).await;
        }
    }

    /// Returns when the lock is another dispatcher's, or NATS fails.
    async fn serve_a_turn(&mut self) -> Result<(), QueueError> {
        // At start the connection is a moment away, and that is not worth reporting.
        let _ = tokio::time::timeout(RETRY, self.queue.connected()).await;
        if !self.has_turn() {
            self.lock = self.queue.take_dispatch_lock().await?;
        }
        if !self.has_turn() {
            return Ok(());
        }
        self.queue.ensure_streams().await?;
        let reports = self.queue.reports().await?;
        self.queue.call_roll().await;
        sleep(ROLL_CALL).await;
        self.dispatch(reports).await
    }

    fn has_turn(&self) -> bool {
        self.lock.as_ref().is_some_and(|lock| !lock.is_lost())
    }

    async fn dispatch(
        &mut self,
        mut reports: impl Stream<Item = Report> + Unpin,
    ) -> Result<(), QueueError> {
        tracing::info!("dispatching");
        let mut sweep_due = Instant::now();
        while self.has_turn() && self.wanted.has_changed().is_ok() {
            // Heartbeats first: after a slow round they are waiting, and their senders are not dead.
            while let Some(Some(report)) = reports.next().now_or_never() {
                self.hear(report);
            }
            self.take_wanted();
            let decisions = self.farm.decide(Instant::now());
            if Instant::now() >= self.snapshot_due {
                self.share(None);
            }
            self.act(decisions).await?;
            if Instant::now() >= sweep_due {
                janitor::sweep(&self.queue, &self.farm).await?;
                sweep_due = Instant::now() + SWEEP_EVERY;
            }

            sleep(SHORTEST_ROUND).await;
            let round = if self.submitted.is_empty() {
                ROUND_AT_REST
            } else {
                ROUND_WITH_WORK
            };
            tokio::select! {
                Some(report) = reports.next() => self.hear(report),
                _ = self.wanted.changed() => self.wanted.mark_changed(),
                () = sleep(round) => {}
            }
        }
        Ok(())
    }

    fn hear(&mut self, report: Report) {
        let now = Instant::now();
        match report {
            Report::Worker(report) => self.farm.hear_worker(report, now),
            Report::Stitcher(report) => {
                if self.private_stitcher.as_ref() == report.private.then_some(&report.id) {
                    self.farm.hear_stitcher(report, now);
                }
            }
            Report::Progress(progress) => {
                if matches!(progress.stage, StitchState::Stored(_)) {
                    self.snapshot_due = now;
                }
                self.farm.hear_progress(progress, now);
            }
        }
    }

    fn take_wanted(&mut self) {
        let wanted = self.wanted.borrow_and_update();
        let Some(submissions) = wanted.as_ref().filter(|_| wanted.has_changed()) else {
            return;
        };
        let submitted = submissions
            .iter()
            .map(|submission| submission.job.id)
            .collect();
        for job in self.submitted.difference(&submitted) {
            self.farm.withdraw(*job);
        }
        for submission in submissions {
            let known = self.farm.submission(submission.job.id);
            if known.is_none_or(|known| known.policy != submission.policy) {
                self.farm.submit(submission.clone());
            }
        }
        self.submitted = submitted;
        self.snapshot_due = Instant::now();
    }

    async fn act(&mut self, decisions: Decisions) -> Result<(), QueueError> {
        let (queue, farm) = (&self.queue, &self.farm);
        // Stitchers first, so that they look at the store while the queues are being made.
        for (id, order) in &decisions.stitcher_orders {
            queue.order_stitcher(id, order).await;
        }
        all_of(decisions.open.iter().map(|job| queue.open_queue(*job))).await?;
        for (job, tiles) in &decisions.publish {
            if let Some(submission) = farm.submission(*job) {
                queue
                    .publish_tiles(*job, &submission.job.film, tiles)
                    .await?;
                self.metrics.tiles_published.inc_by(tiles.len() as u64);
            }
        }
        self.metrics.tiles_retried.inc_by(decisions.copies as u64);
        for (id, orders) in &decisions.worker_orders {
            queue.order_worker(id, orders).await;
        }
        all_of(decisions.close.iter().map(|job| queue.close_queue(*job))).await?;
        let waiting = all_of(decisions.probe.iter().map(|job| queue.tiles_waiting(*job))).await?;
        for (job, waiting) in decisions.probe.into_iter().zip(waiting) {
            self.farm.hear_queue(job, waiting, Instant::now());
        }
        Ok(())
    }

    fn share(&mut self, halt: Option<Wait>) {
        let now = Instant::now();
        let snapshot = Snapshot {
            jobs: self.farm.job_statuses(now).collect(),
            workers: self
                .farm
                .workers()
                .filter(|_| halt.is_none())
                .cloned()
                .collect(),
            halt,
        };
        self.metrics.count_workers(&snapshot.workers);
        self.snapshot.send_replace(snapshot);
        self.snapshot_due = now + SNAPSHOT_EVERY;
    }
}

async fn all_of<T>(
    calls: impl Iterator<Item = impl Future<Output = Result<T, QueueError>>>,
) -> Result<Vec<T>, QueueError> {
    join_all(calls).await.into_iter().collect()
}
