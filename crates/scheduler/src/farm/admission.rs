//! Which jobs are open.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{Decisions, Entry, Farm, Open};
use quatfarm_protocol::JobId;

/// Open jobs beyond one for each worker, so that the next small render is ready when one ends.
const SPARE_OPEN: usize = 24;
const MOST_OPEN: usize = 256;
/// Further places for the smallest jobs, so that a preview does not queue behind a crowd of posters.
const EXPRESS_PLACES: usize = 4;
/// After this many worker-seconds an open job yields its place to one that has had fewer.
const TURN_SECONDS: f64 = 20.0;
const REVIEW_EVERY: Duration = Duration::from_millis(500);

/// Ranking every waiting job is the one step that grows with the backlog, so it runs only when due.
#[derive(Default)]
pub(super) struct Review {
    last: Option<Instant>,
}

impl Review {
    pub fn request(&mut self) {
        self.last = None;
    }
}

impl Farm {
    pub(super) fn admit(&mut self, decisions: &mut Decisions, now: Instant) {
        if self
            .admission
            .last
            .is_some_and(|last| now - last < REVIEW_EVERY)
        {
            return;
        }
        self.admission.last = Some(now);
        let chosen = self.choose();
        let kept: BTreeSet<JobId> = chosen.iter().copied().collect();
        let closed = self.open.extract_if(.., |job, _| !kept.contains(job));
        decisions.close.extend(closed.map(|(job, _)| job));
        for job in chosen {
            if !self.open.contains_key(&job) {
                let mut open = Open::default();
                let held = self
                    .workers
                    .0
                    .values()
                    .flat_map(|worker| &worker.report.held);
                for tile in held.filter(|tile| tile.job == job) {
                    open.window.adopt(tile.rows, now);
                }
                self.open.insert(job, open);
                decisions.open.push(job);
            }
        }
    }

    /// Jobs that some worker can trace, by priority, then one from each namespace in turn.
    fn choose(&self) -> Vec<JobId> {
        let seniority = |entry: &Entry| {
            // Closing a job that is being stored would throw its upload away.
            let turns_had = if entry.is_traced() {
                0
            } else {
                (entry.served / TURN_SECONDS) as u64
            };
            (
                turns_had,
                !self.open.contains_key(&entry.id()),
                entry.arrival,
            )
        };
        let mut runnable: Vec<_> = self
            .jobs
            .values()
            .filter(|entry| entry.can_run())
            .map(|entry| {
                let unserved = !self.workers.0.values().any(|worker| entry.suits(worker));
                (
                    (unserved, Reverse(entry.priority())),
                    seniority(entry),
                    entry,
                )
            })
            .collect();
        runnable.sort_by_key(|(class, seniority, _)| (*class, *seniority));
        let mut places_given: BTreeMap<&String, u32> = BTreeMap::new();
        let mut ranked: Vec<_> = runnable
            .into_iter()
            .map(|(class, seniority, entry)| {
                let place = places_given.entry(entry.namespace()).or_default();
                *place += 1;
                // A capped namespace cannot use more places than it has workers, whatever its priority.
                let cap = entry.submission.policy.namespace_workers;
                let surplus = cap.is_some_and(|cap| *place > cap.saturating_add(1));
                (surplus, class, *place, seniority, entry.id())
            })
            .collect();
        ranked.sort();
        let places = (self.workers.0.len() + SPARE_OPEN).min(MOST_OPEN);
        let mut express = ranked.split_off(places.min(ranked.len()));
        // However many GPU renders outrank them, CPU workers get renders that they can trace, and vice versa.
        for gpu in [true, false] {
            let allows = |job: &JobId| self.jobs[job].submission.policy.allows(gpu);
            let workers = self
                .workers()
                .filter(|report| report.profile.gpu == gpu)
                .count();
            let short = workers
                .min(MOST_OPEN)
                .saturating_sub(ranked.iter().filter(|(.., job)| allows(job)).count());
            ranked.extend(express.extract_if(.., |(.., job)| allows(job)).take(short));
        }
        express.sort_by_key(|(_, class, .., job)| (*class, self.jobs[job].cost()));
        express.truncate(EXPRESS_PLACES);
        ranked
            .into_iter()
            .chain(express)
            .map(|(.., job)| job)
            .collect()
    }
}
