//! Runs a tracer and the encoder on a pool of threads.

use std::{
    num::NonZeroUsize,
    sync::{Arc, atomic::AtomicBool},
    thread,
};

use quatfarm_codec::Band;
use quatfarm_scene::{Frame, Precision, Rows};
use quatfarm_tracer::{TraceError, cpu, reference};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::{Crew, EngineError, Options, Rendered, Tracer, board::Answer, strip::strips};

/// For each GPU: enough of the smallest planned tiles to fill two batches, and the encoders.
const GPU_LANES: usize = 32;

pub struct Engine {
    tracer: Tracer,
    pool: Arc<ThreadPool>,
}

impl Engine {
    pub fn new(options: Options) -> Result<Engine, EngineError> {
        Engine::with_tracer(Tracer::choose(&options)?, options.threads)
    }

    pub fn with_tracer(
        mut tracer: Tracer,
        threads: Option<NonZeroUsize>,
    ) -> Result<Engine, EngineError> {
        keep_freed_memory();
        // The standard library counts a container's CPU limit too.
        let threads = threads.or_else(|| thread::available_parallelism().ok());
        let pool = Arc::new(start_pool("tracer", threads.map_or(1, NonZeroUsize::get))?);
        if let Tracer::Gpus {
            crew,
            level,
            cpu_helps: true,
            ..
        } = &mut tracer
        {
            // One more has work ready while another hands its own on.
            for _ in 0..=pool.current_num_threads() {
                let (pool, level) = (pool.clone(), *level);
                crew.add_helper(move |frame, rows, cancel| {
                    pool.install(|| {
                        Ok(Rendered::of_pixels(
                            frame,
                            rows,
                            cpu::trace(level, frame, rows, cancel)?,
                        ))
                    })
                });
            }
        }
        Ok(Engine { tracer, pool })
    }

    pub fn tracer(&self) -> &Tracer {
        &self.tracer
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self.tracer, Tracer::Gpus { .. })
    }

    /// The adapters' names, or the processor's and its instruction set, or both.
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
        match (&self.tracer, self.threads()) {
            (
                Tracer::Gpus {
                    count, cpu_helps, ..
                },
                threads,
            ) => count * GPU_LANES + usize::from(*cpu_helps) * 2 * threads,
            (_, 1) => 1,
            // The spare ones have work ready while finished tiles are being handed on.
            (_, threads) => 2 * threads,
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
        let strips = strips(frame, rows);
        let on_cpu = |&rows: &Rows| {
            let traced = match self.tracer {
                Tracer::Reference => reference::trace(frame, rows, cancel),
                Tracer::Cpu(level) | Tracer::Gpus { level, .. } => {
                    cpu::trace(level, frame, rows, cancel)
                }
            };
            Ok(Rendered::of_pixels(frame, rows, traced?))
        };
        let is_single = |sharp: &Frame| sharp.precision() == Precision::Single;
        let parts = match &self.tracer {
            Tracer::Gpus { crew, .. } if frame.sharp_frames().all(is_single) => {
                self.on_crew(crew, frame, &strips, cancel)
            }
            _ => self
                .pool
                .install(|| strips.par_iter().map(on_cpu).collect()),
        };
        let joined = parts?
            .into_iter()
            .reduce(|above, below| above.append(frame, below));
        Ok(joined.expect("there is a row"))
    }

    fn on_crew(
        &self,
        crew: &Crew,
        frame: &Frame,
        strips: &[Rows],
        cancel: &AtomicBool,
    ) -> Result<Vec<Rendered>, TraceError> {
        let tickets: Vec<_> = strips.iter().map(|&rows| crew.order(frame, rows)).collect();
        let mut parts = vec![None; strips.len()];
        // This thread does the waiting, so the pool's threads stay free to compress.
        self.pool.in_place_scope(|scope| {
            for ((&rows, ticket), part) in strips.iter().zip(tickets).zip(&mut parts) {
                match ticket.wait(cancel)? {
                    Answer::Band(rendered) => *part = Some(rendered),
                    Answer::Lines(traced) => scope.spawn(move |_| {
                        *part = Some(Rendered::new(frame, rows, traced, Band::of_lines))
                    }),
                }
            }
            Ok(())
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
