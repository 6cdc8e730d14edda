//! Runs a tracer and the encoder on a pool of threads.

use std::{num::NonZeroUsize, sync::atomic::AtomicBool, thread, time::Instant};

use quatfarm_codec::Band;
use quatfarm_scene::{Format, Frame, Precision, Rows};
use quatfarm_tracer::{
    Cancelled, Traced, cpu,
    develop::{self, Gathered},
    gpu::{Answer, Gpu, Pixels},
    reference,
};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::{EngineError, Options, Timings, Tracer};

/// A tile is traced and compressed in strips of about this size: they stay in the cache, and one
/// tile can use many threads.
const STRIP_BYTES: u32 = 512 << 10;

/// Enough of the smallest planned tiles to fill every submission in flight, and the encoders.
const GPU_LANES: usize = 32;

/// A finished tile.
#[derive(Clone, Debug)]
pub struct Rendered {
    pub band: Band,
    /// Whether some ray hit the solid.
    pub hit: bool,
    /// Primary rays: pixels times samples.
    pub rays: u64,
    pub timings: Timings,
}

pub struct Engine {
    tracer: Tracer,
    pool: ThreadPool,
}

impl Engine {
    pub fn new(options: Options) -> Result<Engine, EngineError> {
        Engine::with_tracer(Tracer::choose(&options)?, options.threads)
    }

    pub fn with_tracer(
        tracer: Tracer,
        threads: Option<NonZeroUsize>,
    ) -> Result<Engine, EngineError> {
        keep_freed_memory();
        // The standard library counts a container's CPU limit too.
        let threads = threads.or_else(|| thread::available_parallelism().ok());
        let pool = start_pool("tracer", threads.map_or(1, NonZeroUsize::get))?;
        Ok(Engine { tracer, pool })
    }

