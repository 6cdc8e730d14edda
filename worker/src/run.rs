//! The worker's loop. It only keeps the books; tracing and sending run beside it, so heartbeats
//! never wait for a tile.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::Fuse, future::FusedFuture};
use prometheus::Registry;
use quatfarm_dispatch::{JobId, Spent, TileFailure, TileRef, WorkerProfile, WorkerReport};
use quatfarm_queue::{ACK_WAIT, Delivery, Order, Queue, QueueError, Report, process_id};
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinSet,
    time::{Instant, interval, sleep_until, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Tracer,
    health::{Streak, self_check},
    holding::{Holding, Step, Ticket},
    metrics::Metrics,
    pace::Pace,
    tile_task::{Event, TileTask, Workshop},
};

const HEARTBEAT_BUSY: Duration = Duration::from_millis(250);
const HEARTBEAT_IDLE: Duration = Duration::from_secs(1);
/// Orders wake a worker when tiles are published. This finds tiles that were handed back.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const LAST_SENDS: Duration = Duration::from_secs(2);
/// A tile that was handed out this often is killing its workers before they can say so.
const MOST_DELIVERIES: u64 = 30;
const MOST_REFUSED: usize = 256;
const ADAPTER_CHARS: usize = 100;

pub struct Identity {
    /// The pod or machine.
    pub name: String,
    pub pool: String,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("this worker is taking itself out of service: {0}")]
    OutOfService(String),
    #[error(transparent)]
    Queue(#[from] QueueError),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

pub struct Worker {
    workshop: Arc<Workshop>,
    events: mpsc::UnboundedReceiver<(Ticket, Event)>,
    tasks: JoinSet<()>,
    holding: Holding,
    pace: Pace,
    streak: Streak,
    pulling: Vec<JobId>,
    one_at_a_time: Vec<JobId>,
    refused: VecDeque<JobId>,
    failures: Vec<TileFailure>,
    sent_seconds: f64,
    found_nothing: bool,
    pull_due: Instant,
    resting_until: Instant,
}

impl Worker {
    /// Fails if the tracer cannot draw a test picture.
    pub async fn new(
        queue: Queue,
        tracer: Arc<dyn Tracer>,
        identity: Identity,
        registry: &Registry,
    ) -> Result<Self, WorkerError> {
        self_check(tracer.clone())
            .await
            .map_err(WorkerError::OutOfService)?;
        let (sender, events) = mpsc::unbounded_channel();
        let profile = WorkerProfile {
            id: process_id(&identity.name),
            name: identity.name,
            pool: identity.pool,
            gpu: tracer.is_gpu(),
            adapter: tracer.name().chars().take(ADAPTER_CHARS).collect(),
            version: env!("CARGO_PKG_VERSION").into(),
        };
        tracing::info!(
            id = profile.id,
            adapter = profile.adapter,
            gpu = profile.gpu,
            "worker started"
        );
        let workshop = Workshop {
            queue,
            profile,
            lanes: Semaphore::new(tracer.lanes()),
            tracer,
            events: sender,
            metrics: Metrics::register(registry)?,
        };
        Ok(Self {
            workshop: Arc::new(workshop),
            events,
            tasks: JoinSet::new(),
            holding: Holding::new(),
            pace: Pace::default(),
            streak: Streak::default(),
            pulling: Vec::new(),
            one_at_a_time: Vec::new(),
            refused: VecDeque::new(),
            failures: Vec::new(),
            sent_seconds: 0.0,
            found_nothing: true,
            pull_due: Instant::now(),
            resting_until: Instant::now(),
        })
    }

    /// Works until `stop`, then hands back its tiles and signs off.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), WorkerError> {
        let outcome = self.work(stop).await;
        self.holding.abandon_untraced().await;
        let deadline = Instant::now() + LAST_SENDS;
        while self.holding.len() > 0
            && let Ok(Some((ticket, event))) = timeout_at(deadline, self.events.recv()).await
        {
            let _ = self.hear(ticket, event).await;
        }
        self.heartbeat(true).await;
        self.workshop.queue.flush().await;
        outcome
    }

    async fn work(&mut self, stop: CancellationToken) -> Result<(), WorkerError> {
        let queue = self.workshop.queue.clone();
        let mut orders = queue.worker_orders(&self.workshop.profile.id).await?;
        stop.run_until_cancelled(queue.connected()).await;
        let mut pull = std::pin::pin!(Fuse::terminated());
        let mut extend = interval(ACK_WAIT / 4);
        let mut heartbeat_due = Instant::now();
        let mut was_idle = true;
        loop {
            let may_pull = pull.is_terminated() && self.room() > 0 && !self.pulling.is_empty();
            let pull_due = self.pull_due.max(self.resting_until);
            if may_pull && Instant::now() >= pull_due {
                self.pull_due = Instant::now() + LOOK_AGAIN;
                pull.set(pull_first(queue.clone(), self.wishes()).fuse());
                continue;
            }
            if Instant::now() >= heartbeat_due || self.is_idle() != was_idle {
                was_idle = self.is_idle();
                heartbeat_due = Instant::now()
                    + if was_idle {
                        HEARTBEAT_IDLE
                    } else {
                        HEARTBEAT_BUSY
                    };
                self.heartbeat(false).await;
            }
            tokio::select! {
                () = stop.cancelled() => break,
                pulled = &mut pull => self.accept(pulled).await,
                Some((ticket, event)) = self.events.recv() => self.hear(ticket, event).await?,
                Some(order) = orders.next() => match order {
                    Order::RollCall => heartbeat_due = Instant::now(),
                    Order::Given(orders) => {
                        self.holding.drop_unwanted(&orders.drop);
                        self.holding.set_on_duty(!orders.pull.is_empty());
                        self.pulling = orders.pull;
                        self.one_at_a_time = orders.one_at_a_time;
                        self.pulling.retain(|job| !self.refused.contains(job));
                        self.pull_due = Instant::now();
                    }
                },
                Some(_) = self.tasks.join_next() => {}
                _ = extend.tick() => self.holding.extend_all().await,
                () = sleep_until(if may_pull { pull_due.min(heartbeat_due) } else { heartbeat_due }) => {}
            }
        }
        // Tiles that are on their way here would otherwise wait out their deadline.
        if !pull.is_terminated() {
            for delivery in pull
                .await
                .into_iter()
                .flat_map(|(_, deliveries)| deliveries)
            {
                delivery.receipt.hand_back().await;
            }
        }
        Ok(())
    }

    /// Results that cannot be sent count too, or they would pile up in memory.
    fn room(&self) -> usize {
        let appetite = self.pace.appetite(self.workshop.tracer.lanes());
        let untraced = self.holding.len() - self.holding.count(Step::Sending);
        appetite
            .saturating_sub(untraced)
            .min((2 * appetite).saturating_sub(self.holding.len()))
    }

    /// How many tiles to ask of each job, in order.
    fn wishes(&self) -> Vec<(JobId, usize)> {
        let wish = |&job: &JobId| match self.one_at_a_time.contains(&job) {
            true => (!self.holding.holds(job)).then_some((job, 1)),
            false => Some((job, self.room())),
        };
        self.pulling.iter().filter_map(wish).collect()
    }

    fn is_idle(&self) -> bool {
        self.holding.len() == 0 && (self.found_nothing || self.pulling.is_empty())
    }

    async fn accept(&mut self, pulled: Option<(JobId, Vec<Delivery>)>) {
        self.found_nothing = pulled.is_none();
        let Some((job, deliveries)) = pulled else {
            return;
        };
        self.pull_due = Instant::now();
        for Delivery {
            tile,
            attempt,
            receipt,
        } in deliveries
        {
            let tile = match tile {
                Ok(tile) => tile,
                Err(error) => {
                    self.refuse(job, &error);
                    receipt.hand_back().await;
                    continue;
                }
            };
            let tile_ref = TileRef {
                job,
                rows: tile.reel_rows(),
            };
            if attempt > MOST_DELIVERIES {
                let cause = format!(
                    "it was handed out {attempt} times and never finished; look for workers that crash"
                );
                self.failures.push(TileFailure {
                    tile: tile_ref,
                    cause,
                    is_of_the_scene: false,
                });
                self.resting_until = Instant::now() + LOOK_AGAIN;
                receipt.hand_back().await;
                continue;
            }
            let (ticket, cancel) = self.holding.take(tile_ref, receipt);
            let carried = Spent {
                waiting: self.holding.take_waited(),
                sending: std::mem::take(&mut self.sent_seconds),
                ..Spent::default()
            };
            let workshop = self.workshop.clone();
            self.tasks.spawn(
                TileTask {
                    workshop,
                    ticket,
                    tile: tile_ref,
                    rows: tile.rows,
                    frame: tile.frame,
                    cancel,
                    carried,
                }
                .run(),
            );
        }
    }

    fn refuse(&mut self, job: JobId, error: &QueueError) {
        self.workshop.metrics.count("refused");
        self.pulling.retain(|other| *other != job);
        if !self.refused.contains(&job) {
            tracing::warn!(%job, "handing back tiles that this version cannot trace exactly: {error}");
            self.refused.push_front(job);
            self.refused.truncate(MOST_REFUSED);
        }
    }

    async fn hear(&mut self, ticket: Ticket, event: Event) -> Result<(), WorkerError> {
        let metrics = &self.workshop.metrics;
        match event {
            Event::Tracing => self.holding.advance(ticket, Step::Tracing),
            Event::Traced { cost, seconds } => {
                self.holding.advance(ticket, Step::Sending);
                self.pace.note(cost, seconds);
                self.streak = Streak::default();
                self.pull_due = Instant::now();
            }
            Event::Sent { seconds } => {
                metrics.count("done");
                self.sent_seconds += seconds;
                self.holding.release(ticket, true).await;
                if !self.one_at_a_time.is_empty() {
                    self.pull_due = Instant::now();
                }
            }
            Event::Cancelled => {
                metrics.count("dropped");
                self.holding.release(ticket, false).await;
                self.pull_due = Instant::now();
            }
            Event::TileFailed(failure) => {
                let TileFailure { tile, cause, .. } = &failure;
                metrics.count("failed");
                tracing::warn!(job = %tile.job, "the tile of {} failed: {cause}", tile.rows);
                self.holding.release(ticket, false).await;
                if !failure.is_of_the_scene {
                    self.streak.note_failure(*tile);
                }
                if self.streak.is_too_long() {
                    return Err(WorkerError::OutOfService(format!(
                        "tile after tile fails: {cause}"
                    )));
                }
                self.resting_until = Instant::now() + self.streak.rest();
                self.failures.push(failure);
            }
            Event::TracerFailed(cause) => {
                metrics.count("failed");
                self.holding.release(ticket, false).await;
                return Err(WorkerError::OutOfService(cause));
            }
        }
        Ok(())
    }

    async fn heartbeat(&mut self, leaving: bool) {
        let lanes = self.workshop.tracer.lanes();
        let report = WorkerReport {
            profile: self.workshop.profile.clone(),
            speed: self.pace.speed(lanes),
            tile_seconds: self.pace.tile_seconds(),
            appetite: self.pace.appetite(lanes) as u32,
            idle: self.is_idle(),
            leaving,
            pulling: self.pulling.clone(),
            held: self.holding.refs(),
            refused: self.refused.iter().copied().collect(),
            busy: self.holding.take_busy(),
            failures: std::mem::take(&mut self.failures),
        };
        self.workshop.queue.report(&Report::Worker(report)).await;
    }
}

/// Tiles from the first of the jobs that has any. A failed pull is an empty one: the next will tell.
async fn pull_first(queue: Queue, wishes: Vec<(JobId, usize)>) -> Option<(JobId, Vec<Delivery>)> {
    for (job, most) in wishes {
        let deliveries = queue.pull_tiles(job, most).await.ok()?;
        if !deliveries.is_empty() {
            return Some((job, deliveries));
        }
    }
    None
}
