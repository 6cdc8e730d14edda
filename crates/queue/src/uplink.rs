//! Keeps a worker's results from piling up on a slow link, where its heartbeats would wait behind them.
//!
//! The bytes that are on their way are held to what the link carries in about half a second.

use std::time::{Duration, Instant};

use tokio::sync::{Mutex, watch};

const LEAST_BYTES: usize = 32 << 10;
const FIRST_BYTES: usize = 128 << 10;
const MOST_BYTES: usize = 4 << 20;
const QUICK: Duration = Duration::from_millis(400);
const SLOW: Duration = Duration::from_millis(800);

#[derive(Default)]
pub struct Uplink {
    /// Results leave one after another.
    pub turn: Mutex<()>,
    window: watch::Sender<Window>,
}

struct Window {
    bytes: usize,
    taken: usize,
    serials: u64,
    last_answered: u64,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            bytes: FIRST_BYTES,
            taken: 0,
            serials: 0,
            last_answered: 0,
        }
    }
}

/// Room for one message, until it is dropped.
pub struct Place<'a> {
    window: &'a watch::Sender<Window>,
    pub bytes: usize,
    /// Only a window that is in use shows what the link can do.
    is_crowded: bool,
}

pub struct Departure {
    serial: u64,
    at: Instant,
    last_answered: u64,
}

impl Uplink {
    /// For up to `wanted` bytes. The caller holds the turn. Safe to cancel.
    pub async fn place(&self, wanted: usize) -> Place<'_> {
        let size = |window: &Window| wanted.min(window.bytes / 2);
        let mut windows = self.window.subscribe();
        let _ = windows
            .wait_for(|window| window.taken + size(window) <= window.bytes)
            .await;
        let mut place = Place {
            window: &self.window,
            bytes: 0,
            is_crowded: false,
        };
        self.window.send_modify(|window| {
            place.bytes = size(window);
            window.taken += place.bytes;
            place.is_crowded = 2 * window.taken >= window.bytes;
        });
        place
    }
}

impl Place<'_> {
    pub fn depart(&self) -> Departure {
        self.window.send_modify(|window| window.serials += 1);
        let window = self.window.borrow();
        Departure {
            serial: window.serials,
            at: Instant::now(),
            last_answered: window.last_answered,
        }
    }

    /// Whether messages ahead of this one have been answered since the last call, and none behind it.
    pub fn is_in_line(&self, departure: &mut Departure) -> bool {
        let answered = self.window.borrow().last_answered;
        std::mem::replace(&mut departure.last_answered, answered) != answered
            && answered < departure.serial
    }

    pub fn note_end(&self, departure: Departure, is_answered: bool) {
        let took = departure.at.elapsed();
        self.window.send_modify(|window| {
            if is_answered {
                window.last_answered = departure.serial;
            }
            if took > SLOW {
                window.bytes = window.bytes.saturating_sub(self.bytes / 2).max(LEAST_BYTES);
            } else if took < QUICK && is_answered && self.is_crowded {
                window.bytes = MOST_BYTES.min(window.bytes + self.bytes);
            }
        });
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.window.send_modify(|window| window.taken -= self.bytes);
    }
}
