use std::{ops::AddAssign, time::Duration};

/// Where the time went. Each part is summed over the threads that shared it, so the parts can add
/// up to more than the time on the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timings {
    pub tracing: Duration,
    /// Copying pixels out of a GPU. Zero on the CPU.
    pub read_back: Duration,
    pub encoding: Duration,
}

impl AddAssign for Timings {
    fn add_assign(&mut self, other: Self) {
        self.tracing += other.tracing;
        self.read_back += other.read_back;
        self.encoding += other.encoding;
    }
}
