use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;
use prometheus::{
    GaugeVec, Histogram, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, exponential_buckets,
};
use quatfarm_crd::{JuliaRenderStatus, Phase};

const MOST_QUOTAS: usize = 1000;

pub struct Metrics {
    renders: IntGaugeVec,
    finished: IntCounterVec,
    backlog: IntGauge,
    quota_shares: GaugeVec,
    with_quotas: Vec<String>,
    queue_seconds: Histogram,
    render_seconds: Histogram,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        // From 50 ms to more than a day.
        let buckets = exponential_buckets(0.05, 2.0, 22)?;
        let histogram = |name: &str, help: &str| {
            prometheus::register_histogram_with_registry!(name, help, buckets.clone(), registry)
        };
        let metrics = Self {
            renders: prometheus::register_int_gauge_vec_with_registry!(
                Opts::new("quatfarm_renders", "JuliaRender resources, by phase."),
                &["phase"],
                registry
            )?,
            finished: prometheus::register_int_counter_vec_with_registry!(
                Opts::new(
                    "quatfarm_renders_finished_total",
                    "Renders that have ended, by outcome."
                ),
                &["outcome"],
                registry
            )?,
            backlog: prometheus::register_int_gauge_with_registry!(
                "quatfarm_backlog_tiles",
                "Tiles still to trace in pending and running renders.",
                registry
            )?,
            quota_shares: prometheus::register_gauge_vec_with_registry!(
                Opts::new(
                    "quatfarm_quota_used_ratio",
                    "The share of its quota that a namespace's results take."
                ),
                &["namespace"],
                registry
            )?,
            with_quotas: Vec::new(),
            queue_seconds: histogram(
                "quatfarm_render_queue_seconds",
                "Time from a render's start to its first worker.",
            )?,
            render_seconds: histogram(
                "quatfarm_render_duration_seconds",
                "Time from a render's start to its stored image.",
            )?,
        };
        // A counter that first appears at 1 shows no increase.
        for outcome in ["Succeeded", "Failed"] {
            metrics.finished.with_label_values(&[outcome]);
        }
        Ok(metrics)
    }

    pub fn note_quotas<'a>(&mut self, shares: impl Iterator<Item = (&'a String, f64)>) {
        let shares: HashMap<_, _> = shares
            .take(MOST_QUOTAS)
            .map(|(namespace, share)| (namespace.clone(), share))
            .collect();
        for gone in self
            .with_quotas
            .iter()
            .filter(|namespace| !shares.contains_key(*namespace))
        {
            let _ = self.quota_shares.remove_label_values(&[gone]);
        }
        shares.iter().for_each(|(namespace, share)| {
            self.quota_shares
                .with_label_values(&[namespace])
                .set(*share)
        });
        self.with_quotas = shares.into_keys().collect();
    }

    pub fn count_backlog<'a>(&self, statuses: impl Iterator<Item = &'a JuliaRenderStatus>) {
        let running = statuses
            .filter(|status| matches!(status.phase, Some(Phase::Pending | Phase::Rendering)));
        self.backlog.set(
            running
                .filter_map(|status| Some(status.tiles_total? - status.tiles_done?))
                .sum(),
        );
    }

    pub fn count_phases(&self, phases: impl Iterator<Item = Phase> + Clone) {
        for phase in Phase::ALL {
            let count = phases.clone().filter(|other| *other == phase).count();
            self.renders
                .with_label_values(&[format!("{phase:?}")])
                .set(count as i64);
        }
    }

    pub fn note_change(
        &self,
        before: &JuliaRenderStatus,
        after: &JuliaRenderStatus,
        now: Timestamp,
    ) {
        let Some(phase) = after.phase.filter(|phase| before.phase != Some(*phase)) else {
            return;
        };
        if phase.is_finished() {
            self.finished
                .with_label_values(&[format!("{phase:?}")])
                .inc();
        }
        if let Some(totals) = &after.totals {
            self.render_seconds.observe(totals.seconds);
        }
        if before.phase == Some(Phase::Pending)
            && matches!(phase, Phase::Rendering | Phase::Succeeded)
            && let Some(start) = &after.start_time
        {
            self.queue_seconds
                .observe(now.duration_since(start.0).as_secs_f64());
        }
    }
}
