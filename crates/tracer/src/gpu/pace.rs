//! Sizes work by how long the last piece took, so that a weak GPU meets no watchdog and a strong
//! one is kept full. It goes by the host's clock, since Metal's timestamps can be zero.

use std::time::Duration;

/// The next part of a picture may cost more than the last.
const FASTEST_GROWTH: u32 = 4;
/// A piece that ends sooner is mostly the trip to the GPU and back.
const TOO_SHORT: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    size: u32,
    least: u32,
    most: u32,
    most_when_quick: u32,
    target: Duration,
}

impl Pace {
    /// It starts at its least.
    pub fn new(least: u32, most: u32, target: Duration) -> Self {
        Self {
            size: least,
            least,
            most,
            most_when_quick: most,
            target,
        }
    }

    /// It may outgrow its most while pieces end too soon. wgpu does not tell a GPU's memory, but one that fast has plenty.
    pub fn up_to(self, most_when_quick: u32) -> Self {
        Self {
            most_when_quick,
            ..self
        }
    }

    pub fn size(self) -> u32 {
        self.size
    }

    pub fn note(&mut self, size: u32, time: Duration) {
        let fitting = |span: Duration| (f64::from(size) * span.div_duration_f64(time)) as u32;
        let most = fitting(TOO_SHORT).clamp(self.most, self.most_when_quick);
        let grown = fitting(self.target).min(size.saturating_mul(FASTEST_GROWTH));
        // A small piece is mostly overhead, so it says nothing against a larger one.
        let least = if time > self.target {
            self.least
        } else {
            self.size
        };
        self.size = grown.min(most).max(least);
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

    #[test]
    fn only_a_very_fast_gpu_gets_pieces_past_the_most() {
        let settled = |picos_each: u64| {
            let mut pace = Pace::new(4096, 1_000_000, TARGET).up_to(8_000_000);
            for _ in 0..12 {
                pace.note(
                    pace.size(),
                    Duration::from_nanos(u64::from(pace.size()) * picos_each / 1000),
                );
            }
            pace.size()
        };
        assert_eq!(
            [100, 500, 5000].map(settled),
            [8_000_000, 4_000_000, 1_000_000]
        );
    }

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
