use std::collections::BTreeMap;

use prometheus::{IntCounter, IntGaugeVec, Opts, Registry};
use quatfarm_protocol::WorkerReport;

pub struct Metrics {
    pub tiles_published: IntCounter,
    pub tiles_retried: IntCounter,
    workers: IntGaugeVec,
    /// The labels that `workers` has now.
    kinds: Vec<[String; 3]>,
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
        })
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
