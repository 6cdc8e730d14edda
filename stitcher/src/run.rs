//! The stitcher's loop: run the sessions that the dispatcher assigns, and tidy the store.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use prometheus::Registry;
use quatfarm_protocol::{
    Job, JobId, Question, ResultId, StitchState, StitcherOrder, StitcherReport,
};
use quatfarm_queue::{Asker, Order, Queue, QueueError, Report, process_id};
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
    time::{interval, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Inventory,
    metrics::Metrics,
    preview::Sketch,
    session::{Session, SessionContext},
};
use quatfarm_store::{Store, StoreError};

const HEARTBEAT: Duration = Duration::from_millis(500);
/// Finds what a stitcher left that died and did not come back.
const LIST_EVERY: Duration = Duration::from_secs(30);
const LIST_AFTER_FAILURE: Duration = Duration::from_secs(3);
const MOST_LEFTOVERS_REPORTED: usize = 10_000;
const MOST_REFUSED: usize = 1024;
const UPLOADS_AT_ONCE: usize = 4;
const LOOKS_AT_ONCE: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum StitcherError {
    #[error(transparent)]
    Queue(#[from] QueueError),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error("a task failed: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

struct Running {
    result: ResultId,
    sketch: Arc<Mutex<Sketch>>,
    stop: CancellationToken,
    stage: watch::Sender<Option<StitchState>>,
    /// The job came back while this session was stopping.
    again: Option<Job>,
}

enum Finished {
    Session { job: JobId, tidy: bool },
    Listing(Result<Vec<JobId>, StoreError>),
    Discard(JobId),
}

pub struct Stitcher {
    private: bool,
    inventory: Option<Arc<Inventory>>,
    /// The keeping of the inventory, and answers that take a look at the store.
    errands: JoinSet<()>,
    context: Arc<SessionContext>,
    sessions: BTreeMap<JobId, Running>,
    leftovers: BTreeSet<JobId>,
    discarding: BTreeSet<JobId>,
    sessions_and_discards: JoinSet<Finished>,
    listing: JoinSet<Finished>,
    store_trouble: watch::Sender<Option<String>>,
    epoch: u64,
    refused: VecDeque<JobId>,
}

impl Stitcher {
    pub fn new(
        queue: Queue,
        store: Store,
        name: &str,
        registry: &Registry,
    ) -> Result<Self, StitcherError> {
        let context = SessionContext {
            id: process_id(name),
            queue,
            store,
            metrics: Metrics::register(registry)?,
            uploads: Semaphore::new(UPLOADS_AT_ONCE),
            thrift: Default::default(),
            preview_budget: Default::default(),
        };
        Ok(Self {
            context: Arc::new(context),
            private: false,
            inventory: None,
            errands: JoinSet::new(),
            sessions: BTreeMap::new(),
            leftovers: BTreeSet::new(),
            discarding: BTreeSet::new(),
            sessions_and_discards: JoinSet::new(),
            listing: JoinSet::new(),
            store_trouble: watch::Sender::new(Some("it has not answered yet".into())),
            epoch: 0,
            refused: VecDeque::new(),
        })
    }

    /// Works only for a dispatcher that names it.
    pub fn private(self) -> Self {
        Self {
            private: true,
            ..self
        }
    }

    pub fn keep_inventory(&mut self, inventory: Inventory) {
        let inventory = self.inventory.insert(Arc::new(inventory)).clone();
        self.errands.spawn(async move { inventory.keep().await });
    }

    pub fn id(&self) -> &str {
        &self.context.id
    }

    /// Why the store could not be listed or written, while it cannot.
    pub fn store_trouble(&self) -> watch::Receiver<Option<String>> {
        self.store_trouble.subscribe()
    }

    /// Works until `stop`, then stores what it holds and signs off.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), StitcherError> {
        let queue = self.context.queue.clone();
        let mut orders = queue.stitcher_orders(&self.context.id).await?;
        let mut questions = queue.questions().await?;
        tracing::info!(
            id = self.context.id,
            store = self.context.store.url(),
            "stitcher started"
        );
        self.list_after(Duration::ZERO);
        stop.run_until_cancelled(queue.connected()).await;
        let mut heartbeats = interval(HEARTBEAT);
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                _ = heartbeats.tick() => self.heartbeat(false).await,
                Some(order) = orders.next() => match order {
                    Order::RollCall => self.heartbeat(false).await,
                    Order::Given((epoch, order)) => self.obey(epoch, order),
                },
                Some((question, asker)) = questions.next() => self.answer(question, asker).await,
                Some(ended) = self.errands.join_next() => ended?,
                Some(finished) = self.sessions_and_discards.join_next() => self.hear(finished?),
                Some(finished) = self.listing.join_next() => self.hear(finished?),
            }
        }
        self.keep(&[], &[]);
        let last_writes = async { while self.sessions_and_discards.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(Duration::from_secs(6), last_writes).await;
        self.heartbeat(true).await;
        queue.flush().await;
        Ok(())
    }

    async fn answer(&mut self, question: Question, asker: Asker) {
        let (Some(inventory), context) = (self.inventory.clone(), self.context.clone()) else {
            return;
        };
        match question {
            Question::Preview(result) => {
                if let Some(running) = self
                    .sessions
                    .values()
                    .find(|running| running.result == result)
                {
                    let preview = running.sketch.lock().expect("it cannot panic").preview();
                    context.queue.answer(asker, &preview).await;
                }
            }
            Question::Holdings { changed } => {
                if let Some(holdings) = inventory.holdings(&context.id, changed) {
                    context.queue.answer(asker, &holdings).await;
                }
            }
            Question::Outputs(results) => drop(self.errands.spawn(async move {
                let looks: Vec<_> = results
                    .iter()
                    .map(|(id, is_thought_there)| inventory.url_of(id, *is_thought_there))
                    .collect();
                if let Ok(urls) = stream::iter(looks)
                    .buffered(LOOKS_AT_ONCE)
                    .try_collect::<Vec<_>>()
                    .await
                {
                    context.queue.answer(asker, &urls).await;
                }
            })),
            Question::Spent(job) => drop(self.errands.spawn(async move {
                if let Ok(ledger) = context.store.ledger(job).await {
                    context
                        .queue
                        .answer(asker, &ledger.map(|ledger| ledger.totals))
                        .await;
                }
            })),
        }
    }

    /// A dispatcher that has been replaced does not know what is wanted now.
    fn obey(&mut self, epoch: u64, order: StitcherOrder) {
        self.epoch = self.epoch.max(epoch);
        match order {
            _ if epoch < self.epoch => {}
            StitcherOrder::Keep { jobs, discard } => self.keep(&jobs, &discard),
            StitcherOrder::Start(id, job) => match serde_json::from_value(job) {
                Ok(job) => self.start(job),
                Err(_) if self.refused.contains(&id) => {}
                Err(error) => {
                    tracing::warn!(job = %id, "refusing a job that this version cannot read: {error}");
                    self.refused.push_front(id);
                    self.refused.truncate(MOST_REFUSED);
                }
            },
        }
    }

    fn start(&mut self, job: Job) {
        match self.sessions.get_mut(&job.id) {
            Some(running) if running.stop.is_cancelled() => running.again = Some(job),
            // A dispatcher that has just started wants to hear the progress again.
            Some(running) => running.stage.send_modify(|_| {}),
            None => {
                let (id, stop, stage) =
                    (job.id, CancellationToken::new(), watch::Sender::new(None));
                let session = Session::new(self.context.clone(), job, stop.clone(), stage.clone());
                self.sessions.insert(
                    id,
                    Running {
                        result: session.job.result(),
                        sketch: session.sketch.clone(),
                        stop,
                        stage,
                        again: None,
                    },
                );
                self.sessions_and_discards.spawn(async move {
                    Finished::Session {
                        job: id,
                        tidy: session.run().await,
                    }
                });
            }
        }
    }

    fn keep(&mut self, jobs: &[JobId], discard: &[JobId]) {
        for (_, running) in self
            .sessions
            .iter_mut()
            .filter(|(job, _)| !jobs.contains(job))
        {
            running.stop.cancel();
            running.again = None;
        }
        for &job in discard {
            if !self.sessions.contains_key(&job) && self.discarding.insert(job) {
                let store = self.context.store.clone();
                self.sessions_and_discards.spawn(async move {
                    let discard = async {
                        // A stitcher that was killed has recorded nothing.
                        if let Some(mut ledger) = store.ledger(job).await? {
                            store.record(&mut ledger, None).await?;
                        }
                        store.discard_work(job).await
                    };
                    if let Err(error) = discard.await {
                        tracing::warn!(%job, "cannot delete unfinished work: {error}");
                    }
                    Finished::Discard(job)
                });
            }
        }
    }

    fn hear(&mut self, finished: Finished) {
        match finished {
            Finished::Session { job, tidy } => {
                if tidy {
                    self.context.store.forget_frames(job);
                    self.leftovers.remove(&job);
                } else {
                    self.leftovers.insert(job);
                }
                if let Some(job) = self.sessions.remove(&job).and_then(|running| running.again) {
                    self.start(job);
                }
            }
            // If it failed, the next listing finds the job again.
            Finished::Discard(job) => {
                self.context.store.forget_frames(job);
                self.discarding.remove(&job);
                self.leftovers.remove(&job);
            }
            Finished::Listing(Ok(jobs)) => {
                self.leftovers = jobs.into_iter().collect();
                self.store_trouble.send_replace(None);
                self.list_after(LIST_EVERY);
            }
            Finished::Listing(Err(error)) => {
                tracing::warn!(
                    "waiting for the store {}: {error}",
                    self.context.store.url()
                );
                self.store_trouble.send_replace(Some(error.to_string()));
                self.list_after(LIST_AFTER_FAILURE);
            }
        }
    }

    fn list_after(&mut self, pause: Duration) {
        let store = self.context.store.clone();
        // A volume can turn read-only. Each write to a bucket is billed, and may be kept as a version.
        let must_write = self.store_trouble.borrow().is_some() || store.free_bytes().is_some();
        let look = async move {
            sleep(pause).await;
            let jobs = store.jobs_with_work().await?;
            if must_write {
                store.check_writable().await?;
            }
            Ok(jobs)
        };
        self.listing.spawn(look.map(Finished::Listing));
    }

    async fn heartbeat(&self, leaving: bool) {
        let active = self
            .sessions
            .iter()
            .filter(|(_, running)| !running.stop.is_cancelled());
        let leftovers = self
            .leftovers
            .iter()
            .filter(|job| !self.sessions.contains_key(job));
        let report = StitcherReport {
            id: self.context.id.clone(),
            leaving,
            private: self.private,
            foreign: false,
            epoch: self.epoch,
            refused: self.refused.iter().copied().collect(),
            jobs: active.map(|(job, _)| *job).collect(),
            leftovers: leftovers.take(MOST_LEFTOVERS_REPORTED).copied().collect(),
        };
        self.context.queue.report(&Report::Stitcher(report)).await;
    }
}
