//! The worker's loop: it tells its [`State`] what happens, and carries out what that decides.
//! Pulling, tracing and sending run beside it, so heartbeats never wait for a tile.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use futures::{FutureExt, Stream, StreamExt, stream};
use prometheus::Registry;
use quatfarm_protocol::{JobId, TileRef, WorkerProfile};
use quatfarm_queue::{ACK_WAIT, Delivery, Order, Queue, QueueError, Receipt, Report, process_id};
use quatfarm_scene::{Frame, Revision};
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinSet,
    time::timeout_at,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Renderer,
    health::self_check,
    holding::Ticket,
    metrics::Metrics,
    state::{Action, Arrival, Input, State},
    tile_task::{Heard, TileContext, TileTask},
};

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
    context: Arc<TileContext>,
    inbox: mpsc::UnboundedReceiver<Heard>,
    tasks: JoinSet<()>,
    /// Each delivery's receipt, and the flag that cancels its tile.
    held: BTreeMap<Ticket, (Receipt, Arc<AtomicBool>)>,
    tickets: Ticket,
    /// A frame keeps what it has worked out, such as its exposures, so its tiles share one copy.
    last_frame: Option<Frame>,
}

impl Worker {
    /// Fails if the renderer cannot draw a test picture.
    pub async fn new(
        queue: Queue,
        renderer: Arc<dyn Renderer>,
        identity: Identity,
        registry: &Registry,
    ) -> Result<Self, WorkerError> {
        self_check(renderer.clone())
            .await
            .map_err(WorkerError::OutOfService)?;
        let (sender, inbox) = mpsc::unbounded_channel();
        let profile = WorkerProfile {
            id: process_id(&identity.name),
            name: identity.name,
            pool: identity.pool,
            gpu: renderer.is_gpu(),
            adapter: renderer.name().chars().take(ADAPTER_CHARS).collect(),
            version: env!("CARGO_PKG_VERSION").into(),
            revision: Revision::NUMBER,
        };
        tracing::info!(
            id = profile.id,
            adapter = profile.adapter,
            gpu = profile.gpu,
            "worker started"
        );
        let context = TileContext {
            queue,
            profile,
            clock: Default::default(),
            lanes: Semaphore::new(renderer.lanes()),
            renderer,
            inbox: sender,
            metrics: Metrics::register(registry)?,
        };
        Ok(Self {
            context: Arc::new(context),
            inbox,
            tasks: JoinSet::new(),
            held: BTreeMap::new(),
            tickets: 0,
            last_frame: None,
        })
    }

    /// Works until `stop`, then hands back its tiles and signs off.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), WorkerError> {
        let context = self.context.clone();
        let orders =
            context
                .queue
                .worker_orders(&context.profile.id)
                .await?
                .map(|order| match order {
                    Order::RollCall => Input::RollCall,
                    Order::Given(orders) => Input::Orders(orders),
                });
        stop.run_until_cancelled(context.queue.connected()).await;
        let stopped = stop.cancelled().map(|()| Input::Stop).into_stream();
        let mut outside = std::pin::pin!(stream::select(orders, stopped));
        let mut state = State::new(
            context.profile.clone(),
            context.renderer.lanes(),
            Instant::now(),
        );
        let mut extended = Instant::now();
        loop {
            let now = Instant::now();
            for action in state.decide(now) {
                self.carry_out(action).await;
            }
            if let Some(outcome) = state.outcome(now) {
                context.queue.flush().await;
                return outcome.map_err(WorkerError::OutOfService);
            }
            // The heartbeat wakes this loop far more often.
            if now - extended >= ACK_WAIT / 4 {
                extended = now;
                for (receipt, _) in self.held.values() {
                    receipt.extend().await;
                }
            }
            if let Ok(input) =
                timeout_at(state.next_wake(now).into(), self.next_input(&mut outside)).await
            {
                state.hear(input, Instant::now());
            }
        }
    }

    /// Safe to cancel.
    async fn next_input(&mut self, outside: &mut (impl Stream<Item = Input> + Unpin)) -> Input {
        while self.tasks.try_join_next().is_some() {}
        let heard = tokio::select! {
            Some(input) = outside.next() => return input,
            Some(heard) = self.inbox.recv() => heard,
        };
        match heard {
            Heard::Tile(ticket, event) => Input::Tile(ticket, event),
            Heard::Pulled(deliveries) => Input::Pulled(
                deliveries
                    .into_iter()
                    .map(|found| self.hold(found))
                    .collect(),
            ),
        }
    }

    fn hold(&mut self, (job, delivery): (JobId, Delivery)) -> Arrival {
        self.tickets += 1;
        self.held
            .insert(self.tickets, (delivery.receipt, Arc::default()));
        let tile = delivery.tile.map_err(|error| error.to_string());
        Arrival {
            ticket: self.tickets,
            job,
            tile,
            rows: delivery.rows,
            attempt: delivery.attempt,
        }
    }

    async fn carry_out(&mut self, action: Action) {
        let context = self.context.clone();
        let mut let_go = |ticket| self.held.remove(&ticket).expect("a tile is let go once").0;
        match action {
            Action::Settle(ticket) => let_go(ticket).settle().await,
            Action::HandBack(ticket) => let_go(ticket).hand_back().await,
            Action::Cancel(ticket) => self.held[&ticket].1.store(true, Ordering::Relaxed),
            Action::Report(report) => context.queue.report(&Report::Worker(*report)).await,
            Action::Count(outcome) => context.metrics.count(outcome),
            Action::Pull(wishes) => {
                self.tasks.spawn(async move {
                    context.tell(Heard::Pulled(pull_first(&context.queue, wishes).await))
                });
            }
            Action::Start(ticket, job, tile, carried) => {
                let (reel_rows, last) = (tile.reel_rows(), self.last_frame.take());
                let frame = last
                    .filter(|last| *last == tile.frame)
                    .unwrap_or(tile.frame);
                let task = TileTask {
                    context,
                    ticket,
                    tile: TileRef {
                        job,
                        rows: reel_rows,
                    },
                    rows: tile.rows,
                    frame: self.last_frame.insert(frame).clone(),
                    cancel: self.held[&ticket].1.clone(),
                    carried,
                };
                self.tasks.spawn(task.run());
            }
        }
    }
}

/// Tiles from the first of the jobs that has any. A failed pull is an empty one: the next will tell.
async fn pull_first(queue: &Queue, wishes: Vec<(JobId, usize)>) -> Vec<(JobId, Delivery)> {
    for (job, most) in wishes {
        match queue.pull_tiles(job, most).await {
            Ok(deliveries) if deliveries.is_empty() => {}
            pulled => {
                return pulled
                    .into_iter()
                    .flatten()
                    .map(|delivery| (job, delivery))
                    .collect();
            }
        }
    }
    Vec::new()
}
