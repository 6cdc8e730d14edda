//! A farm without a cluster: the operator's dispatcher and a stitcher, both in this process, and
//! whichever workers have joined NATS.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use prometheus::Registry;
use quatfarm_dispatch::{Job, JobId, Outcome, Policy, Standing, Stored, Submission};
use quatfarm_dispatcher::{Dispatcher, Snapshot, Wanted};
use quatfarm_queue::{NatsOptions, Queue, Role, process_id};
use quatfarm_scene::{Film, Revision, Scheduling};
use quatfarm_stitcher::{Stitcher, Store};
use tempfile::TempDir;
use tokio::{sync::watch, task::JoinSet, time::Instant};
use tokio_util::sync::CancellationToken;

const NAMESPACE: &str = "local";
/// A wait that is shorter is not worth a line.
const QUIET: Duration = Duration::from_secs(1);
/// Two heartbeats, in which workers learn that their tiles are no longer wanted.
const LAST_ORDERS: Duration = Duration::from_millis(600);

pub struct Lan {
    queue: Queue,
    wanted: watch::Sender<Wanted>,
    snapshots: watch::Receiver<Snapshot>,
    stop: CancellationToken,
    tasks: JoinSet<anyhow::Result<()>>,
    store: TempDir,
}

pub struct Finished {
    pub stored: Stored,
    /// Its workers traced other renders meanwhile.
    pub shared: bool,
}

impl Lan {
    pub async fn start(options: &NatsOptions) -> anyhow::Result<Self> {
        let queue = Queue::connect(options, Role::Dispatcher).await?;
        let store = tempfile::Builder::new()
            .prefix("quatfarm-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let (registry, stop) = (Registry::new(), CancellationToken::new());
        let stitcher = Stitcher::new(
            queue.clone(),
            Store::in_folder(store.path().into())?,
            NAMESPACE,
            &registry,
        )?
        .private();
        let wanted = watch::Sender::new(Some(Vec::new()));
        let (dispatcher, snapshots) =
            Dispatcher::new(queue.clone(), wanted.subscribe(), &registry)?;
        let mut tasks = JoinSet::new();
        let (dispatcher, stopped) = (
            dispatcher.with_private_stitcher(stitcher.id()),
            stop.clone(),
        );
        tasks.spawn(async move {
            stopped.run_until_cancelled(dispatcher.run()).await;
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
        })
    }

    /// Where renders of this name are stored. It lasts as long as the farm.
    pub fn folder_of(&self, name: &str) -> PathBuf {
        self.store.path().join(NAMESPACE).join(name)
    }

    /// Says on standard error what it waits for.
    pub async fn render(
        &mut self,
        name: &str,
        film: &Film,
        scheduling: Scheduling,
        bar: &indicatif::ProgressBar,
    ) -> anyhow::Result<Finished> {
        let id = JobId::new(&process_id(name), film);
        let job = Job {
            id,
            namespace: NAMESPACE.into(),
            name: name.into(),
            film: film.clone(),
            revision: Revision,
            trial: false,
        };
        let policy = Policy {
            scheduling,
            ..Policy::default()
        };
        self.wanted
            .send_replace(Some(vec![Submission { job, policy }]));
        let (started, mut said) = (Instant::now(), None);
        loop {
            tokio::select! {
                changed = self.snapshots.changed() => changed?,
                Some(ended) = self.tasks.join_next() => ended??,
            }
            let Standing {
                rows_done,
                workers,
                wait,
                outcome,
                shared,
                ..
            } = self
                .snapshots
                .borrow_and_update()
                .standing(id)
                .unwrap_or_default();
            match outcome {
                Some(Outcome::Stored(stored)) => {
                    return Ok(Finished { stored, shared });
                }
                Some(Outcome::BadTile(cause)) => bail!(cause),
                None => {}
            }
            bar.set_position(rows_done.unwrap_or(0).into());
            bar.set_message(format!("{workers} workers"));
            if let Some(wait) =
                wait.filter(|wait| started.elapsed() > QUIET && said.as_ref() != Some(wait))
            {
                bar.suspend(|| eprintln!("{name}: {wait}"));
                said = Some(wait);
            }
        }
    }

    /// Leaves nothing in NATS, and ends this dispatcher's turn.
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
                .any(|standing| standing.outcome.is_none())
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
