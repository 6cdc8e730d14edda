use prometheus::{Counter, IntCounter, Opts, Registry};

#[derive(Clone)]
pub struct Metrics {
    pub tiles_done: IntCounter,
    pub tiles_wasted: IntCounter,
    pub bytes_stored: IntCounter,
    pub stitching: Counter,
    pub uploading: Counter,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let counter = |name: &str, help: &str| {
            prometheus::register_int_counter_with_registry!(name, help, registry)
        };
        let seconds = prometheus::register_counter_vec_with_registry!(
            Opts::new(
                "quatfarm_stage_seconds_total",
                "Time spent on tiles, by stage."
            ),
            &["stage"],
            registry
        )?;
        Ok(Self {
            tiles_done: counter(
                "quatfarm_tiles_done_total",
                "Results that went into an image.",
            )?,
            tiles_wasted: counter(
                "quatfarm_tiles_wasted_total",
                "Results that were damaged, or came for rows that were done.",
            )?,
            bytes_stored: counter("quatfarm_stored_bytes_total", "Size of the images stored.")?,
            stitching: seconds.with_label_values(&["stitching"]),
            uploading: seconds.with_label_values(&["uploading"]),
        })
    }
}
