//! The tiles that a worker holds, and the account of its time.

use std::{collections::BTreeMap, mem, time::Instant};

use quatfarm_protocol::{JobId, TileRef};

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
    step: Step,
    is_wanted: bool,
}

pub struct Holding {
    tiles: BTreeMap<Ticket, Held>,
    accounted: Instant,
    busy: BTreeMap<JobId, f64>,
    waited: f64,
    /// Whether time without a tile counts as waiting: it does while the worker is on some job.
    on_duty: bool,
}

impl Holding {
    pub fn new(now: Instant) -> Self {
        Self {
            tiles: BTreeMap::new(),
            accounted: now,
            busy: BTreeMap::new(),
            waited: 0.0,
            on_duty: false,
        }
    }

    /// Shares the time since the last call among the tiles that were being traced. It comes before every change.
    pub fn account(&mut self, now: Instant) {
        let seconds = (now - mem::replace(&mut self.accounted, now)).as_secs_f64();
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

    pub fn take(&mut self, ticket: Ticket, tile: TileRef) {
        let (step, is_wanted) = (Step::Queued, true);
        self.tiles.insert(
            ticket,
            Held {
                tile,
                step,
                is_wanted,
            },
        );
    }

    pub fn advance(&mut self, ticket: Ticket, step: Step) {
        self.tiles.entry(ticket).and_modify(|held| held.step = step);
    }

    /// Whether the tile is still wanted, if it was held.
    pub fn release(&mut self, ticket: Ticket) -> Option<bool> {
        self.tiles.remove(&ticket).map(|held| held.is_wanted)
    }

    pub fn release_untraced(
        &mut self,
        is_meant: impl Fn(&TileRef) -> bool,
    ) -> Vec<(Ticket, TileRef)> {
        let tiles = self.tiles.extract_if(.., |_, held| {
            held.step != Step::Sending && is_meant(&held.tile)
        });
        tiles.map(|(ticket, held)| (ticket, held.tile)).collect()
    }

    pub fn give_up(&mut self, unwanted: &[TileRef]) -> impl Iterator<Item = Ticket> {
        let tiles = self
            .tiles
            .iter_mut()
            .filter(|(_, held)| unwanted.contains(&held.tile));
        tiles.filter_map(|(ticket, held)| mem::take(&mut held.is_wanted).then_some(*ticket))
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
        self.on_duty = on_duty;
        if !on_duty {
            self.waited = 0.0;
        }
    }

    /// Worker-seconds by job since the last call.
    pub fn take_busy(&mut self) -> Vec<(JobId, f64)> {
        mem::take(&mut self.busy).into_iter().collect()
    }

    /// Seconds without a tile to trace since the last call.
    pub fn take_waited(&mut self) -> f64 {
        mem::take(&mut self.waited)
    }
}
