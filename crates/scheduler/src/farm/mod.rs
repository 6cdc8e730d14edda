//! The dispatcher's picture of the farm. Everything in it can be learnt again from heartbeats.
//!
//! A job is *open* while it has a queue in NATS and a stitcher. Only so many are open at once;
//! the rest wait here and cost nothing outside this process.

mod admission;
mod preemption;
mod publishing;
mod stitching;
mod working;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use quatfarm_scene::{RowSet, Rows};

use crate::{
    JobStatus, Outcome, Submission, Wait,
    blame::Blame,
    roster::{Roster, Worker},
    seats::Seats,
    shares::Shares,
    status::Pace,
    window::Window,
};
use quatfarm_protocol::{FarmId, JobId, StitcherOrder, StitcherReport, WorkerOrders, WorkerReport};

/// What to do now, in the order of the fields.
#[derive(Debug, Default)]
pub struct Decisions {
    /// Delete these jobs' queues.
    pub close: Vec<JobId>,
    /// Make an empty queue for each.
    pub open: Vec<JobId>,
    pub stitcher_orders: Vec<(String, StitcherOrder)>,
    pub publish: Vec<(JobId, Vec<Rows>)>,
    /// How many of the tiles in `publish` were published before.
    pub copies: usize,
    pub worker_orders: Vec<(String, WorkerOrders)>,
    /// Ask how many tiles wait in these queues, and tell [`Farm::hear_queue`].
    pub probe: Vec<JobId>,
}

#[derive(Default)]
pub struct Farm {
    id: FarmId,
    jobs: BTreeMap<JobId, Entry>,
    open: BTreeMap<JobId, Open>,
    namespaces: BTreeMap<String, Namespace>,
    namespace_shares: Shares<String>,
    workers: Roster<WorkerReport, WorkerOrders>,
    stitchers: Roster<StitcherReport, Vec<JobId>>,
    submissions: u64,
    /// Of the fastest worker, as of the last decision.
    top_speed: f64,
    admission: admission::Review,
}

/// A job that is wanted.
struct Entry {
    submission: Submission,
    arrival: u64,
    /// Worker-seconds in all.
    served: f64,
    shared: bool,
    rows_done: Option<u32>,
    blame: Blame,
    outcome: Option<Outcome>,
}

#[derive(Default)]
struct Open {
    stitcher: Option<String>,
    heard: Option<Heard>,
    start_sent: Option<Instant>,
    blocked: Option<Wait>,
    /// Since when it has had no stitcher, or no word from it.
    unheard_since: Option<Instant>,
    window: Window,
    probed: Option<Instant>,
    seats: Seats,
    pace: Pace,
    last_worked: Option<Instant>,
    /// Workers that have traced it.
    hands: BTreeSet<String>,
    /// It has no more tiles than workers.
    is_scarce: bool,
}

/// The stitcher's last word on the rows.
struct Heard {
    at: Instant,
    done: RowSet,
    caught_up: bool,
    largest_band_bytes: u64,
    shortfall: Option<String>,
}

/// A namespace with open jobs.
#[derive(Default)]
struct Namespace {
    seats: Seats,
    shares: Shares<JobId>,
}

impl Entry {
    fn id(&self) -> JobId {
        self.submission.job.id
    }

    fn namespace(&self) -> &String {
        &self.submission.job.namespace
    }

    fn cost(&self) -> u64 {
        self.submission.job.film.cost() as u64
    }

    fn priority(&self) -> i32 {
        self.submission.policy.scheduling.priority
    }

    fn is_traced(&self) -> bool {
        self.rows_done == Some(self.submission.job.film.reel().len())
    }

    fn can_run(&self) -> bool {
        self.outcome.is_none() && !self.submission.policy.suspended
    }

    fn suits(&self, worker: &Worker) -> bool {
        self.submission.policy.allows(worker.report.profile.gpu)
            && worker.report.is_of_this_release()
            && !worker.report.refused.contains(&self.id())
    }
}

