//! Backlog to replicas: feeds the scaling rules, and hands their plan to each pool's keeper.

mod deployment;
mod keeper;
mod metrics;
mod pods;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use crate::scaling::{Plan, Pool, Scaler, Unfinished, demands};
use k8s_openapi::jiff::Timestamp;
use prometheus::Registry;
use quatfarm_dispatcher::Snapshot;
use quatfarm_protocol::{JobId, WorkerReport};
use quatfarm_scene::Backend;
use quatfarm_scheduler::JobStatus;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::timeout,
};

use self::{
    keeper::{Keeper, Sighting},
    metrics::Metrics,
};
use crate::{
    record::{Identity, Record},
    writer::{Notice, Writer},
};

const PLAN_EVERY: Duration = Duration::from_millis(150);
/// A sweep that was killed leaves its placeholder behind, which must not hold GPUs for ever.
const LONGEST_KEEP: Duration = Duration::from_secs(3600);
const WAITING_NOTICES: usize = 1024;
const NOTICE_TIMEOUT: Duration = Duration::from_secs(10);

struct Link {
    sighting: watch::Receiver<Sighting>,
    target: watch::Sender<Option<u32>>,
}

pub struct Pools {
    links: Vec<Link>,
    scaler: Scaler,
    plan: Option<Plan>,
    plan_due: Instant,
    metrics: Metrics,
    notices: mpsc::Sender<(Identity, Notice)>,
    /// Unfinished jobs that have had their event about the fallback.
    told: BTreeSet<JobId>,
    tasks: JoinSet<()>,
}

impl Pools {
    /// `templates` names the pools' PodTemplates, in the client's own namespace.
    pub fn start(
        templates: &[String],
        writer: Writer,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let mut tasks = JoinSet::new();
        let mut link = |name: &String| {
            let (sighting_sender, sighting) = watch::channel(Sighting::NotYet);
            let (target, target_receiver) = watch::channel(None);
            let keeper = Keeper {
                client: writer.client.clone(),
                name: name.clone(),
                sighting: sighting_sender,
                target: target_receiver,
            };
            tasks.spawn(keeper.run());
            Link { sighting, target }
        };
        let links = templates.iter().map(&mut link).collect();
        let (notices, mut waiting) = mpsc::channel(WAITING_NOTICES);
        tasks.spawn(async move {
            while let Some((about, notice)) = waiting.recv().await {
                let _ = timeout(NOTICE_TIMEOUT, writer.announce(&about, notice)).await;
            }
        });
        Ok(Self {
            links,
            scaler: Scaler::default(),
            plan: None,
            plan_due: Instant::now(),
            metrics: Metrics::register(registry)?,
            notices,
            told: BTreeSet::new(),
            tasks,
        })
    }

    /// Adds what the pools know to a wait for workers.
    pub fn explain(&self, job_status: &mut JobStatus) {
        if let Some(plan) = &self.plan {
            job_status.wait = job_status.wait.take().map(|wait| plan.explain(wait));
        }
    }

    /// Fails if a keeper has panicked.
    pub fn steer<'a>(
        &mut self,
        records: impl Iterator<Item = &'a Record> + Clone,
        snapshot: &Snapshot,
    ) -> Result<(), tokio::task::JoinError> {
        self.tasks.try_join_next().transpose()?;
        let now = Instant::now();
        let unseen = |link: &Link| *link.sighting.borrow() == Sighting::NotYet;
        if now < self.plan_due || self.links.iter().any(unseen) {
            return Ok(());
        }
        self.plan_due = now + PLAN_EVERY;
        let (links, pools): (Vec<&Link>, Vec<Pool>) = (self.links.iter())
            .filter_map(|link| match &*link.sighting.borrow() {
                Sighting::Seen(pool) => Some((link, with_workers(pool.clone(), &snapshot.workers))),
                _ => None,
            })
            .unzip();
        let clock = Timestamp::now();
        let renders: Vec<Unfinished> = (records.clone())
            .filter_map(|record| unfinished(record, snapshot, clock))
            .collect();
        let plan = (self.scaler).plan(&demands(&renders), &pools, snapshot.halt.is_some(), now);
        for (link, pool) in links.into_iter().zip(&pools) {
            let name = &pool.rules.name;
            let planned = &plan.pools[name];
            self.metrics.note(pool, planned);
            if *link.target.borrow() != planned.replicas {
                link.target.send_replace(planned.replicas);
                let (replicas, backlog_seconds) =
                    (planned.replicas, planned.backlog_seconds.ceil());
                tracing::info!(
                    pool = name,
                    replicas,
                    backlog_seconds,
                    stall = planned.stall,
                    "scaling"
                );
            }
        }
        self.metrics.fallen_back.set(plan.fallen_back.len() as i64);
        self.announce_fallback(&plan, records);
        self.plan = Some(plan);
        Ok(())
    }

    fn announce_fallback<'a>(&mut self, plan: &Plan, records: impl Iterator<Item = &'a Record>) {
        let fallen_back: BTreeSet<&JobId> = plan.fallen_back.iter().collect();
        let told = std::mem::take(&mut self.told);
        let cause = plan.stalls(Backend::Gpu).unwrap_or_default();
        for record in records {
            let Some(job) = record.submission().map(|submission| submission.job.id) else {
                continue;
            };
            let notice = || Notice {
                warning: true,
                reason: "FallingBackToCPU".into(),
                note: format!("CPU pods take the work until a GPU pod is ready; {cause}"),
            };
            if told.contains(&job)
                || fallen_back.contains(&job)
                    && self
                        .notices
                        .try_send((record.identity.clone(), notice()))
                        .is_ok()
            {
                self.told.insert(job);
            }
        }
    }
}

/// A worker's heartbeat comes sooner than its pod's readiness, and brings its speed.
fn with_workers(mut pool: Pool, workers: &[WorkerReport]) -> Pool {
    let own = workers
        .iter()
        .filter(|worker| worker.profile.pool == pool.rules.name);
    let speeds: Vec<f64> = own
        .clone()
        .filter(|worker| !worker.idle)
        .filter_map(|worker| worker.speed)
        .collect();
    pool.ready = pool.ready.max(pool.placed.min(own.count() as u32));
    pool.speed = (!speeds.is_empty()).then(|| speeds.iter().sum::<f64>() / speeds.len() as f64);
    pool
}

fn unfinished<'a>(
    record: &'a Record,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Option<Unfinished<'a>> {
    let submission = record.submission()?;
    let since = |time: Option<Timestamp>| {
        let elapsed = time.and_then(|time| now.duration_since(time).try_into().ok());
        elapsed.unwrap_or(Duration::ZERO)
    };
    let may_keep = since(record.created) < LONGEST_KEEP;
    Some(Unfinished {
        submission,
        job_status: snapshot.job_status(submission.job.id).unwrap_or_default(),
        waited: since(record.status.start_time.as_ref().map(|time| time.0)),
        keep: if may_keep { record.keep_workers } else { 0 },
    })
}
