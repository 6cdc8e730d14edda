use prometheus::{CounterVec, IntCounter, IntCounterVec, Opts, Registry};

#[derive(Clone)]
pub struct Metrics {
    pub tiles: IntCounterVec,
    pub rays: IntCounter,
    pub seconds: CounterVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let metrics = Self {
            tiles: prometheus::register_int_counter_vec_with_registry!(
                Opts::new(
                    "quatfarm_worker_tiles_total",
                    "Tiles that this worker took, by what became of them."
                ),
                &["outcome"],
                registry
            )?,
            rays: prometheus::register_int_counter_with_registry!(
                "quatfarm_rays_total",
                "Primary rays traced.",
                registry
            )?,
            seconds: prometheus::register_counter_vec_with_registry!(
                Opts::new(
                    "quatfarm_stage_seconds_total",
                    "Time spent on tiles, by stage."
                ),
                &["stage"],
                registry
            )?,
        };
        // A counter that first appears at 1 shows no increase.
        for outcome in ["done", "dropped", "failed", "refused"] {
            metrics.tiles.with_label_values(&[outcome]);
        }
        for stage in ["waiting", "tracing", "read_back", "encoding", "sending"] {
            metrics.seconds.with_label_values(&[stage]);
        }
        Ok(metrics)
    }

    pub fn count(&self, outcome: &str) {
        self.tiles.with_label_values(&[outcome]).inc();
    }
}