impl Farm {
    pub fn new(id: FarmId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// Adds a job, or changes its policy. Among equals, earlier submissions go first.
    pub fn submit(&mut self, submission: Submission) {
        self.submissions += 1;
        self.admission.request();
        let id = submission.job.id;
        match self.jobs.get_mut(&id) {
            Some(entry) => {
                // Its owner has heard of the failure, and keeps the job's segments for another try.
                if submission.policy.suspended && matches!(entry.outcome, Some(Outcome::BadTile(_)))
                {
                    (entry.outcome, entry.blame) = (None, Blame::default());
                }
                entry.submission = submission;
            }
            None => {
                let entry = Entry {
                    submission,
                    arrival: self.submissions,
                    served: 0.0,
                    shared: false,
                    rows_done: None,
                    blame: Blame::default(),
                    outcome: None,
                };
                self.jobs.insert(id, entry);
            }
        }
    }

    pub fn withdraw(&mut self, job: JobId) {
        self.jobs.remove(&job);
        self.admission.request();
    }

    /// The job's queue is gone or in doubt. It is made again and refilled.
    pub fn queue_lost(&mut self, job: JobId) {
        self.open.remove(&job);
        self.admission.request();
    }

    pub fn decide(&mut self, now: Instant) -> Decisions {
        let mut decisions = Decisions::default();
        self.workers.forget_silent(now);
        self.stitchers.forget_silent(now);
        self.top_speed = self
            .workers()
            .filter_map(|report| report.speed)
            .fold(0.0, f64::max);
        self.admit(&mut decisions, now);
        self.direct_stitchers(&mut decisions, now);
        self.refill_seats();
        self.publish(&mut decisions, now);
        self.direct_workers(&mut decisions, now);
        decisions
    }

    pub fn submission(&self, job: JobId) -> Option<&Submission> {
        self.jobs.get(&job).map(|entry| &entry.submission)
    }

    pub fn open_jobs(&self) -> BTreeSet<JobId> {
        self.open.keys().copied().collect()
    }

    /// Whether the job's results and segments may still be needed.
    pub fn is_unfinished(&self, job: JobId) -> bool {
        self.jobs
            .get(&job)
            .is_some_and(|entry| entry.outcome.is_none())
    }

    pub fn workers(&self) -> impl Iterator<Item = &WorkerReport> {
        self.workers.0.values().map(|worker| &worker.report)
    }

    pub fn job_statuses(&self, now: Instant) -> impl Iterator<Item = (JobId, JobStatus)> {
        self.jobs
            .iter()
            .map(move |(id, entry)| (*id, self.job_status(entry, now)))
    }

    fn job_status(&self, entry: &Entry, now: Instant) -> JobStatus {
        let open = self.open.get(&entry.id()).filter(|_| entry.can_run());
        let holders = self
            .workers
            .0
            .values()
            .filter(|worker| worker.holds(entry.id()));
        let rows = entry.submission.job.film.reel().len();
        let wait = entry
            .can_run()
            .then(|| self.wait(entry, open, now))
            .flatten();
        JobStatus {
            rows_done: entry.rows_done,
            shared: entry.shared,
            gpu_workers: open.map_or(0, |_| {
                holders
                    .clone()
                    .filter(|worker| worker.report.profile.gpu)
                    .count() as u32
            }),
            workers: open.map_or(0, |_| holders.count() as u32),
            seconds_left: open
                .filter(|_| wait.is_none())
                .and_then(|open| open.pace.seconds_left(rows)),
            wait,
            shortfall: open.and_then(|open| open.heard.as_ref()?.shortfall.clone()),
            outcome: entry.outcome.clone(),
        }
    }

    fn wait(&self, entry: &Entry, open: Option<&Open>, now: Instant) -> Option<Wait> {
        let policy = &entry.submission.policy;
        let mut workers = self.workers.0.values();
        let mut stitchers = self.stitchers.0.values();
        let unheard = open.and_then(|open| open.unheard_since);
        if self.stitchers.0.is_empty() {
            Some(Wait::Stitcher)
        } else if !stitchers.any(|stitcher| stitching::can_read(&stitcher.report, entry.id())) {
            Some(Wait::StitcherUpgrade)
        } else if let Some(blocked) = open.and_then(|open| open.blocked.clone()) {
            Some(blocked)
        } else if unheard.is_some_and(|since| now - since > working::NEGLECT) {
            Some(Wait::Stitcher)
        } else if entry.is_traced() {
            None
        } else if !workers
            .clone()
            .any(|worker| policy.allows(worker.report.profile.gpu))
        {
            Some(Wait::Workers(policy.scheduling.backend))
        } else if !workers.any(|worker| entry.suits(worker)) {
            Some(Wait::Upgrade)
        } else {
            let last_worked = open.and_then(|open| open.last_worked);
            last_worked
                .is_none_or(|at| now - at > working::NEGLECT)
                .then_some(Wait::Turn)
        }
    }
}
