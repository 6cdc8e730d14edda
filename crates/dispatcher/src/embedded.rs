//! A farm without a cluster: the operator's dispatcher and a stitcher, both in this process, and
//! whichever workers have joined NATS.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use prometheus::Registry;
use quatfarm_protocol::{FarmId, Job, JobId, Stored};
use quatfarm_queue::{NatsOptions, Queue, Role, process_id};
use quatfarm_scene::{Film, Manifest, Revision, Scheduling};
use quatfarm_scheduler::{JobStatus, Outcome, Policy, Submission};
use quatfarm_stitcher::Stitcher;
use quatfarm_store::{Output, Store};
use tempfile::TempDir;
use tokio::{sync::watch, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{Dispatcher, Snapshot, Wanted};

const NAMESPACE: &str = "local";
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Frames come nearly in order, so a look ends after this many that are not there.
const MOST_GAPS: usize = 256;
/// Two heartbeats, in which workers learn that their tiles are no longer wanted.
const LAST_ORDERS: Duration = Duration::from_millis(600);

pub struct EmbeddedFarm {
    queue: Queue,
    wanted: watch::Sender<Wanted>,
    snapshots: watch::Receiver<Snapshot>,
    stop: CancellationToken,
    tasks: JoinSet<anyhow::Result<()>>,
    store: Store,
    _folder: TempDir,
}

pub struct Finished {
    pub stored: Stored,
    /// Its workers traced other renders meanwhile.
    pub shared: bool,
}

impl EmbeddedFarm {
    pub async fn start(options: &NatsOptions) -> anyhow::Result<Self> {
        let queue = Queue::connect(options, Role::Dispatcher).await?;
        let folder = tempfile::Builder::new()
            .prefix("quatfarm-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let store = Store::in_folder(folder.path().into())?;
        let (registry, stop) = (Registry::new(), CancellationToken::new());
        // On a slow link, heartbeats would wait behind the results.
        let results = Queue::connect(options, Role::Stitcher).await?;
        let stitcher = Stitcher::new(results, store.clone(), NAMESPACE, &registry)?.private();
        let wanted = watch::Sender::new(Some(Vec::new()));
        let (dispatcher, snapshots) =
            Dispatcher::new(queue.clone(), wanted.subscribe(), &registry)?;
        let mut tasks = JoinSet::new();
        let (dispatcher, stopped) = (
            dispatcher.with_private_stitcher(stitcher.id()),
            stop.clone(),
        );
        tasks.spawn(async move {
            stopped
                .run_until_cancelled(dispatcher.run(FarmId::default()))
                .await;
            Ok(())
        });
        let stopped = stop.clone();
        tasks.spawn(async move { Ok(stitcher.run(stopped).await?) });
        Ok(Self {
            queue,
            wanted,
            snapshots,
            stop,
            tasks,
            store,
            _folder: folder,
        })
    }

    /// Renders the frames of `files`, and moves each to its path as it comes.
    pub async fn render(
        &mut self,
        manifest: &Manifest,
        mut files: BTreeMap<u32, PathBuf>,
        hear: impl FnMut(JobStatus),
    ) -> anyhow::Result<Finished> {
        let (render, store) = (&manifest.render, self.store.clone());
        // A path that cannot be written should cost no render.
        files
            .values()
            .next()
            .map(|path| Output::create(path))
            .transpose()?;
        let job = new_job(&manifest.name, &render.film, false);
        store.note_handed_over(
            job.id,
            render
                .film
                .numbers()
                .filter(|number| !files.contains_key(number)),
        );
        let mut rendering = std::pin::pin!(self.run(job.clone(), render.scheduling.clone(), hear));
        loop {
            let outcome = timeout(LOOK_EVERY, &mut rendering).await.ok();
            let (mut come, mut gaps) = (Vec::new(), 0);
            for (&number, path) in &files {
                match store.hand_over(&job, number, path).await? {
                    true => come.push(number),
                    false if outcome.is_none() && gaps == MOST_GAPS => break,
                    false => gaps += 1,
                }
            }
            come.iter().for_each(|number| drop(files.remove(number)));
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
    }

    /// Renders and stores the film, and throws it away.
    pub async fn time(&mut self, film: &Film, scheduling: Scheduling) -> anyhow::Result<Finished> {
        self.run(new_job("trial", film, true), scheduling, |_| {})
            .await
    }

    async fn run(
        &mut self,
        job: Job,
        scheduling: Scheduling,
        mut hear: impl FnMut(JobStatus),
    ) -> anyhow::Result<Finished> {
        let id = job.id;
        let policy = Policy {
            scheduling,
            ..Policy::default()
        };
        self.wanted
            .send_replace(Some(vec![Submission { job, policy }]));
        loop {
            tokio::select! {
                changed = self.snapshots.changed() => changed?,
                Some(ended) = self.tasks.join_next() => ended??,
                refusal = self.queue.refusal() => bail!(refusal),
            }
            let status = self
                .snapshots
                .borrow_and_update()
                .job_status(id)
                .unwrap_or_default();
            match status.outcome {
                Some(Outcome::Stored(stored)) => {
                    return Ok(Finished {
                        stored,
                        shared: status.shared,
                    });
                }
                Some(Outcome::BadTile(cause)) => bail!(cause),
                None => hear(status),
            }
        }
    }

    /// Leaves nothing in NATS, and gives up the dispatch lock.
    pub async fn close(mut self) {
        let last = self
            .wanted
            .send_replace(Some(Vec::new()))
            .unwrap_or_default();
        let snapshot = self.snapshots.borrow().clone();
        if snapshot.halt.is_none()
            && snapshot
                .jobs
                .values()
                .any(|job_status| job_status.outcome.is_none())
        {
            tokio::time::sleep(LAST_ORDERS).await;
        }
        self.stop.cancel();
        while self.tasks.join_next().await.is_some() {}
        for submission in last {
            // If NATS is away, the next dispatcher sweeps these up.
            let _ = self.queue.close_queue(submission.job.id).await;
            let _ = self.queue.discard_results(submission.job.id).await;
        }
    }
}

fn new_job(name: &str, film: &Film, trial: bool) -> Job {
    Job {
        id: JobId::new(FarmId::default(), &process_id(name), film, trial),
        namespace: NAMESPACE.into(),
        name: name.into(),
        film: film.clone(),
        revision: Revision,
        was_under_way: false,
    }
}
