//! Tells each worker which jobs to pull from, in order, and takes in what workers report.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{Decisions, Entry, Farm};
use crate::{
    Outcome,
    roster::Worker,
    seats::{Candidate, SeatCounts},
};
use quatfarm_protocol::{JobId, TileFailure, TileRef, WorkerOrders, WorkerProfile, WorkerReport};

/// A job that no worker has touched for this long is waiting for its turn.
pub(super) const NEGLECT: Duration = Duration::from_secs(3);
/// What a first choice is expected to get from a worker before its next heartbeat.
const QUANTUM_SECONDS: f64 = 0.25;
/// Planned tiles take a sound worker far less, so one that takes longer, and this many times as long
/// as another does, loses its seat.
const SLOW_TILE_SECONDS: f64 = 1.0;
const SLOW_FACTOR: f64 = 20.0;
/// A worker asks each queue in turn when it finds nothing, so its list is short.
const MOST_CHOICES: usize = 8;

impl Farm {
    pub fn hear_worker(&mut self, mut report: WorkerReport, now: Instant) {
        let worth = worth(&report, self.top_speed);
        for (job, seconds) in std::mem::take(&mut report.busy) {
            self.charge(job, worth * seconds.clamp(0.0, 60.0), now);
            self.note_sharing(job, &report.profile.id);
        }
        for failure in std::mem::take(&mut report.failures) {
            self.hear_failure(&failure, &report.profile);
        }
        let returned = std::mem::take(&mut report.returned);
        let (id, leaving) = (report.profile.id.clone(), report.leaving);
        self.workers.hear(id, report, leaving, now);
        for tile in returned {
            if !self.workers().any(|worker| worker.held.contains(&tile)) {
                self.forget_tiles(tile.job, &[tile.rows]);
            }
        }
    }

    fn charge(&mut self, job: JobId, seconds: f64, now: Instant) {
        if let (Some(entry), Some(open)) = (self.jobs.get_mut(&job), self.open.get_mut(&job)) {
            entry.served += seconds;
            open.last_worked = Some(now);
            self.namespace_shares.charge(entry.namespace(), seconds);
            if let Some(namespace) = self.namespaces.get_mut(entry.namespace()) {
                namespace.shares.charge(&job, seconds);
            }
        }
    }

    fn note_sharing(&mut self, job: JobId, worker: &String) {
        if self
            .open
            .get_mut(&job)
            .is_some_and(|open| open.hands.insert(worker.clone()))
        {
            let touched = self
                .open
                .iter()
                .filter(|(_, open)| open.hands.contains(worker));
            let mut sharers: Vec<JobId> = touched.map(|(job, _)| *job).collect();
            sharers.retain(|job| self.jobs.get(job).is_some_and(Entry::can_run));
            if sharers.len() > 1 {
                for job in sharers {
                    self.jobs.entry(job).and_modify(|entry| entry.shared = true);
                }
            }
        }
    }

    fn hear_failure(&mut self, failure: &TileFailure, by: &WorkerProfile) {
        if !self.is_needed(failure.tile) {
            return;
        }
        let TileRef { job, rows } = failure.tile;
        let able: Vec<&str> = (self.workers.0.iter())
            .filter(|(id, worker)| self.may_pull(job, id, worker))
            .map(|(id, _)| id.as_str())
            .collect();
        if let Some(entry) = self.jobs.get_mut(&job)
            && let Some(verdict) = entry.blame.note(failure, by, able.into_iter())
        {
            let tile = entry.submission.job.film.describe(rows);
            entry.outcome = Some(Outcome::BadTile(format!("the tile of {tile} {verdict}")));
            self.admission.request();
        }
    }

    fn is_needed(&self, tile: TileRef) -> bool {
        let heard = self
            .open
            .get(&tile.job)
            .and_then(|open| open.heard.as_ref());
        self.jobs.get(&tile.job).is_some_and(Entry::can_run)
            && !heard.is_some_and(|heard| heard.done.covers(tile.rows))
    }

    fn may_pull(&self, job: JobId, id: &str, worker: &Worker) -> bool {
        let entry = &self.jobs[&job];
        entry.suits(worker)
            && self.open.get(&job).is_some_and(|open| open.seats.admit(id))
            && self
                .namespaces
                .get(entry.namespace())
                .is_some_and(|namespace| namespace.seats.admit(id))
    }

    /// Brings the namespaces, their accounts and all seats up to date with the open jobs.
    pub(super) fn refill_seats(&mut self) {
        let mut members: BTreeMap<&String, Vec<&Entry>> = BTreeMap::new();
        for entry in self.open.keys().map(|job| &self.jobs[job]) {
            members.entry(entry.namespace()).or_default().push(entry);
        }
        self.namespaces.retain(|name, _| members.contains_key(name));
        // Enough credit to make up for one round of the longest tiles.
        let most_credit: f64 = self
            .workers()
            .map(|report| 1.0 + report.tile_seconds.unwrap_or(0.0))
            .sum();
        self.namespace_shares
            .settle(members.keys().map(|name| (*name).clone()), most_credit);

        let (mut namespace_counts, mut job_counts) = (SeatCounts::new(), SeatCounts::new());
        self.namespaces
            .values()
            .for_each(|namespace| namespace.seats.count_into(&mut namespace_counts));
        self.open
            .values()
            .for_each(|open| open.seats.count_into(&mut job_counts));
        for (name, entries) in members {
            let namespace = self.namespaces.entry(name.clone()).or_default();
            namespace
                .shares
                .settle(entries.iter().map(|entry| entry.id()), most_credit);
            let cap = entries[0].submission.policy.namespace_workers;
            let everyone = self.workers.0.iter();
            namespace.seats.refill(
                cap,
                &candidates(cap, &entries, everyone),
                &mut namespace_counts,
            );
            for entry in entries {
                let cap = entry.submission.policy.scheduling.max_workers;
                let admitted = self
                    .workers
                    .0
                    .iter()
                    .filter(|(id, _)| namespace.seats.admit(id));
                if let Some(open) = self.open.get_mut(&entry.id()) {
                    open.seats
                        .refill(cap, &candidates(cap, &[entry], admitted), &mut job_counts);
                }
            }
        }
    }

