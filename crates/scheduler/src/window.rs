//! Which of a job's tiles are out, and which to publish next.
//!
//! Only the stitcher's word makes a tile done. A tile that is late is published again, whatever
//! became of it, so one rule covers slow, frozen and dead workers, and lost or damaged results.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use quatfarm_scene::{Film, RowSet, Rows};

/// A copy goes out when a tile is this many of a helper's tiles late.
const LATENESS: f64 = 1.5;
/// Covers a result's way through NATS and the stitcher.
const TRANSIT: Duration = Duration::from_millis(40);
/// Patience doubles with each copy, but a tile that nobody holds never waits longer than this.
const LONGEST_UNHELD: Duration = Duration::from_secs(4);
/// Tiles are published several at a time, which costs NATS and the dispatcher little more than one.
const TOP_UPS_PER_DEPTH: usize = 8;
const ENOUGH_AT_ONCE: usize = 32;
/// A tile that is late on so many sound workers is slow by itself.
const MOST_HOLDERS: usize = 2;

struct Flight {
    published: Instant,
    copies: u32,
    /// When it was last known to be with a worker, or else first known to have left the queue.
    seen: Option<Instant>,
    /// The workers that hold it now, the earliest first.
    holders: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Window {
    out: BTreeMap<Rows, Flight>,
    /// Since when every published tile has been taken by some worker.
    dry_since: Option<Instant>,
}

/// Workers that could take over late tiles.
pub(crate) struct Helpers {
    pub count: usize,
    /// How long a tile is expected to take them.
    pub tile_time: Duration,
}

impl Window {
    pub fn is_dry(&self) -> bool {
        self.dry_since.is_some()
    }

    pub fn has_tiles_out(&self) -> bool {
        !self.out.is_empty()
    }

    pub fn hear_queue(&mut self, waiting: u64, now: Instant) {
        self.dry_since = (waiting == 0).then(|| self.dry_since.unwrap_or(now));
        for flight in self.out.values_mut().filter(|_| waiting == 0) {
            flight.seen.get_or_insert(now);
        }
    }

    /// Counts a tile as out that an earlier dispatcher published.
    pub fn adopt(&mut self, rows: Rows, now: Instant) {
        self.out.entry(rows).or_insert(Flight {
            published: now,
            seen: None,
            copies: 0,
            holders: Vec::new(),
        });
    }

    /// The tile is in no queue and with no worker, so `top_up` publishes it again.
    pub fn forget(&mut self, rows: Rows) {
        self.out.remove(&rows);
    }

    /// Who holds which of the job's tiles now.
    pub fn note_holders(&mut self, held: &BTreeMap<Rows, Vec<&String>>, now: Instant) {
        for (rows, flight) in &mut self.out {
            let holders = held.get(rows).map_or(&[][..], Vec::as_slice);
            flight.holders.retain(|id| holders.contains(&id));
            for id in holders {
                flight.seen = Some(now);
                if !flight.holders.contains(id) {
                    flight.holders.push((*id).clone());
                }
            }
        }
    }

    /// Whether another worker had the tile before this one, and still has.
    pub fn is_a_copy(&self, rows: Rows, worker: &str) -> bool {
        let first = self
            .out
            .get(&rows)
            .and_then(|flight| flight.holders.first());
        first.is_some_and(|first| first != worker)
    }

    /// At most so many tiles wait in the queue.
    pub fn waiting(&self) -> usize {
        let unheld = self.out.values().filter(|flight| flight.holders.is_empty());
        if self.is_dry() { 0 } else { unheld.count() }
    }

    /// A tile that is only partly done, after a change of tile height, is cut again by `top_up`.
    pub fn retire(&mut self, done: &RowSet) {
        self.out.retain(|rows, _| !done.overlaps(*rows));
    }

    /// The first tiles that are neither done nor out, until `depth` are out. None while nearly as many are.
    pub fn top_up(
        &mut self,
        film: &Film,
        done: &RowSet,
        tile_rows: u32,
        depth: usize,
        now: Instant,
    ) -> Vec<Rows> {
        let room = depth.saturating_sub(self.out.len());
        if room < (depth / TOP_UPS_PER_DEPTH).clamp(1, ENOUGH_AT_ONCE) {
            return Vec::new();
        }
        let mut covered = done.clone();
        self.out.keys().for_each(|rows| covered.insert(*rows));
        let gaps = covered.gaps(film.reel());
        let fresh: Vec<Rows> = gaps
            .flat_map(|gap| film.tiles(gap, tile_rows))
            .take(room)
            .collect();
        for rows in &fresh {
            self.adopt(*rows, now);
            self.dry_since = None;
        }
        fresh
    }

    /// The lost tiles, and late ones for the helpers to take over, the longest out first.
    /// Any worker may pull a copy, so one that `is_straggler` does not count as holding it.
    pub fn take_over(
        &mut self,
        helpers: &Helpers,
        is_straggler: impl Fn(&str) -> bool,
        now: Instant,
    ) -> Vec<Rows> {
        let Some(dry_since) = self.dry_since else {
            return Vec::new();
        };
        let waited = |flight: &Flight| now - dry_since.max(flight.published);
        let is_lost = |flight: &Flight| flight.seen.is_some_and(|at| now - at >= LONGEST_UNHELD);
        let patience = helpers.tile_time.mul_f64(LATENESS) + TRANSIT;
        let is_late = |flight: &Flight| {
            flight.holders.iter().filter(|id| !is_straggler(id)).count() < MOST_HOLDERS
                && waited(flight) >= patience.saturating_mul(1 << flight.copies.min(16))
        };
        let (mut copies, mut late): (Vec<_>, Vec<_>) = (self.out.iter_mut())
            .filter(|(_, flight)| is_lost(flight) || is_late(flight))
            .partition(|(_, flight)| is_lost(flight));
        late.sort_by_key(|(_, flight)| (flight.copies, flight.published));
        copies.extend(late.into_iter().take(helpers.count));
        for (_, flight) in &mut copies {
            (flight.copies, flight.published, flight.seen) = (flight.copies + 1, now, None);
            self.dry_since = None;
        }
        copies.into_iter().map(|(rows, _)| *rows).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_lost_tiles_come_back_together_though_late_ones_keep_the_queue_in_use() {
        let (mut window, start) = (Window::default(), Instant::now());
        (0..150).for_each(|row| window.adopt(Rows::new(row, row + 1), start));
        let helpers = Helpers {
            count: 1,
            tile_time: Duration::from_millis(20),
        };
        let copies = (0..=40).map(|tenths| {
            let now = start + tenths * Duration::from_millis(100);
            window.hear_queue(0, now);
            let copies = window.take_over(&helpers, |_| false, now);
            copies.iter().for_each(|rows| window.forget(*rows));
            copies.len()
        });
        let copies = Vec::from_iter(copies);
        assert!(copies[..40].iter().all(|count| *count <= 1), "{copies:?}");
        assert_eq!(copies.iter().sum::<usize>(), 150);
    }
}
