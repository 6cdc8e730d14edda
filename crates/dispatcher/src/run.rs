//! The dispatcher's loop: listen, decide, act, and tell the owner.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use futures::{FutureExt, Stream, StreamExt, future::join_all};
use prometheus::Registry;
use quatfarm_protocol::{FarmId, JobId, StitchState};
use quatfarm_queue::{DispatchLock, Queue, QueueError, Report};
use quatfarm_scheduler::{Decisions, Farm, Wait};
use tokio::{sync::watch, time::sleep};

use crate::{Snapshot, Wanted, janitor, metrics::Metrics, watchdog::Watchdog};

/// Reports that come within this time are decided on together.
const SHORTEST_ROUND: Duration = Duration::from_millis(2);
/// With very many workers, deciding still leaves most of the time to hearing them.
const REST_PER_DECISION: u32 = 8;
const ROUND_WITH_WORK: Duration = Duration::from_millis(20);
const ROUND_AT_REST: Duration = Duration::from_millis(500);
const SNAPSHOT_EVERY: Duration = Duration::from_millis(100);
const SWEEP_EVERY: Duration = Duration::from_secs(2);
const LONGEST_SWEEP: Duration = Duration::from_secs(1);
const CHECK_STREAMS_EVERY: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(250);
/// A cluster of NATS servers has chosen new leaders by then.
const ELECTION: Duration = Duration::from_secs(10);
/// After an outage, the dispatcher that had the lock gets this long to take it again.
const PRECEDENCE: Duration = Duration::from_secs(4);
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
    lock: Option<DispatchLock>,
    highest_epoch: u64,
    /// What last held up every job, if anything has yet, and since when no call has worked.
    halt: Option<(Option<Wait>, Instant)>,
    /// Another dispatcher had the lock when this one last asked.
    is_second: bool,
    watchdog: Watchdog,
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
            highest_epoch: 0,
            halt: Some((None, Instant::now())),
            is_second: false,
            watchdog: Watchdog::default(),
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
    pub async fn run(mut self, farm: FarmId) {
        self.farm = Farm::new(farm);
        let queue = self.queue.clone();
        while self.wanted.clone().wait_for(Option::is_some).await.is_ok()
            && self.wanted.has_changed().is_ok()
        {
            // At start the connection is a moment away, and that is not worth reporting.
            let _ = tokio::time::timeout(RETRY, queue.connected()).await;
            let mut undone = Decisions::default();
            let outcome = queue.unless_stalled(self.serve_a_turn(&mut undone)).await;
            // The queues stay. A probe finds one that has gone, and a lost tile turns up late.
            undone
                .open
                .iter()
                .for_each(|job| self.farm.queue_lost(*job));
            (undone.publish.iter()).for_each(|(job, tiles)| self.farm.forget_tiles(*job, tiles));
            let halt = match outcome {
                Ok(()) if !self.is_second => continue,
                Ok(()) => Wait::OtherDispatcher,
                // A call that was under way when the server went only times out.
                Err(error) => Wait::Nats(queue.failure().unwrap_or(error).to_string()),
            };
            let (before, mut since) = self.halt.take().unwrap_or((None, Instant::now()));
            if before.as_ref() != Some(&halt) {
                tracing::warn!("{halt}");
            }
            if matches!(halt, Wait::Nats(_)) && since.elapsed() > ELECTION {
                queue.try_another_server();
                since = Instant::now();
            }
            let must_defer = self.is_second && halt != Wait::OtherDispatcher;
            self.halt = Some((Some(halt), since));
            self.take_wanted();
            self.share();
            self.delete_stuck_streams().await;
            if must_defer {
                queue.connected().await;
            }
            sleep(if must_defer { PRECEDENCE } else { RETRY }).await;
        }
    }

    /// Returns when it has lost the lock or cannot get it, or NATS fails. `undone` is then what it had still to do.
    async fn serve_a_turn(&mut self, undone: &mut Decisions) -> Result<(), QueueError> {
        // A newcomer first, so that one on the smaller side of a parted cluster takes no lock.
        if self.lock.is_none() {
            self.queue.ensure_streams().await?;
        }
        if self.epoch().is_none() {
            self.lock = None;
            self.lock = self.queue.take_dispatch_lock(self.highest_epoch).await?;
            self.is_second = self.lock.is_none();
        }
        if self.is_second {
            return Ok(());
        }
        let reports = self.queue.reports().await?;
        self.queue.call_roll().await;
        futures::join!(self.queue.ensure_streams(), sleep(ROLL_CALL)).0?;
        self.dispatch(reports, undone).await
    }

    /// While it holds the lock.
    fn epoch(&self) -> Option<u64> {
        let lock = self.lock.as_ref().filter(|lock| lock.is_held())?;
        (lock.epoch >= self.highest_epoch).then_some(lock.epoch)
    }

    async fn dispatch(
        &mut self,
        mut reports: impl Stream<Item = Report> + Unpin,
        decisions: &mut Decisions,
    ) -> Result<(), QueueError> {
        let (mut sweep_due, mut streams_checked) = (Instant::now(), Instant::now());
        loop {
            // Heartbeats first: after a slow round they are waiting, and their senders are not dead.
            while let Some(Some(report)) =
                tokio::task::coop::unconstrained(reports.next()).now_or_never()
            {
                self.hear(report);
            }
            let Some(epoch) = self.epoch().filter(|_| self.wanted.has_changed().is_ok()) else {
                return Ok(());
            };
            self.take_wanted();
            let started = Instant::now();
            *decisions = self.farm.decide(started);
            if started >= self.snapshot_due {
                self.share();
            }
            let rest = SHORTEST_ROUND
                .max(started.elapsed() * REST_PER_DECISION)
                .min(SNAPSHOT_EVERY);
            let is_a_test = !decisions.probe.is_empty() || self.farm.open_jobs().is_empty();
            self.act(decisions, epoch).await?;
            if is_a_test && self.halt.take().is_some() {
                tracing::info!("dispatching");
            }
            if Instant::now() >= sweep_due {
                self.delete_stuck_streams().await;
                if self.watchdog.has_doubts() || streams_checked.elapsed() >= CHECK_STREAMS_EVERY {
                    self.queue.ensure_streams().await?;
                    streams_checked = Instant::now();
                }
                // It is only tidying, and needs more of a cluster's servers than dispatching does.
                let sweep = janitor::sweep(&self.queue, &self.farm, || self.epoch().is_some());
                if let Ok(Err(error)) = tokio::time::timeout(LONGEST_SWEEP, sweep).await {
                    tracing::debug!("{error}");
                }
                sweep_due = Instant::now() + SWEEP_EVERY;
            }
            if let Some(outage) = self.queue.failure() {
                return Err(outage);
            }

            sleep(rest).await;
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
    }

    async fn delete_stuck_streams(&mut self) {
        if self.queue.outage().is_some() {
            return self.watchdog.forget();
        }
        let (open, now) = (self.farm.open_jobs(), Instant::now());
        if self
            .watchdog
            .is_alarmed(&self.snapshot.borrow(), &open, now)
        {
            match self.queue.unless_stalled(self.queue.delete_streams()).await {
                Ok(()) => tracing::warn!(
                    "NATS has held up a render for long, so its streams are made anew"
                ),
                Err(error) => tracing::debug!("{error}"),
            }
        }
    }

    fn hear(&mut self, report: Report) {
        let now = Instant::now();
        match report {
            Report::Worker(report) => {
                self.metrics.count_seconds(&report, &self.farm);
                self.farm.hear_worker(report, now);
            }
            Report::Stitcher(report) => {
                if self.private_stitcher.as_ref() == report.private.then_some(&report.id) {
                    self.highest_epoch = self.highest_epoch.max(report.epoch);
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
            if let Some(submission) = self.farm.submission(*job) {
                self.metrics.note_withdrawn(&submission.job);
            }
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

    /// Takes the queues to open and the tiles to publish out of `decisions` as they are done.
    async fn act(&mut self, decisions: &mut Decisions, epoch: u64) -> Result<(), QueueError> {
        let (queue, farm) = (&self.queue, &self.farm);
        // Stitchers first, so that they look at the store while the queues are being made.
        for (id, order) in &decisions.stitcher_orders {
            queue.order_stitcher(id, epoch, order).await;
        }
        all_of(decisions.open.iter().map(|job| queue.open_queue(*job))).await?;
        decisions.open.clear();
        for (job, tiles) in &mut decisions.publish {
            if let Some(submission) = farm.submission(*job) {
                let count = tiles.len() as u64;
                queue
                    .publish_tiles(*job, &submission.job.film, tiles)
                    .await?;
                self.metrics.tiles_published.inc_by(count);
            }
        }
        self.metrics.tiles_retried.inc_by(decisions.copies as u64);
        for (id, orders) in &decisions.worker_orders {
            queue.order_worker(id, orders).await;
        }
        all_of(decisions.close.iter().map(|job| queue.close_queue(*job))).await?;
        let waiting = all_of(decisions.probe.iter().map(|job| queue.tiles_waiting(*job))).await?;
        for (job, waiting) in decisions.probe.iter().zip(waiting) {
            match waiting {
                Some(waiting) => self.farm.hear_queue(*job, waiting, Instant::now()),
                None => self.farm.queue_lost(*job),
            }
        }
        Ok(())
    }

    fn share(&mut self) {
        let (now, halt) = (Instant::now(), self.halt.clone().and_then(|(halt, _)| halt));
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
