//! From what the user asked for to a tracer on this machine.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader},
    num::NonZeroUsize,
};

use quatfarm_tracer::{
    cpu::SimdLevel,
    gpu::{Gpu, NoGpu, Shader},
};

use crate::EngineError;

/// Names a narrower instruction set than the processor's widest, for benchmarks.
const SIMD_VARIABLE: &str = "QUATFARM_SIMD";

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

pub enum Tracer {
    Reference,
    Cpu(SimdLevel),
    /// The CPU takes the frames that need 64-bit floats.
    Gpu(Gpu, SimdLevel),
}

impl Tracer {
    pub(crate) fn choose(options: &Options) -> Result<Tracer, EngineError> {
        let level = simd_level(env::var(SIMD_VARIABLE).unwrap_or_default().as_str())?;
        match options.backend {
            Backend::Reference => Ok(Tracer::Reference),
            Backend::Cpu => Ok(Tracer::Cpu(level)),
            Backend::Gpu => match Gpu::open(options.allow_software_gpu, Shader::Tuned) {
                Ok(gpu) => Ok(Tracer::Gpu(gpu, level)),
                Err(reason) => Err(EngineError::Unavailable(reason.to_string())),
            },
            Backend::Auto => match Gpu::open(false, Shader::Tuned) {
                Ok(gpu) => Ok(Tracer::Gpu(gpu, level)),
                Err(reason @ NoGpu::Unusable { .. }) => {
                    tracing::warn!("tracing on the CPU: {reason}");
                    Ok(Tracer::Cpu(level))
                }
                Err(reason) => {
                    tracing::debug!("tracing on the CPU: {reason}");
                    Ok(Tracer::Cpu(level))
                }
            },
        }
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Tracer::Reference => format!("{} (reference)", processor()),
            Tracer::Cpu(level) => format!("{} ({level})", processor()),
            Tracer::Gpu(gpu, _) => gpu.name().into(),
        }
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
