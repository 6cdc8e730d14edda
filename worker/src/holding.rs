//! The tiles that a worker holds, and the account of its time.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use quatfarm_dispatch::{JobId, TileRef};
use quatfarm_queue::Receipt;

/// Names one delivery: a worker can be sent two copies of a tile.
pub type Ticket = u64;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Queued,
    Tracing,
    Sending,
}

struct Held {
    tile: TileRef,
    receipt: Receipt,
    cancel: Arc<AtomicBool>,
    step: Step,
    unwanted: bool,
}

pub struct Holding {
    tiles: BTreeMap<Ticket, Held>,
    next_ticket: Ticket,
    accounted: Instant,
    busy: BTreeMap<JobId, f64>,
    waited: f64,
    /// Whether time without a tile counts as waiting: it does while the worker is on some job.
    on_duty: bool,
}

impl Holding {
    pub fn new() -> Self {
        Self {
            tiles: BTreeMap::new(),
            next_ticket: 0,
            accounted: Instant::now(),
            busy: BTreeMap::new(),
            waited: 0.0,
            on_duty: false,
        }
    }

    pub fn take(&mut self, tile: TileRef, receipt: Receipt) -> (Ticket, Arc<AtomicBool>) {
        let cancel = Arc::new(AtomicBool::new(false));
        self.next_ticket += 1;
        let held = Held {
            tile,
            receipt,
            cancel: cancel.clone(),
            step: Step::Queued,
            unwanted: false,
        };
        self.tiles.insert(self.next_ticket, held);
        (self.next_ticket, cancel)
    }

    pub fn advance(&mut self, ticket: Ticket, step: Step) {
        self.account();
        if let Some(held) = self.tiles.get_mut(&ticket) {
            held.step = step;
        }
    }

    /// Lets go of the tile. Unless it is finished or unwanted, it goes back to its queue.
    pub async fn release(&mut self, ticket: Ticket, finished: bool) {
        self.account();
        match self.tiles.remove(&ticket) {
            Some(held) if finished || held.unwanted => held.receipt.settle().await,
            Some(held) => held.receipt.hand_back().await,
            None => {}
        }
    }

    pub fn drop_unwanted(&mut self, unwanted: &[TileRef]) {
        for held in self
            .tiles
            .values_mut()
            .filter(|held| unwanted.contains(&held.tile))
        {
            held.unwanted = true;
            held.cancel.store(true, Ordering::Relaxed);
        }
    }

    /// Hands back at once whatever has no result yet.
    pub async fn abandon_untraced(&mut self) {
        let untraced: Vec<_> = self
            .tiles
            .extract_if(.., |_, held| held.step != Step::Sending)
            .collect();
        for (_, held) in untraced {
            held.cancel.store(true, Ordering::Relaxed);
            held.receipt.hand_back().await;
        }
    }

    pub async fn extend_all(&self) {
        for held in self.tiles.values() {
            held.receipt.extend().await;
        }
    }

    pub fn refs(&self) -> Vec<TileRef> {
        self.tiles.values().map(|held| held.tile).collect()
    }

    pub fn holds(&self, job: JobId) -> bool {
        self.tiles.values().any(|held| held.tile.job == job)
    }

    pub fn len(&self) -> usize {
        self.tiles.len()
    }

    pub fn count(&self, step: Step) -> usize {
        self.tiles.values().filter(|held| held.step == step).count()
    }

    pub fn set_on_duty(&mut self, on_duty: bool) {
        self.account();
        self.on_duty = on_duty;
        if !on_duty {
            self.waited = 0.0;
        }
    }

    /// Worker-seconds by job since the last call.
    pub fn take_busy(&mut self) -> Vec<(JobId, f64)> {
        self.account();
        std::mem::take(&mut self.busy).into_iter().collect()
    }

    /// Seconds without a tile to trace since the last call.
    pub fn take_waited(&mut self) -> f64 {
        self.account();
        std::mem::take(&mut self.waited)
    }

    /// Shares the time since the last change among the tiles that were being traced.
    fn account(&mut self) {
        let seconds = std::mem::replace(&mut self.accounted, Instant::now())
            .elapsed()
            .as_secs_f64();
        let tracing = self.count(Step::Tracing);
        if tracing == 0 && self.on_duty {
            self.waited += seconds;
        }
        for held in self
            .tiles
            .values()
            .filter(|held| held.step == Step::Tracing)
        {
            *self.busy.entry(held.tile.job).or_default() += seconds / tracing as f64;
        }
    }
}