    pub(super) fn direct_workers(&mut self, decisions: &mut Decisions, now: Instant) {
        let refilled: BTreeSet<JobId> = decisions.publish.iter().map(|(job, _)| *job).collect();
        let scarce = self.open.iter().filter(|(_, open)| open.is_scarce);
        let scarce: Vec<JobId> = scarce.map(|(job, _)| *job).collect();
        let mut promised = Promised::default();
        let mut all_orders: Vec<WorkerOrders> = (self.workers.0.iter())
            .map(|(id, worker)| WorkerOrders {
                pull: self.choices(id, worker, &mut promised),
                one_at_a_time: scarce.clone(),
                drop: worker
                    .report
                    .held
                    .iter()
                    .copied()
                    .filter(|tile| !self.is_needed(*tile))
                    .collect(),
                put_off: Vec::new(),
            })
            .collect();
        self.make_way(&mut all_orders, now);
        for ((id, worker), orders) in self.workers.0.iter_mut().zip(all_orders) {
            let wake = worker.report.idle && orders.pull.iter().any(|job| refilled.contains(job));
            // Between heartbeats `held` is stale, and most of it is done: that alone is no news.
            let last = &worker.last_orders;
            let is_news = (&orders.pull, &orders.one_at_a_time, &orders.put_off)
                != (&last.pull, &last.one_at_a_time, &last.put_off);
            if (std::mem::take(&mut worker.owed_answer) || wake || is_news)
                && !worker.report.foreign
            {
                decisions.worker_orders.push((id.clone(), orders.clone()));
            }
            worker.last_orders = orders;
        }
    }

    /// By priority, then the least served namespace, its least served job, and the smallest. Empty queues go last.
    fn choices<'a>(&'a self, id: &str, worker: &Worker, promised: &mut Promised<'a>) -> Vec<JobId> {
        let millis = |seconds: f64| (seconds * 1000.0) as u64;
        let mut ranked: Vec<_> = (self.open.iter())
            .filter(|(job, _)| self.may_pull(**job, id, worker))
            .map(|(job, open)| {
                let entry = &self.jobs[job];
                let name = entry.namespace();
                let of_namespace = self.namespace_shares.served(name)
                    + promised.namespaces.get(name).unwrap_or(&0.0);
                let of_job = self.namespaces[name].shares.served(job)
                    + promised.jobs.get(job).unwrap_or(&0.0);
                let empty = open.window.is_dry() || !open.window.has_tiles_out();
                (
                    empty,
                    Reverse(entry.priority()),
                    millis(of_namespace),
                    millis(of_job),
                    (entry.cost(), entry.arrival),
                    *job,
                )
            })
            .collect();
        ranked.sort();
        if let Some((.., first)) = ranked.first() {
            let quantum = QUANTUM_SECONDS * worth(&worker.report, self.top_speed);
            *promised
                .namespaces
                .entry(self.jobs[first].namespace())
                .or_default() += quantum;
            *promised.jobs.entry(*first).or_default() += quantum;
        }
        ranked
            .into_iter()
            .take(MOST_CHOICES)
            .map(|(.., job)| job)
            .collect()
    }
}

/// Worker-seconds given out so far in this round, which spread the workers over equal jobs.
#[derive(Default)]
struct Promised<'a> {
    namespaces: BTreeMap<&'a String, f64>,
    jobs: BTreeMap<JobId, f64>,
}

/// What a second of this worker counts for. Were a CPU's worth a GPU's, one of two equal renders could
/// be given the one and the other the other. Smaller gaps in speed may be only the scenes' own.
pub(super) fn worth(report: &WorkerReport, top_speed: f64) -> f64 {
    match report.speed.unwrap_or(0.0) / top_speed {
        share if share < 1.0 / SLOW_FACTOR => share,
        _ => 1.0,
    }
}

fn candidates<'a>(
    cap: Option<u32>,
    entries: &[&Entry],
    workers: impl Iterator<Item = (&'a String, &'a Worker)>,
) -> Vec<Candidate<'a>> {
    if cap.is_none() {
        return Vec::new();
    }
    let suited: Vec<_> = workers
        .filter(|(_, worker)| entries.iter().any(|entry| entry.suits(worker)))
        .collect();
    let quickest = suited
        .iter()
        .filter_map(|(_, worker)| worker.report.tile_seconds)
        .fold(f64::INFINITY, f64::min);
    let tiles_are_short = entries.iter().all(|entry| {
        let (film, asked) = (
            &entry.submission.job.film,
            entry.submission.policy.scheduling.tile_rows,
        );
        film.tile_rows(asked) <= film.tile_rows(None)
    });
    let slow_seconds = SLOW_TILE_SECONDS.max(SLOW_FACTOR * quickest);
    suited
        .into_iter()
        .map(|(id, worker)| Candidate {
            id,
            gpu: worker.report.profile.gpu,
            slow: tiles_are_short && worker.report.tile_seconds > Some(slow_seconds),
            present: entries.iter().any(|entry| worker.is_on(entry.id())),
        })
        .collect()
}
