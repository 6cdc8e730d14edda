//! Measures every tracer that this machine has, through the whole pipeline up to the PNG's bytes.

mod lanes;
mod report;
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

use quatfarm_scene::Frame;
use quatfarm_tracer::{
    TraceError,
    compare::Comparison,
    cpu::{self, SimdLevel},
    gpu::{self, Adapter, Gpu, GpuChoice, Shader},
};
pub use report::*;
pub use scenes::BenchScene;

use crate::{Engine, EngineError, Summary, Tracer};

/// The pictures of the reference tracer, and of a software adapter, are this many times narrower,
/// or they would take most of the time.
const REFERENCE_SHRINK: u32 = 8;
const SOFTWARE_SHRINK: u32 = 6;
/// A run is as many copies of the picture as take this share of the scene's time, since a fast GPU
/// has finished one before it is full.
const RUNS_PER_SCENE: u32 = 8;

#[derive(Clone, Debug)]
pub struct Plan {
    /// As in [`BenchScene::frame`].
    pub size: u32,
    pub threads: Option<NonZeroUsize>,
    /// Each is measured alone.
    pub gpus: GpuChoice,
    /// Each scene is rendered again until it has had this long. The fastest run counts.
    pub time_per_scene: Duration,
    /// Scenes that are not done by then are left out.
    pub time_limit: Duration,
}

enum Entrant<'a> {
    Reference,
    Cpu(SimdLevel),
    Gpu(&'a Adapter, Shader),
    /// A software adapter with the large dispatches of a fast GPU, which shows the host's share beside one.
    Unpaced(&'a Adapter),
}

struct Bench<'a> {
    plan: &'a Plan,
    /// The reference tracer's pictures.
    expected: Vec<(BenchScene, Vec<u8>)>,
    out_of_time: &'a AtomicBool,
}

/// `finished` hears of each tracer as soon as it is measured.
pub fn run(
    plan: &Plan,
    mut finished: impl FnMut(&TracerReport) -> io::Result<()>,
) -> Result<Report, EngineError> {
    let out_of_time = &AtomicBool::new(false);
    thread::scope(|scope| {
        let (_until_return, returned) = mpsc::channel::<()>();
        scope.spawn(move || {
            let late = returned.recv_timeout(plan.time_limit) == Err(RecvTimeoutError::Timeout);
            out_of_time.store(late, Ordering::Relaxed);
        });
        let mut report = Report::default();
        let adapters = gpu::find(&plan.gpus, false).or_else(|_| gpu::find(&plan.gpus, true));
        let adapters = adapters
            .map_err(|reason| report.no_gpu = Some(reason.to_string()))
            .unwrap_or_default();
        let bench = Bench::new(plan, out_of_time)?;
        for entrant in entrants(&adapters).take_while(|_| !out_of_time.load(Ordering::Relaxed)) {
            match bench.assess(entrant) {
                Err(EngineError::NoGpu(reason)) => report.no_gpu = Some(reason.to_string()),
                measured => finished(report.tracers.push_mut(measured?))?,
            }
        }
        if let Some(adapter) = adapters.first().filter(|_| report.no_gpu.is_none()) {
            report.simulated_busy_lanes = match lanes::simulate(adapter, out_of_time) {
                Err(EngineError::Trace(TraceError::Cancelled)) => Vec::new(),
                shares => shares?,
            };
        }
        report.cut_short = out_of_time.load(Ordering::Relaxed);
        Ok(report)
    })
}

/// Those that render for users come first, in case time runs out.
fn entrants(adapters: &[Adapter]) -> impl Iterator<Item = Entrant<'_>> {
    let mut levels = SimdLevel::available().into_iter().map(Entrant::Cpu);
    let shaders = [Shader::Tuned, Shader::Textbook, Shader::Checked];
    let gpus = (shaders.into_iter()).flat_map(|shader| {
        adapters
            .iter()
            .map(move |adapter| Entrant::Gpu(adapter, shader))
    });
    (levels.next().into_iter())
        .chain(gpus)
        .chain(
            adapters
                .iter()
                .filter(|adapter| gpu::is_software(adapter))
                .map(Entrant::Unpaced),
        )
        .chain(levels)
        .chain([Entrant::Reference])
}

impl<'a> Bench<'a> {
    fn new(plan: &'a Plan, out_of_time: &'a AtomicBool) -> Result<Self, EngineError> {
        let reference = Engine::with_tracer(Tracer::Reference, plan.threads)?;
        let draw = |scene: BenchScene| {
            Ok((
                scene,
                reference.render_pixels(&scene.frame_to_check(), None)?,
            ))
        };
        let checked = BenchScene::PAPER.into_iter().chain(BenchScene::GALLERY);
        let expected = checked.map(draw).collect::<Result<_, EngineError>>()?;
        Ok(Self {
            plan,
            expected,
            out_of_time,
        })
    }

