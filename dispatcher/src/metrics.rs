use std::collections::BTreeMap;

use prometheus::{IntCounter, IntGaugeVec, Opts, Registry};
use quatfarm_dispatch::WorkerReport;

pub struct Metrics {
    pub tiles_published: IntCounter,
    pub tiles_retried: IntCounter,
    workers: IntGaugeVec,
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
        })
    }

    pub fn count_workers(&self, workers: &[WorkerReport]) {
        let mut counts: BTreeMap<[&str; 3], i64> = BTreeMap::new();
        for profile in workers.iter().map(|worker| &worker.profile) {
            let backend = if profile.gpu { "gpu" } else { "cpu" };
            *counts
                .entry([&profile.pool, backend, &profile.adapter])
                .or_default() += 1;
        }
        self.workers.reset();
        for (labels, count) in counts {
            self.workers.with_label_values(&labels).set(count);
        }
    }
}