    pub fn tracer(&self) -> &Tracer {
        &self.tracer
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self.tracer, Tracer::Gpu(..))
    }

    /// The adapter's name, or the processor's and its instruction set.
    pub fn name(&self) -> String {
        self.tracer.name()
    }

    pub(crate) fn pool(&self) -> &ThreadPool {
        &self.pool
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// How many calls of [`Engine::render`] at once keep the engine busy.
    pub fn lanes(&self) -> usize {
        match self.threads() {
            _ if self.is_gpu() => GPU_LANES,
            1 => 1,
            // The spare ones have work ready while finished tiles are being handed on.
            threads => 2 * threads,
        }
    }

    /// Traces and compresses `rows`. Blocks until done, or until soon after `cancel` is set.
    pub fn render(
        &self,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Rendered, EngineError> {
        let height = frame.rows().len();
        if rows.is_empty() || rows.end > height {
            return Err(EngineError::NoSuchRows { rows, height });
        }
        let parts = match (&self.tracer, frame.precision()) {
            (Tracer::Gpu(gpu, _), Precision::Single) => self.on_gpu(gpu, frame, rows, cancel),
            (Tracer::Gpu(_, level) | Tracer::Cpu(level), _) => self.on_cpu(
                frame,
                rows,
                |rows, rgb| cpu::trace(*level, frame, rows, cancel, rgb),
                |rows, gathered| cpu::gather(*level, frame, rows, cancel, gathered),
            ),
            (Tracer::Reference, _) => self.on_cpu(
                frame,
                rows,
                |rows, rgb| reference::trace(frame, rows, cancel, rgb),
                |rows, gathered| reference::gather(frame, rows, cancel, gathered),
            ),
        }?;
        let joined = parts.into_iter().reduce(|mut above, below| {
            above.band.append(frame, &below.band);
            above.hit |= below.hit;
            above.rays += below.rays;
            above.timings += below.timings;
            above
        });
        Ok(joined.expect("there is a row"))
    }

    fn on_cpu(
        &self,
        frame: &Frame,
        rows: Rows,
        trace: impl Fn(Rows, &mut [u8]) -> Result<Traced, Cancelled> + Sync,
        gather: impl Fn(Rows, &mut [Gathered]) -> Result<Traced, Cancelled> + Sync,
    ) -> Result<Vec<Rendered>, EngineError> {
        let timings = |traced: Traced| Timings {
            tracing: traced.time,
            ..Timings::default()
        };
        let render = |rows: Rows| {
            let pixels = frame.image.output().width as usize * rows.len() as usize;
            if frame.is_plain() {
                let mut rgb = vec![0; 3 * pixels];
                let traced = trace(rows, &mut rgb)?;
                Ok(encoded(frame, traced.hit, timings(traced), || {
                    Band::encode(rows, &rgb)
                }))
            } else {
                let mut gathered = vec![Gathered::default(); pixels];
                let traced = gather(rows, &mut gathered)?;
                Ok(encoded(frame, traced.hit, timings(traced), || {
                    developed(frame, rows, &gathered)
                }))
            }
        };
        let strips = strips(rows, strip_rows(frame));
        self.pool
            .install(|| strips.into_par_iter().map(render).collect())
    }

    fn on_gpu(
        &self,
        gpu: &Gpu,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Vec<Rendered>, EngineError> {
        let strips = strips(rows, strip_rows(frame).min(gpu.most_rows(frame)));
        let tickets: Vec<_> = strips.iter().map(|&rows| gpu.order(frame, rows)).collect();
        let mut parts = vec![None; strips.len()];
        // This thread waits for the GPU, so the pool's threads only ever compress.
        self.pool.in_place_scope(|scope| {
            for ((rows, ticket), part) in strips.into_iter().zip(tickets).zip(&mut parts) {
                let Answer {
                    pixels,
                    hit,
                    tracing,
                    read_back,
                } = ticket.wait(cancel)?;
                let timings = Timings {
                    tracing,
                    read_back,
                    ..Timings::default()
                };
                scope.spawn(move |_| {
                    *part = Some(encoded(frame, hit, timings, || match pixels {
                        Pixels::Filtered(bytes) => Band::of_filtered(rows, &bytes),
                        Pixels::Gathered(gathered) => developed(frame, rows, &gathered),
                    }))
                });
            }
            Ok::<_, EngineError>(())
        })?;
        Ok(parts.into_iter().flatten().collect())
    }
}

pub(crate) fn start_pool(name: &'static str, threads: usize) -> Result<ThreadPool, EngineError> {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(move |index| format!("{name}-{index}"))
        .build()
        .map_err(|error| EngineError::Unavailable(format!("cannot start threads: {error}")))
}

/// glibc hands freed memory back to the kernel once there is twice as much as the largest block
/// it has seen freed. Faulting the scratch space in again for every tile would cost a tenth of the time.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}

fn encoded(frame: &Frame, hit: bool, timings: Timings, encode: impl FnOnce() -> Band) -> Rendered {
    let start = Instant::now();
    let band = encode();
    let pixels = u64::from(frame.image.output().width) * u64::from(band.rows.len());
    Rendered {
        band,
        hit,
        rays: pixels * u64::from(frame.image.samples),
        timings: Timings {
            encoding: start.elapsed(),
            ..timings
        },
    }
}

fn developed(frame: &Frame, rows: Rows, gathered: &[Gathered]) -> Band {
    match frame.image.format {
        Format::Png => {
            let pixels = develop::for_png(frame, rows, gathered);
            Band::of_png_pixels(rows, &pixels, frame.image.pixel_bytes())
        }
        Format::Exr => Band::of_exr_pixels(frame, rows, &develop::for_exr(frame, rows, gathered)),
    }
}

fn strip_rows(frame: &Frame) -> u32 {
    let pixel_bytes = if frame.is_plain() {
        3
    } else {
        size_of::<Gathered>() as u32
    };
    (STRIP_BYTES / (pixel_bytes * frame.image.output().width))
        .max(1)
        .next_multiple_of(frame.shared_rows())
}

fn strips(rows: Rows, most: u32) -> Vec<Rows> {
    let starts = (rows.start..rows.end).step_by(most as usize);
    starts
        .map(|start| Rows::new(start, rows.end.min(start + most)))
        .collect()
}