    fn assess(&self, entrant: Entrant) -> Result<TracerReport, EngineError> {
        let (paper, gallery) = (BenchScene::PAPER.to_vec(), BenchScene::GALLERY.to_vec());
        let plain = [&paper[..], &BenchScene::VARIANTS].concat();
        let all = [&plain[..], &gallery].concat();
        let (name, scenes) = match entrant {
            Entrant::Reference => ("reference".into(), plain),
            // It would take most of the time.
            Entrant::Cpu(level) if level.name() == "sse2" && SimdLevel::best().name() != "sse2" => {
                (format!("cpu-{level}"), plain)
            }
            Entrant::Cpu(level) => (format!("cpu-{level}"), all),

            Entrant::Gpu(_, Shader::Checked) => ("gpu-with-checks".into(), paper),
            Entrant::Gpu(_, Shader::Textbook) => ("gpu-textbook".into(), paper),
            Entrant::Gpu(..) => ("gpu".into(), all),
            Entrant::Unpaced(_) => ("gpu-unpaced".into(), gallery[..1].to_vec()),
        };
        let tracer = match entrant {
            Entrant::Reference => Tracer::Reference,
            Entrant::Cpu(level) => Tracer::Cpu(level),
            Entrant::Gpu(adapter, shader) => Tracer::on_gpu(Gpu::open(adapter, shader)?),
            Entrant::Unpaced(adapter) => {
                let mut gpu = Gpu::open(adapter, Shader::Tuned)?;
                gpu.submission_time = self.plan.time_limit;
                Tracer::on_gpu(gpu)
            }
        };
        let engine = Engine::with_tracer(tracer, self.plan.threads)?;
        let mut report = TracerReport {
            tracer: name,
            hardware: engine.name(),
            software_adapter: engine.tracer().gpus().iter().any(|gpu| gpu.is_software()),
            threads: engine.threads(),
            checks: Vec::new(),
            scenes: Vec::new(),
            arithmetic: None,
        };
        let shrink = match entrant {
            Entrant::Reference => REFERENCE_SHRINK,
            Entrant::Gpu(..) if report.software_adapter => SOFTWARE_SHRINK,
            _ => 1,
        };
        if let Entrant::Cpu(level) = entrant {
            let cpu::Arithmetic { kernel, peak } = cpu::arithmetic(level);
            report.arithmetic = Some(Arithmetic {
                kernel_flops: kernel,
                peak_flops: peak,
            });
        }
        for scene in scenes {
            // This also warms the tracer up.
            let expected = self
                .expected
                .iter()
                .find(|(checked, _)| checked.name == scene.name);
            if let Some((_, expected)) = expected.filter(|_| !matches!(entrant, Entrant::Reference))
            {
                let frame = scene.frame_to_check();
                let found = Comparison::new(&frame, &engine.render_pixels(&frame, None)?, expected);
                report.checks.push(Check {
                    scene: scene.name,
                    matches: found.matches(),
                    detail: found.to_string(),
                });
            }
            match self.fastest_run(
                &engine,
                scene.name,
                &scene.frame(self.plan.size.div_ceil(shrink)),
            ) {
                Err(EngineError::Trace(TraceError::Cancelled)) => break,
                measurement => report.scenes.push(measurement?),
            }
        }
        Ok(report)
    }

    fn fastest_run(
        &self,
        engine: &Engine,
        scene: &'static str,
        frame: &Frame,
    ) -> Result<Measurement, EngineError> {
        let (start, time) = (Instant::now(), self.plan.time_per_scene);
        let mut fastest = self.run_once(engine, scene, frame, 1)?;
        // A GPU's first run is spent on finding its pace.
        if engine.is_gpu() {
            fastest = self.run_once(engine, scene, frame, 1)?;
        }
        while start.elapsed() < time {
            let copies = ((time / RUNS_PER_SCENE).as_secs_f64() / fastest.seconds).ceil() as u32;
            let run = self.run_once(engine, scene, frame, copies)?;
            fastest = std::cmp::min_by(fastest, run, |a, b| a.seconds.total_cmp(&b.seconds));
        }
        Ok(fastest)
    }

    fn run_once(
        &self,
        engine: &Engine,
        scene: &'static str,
        frame: &Frame,
        copies: u32,
    ) -> Result<Measurement, EngineError> {
        let take_submissions = || {
            engine
                .tracer()
                .gpus()
                .first()
                .map(|gpu| gpu.take_submissions())
        };
        take_submissions();
        let (start, frames) = (
            Instant::now(),
            iter::repeat_n(frame.clone(), copies as usize),
        );
        let Summary { rays, timings, .. } = engine.render_files(
            scene,
            frames,
            engine.tile_rows(&frame.clone().into(), None),
            self.out_of_time,
            |_| Ok(()),
        )?;
        let (elapsed, [size, height]) = (start.elapsed(), frame.image.size());
        let each = |time: Duration| time.as_secs_f64() / f64::from(copies);
        Ok(Measurement {
            scene,
            size,
            height,
            rays_per_second: rays as f64 / elapsed.as_secs_f64(),
            seconds: each(elapsed),
            tracing_seconds: each(timings.tracing),
            read_back_seconds: each(timings.read_back),
            encoding_seconds: each(timings.encoding),
            gpu: take_submissions().map(|log| GpuFigures {
                kernel_rays_per_second: rays as f64 / log.total_time.as_secs_f64(),
                submissions: f64::from(log.count) / f64::from(copies),
                mean_submission_seconds: log.total_time.as_secs_f64() / f64::from(log.count),
                longest_submission_seconds: log.longest_time.as_secs_f64(),
                most_threads: log.most_threads,
                host_seconds_per_pixel: each(
                    log.recording_time + timings.read_back + timings.encoding,
                ) / f64::from(size)
                    / f64::from(height),
            }),
        })
    }
}
