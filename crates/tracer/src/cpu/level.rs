//! The instruction sets that this processor offers.

use std::fmt;

use fearless_simd::Level;

/// An instruction set that this processor has, and that the tracer is compiled for.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(pub(super) Level);

impl SimdLevel {
    /// From the widest to the narrowest. Never empty.
    pub fn available() -> Vec<SimdLevel> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            Some(Level::baseline()),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        let mut levels: Vec<_> = levels.into_iter().flatten().map(SimdLevel).collect();
        levels.dedup_by_key(|level| level.name());
        levels
    }

    pub fn best() -> SimdLevel {
        Self::available()[0]
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) | Level::Sse4_2(_) => "sse2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "scalar",
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates `$body` with the level's token. SSE4.2 would gain too little to compile it as well.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level.0 {
            fearless_simd::Level::Avx512($simd) => $body,
            fearless_simd::Level::Avx2($simd) => $body,
            other => {
                let $simd = other.as_sse2().expect("Rust's x86 targets have SSE2");
                $body
            }
        }
    };
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {
        fearless_simd::dispatch!($level.0, $simd => $body)
    };
}

pub(super) use with_simd;
