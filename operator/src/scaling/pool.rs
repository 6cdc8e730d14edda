//! One pool: its rules, its pods now, and what is remembered of how they start.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use serde::Deserialize;

/// Tile cost in a second, until the pool's own workers have reported theirs.
const GPU_SPEED: f64 = 1e9;
const CPU_SPEED: f64 = 1e8;
/// A fault must last this long to count: a pod that is leaving may still hold the node's GPU.
const FAULT_SETTLES: Duration = Duration::from_secs(2);
/// Reported speeds are averaged over about this long: rows of background are a hundred times faster than the rest.
const SPEED_MEMORY_SECONDS: f64 = 10.0;
/// In a rollout, a pod is without a node for a moment.
const PENDING_KEPT: Duration = Duration::from_secs(5);
const MOST_DOUBLINGS: u32 = 4;

/// What the installer has set.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolRules {
    pub name: String,
    pub gpu: bool,
    pub min_replicas: u32,
    pub max_replicas: u32,
    /// False if someone else sets the replicas.
    pub autoscale: bool,
    /// Among pools of one backend, the lowest is filled first.
    pub order: i32,
    /// The work that repays starting one pod.
    pub seconds_per_pod: u32,
    /// How long a pod is kept after it was last wanted.
    pub idle_seconds: u32,
    /// How long pods may take to turn ready before other pools get their work.
    pub grace_seconds: u32,
    /// How long pods may hold nodes with none of them ready.
    pub give_up_seconds: u32,
    /// The first rest after giving up. Each further one is twice as long, up to 16 times.
    pub retry_seconds: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub rules: PoolRules,
    /// Changes with the pods' template, which may have been mended.
    pub revision: String,
    pub replicas: u32,
    /// Pods that have a node.
    pub placed: u32,
    pub ready: u32,
    pub fault: Option<Fault>,
    /// Of one worker, while any is tracing.
    pub speed: Option<f64>,
}

/// Why a pod is not ready, in Kubernetes' or the worker's own words. The gravest comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Crashed(String),
    NotStarted(String),
    NotPlaced(String),
}

pub(super) struct Memory {
    revision: String,
    observed: Instant,
    /// Of one pod.
    pub speed: f64,
    /// When each number of pods was last wanted.
    wanted_at: BTreeMap<u32, Instant>,
    /// Since when fewer pods are ready than are wanted.
    short_since: Option<Instant>,
    /// Since when some pod has had no node.
    pending_since: Option<Instant>,
    /// Since when pods hold nodes and none is ready.
    dark_since: Option<Instant>,
    /// Times given up since a pod was last ready, and why.
    given_up: Option<(u32, String)>,
    resting_until: Option<Instant>,
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

impl Pool {
    fn trouble(&self) -> String {
        match &self.fault {
            Some(Fault::Crashed(cause)) => format!("its workers exit: {cause}"),
            Some(Fault::NotStarted(cause)) => format!("its pods cannot start: {cause}"),
            Some(Fault::NotPlaced(cause)) => format!("its pods cannot be scheduled: {cause}"),
            None if self.rules.autoscale => "its pods have not turned ready".into(),
            None => "its own autoscaler has not brought ready pods".into(),
        }
    }
}

impl Memory {
    /// After a restart, the pods that are there get a whole idle period.
    pub fn new(pool: &Pool, now: Instant) -> Self {
        Self {
            wanted_at: [(pool.replicas, now)].into(),
            revision: pool.revision.clone(),
            observed: now,
            speed: if pool.rules.gpu { GPU_SPEED } else { CPU_SPEED },
            short_since: None,
            pending_since: None,
            dark_since: None,
            given_up: None,
            resting_until: None,
        }
    }

    /// While the farm is `halted` no worker is ready, through no fault of its pool.
    pub fn observe(&mut self, pool: &Pool, halted: bool, now: Instant) {
        let elapsed = now - std::mem::replace(&mut self.observed, now);
        if let Some(reported) = pool.speed.filter(|speed| speed.is_normal() && *speed > 0.0) {
            let weight = (elapsed.as_secs_f64() / SPEED_MEMORY_SECONDS).min(1.0);
            self.speed *= (reported / self.speed).powf(weight);
        }
        if pool.ready > 0 || self.revision != pool.revision {
            self.revision.clone_from(&pool.revision);
            (self.given_up, self.resting_until, self.dark_since) = (None, None, None);
        }
        self.resting_until.take_if(|until| now >= *until);
        let may_give_up = pool.rules.autoscale && !halted && self.resting_until.is_none();
        if !may_give_up || pool.placed == 0 || pool.ready > 0 {
            self.dark_since = None;
            return;
        }
        // An image can take minutes to pull. A worker that exits has had its chance.
        let patience = match pool.fault {
            Some(Fault::Crashed(_)) => pool.rules.grace_seconds.min(pool.rules.give_up_seconds),
            _ => pool.rules.give_up_seconds,
        };
        if now - *self.dark_since.get_or_insert(now) >= seconds(patience) {
            let times = self.given_up.as_ref().map_or(0, |(times, _)| *times);
            let rest = seconds(pool.rules.retry_seconds) * (1 << times.min(MOST_DOUBLINGS));
            self.resting_until = Some(now + rest);
            self.given_up = Some((times + 1, pool.trouble()));
        }
    }

    /// Why no more than the ready pods can be counted on, if that is so.
    pub fn stall(&self, pool: &Pool, now: Instant) -> Option<String> {
        if let Some((_, cause)) = &self.given_up {
            return Some(format!(
                "it gave its nodes back and will be tried again, because {cause}"
            ));
        }
        let grace = seconds(pool.rules.grace_seconds);
        let patience = match pool.fault {
            Some(_) => FAULT_SETTLES.min(grace),
            None => grace,
        };
        (now - self.short_since? >= patience).then(|| pool.trouble())
    }

    pub fn replicas(&mut self, pool: &Pool, wanted: u32, now: Instant) -> u32 {
        let rules = &pool.rules;
        let wanted = wanted.max(rules.min_replicas).min(rules.max_replicas);
        self.short_since = (pool.ready < wanted).then(|| self.short_since.unwrap_or(now));
        self.wanted_at
            .retain(|_, at| now - *at < seconds(rules.idle_seconds));
        self.wanted_at.insert(wanted, now);
        self.pending_since =
            (pool.placed < pool.replicas).then(|| self.pending_since.unwrap_or(now));
        if self.resting_until.is_some() {
            return 0;
        }
        // Only pods that have a node are kept: a pending one would make the cluster buy a node for nothing.
        let peak = self.wanted_at.keys().copied().max().unwrap_or(0);
        let is_stuck = self
            .pending_since
            .is_some_and(|since| now - since >= PENDING_KEPT);
        let kept = peak.min(if is_stuck { pool.placed } else { pool.replicas });
        wanted.max(kept).min(rules.max_replicas)
    }
}
