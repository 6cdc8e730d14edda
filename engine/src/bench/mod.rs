//! Measures every tracer that this machine has, through the whole pipeline up to the PNG's bytes.

mod scenes;

use std::{
    io, iter,
    num::NonZeroUsize,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use quatfarm_scene::tile_rows;
use quatfarm_tracer::{
    compare::Comparison,
    cpu::{self, SimdLevel},
    gpu::{Gpu, Shader},
};
pub use scenes::BenchScene;
use serde::Serialize;

use crate::{Engine, EngineError, Summary, Tracer};

/// The pictures that are checked are this wide: the least that the rule for a match is meant for.
const CHECK_SIZE: u32 = 400;
/// The reference tracer's pictures are this many times narrower, or it would take most of the time.
const REFERENCE_SHRINK: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The pictures' width and height, from 1 to 131072.
    pub size: u32,
    pub threads: Option<NonZeroUsize>,
    /// Each scene is rendered again until it has had this long. The fastest run counts.
    pub time_per_scene: Duration,
    /// Scenes that are not done by then are left out.
    pub time_limit: Duration,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub tracers: Vec<TracerReport>,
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
    /// How the paper's scenes compare with the reference tracer's. Empty for that tracer itself.
    pub checks: Vec<Check>,
    pub scenes: Vec<Measurement>,
    /// For the SIMD tracers only.
    pub arithmetic: Option<Arithmetic>,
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

/// The three parts are summed over threads. A GPU's tracing is timed by its own clock.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub scene: &'static str,
    pub size: u32,
    /// Primary rays, over the time on the clock.
    pub rays_per_second: f64,
    pub seconds: f64,
    pub tracing_seconds: f64,
    pub read_back_seconds: f64,
    pub encoding_seconds: f64,
}

/// `finished` hears of each tracer as soon as it is measured.
pub fn run(
    plan: Plan,
    mut finished: impl FnMut(&TracerReport) -> io::Result<()>,
) -> Result<Report, EngineError> {
    let out_of_time = &AtomicBool::new(false);
    thread::scope(|scope| {
        let (_until_return, returned) = mpsc::channel::<()>();
        scope.spawn(move || {
            let late = returned.recv_timeout(plan.time_limit) == Err(RecvTimeoutError::Timeout);
            out_of_time.store(late, Ordering::Relaxed);
        });
        let reference = Engine::with_tracer(Tracer::Reference, plan.threads)?;
        let expected =
            BenchScene::PAPER.map(|scene| reference.render_pixels(&scene.frame(CHECK_SIZE), None));
        let expected = expected.into_iter().collect::<Result<Vec<_>, _>>()?;

        let mut report = Report {
            tracers: Vec::new(),
            no_gpu: None,
            cut_short: false,
        };
        for entrant in entrants() {
            if out_of_time.load(Ordering::Relaxed) {
                break;
            }
            let tracer = match entrant {
                Entrant::Reference => Tracer::Reference,
                Entrant::Cpu(level) => Tracer::Cpu(level),
                Entrant::Gpu(_) if report.no_gpu.is_some() => continue,
                Entrant::Gpu(shader) => match Gpu::open(true, shader) {
                    Ok(gpu) => Tracer::Gpu(gpu, SimdLevel::best()),
                    Err(reason) => {
                        report.no_gpu = Some(reason.to_string());
                        continue;
                    }
                },
            };
            let engine = Engine::with_tracer(tracer, plan.threads)?;
            let measured = assess(entrant, &engine, &expected, plan, out_of_time)?;
            finished(&measured)?;
            report.tracers.push(measured);
        }
        report.cut_short = out_of_time.load(Ordering::Relaxed);
        Ok(report)
    })
}

#[derive(Clone, Copy)]
enum Entrant {
    Reference,
    Cpu(SimdLevel),
    Gpu(Shader),
}

/// Those that render for users come first, in case time runs out.
fn entrants() -> impl Iterator<Item = Entrant> {
    let mut levels = SimdLevel::available().into_iter().map(Entrant::Cpu);
    let shaders = [Shader::Tuned, Shader::Textbook, Shader::Checked].map(Entrant::Gpu);
    levels
        .next()
        .into_iter()
        .chain(shaders)
        .chain(levels)
        .chain([Entrant::Reference])
}

fn assess(
    entrant: Entrant,
    engine: &Engine,
    expected: &[Vec<u8>],
    plan: Plan,
    out_of_time: &AtomicBool,
) -> Result<TracerReport, EngineError> {
    let (name, scenes): (_, &[_]) = match entrant {
        Entrant::Reference => ("reference".into(), &BenchScene::ALL),
        Entrant::Cpu(level) => (format!("cpu-{level}"), &BenchScene::ALL),
        Entrant::Gpu(Shader::Tuned) => ("gpu".into(), &BenchScene::ALL),
        Entrant::Gpu(Shader::Checked) => ("gpu-with-checks".into(), &BenchScene::PAPER),
        Entrant::Gpu(Shader::Textbook) => ("gpu-textbook".into(), &BenchScene::PAPER),
    };
    let (size, expected) = match entrant {
        Entrant::Reference => (plan.size.div_ceil(REFERENCE_SHRINK), &[][..]),
        _ => (plan.size, expected),
    };
    let mut report = TracerReport {
        tracer: name,
        hardware: engine.name(),
        software_adapter: matches!(engine.tracer(), Tracer::Gpu(gpu, _) if gpu.is_software()),
        threads: engine.threads(),
        checks: Vec::new(),
        scenes: Vec::new(),
        arithmetic: None,
    };
    if let Entrant::Cpu(level) = entrant {
        let cpu::Arithmetic { kernel, peak } = cpu::arithmetic(level);
        report.arithmetic = Some(Arithmetic {
            kernel_flops: kernel,
            peak_flops: peak,
        });
    }
    // This also warms the tracer up.
    for (scene, expected) in BenchScene::PAPER.into_iter().zip(expected) {
        let frame = scene.frame(CHECK_SIZE);
        let found = Comparison::new(&frame, &engine.render_pixels(&frame, None)?, expected);
        report.checks.push(Check {
            scene: scene.name(),
            matches: found.matches(),
            detail: found.to_string(),
        });
    }
    for &scene in scenes {
        match measure(engine, scene, size, plan.time_per_scene, out_of_time) {
            Err(EngineError::Cancelled) => break,
            measurement => report.scenes.push(measurement?),
        }
    }
    Ok(report)
}

fn measure(
    engine: &Engine,
    scene: BenchScene,
    size: u32,
    time: Duration,
    out_of_time: &AtomicBool,
) -> Result<Measurement, EngineError> {
    let frame = scene.frame(size);
    let rows = tile_rows(&frame, None);
    let once = || {
        let start = Instant::now();
        let frames = iter::once(frame.clone());
        let summary = engine.render_files(scene.name(), frames, rows, out_of_time, |_| Ok(()));
        summary.map(|summary| (start.elapsed(), summary))
    };
    let start = Instant::now();
    let mut fastest = once()?;
    while start.elapsed() < time {
        fastest = std::cmp::min_by_key(fastest, once()?, |(elapsed, _)| *elapsed);
    }
    let (elapsed, Summary { rays, timings, .. }) = fastest;
    Ok(Measurement {
        scene: scene.name(),
        size,
        rays_per_second: rays as f64 / elapsed.as_secs_f64(),
        seconds: elapsed.as_secs_f64(),
        tracing_seconds: timings.tracing.as_secs_f64(),
        read_back_seconds: timings.read_back.as_secs_f64(),
        encoding_seconds: timings.encoding.as_secs_f64(),
    })
}
