use std::collections::BTreeMap;

use quatfarm_scene::{Backend, Frame, Image};
use serde::Serialize;

use crate::caveats;

/// One timed render.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// From submission to the stored image.
    pub seconds: f64,
    pub workers_taking_part: u32,
    /// Those that did most.
    pub workers: Vec<WorkerShare>,
    /// Summed over all tiles.
    pub stage_seconds: BTreeMap<String, f64>,
    /// Its workers traced other renders meanwhile.
    pub shared: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkerShare {
    pub name: String,
    pub adapter: String,
    pub tiles: u64,
    pub seconds: f64,
}

/// All runs at one worker count.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    pub workers: u32,
    pub median_seconds: f64,
    pub least_seconds: f64,
    pub most_seconds: f64,
    pub speedup: f64,
    pub efficiency: f64,
    /// Karp and Flatt's measured serial fraction. One worker has none.
    pub serial_fraction: Option<f64>,
    /// From the quickest to the slowest.
    pub runs: Vec<Run>,
}

/// One backend's sweep.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    pub backend: Backend,
    pub points: Vec<Point>,
    /// Why the figures may not mean what they seem to.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub scene_hash: String,
    pub image: Image,
    /// The image was cut into one equal band for each worker.
    pub portions: bool,
    pub series: Vec<Series>,
    /// By worker count: how many times as long CPUs took as GPUs.
    pub gpu_to_cpu: BTreeMap<u32, f64>,
}

/// `runs` is sorted and not empty.
fn median_seconds(runs: &[Run]) -> f64 {
    (runs[(runs.len() - 1) / 2].seconds + runs[runs.len() / 2].seconds) / 2.0
}

impl Point {
    pub fn median_run(&self) -> &Run {
        &self.runs[(self.runs.len() - 1) / 2]
    }
}

impl Series {
    /// `runs` has a run on one worker. A count that no run had in full is left out.
    pub fn new(backend: Backend, mut runs: BTreeMap<u32, Vec<Run>>, portions: bool) -> Self {
        for (workers, runs) in &mut runs {
            runs.retain(|run| run.workers_taking_part >= *workers);
            runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        }
        let left_out = runs.extract_if(.., |_, runs| runs.is_empty());
        let mut caveats: Vec<String> = left_out
            .map(|(workers, _)| caveats::left_out(workers))
            .collect();
        let alone = median_seconds(&runs[&1]);
        let point = |(workers, runs): (u32, Vec<Run>)| {
            let (n, median) = (f64::from(workers), median_seconds(&runs));
            let speedup = alone / median;
            Point {
                workers,
                median_seconds: median,
                least_seconds: runs[0].seconds,
                most_seconds: runs[runs.len() - 1].seconds,
                speedup,
                efficiency: speedup / n,
                serial_fraction: (workers > 1).then(|| (1.0 / speedup - 1.0 / n) / (1.0 - 1.0 / n)),
                runs,
            }
        };
        let points: Vec<Point> = runs.into_iter().map(point).collect();
        caveats.extend(caveats::of(&points, portions));
        Self {
            backend,
            caveats,
            points,
        }
    }
}

impl Report {
    pub fn new(name: &str, frame: &Frame, portions: bool, series: Vec<Series>) -> Self {
        let points_of = |backend| {
            series
                .iter()
                .filter(move |one| one.backend == backend)
                .flat_map(|one| &one.points)
        };
        let gpu_to_cpu = points_of(Backend::Gpu)
            .filter_map(|gpu| {
                Some((
                    gpu,
                    points_of(Backend::Cpu).find(|cpu| cpu.workers == gpu.workers)?,
                ))
            })
            .map(|(gpu, cpu)| (gpu.workers, cpu.median_seconds / gpu.median_seconds))
            .collect();
        Self {
            name: name.into(),
            scene_hash: frame.hash(),
            image: frame.image.clone(),
            portions,
            series,
            gpu_to_cpu,
        }
    }
}
