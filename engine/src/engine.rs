//! Chooses a tracer, and runs it and the encoder on a pool of threads.

use std::{num::NonZeroUsize, sync::atomic::AtomicBool, thread, time::Instant};

use quatfarm_codec::Band;
use quatfarm_scene::{Frame, Rows};
use quatfarm_tracer::reference;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{EngineError, Timings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// A hardware GPU if there is one, else the CPU.
    #[default]
    Auto,
    Gpu,
    Cpu,
    /// The slow tracer that defines the picture.
    Reference,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    /// Unset means the cores that the process may use.
    pub threads: Option<NonZeroUsize>,
    /// Lets [`Backend::Gpu`] take an adapter that runs on the CPU.
    pub allow_software_gpu: bool,
}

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
    pool: ThreadPool,
}

impl Engine {
    pub fn new(options: Options) -> Result<Engine, EngineError> {
        if options.backend == Backend::Gpu {
            return Err(EngineError::Unavailable("no GPU tracer is built in".into()));
        }
        let threads = options.threads.or(thread::available_parallelism().ok());
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads.map_or(1, NonZeroUsize::get))
            .build()
            .map_err(|error| EngineError::Unavailable(format!("cannot start threads: {error}")))?;
        Ok(Engine { pool })
    }

    pub fn is_gpu(&self) -> bool {
        false
    }

    pub fn name(&self) -> String {
        "reference".into()
    }

    /// How many calls of [`Engine::render`] at once keep the engine busy.
    pub fn lanes(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Traces and compresses `rows`. Blocks until done, or until soon after `cancel` is set.
    pub fn render(
        &self,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Rendered, EngineError> {
        let height = frame.image.height;
        if rows.is_empty() || rows.end > height {
            return Err(EngineError::NoSuchRows { rows, height });
        }
        let pixels = u64::from(frame.image.width) * u64::from(rows.len());
        let mut rgb = vec![0; 3 * pixels as usize];
        let traced = (self.pool).install(|| reference::trace(frame, rows, cancel, &mut rgb))?;
        let start = Instant::now();
        Ok(Rendered {
            band: Band::encode(rows, &rgb),
            hit: traced.hit,
            rays: pixels * u64::from(frame.image.samples),
            timings: Timings {
                tracing: traced.time,
                encoding: start.elapsed(),
                ..Timings::default()
            },
        })
    }
}
