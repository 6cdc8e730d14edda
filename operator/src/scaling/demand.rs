//! What renders ask of the pools: the work that can run now, and how many pods it can repay.

use std::{collections::BTreeMap, time::Duration};

use quatfarm_scene::Backend;

use quatfarm_protocol::JobId;
use quatfarm_scheduler::{JobStatus, Submission, Wait};

/// A render that no stitcher has looked at by then is queued behind others, not about to be found stored.
const FIRST_LOOK: Duration = Duration::from_secs(3);

/// An unfinished render, as its owner knows it.
pub struct Unfinished<'a> {
    pub submission: &'a Submission,
    pub job_status: JobStatus,
    pub waited: Duration,
    /// Pods to keep for it, whatever its work.
    pub keep: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    pub job: JobId,
    pub namespace: String,
    pub backend: Backend,
    /// Most of it is traced in 64 bits, so a GPU worker would use its CPU.
    pub double: bool,
    /// Tile cost left.
    pub cost: f64,
    /// The most workers that it can use at once.
    pub seats: u32,
    pub namespace_workers: Option<u32>,
    pub keep: u32,
}

impl Unfinished<'_> {
    fn can_run(&self) -> bool {
        let blocked = matches!(
            self.job_status.wait,
            Some(Wait::Nats(_) | Wait::OtherDispatcher | Wait::Stitcher | Wait::Store(_))
        );
        !blocked && !self.submission.policy.suspended && self.job_status.outcome.is_none()
    }

    /// Unknown until a stitcher has looked: the image may be in the store already.
    fn rows_left(&self) -> Option<u32> {
        let rows = self.submission.job.film.reel().len();
        Some(rows.saturating_sub(self.job_status.rows_done?))
    }
}

/// Leaves out the renders that ask for nothing.
pub fn demands(renders: &[Unfinished]) -> Vec<Demand> {
    let places_taken = renders
        .iter()
        .any(|render| render.can_run() && render.rows_left() > Some(0));
    let demand = |render: &Unfinished| {
        let Submission { job, policy } = render.submission;
        let rows = match render.rows_left() {
            _ if !render.can_run() => 0,
            Some(rows) => rows,
            None if places_taken && render.waited >= FIRST_LOOK => job.film.reel().len(),
            None => 0,
        };
        let tiles = rows.div_ceil(job.film.tile_rows(policy.scheduling.tile_rows));
        (rows > 0 || render.keep > 0).then(|| Demand {
            job: job.id,
            namespace: job.namespace.clone(),
            backend: policy.scheduling.backend,
            double: job.film.share_in_f64() > 0.5,
            cost: job.film.cost() * f64::from(rows) / f64::from(job.film.reel().len()),
            seats: tiles.min(policy.scheduling.max_workers.unwrap_or(u32::MAX)),
            namespace_workers: policy.namespace_workers,
            keep: render.keep,
        })
    };
    renders.iter().filter_map(demand).collect()
}

/// Pods for each namespace, if one pod is repaid by `cost_per_pod`. Small renders share a pod, so
/// these are fractions. `seated` is what a namespace already has of its cap.
pub(super) fn pods_by_namespace<'a>(
    demands: &[&'a Demand],
    cost_per_pod: f64,
    seated: &BTreeMap<&str, f64>,
) -> BTreeMap<&'a str, f64> {
    let mut namespaces: BTreeMap<&str, Vec<&Demand>> = BTreeMap::new();
    for demand in demands {
        namespaces
            .entry(&demand.namespace)
            .or_default()
            .push(demand);
    }
    let pods = |name: &str, demands: &[&Demand]| {
        let repaid = |demand: &&Demand| (demand.cost / cost_per_pod).min(demand.seats.into());
        let kept = demands.iter().map(|demand| demand.keep).max().unwrap_or(0);
        let cap = demands[0].namespace_workers.map_or(f64::MAX, f64::from);
        let free = (cap - seated.get(name).unwrap_or(&0.0)).max(0.0);
        let repaid: f64 = demands.iter().map(repaid).sum();
        repaid.max(kept.into()).min(free)
    };
    (namespaces.into_iter())
        .map(|(name, demands)| (name, pods(name, &demands)))
        .collect()
}
