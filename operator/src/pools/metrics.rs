use crate::scaling::{Pool, PoolPlan};
use prometheus::{GaugeVec, IntGauge, Opts, Registry};

type Reading = fn(&Pool, &PoolPlan) -> f64;

const GAUGES: [(&str, &str, Reading); 5] = [
    (
        "quatfarm_pool_backlog_seconds",
        "Work that can run now and is offered to the pool, in seconds of one of its pods.",
        |_, plan| plan.backlog_seconds,
    ),
    (
        "quatfarm_pool_wanted_replicas",
        "Pods that the pool's backlog can repay, up to its maximum.",
        |_, plan| plan.wanted.into(),
    ),
    (
        "quatfarm_pool_replicas",
        "Replicas of the pool's Deployment.",
        |pool, _| pool.replicas.into(),
    ),
    (
        "quatfarm_pool_ready_replicas",
        "The pool's pods that are ready.",
        |pool, _| pool.ready.into(),
    ),
    (
        "quatfarm_pool_stalled",
        "1 while the pool's missing pods cannot be scheduled or do not turn ready.",
        |_, plan| plan.stall.is_some().into(),
    ),
];

pub struct Metrics {
    by_pool: Vec<(GaugeVec, Reading)>,
    pub fallen_back: IntGauge,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let register = |(name, help, reading)| {
            let (opts, labels) = (Opts::new(name, help), &["pool", "backend"]);
            Ok((
                prometheus::register_gauge_vec_with_registry!(opts, labels, registry)?,
                reading,
            ))
        };
        Ok(Self {
            by_pool: (GAUGES.into_iter().map(register)).collect::<prometheus::Result<_>>()?,
            fallen_back: prometheus::register_int_gauge_with_registry!(
                "quatfarm_cpu_fallback_renders",
                "Renders that CPU pods take because no GPU pod can be had.",
                registry
            )?,
        })
    }

    pub fn note(&self, pool: &Pool, plan: &PoolPlan) {
        let labels = [
            pool.rules.name.as_str(),
            if plan.gpu { "gpu" } else { "cpu" },
        ];
        for (gauge, reading) in &self.by_pool {
            gauge.with_label_values(&labels).set(reading(pool, plan));
        }
    }
}
