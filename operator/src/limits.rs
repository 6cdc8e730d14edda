//! What the installer lets a render ask for.

use quatfarm_protocol::ByNamespace;
use quatfarm_scene::{Film, Render};
use quatfarm_scheduler::Policy;

/// The tile cost that one GPU is taken to trace in a second. It is a unit for the limit, not a measurement.
const GPU_COST_PER_SECOND: f64 = 1e9;

#[derive(Clone, Debug)]
pub struct Limits {
    /// A higher priority is lowered to this.
    pub max_priority: ByNamespace<i32>,
    /// The most workers on all of a namespace's renders together.
    pub max_workers: ByNamespace<u32>,
    /// The most estimated work in one render.
    pub max_gpu_seconds: f64,
    /// A namespace whose results take this many gigabytes renders no more. 0 is no limit.
    pub quota_gigabytes: ByNamespace<f64>,
}

impl Limits {
    pub(crate) fn quota_bytes(&self, namespace: &str) -> Option<u64> {
        self.quota_gigabytes
            .get(namespace)
            .filter(|gigabytes| *gigabytes > 0.0)
            .map(|gigabytes| (1e9 * gigabytes) as u64)
    }

    pub(crate) fn policy(&self, namespace: &str, render: &Render) -> Policy {
        let mut scheduling = render.scheduling.clone();
        scheduling.priority = scheduling
            .priority
            .min(self.max_priority.get(namespace).unwrap_or(i32::MAX));
        Policy {
            scheduling,
            suspended: render.suspend,
            namespace_workers: self.max_workers.get(namespace),
        }
    }
}

/// Why the film is too much work, if it is.
pub(crate) fn excess(film: &Film, max_gpu_seconds: f64) -> Option<String> {
    let seconds = film.cost() / GPU_COST_PER_SECOND;
    (seconds > max_gpu_seconds).then(|| {
        format!(
            "the render is estimated at {} GPU-seconds, and this farm's limit for one render is {max_gpu_seconds}; lower image.width, image.height, image.samples, fractal.iterations or a film's frames, or ask the installer to raise the limit",
            seconds.ceil(),
        )
    })
}
