use std::collections::{BTreeMap, BTreeSet, VecDeque};

use prometheus::{CounterVec, IntCounter, IntGaugeVec, Opts, Registry};
use quatfarm_protocol::{Job, JobId, WorkerReport};
use quatfarm_scheduler::Farm;

/// Past so many series of worker-seconds, new namespaces and pools are counted together.
const MOST_SERIES: usize = 1000;
const OTHER: &str = "(other)";
const MOST_WITHDRAWN: usize = 1024;

pub struct Metrics {
    pub tiles_published: IntCounter,
    pub tiles_retried: IntCounter,
    workers: IntGaugeVec,
    /// The labels that `workers` has now.
    kinds: Vec<[String; 3]>,
    worker_seconds: CounterVec,
    series: BTreeSet<[String; 3]>,
    /// With their namespaces, since workers report their last seconds afterwards.
    withdrawn: VecDeque<(JobId, String)>,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            tiles_published: prometheus::register_int_counter_with_registry!(
                "quatfarm_tiles_published_total",
                "Tiles put on the queue.",
                registry
            )?,
            tiles_retried: prometheus::register_int_counter_with_registry!(
                "quatfarm_tiles_retried_total",
                "Tiles put on the queue again because their result was late.",
                registry
            )?,
            workers: prometheus::register_int_gauge_vec_with_registry!(
                Opts::new("quatfarm_workers", "Workers whose heartbeat is heard."),
                &["pool", "backend", "adapter"],
                registry
            )?,
            kinds: Vec::new(),
            worker_seconds: prometheus::register_counter_vec_with_registry!(
                Opts::new(
                    "quatfarm_worker_seconds_total",
                    "Time that workers gave to renders, whatever came of it."
                ),
                &["namespace", "backend", "pool"],
                registry
            )?,
            series: BTreeSet::new(),
            withdrawn: VecDeque::new(),
        })
    }

    pub fn note_withdrawn(&mut self, job: &Job) {
        self.withdrawn.push_front((job.id, job.namespace.clone()));
        self.withdrawn.truncate(MOST_WITHDRAWN);
    }

    pub fn count_seconds(&mut self, report: &WorkerReport, farm: &Farm) {
        let backend = if report.profile.gpu { "gpu" } else { "cpu" };
        for (job, seconds) in &report.busy {
            let wanted = farm
                .submission(*job)
                .map(|submission| &submission.job.namespace);
            let namespace = wanted.or_else(|| {
                self.withdrawn
                    .iter()
                    .find(|(id, _)| id == job)
                    .map(|(_, namespace)| namespace)
            });
            let mut labels = [
                namespace.map_or(OTHER, String::as_str),
                backend,
                &report.profile.pool,
            ]
            .map(str::to_owned);
            if self.series.len() < MOST_SERIES {
                self.series.insert(labels.clone());
            } else if !self.series.contains(&labels) {
                labels = [OTHER, backend, OTHER].map(str::to_owned);
            }
            self.worker_seconds
                .with_label_values(&labels)
                .inc_by(seconds.clamp(0.0, 60.0));
        }
    }

    pub fn count_workers(&mut self, workers: &[WorkerReport]) {
        let mut counts: BTreeMap<[String; 3], i64> = BTreeMap::new();
        for profile in workers.iter().map(|worker| &worker.profile) {
            let backend = if profile.gpu { "gpu" } else { "cpu" };
            let kind = [&profile.pool, backend, &profile.adapter].map(str::to_owned);
            *counts.entry(kind).or_default() += 1;
        }
        for (kind, count) in &counts {
            self.workers.with_label_values(kind).set(*count);
        }
        // Not a reset, after which a scrape could find no workers at all.
        for gone in self.kinds.iter().filter(|kind| !counts.contains_key(*kind)) {
            let _ = self.workers.remove_label_values(gone);
        }
        self.kinds = counts.into_keys().collect();
    }
}
