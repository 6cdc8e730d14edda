//! Sizes work by how long the last piece took, so that a weak GPU meets no watchdog and a strong
//! one is kept full. It goes by the host's clock, since Metal's timestamps can be zero.

use std::time::Duration;

/// The next part of a picture may cost more than the last.
const FASTEST_GROWTH: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    size: u32,
    least: u32,
    most: u32,
    target: Duration,
}

impl Pace {
    /// It starts at its least.
    pub fn new(least: u32, most: u32, target: Duration) -> Self {
        Self {
            size: least,
            least,
            most,
            target,
        }
    }

    pub fn size(self) -> u32 {
        self.size
    }

    pub fn note(&mut self, size: u32, time: Duration) {
        let fitting = (f64::from(size) * self.target.div_duration_f64(time)) as u32;
        let grown = fitting.min(size.saturating_mul(FASTEST_GROWTH));
        // A small piece is mostly overhead, so it says nothing against a larger one.
        let least = if time > self.target {
            self.least
        } else {
            self.size
        };
        self.size = grown.clamp(least, self.most);
    }

    /// After the driver gave up on a piece. Its patience may be shorter than the target.
    pub fn retreat(&mut self) {
        self.least = (self.least / 2).max(1);
        self.size = self.least;
        self.target = self.target.mul_f64(0.75);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const TARGET: Duration = Duration::from_millis(30);

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_simulated_gpu_of_any_speed_settles_at_the_target_and_never_overshoots(
            nanos_each in 30..7000u32,
            overhead in 0..3000u64,
        ) {
            let mut pace = Pace::new(4096, 1 << 20, TARGET);
            let time = |size: u32| Duration::from_micros(overhead) + Duration::from_nanos(nanos_each.into()) * size;
            for _ in 0..8 {
                pace.note(pace.size(), time(pace.size()));
                // The ragged end of a batch.
                pace.note(16, time(16));
                prop_assert!(time(pace.size()) <= TARGET.max(time(4096)));
            }
            prop_assert!(time(pace.size()) > TARGET.mul_f64(0.95));
            let size = pace.size();
            pace.note(size, 10 * TARGET);
            prop_assert!(pace.size() <= (size / 10).max(4096));
        }
    }
}
