//! A small model of a farm that loses results, workers and its dispatcher.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use quatfarm_protocol::{
    Job, JobId, Progress, StitchState, StitcherReport, Stored, TileRef, Totals, WorkerProfile,
    WorkerReport,
};
use quatfarm_scene::{Frame, Image, Revision, RowSet, Rows, Scene, Scheduling};
use quatfarm_scheduler::{Farm, Policy, Submission};

pub const STEP: Duration = Duration::from_millis(50);

pub struct Worker {
    pub report: WorkerReport,
    steps_per_tile: u32,
    steps_left: u32,
}

pub struct Model {
    pub farm: Farm,
    now: Instant,
    submissions: BTreeMap<JobId, Submission>,
    queues: BTreeMap<JobId, VecDeque<Rows>>,
    pub done: BTreeMap<JobId, RowSet>,
    pub workers: Vec<Worker>,
    hired: u32,
    pub lose_results: bool,
    /// A job whose tiles never end.
    pub endless: Option<JobId>,
}

pub fn submission(index: usize, namespace: &str, tiles: u32, policy: Policy) -> Submission {
    let image = Image {
        width: 8,
        height: tiles,
        samples: 1,
        ..Image::default()
    };
    let frame = Frame::new(Scene {
        image,
        ..Scene::new([0.0; 4])
    })
    .unwrap();
    let film = frame.into();
    let id = JobId::new(Default::default(), &index.to_string(), &film, false);
    let policy = Policy {
        scheduling: Scheduling {
            tile_rows: Some(1),
            ..policy.scheduling
        },
        ..policy
    };
    Submission {
        job: Job {
            id,
            namespace: namespace.into(),
            name: index.to_string(),
            film,
            revision: Default::default(),
            was_under_way: false,
        },
        policy,
    }
}

impl Model {
    pub fn new(submissions: impl IntoIterator<Item = Submission>) -> Self {
        let mut model = Self {
            farm: Farm::default(),
            now: Instant::now(),
            submissions: BTreeMap::new(),
            queues: BTreeMap::new(),
            done: BTreeMap::new(),
            workers: Vec::new(),
            hired: 0,
            lose_results: false,
            endless: None,
        };
        submissions
            .into_iter()
            .for_each(|submission| model.submit(submission));
        model
    }

    pub fn submit(&mut self, submission: Submission) {
        self.submissions
            .insert(submission.job.id, submission.clone());
        self.farm.submit(submission);
    }

    pub fn hire(&mut self, gpu: bool, steps_per_tile: u32) {
        self.hired += 1;
        let profile = WorkerProfile {
            id: self.hired.to_string(),
            gpu,
            revision: Revision::NUMBER,
            ..Default::default()
        };
        let tile_seconds = Some((STEP * steps_per_tile).as_secs_f64());
        let report = WorkerReport {
            profile,
            appetite: 1,
            speed: Some(1.0 / f64::from(steps_per_tile)),
            tile_seconds,
            ..Default::default()
        };
        self.workers.push(Worker {
            report,
            steps_per_tile,
            steps_left: 0,
        });
    }

    pub fn restart_dispatcher(&mut self) {
        self.farm = Farm::default();
        self.submissions
            .values()
            .for_each(|submission| self.farm.submit(submission.clone()));
    }

    pub fn step(&mut self) {
        self.now += STEP;
        for index in 0..self.workers.len() {
            self.work(index);
        }
        self.farm.hear_stitcher(
            StitcherReport {
                id: "s".into(),
                ..Default::default()
            },
            self.now,
        );
        for job in self.farm.open_jobs() {
            let done = self.done.entry(job).or_default().clone();
            let stage = if done.covers(self.submissions[&job].job.film.reel()) {
                StitchState::Stored(Stored {
                    url: String::new(),
                    bytes: 0,
                    empty: false,
                    found: false,
                    totals: Totals::default(),
                })
            } else {
                StitchState::Collecting {
                    done,
                    caught_up: true,
                    largest_band_bytes: 1,
                    shortfall: None,
                }
            };
            self.farm.hear_progress(
                Progress {
                    stitcher: "s".into(),
                    job,
                    stage,
                },
                self.now,
            );
        }
        let decisions = self.farm.decide(self.now);
        self.queues.retain(|job, _| !decisions.close.contains(job));
        self.queues
            .extend(decisions.open.iter().map(|job| (*job, VecDeque::new())));
        for (job, tiles) in decisions.publish {
            self.queues
                .get_mut(&job)
                .expect("tiles go only to open queues")
                .extend(tiles);
        }
        for (id, orders) in decisions.worker_orders {
            if let Some(worker) = self
                .workers
                .iter_mut()
                .find(|worker| worker.report.profile.id == id)
            {
                let report = &mut worker.report;
                report.held.retain(|tile| !orders.drop.contains(tile));
                report.returned.extend(
                    report
                        .held
                        .extract_if(.., |tile| orders.put_off.contains(tile)),
                );
                worker.report.pulling = orders.pull;
            }
        }
        for job in decisions.probe {
            self.farm
                .hear_queue(job, self.queues[&job].len() as u64, self.now);
        }
    }

    /// The model has no redelivery, so only the rules can bring back a lost tile.
    fn work(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        let report = &mut worker.report;
        report.busy = report
            .held
            .iter()
            .map(|tile| (tile.job, STEP.as_secs_f64()))
            .collect();
        worker.steps_left = worker.steps_left.saturating_sub(1);
        if worker.steps_left == 0
            && let Some(tile) = report.held.pop_if(|tile| Some(tile.job) != self.endless)
            && !self.lose_results
        {
            self.done.entry(tile.job).or_default().insert(tile.rows);
        }
        if report.held.is_empty() {
            let next = |job: &JobId| {
                Some(TileRef {
                    job: *job,
                    rows: self.queues.get_mut(job)?.pop_front()?,
                })
            };
            report.held.extend(report.pulling.iter().find_map(next));
            worker.steps_left = worker.steps_per_tile;
        }
        report.idle = report.held.is_empty();
        self.farm.hear_worker(report.clone(), self.now);
        report.returned.clear();
    }

    pub fn is_finished(&self) -> bool {
        self.farm
            .job_statuses(self.now)
            .all(|(_, job_status)| job_status.outcome.is_some())
    }

    pub fn assert_within_rules(&self) {
        let held = self.workers.iter().flat_map(|worker| {
            worker
                .report
                .held
                .iter()
                .map(|tile| (&worker.report, tile.job))
        });
        for (report, job) in held.clone() {
            let Submission { policy, job: own } = &self.submissions[&job];
            let on_job = held.clone().filter(|(_, other)| *other == job).count();
            let on_namespace = held
                .clone()
                .filter(|(_, other)| self.submissions[other].job.namespace == own.namespace)
                .count();
            assert!(policy.allows(report.profile.gpu));
            assert!(
                policy
                    .scheduling
                    .max_workers
                    .is_none_or(|cap| on_job <= cap as usize),
                "{on_job} on a job"
            );
            assert!(
                policy
                    .namespace_workers
                    .is_none_or(|cap| on_namespace <= cap as usize),
                "{on_namespace} on a namespace"
            );
        }
        assert!(self.queues.values().all(|queue| queue.len() <= 256));
    }

    pub fn holders(&self, job: JobId) -> usize {
        let holds = |worker: &&Worker| worker.report.held.iter().any(|tile| tile.job == job);
        self.workers.iter().filter(holds).count()
    }

    pub fn rows_done(&self, job: JobId) -> u32 {
        self.done.get(&job).map_or(0, RowSet::len)
    }
}
