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

struct Flight {
    published: Instant,
    copies: u32,
    /// When a worker was last known to hold it.
    held: Instant,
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
    }

    /// Counts a tile as out that an earlier dispatcher published.
    pub fn adopt(&mut self, rows: Rows, now: Instant) {
        self.out.entry(rows).or_insert(Flight {
            published: now,
            held: now,
            copies: 0,
        });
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

    /// Late tiles for the helpers to take over, the longest out first.
    pub fn take_over(
        &mut self,
        helpers: &Helpers,
        held: impl Iterator<Item = Rows>,
        now: Instant,
    ) -> Vec<Rows> {
        let Some(dry_since) = self.dry_since else {
            return Vec::new();
        };
        for rows in held {
            self.out.entry(rows).and_modify(|flight| flight.held = now);
        }
        let patience = helpers.tile_time.mul_f64(LATENESS) + TRANSIT;
        let mut late: Vec<(&Rows, &mut Flight)> = self
            .out
            .iter_mut()
            .filter(|(_, flight)| {
                let patience = patience.saturating_mul(1 << flight.copies.min(16));
                let waited = now - dry_since.max(flight.published);
                waited >= patience || waited.min(now - flight.held) >= LONGEST_UNHELD
            })
            .collect();
        late.sort_by_key(|(_, flight)| (flight.copies, flight.published));
        let copies: Vec<Rows> = late
            .into_iter()
            .take(helpers.count)
            .map(|(rows, flight)| {
                flight.copies += 1;
                flight.published = now;
                *rows
            })
            .collect();
        if !copies.is_empty() {
            self.dry_since = None;
        }
        copies
    }
}
