//! When bands leave memory as a segment. A segment's bytes cross the link to the store twice, so an image
//! that fits in memory has none but those that the link has time for.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub const SEGMENT_BYTES: u64 = 2 << 20;
const MOST_HELD_BY_A_JOB: u64 = 16 << 20;
const MOST_HELD_IN_ALL: u64 = 128 << 20;
/// Segments that are written only for their age get a twentieth of the link's time.
const REST_PER_WRITE: u32 = 19;
/// A write that waited out an outage says nothing of the link.
const LONGEST_REST: Duration = Duration::from_secs(60);
/// A write that is this quick was not held up by the link.
const NO_BURDEN: Duration = Duration::from_millis(100);

/// Shared by a stitcher's sessions.
#[derive(Default)]
pub struct Thrift {
    held: AtomicU64,
    resting_until: Mutex<Option<Instant>>,
}

impl Thrift {
    pub fn may_write_for_age(&self) -> bool {
        self.rest().is_none_or(|until| Instant::now() >= until)
    }

    /// One such write runs at a time, until this is dropped.
    pub fn start_errand(&self) -> Errand<'_> {
        *self.rest() = Some(Instant::now() + LONGEST_REST);
        Errand(self, Instant::now())
    }

    fn rest(&self) -> std::sync::MutexGuard<'_, Option<Instant>> {
        self.resting_until.lock().expect("it cannot panic")
    }
}

pub struct Errand<'a>(&'a Thrift, Instant);

impl Drop for Errand<'_> {
    fn drop(&mut self) {
        let rest = self.1.elapsed().saturating_sub(NO_BURDEN) * REST_PER_WRITE;
        *self.0.rest() = Some(Instant::now() + rest.min(LONGEST_REST));
    }
}

/// One job's part of the memory.
pub struct Holding<'a> {
    thrift: &'a Thrift,
    bytes: u64,
    is_large: bool,
}

impl<'a> Holding<'a> {
    pub fn new(thrift: &'a Thrift) -> Self {
        Self {
            thrift,
            bytes: 0,
            is_large: false,
        }
    }

    /// Whether a job that holds so many bytes, besides those being written, must write some.
    pub fn is_too_much(&mut self, bytes: u64) -> bool {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        let in_all = self
            .thrift
            .held
            .fetch_add(change, Relaxed)
            .wrapping_add(change);
        self.is_large |= bytes >= MOST_HELD_BY_A_JOB;
        bytes >= SEGMENT_BYTES && (self.is_large || in_all >= MOST_HELD_IN_ALL)
    }
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.is_too_much(0);
    }
}
