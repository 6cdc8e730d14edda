//! What the benchmark found. `quatfarm bench --json` prints these.

use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub tracers: Vec<TracerReport>,
    pub simulated_busy_lanes: Vec<BusyLanes>,
    /// Why no GPU was measured.
    pub no_gpu: Option<String>,
    /// Whether the time limit left some scenes out.
    pub cut_short: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TracerReport {
    pub tracer: String,
    pub hardware: String,
    /// The "GPU" is a program on the CPU, so its figures say nothing of a real one.
    pub software_adapter: bool,
    pub threads: usize,
    /// How its pictures compare with the reference tracer's. Empty for that tracer itself.
    pub checks: Vec<Check>,
    pub scenes: Vec<Measurement>,
    /// For the SIMD tracers only.
    pub arithmetic: Option<Arithmetic>,
}

#[derive(Debug, Serialize)]
pub struct BusyLanes {
    pub scene: &'static str,
    pub share: f64,
}

/// The innermost loop on one core, against a loop of nothing but multiply-adds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arithmetic {
    pub kernel_flops: f64,
    pub peak_flops: f64,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub scene: &'static str,
    pub matches: bool,
    pub detail: String,
}

/// Times are for one picture. The three parts are summed over threads.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub scene: &'static str,
    /// The picture's width.
    pub size: u32,
    pub height: u32,
    /// Pixels times `image.samples`, over the time on the clock up to the file's bytes.
    pub rays_per_second: f64,
    pub seconds: f64,
    pub tracing_seconds: f64,
    pub read_back_seconds: f64,
    pub encoding_seconds: f64,
    pub gpu: Option<GpuFigures>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GpuFigures {
    /// Over the GPU's own time.
    pub kernel_rays_per_second: f64,
    pub submissions: f64,
    pub mean_submission_seconds: f64,
    pub longest_submission_seconds: f64,
    /// In one dispatch.
    pub most_threads: u32,
    /// Recording, reading back and compressing.
    pub host_seconds_per_pixel: f64,
}
