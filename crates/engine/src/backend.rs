//! From what the user asked for to a tracer on this machine.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader},
    num::NonZeroUsize,
    sync::Arc,
    thread,
    time::Duration,
};

use quatfarm_tracer::{
    cpu::SimdLevel,
    gpu::{self, Gpu, GpuChoice, NoGpu},
};

use crate::{Crew, EngineError, gpu_check::open_checked};

/// Names a narrower instruction set than the processor's widest, for benchmarks.
const SIMD_VARIABLE: &str = "QUATFARM_SIMD";
/// A render that the CPU finishes in this time never waits for a GPU's shader compiler.
const HEAD_START: Duration = Duration::from_millis(100);
/// What a thread traces in the third of a second that a GPU takes to start. Less work is not worth looking for one.
const QUICK_COST: f64 = 1e7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// The CPU, and beside it a hardware GPU if there is one.
    #[default]
    Auto,
    Gpu,
    Cpu,
    /// The slow tracer that defines the picture.
    Reference,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    pub gpus: GpuChoice,
    /// Unset means the cores that the process may use.
    pub threads: Option<NonZeroUsize>,
    /// Lets [`Backend::Gpu`], or a choice of `gpus`, take an adapter that runs on the CPU.
    pub allow_software_gpu: bool,
    /// Of all the work, if that is known, in the unit of [`quatfarm_scene::row_cost`]. Under [`Backend::Auto`] the
    /// CPU then starts at once, and each GPU joins when it has passed its check.
    pub cost: Option<f64>,
}

pub enum Tracer {
    Reference,
    Cpu(SimdLevel),
    /// The CPU always takes the frames that need 64-bit floats.
    Gpus {
        crew: Crew,
        /// With those that are still starting.
        count: usize,
        level: SimdLevel,
        cpu_helps: bool,
    },
}

impl Options {
    fn is_quick(&self) -> bool {
        let threads = self
            .threads
            .or_else(|| thread::available_parallelism().ok());
        self.cost
            .is_some_and(|cost| cost < QUICK_COST * threads.map_or(1, NonZeroUsize::get) as f64)
    }
}

impl Tracer {
    pub(crate) fn choose(options: &Options) -> Result<Tracer, EngineError> {
        let level = simd_level(env::var(SIMD_VARIABLE).unwrap_or_default().as_str())?;
        match options.backend {
            Backend::Reference => Ok(Tracer::Reference),
            Backend::Cpu => Ok(Tracer::Cpu(level)),
            Backend::Gpu => Ok(Self::on_gpus(options, level)?),
            Backend::Auto if options.gpus == GpuChoice::Best && options.is_quick() => {
                Ok(Tracer::Cpu(level))
            }
            Backend::Auto => match Self::on_gpus(options, level) {
                Err(reason @ (NoGpu::NoAdapter | NoGpu::OnlySoftware(_))) => {
                    tracing::debug!("tracing on the CPU: {reason}");
                    Ok(Tracer::Cpu(level))
                }
                outcome => Ok(outcome?),
            },
        }
    }

    fn on_gpus(options: &Options, level: SimdLevel) -> Result<Tracer, NoGpu> {
        let cpu_helps = options.backend == Backend::Auto;
        let is_asked_for = !cpu_helps || options.gpus != GpuChoice::Best;
        let adapters = gpu::find(&options.gpus, options.allow_software_gpu && is_asked_for)?;
        let (mut crew, mut count) = (Crew::default(), adapters.len());
        let waits = !(cpu_helps && options.cost.is_some());
        let delay = if !waits && options.is_quick() {
            HEAD_START
        } else {
            Duration::ZERO
        };
        let start =
            |adapter| crew.add_gpu(delay, move |goes_on| open_checked(&adapter, level, goes_on));
        let outcomes: Vec<_> = adapters.into_iter().map(start).collect();
        for outcome in outcomes.into_iter().filter(|_| waits) {
            match outcome.recv().expect("the check does not panic") {
                Err(reason) if cpu_helps => {
                    tracing::warn!("{reason}");
                    count -= 1;
                }
                outcome => outcome?,
            }
        }
        Ok(match count {
            0 => Tracer::Cpu(level),
            _ => Tracer::Gpus {
                crew,
                count,
                level,
                cpu_helps,
            },
        })
    }

    /// This GPU alone, with no check, for benchmarks.
    pub fn on_gpu(gpu: Gpu) -> Tracer {
        let mut crew = Crew::default();
        let _ = crew.add_gpu(Duration::ZERO, |_| Ok(gpu)).recv();
        Tracer::Gpus {
            crew,
            count: 1,
            level: SimdLevel::best(),
            cpu_helps: false,
        }
    }

    pub fn gpus(&self) -> Vec<Arc<Gpu>> {
        match self {
            Tracer::Gpus { crew, .. } => crew.gpus(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn name(&self) -> String {
        let cpu = match self {
            Tracer::Reference => Some(format!("{} (reference)", processor())),
            Tracer::Gpus {
                cpu_helps: false, ..
            } => None,
            Tracer::Cpu(level) | Tracer::Gpus { level, .. } => {
                Some(format!("{} ({level})", processor()))
            }
        };
        let mut names: Vec<_> = self
            .gpus()
            .iter()
            .map(|gpu| gpu.name().to_owned())
            .collect();
        names.sort();
        let counted = names.chunk_by(PartialEq::eq).map(|same| match same {
            [one] => one.clone(),
            _ => format!("{} x {}", same.len(), same[0]),
        });
        counted.chain(cpu).collect::<Vec<_>>().join(" and ")
    }
}

/// The level of this name, or the widest if the name is empty.
fn simd_level(name: &str) -> Result<SimdLevel, EngineError> {
    let levels = SimdLevel::available();
    let named = |level: &&SimdLevel| name.is_empty() || level.name().eq_ignore_ascii_case(name);
    levels.iter().find(named).copied().ok_or_else(|| {
        let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
        let names = names.join(", ");
        EngineError::Unavailable(format!(
            "{SIMD_VARIABLE} is {name:?}, but this processor has only {names}"
        ))
    })
}

/// The processor's model where the system tells it, else its architecture.
fn processor() -> String {
    // The kernel takes its time over each core's entry, so only the first is read.
    let lines = File::open("/proc/cpuinfo")
        .into_iter()
        .flat_map(|info| BufReader::with_capacity(256, info).lines());
    let mut models = lines.map_while(Result::ok).filter_map(|line| {
        Some(
            line.strip_prefix("model name")?
                .split_once(':')?
                .1
                .trim()
                .into(),
        )
    });
    models.next().unwrap_or(env::consts::ARCH.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_chosen_by_name_or_refused_with_the_choices() {
        let levels = SimdLevel::available();
        assert_eq!(simd_level("").unwrap().name(), levels[0].name());
        for level in &levels {
            assert_eq!(
                simd_level(&level.name().to_uppercase()).unwrap().name(),
                level.name()
            );
        }
        let refusal = simd_level("mmx").unwrap_err().to_string();
        assert!(
            refusal.contains(SIMD_VARIABLE) && refusal.contains(levels[0].name()),
            "{refusal}"
        );
    }
}
