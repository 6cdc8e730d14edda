//! Keeps each open job's queue filled, a bounded way ahead of its stitcher.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use quatfarm_scene::{Format, Rows};

use super::{Decisions, Entry, Farm, working::worth};
use crate::window::Helpers;
use quatfarm_protocol::{JobId, WorkerReport};

/// The results of all published tiles together. It is a quarter of the results stream's limit,
/// because their size is only an estimate.
const WINDOW_BYTES: u64 = 256 << 20;
/// Until a larger band has come, a PNG's bands are taken to compress this well.
const ASSUMED_COMPRESSION: u64 = 16;
/// Tiles out for each that workers take at once: enough to bridge a stitcher's upload.
const DEPTH_PER_APPETITE: usize = 16;
const LEAST_DEPTH: usize = 192;
/// Of all open jobs together, which keeps the tiles stream under its limit.
const MOST_TILES_OUT: usize = 32_768;
/// A stitcher reports every second, so an older report says nothing of what has come since.
const FRESH: Duration = Duration::from_millis(1500);
const PROBE_EVERY: Duration = Duration::from_millis(500);
const PROBE_WHILE_IDLE: Duration = Duration::from_millis(20);
/// For a worker that has not traced anything yet.
const UNKNOWN_TILE_SECONDS: f64 = 0.5;
const LONGEST_TILE_SECONDS: f64 = 3600.0;
/// A copy costs another job a busy worker's time, so a tile must be this many usual tiles late.
const BUSY_LATENESS: f64 = 4.0;

impl Farm {
    /// How many of the job's tiles no worker has taken yet.
    pub fn hear_queue(&mut self, job: JobId, waiting: u64, now: Instant) {
        if let Some(open) = self.open.get_mut(&job) {
            open.window.hear_queue(waiting, now);
        }
    }

    /// These tiles did not reach their queue, or have left it with no worker to trace them.
    pub fn forget_tiles(&mut self, job: JobId, tiles: &[Rows]) {
        if let Some(open) = self.open.get_mut(&job) {
            tiles.iter().for_each(|rows| open.window.forget(*rows));
        }
    }

    pub(super) fn publish(&mut self, decisions: &mut Decisions, now: Instant) {
        let mut held: BTreeMap<JobId, BTreeMap<Rows, Vec<&String>>> = BTreeMap::new();
        for (id, worker) in &self.workers.0 {
            for tile in &worker.report.held {
                held.entry(tile.job)
                    .or_default()
                    .entry(tile.rows)
                    .or_default()
                    .push(id);
            }
        }
        let most_tiles = MOST_TILES_OUT / self.open.len().max(1);
        let window_bytes = WINDOW_BYTES / self.open.len().max(1) as u64;
        for (job, open) in &mut self.open {
            open.window
                .note_holders(&held.remove(job).unwrap_or_default(), now);
            let entry = &self.jobs[job];
            let namespace_seats = &self.namespaces[entry.namespace()].seats;
            let seated: Vec<_> = (self.workers.0.iter())
                .filter(|(id, worker)| {
                    entry.suits(worker) && open.seats.admit(id) && namespace_seats.admit(id)
                })
                .map(|(_, worker)| &worker.report)
                .collect();
            let film = &entry.submission.job.film;
            let tile_rows = film.tile_rows(entry.submission.policy.scheduling.tile_rows);
            open.is_scarce = film.tile_count(tile_rows) as usize <= seated.len();
            let idle = idle_helpers(&seated);
            let urgent = idle.is_some() && open.window.has_tiles_out() && !open.window.is_dry();
            let interval = if urgent {
                PROBE_WHILE_IDLE
            } else {
                PROBE_EVERY
            };
            if now - *open.probed.get_or_insert(now) >= interval {
                open.probed = Some(now);
                decisions.probe.push(*job);
            }

            let Some(heard) = open.heard.as_ref().filter(|_| open.blocked.is_none()) else {
                continue;
            };
            let image = &film.first().image;
            let raw_bytes = image.row_bytes() * u64::from(tile_rows);
            let compression = match image.format {
                Format::Png => ASSUMED_COMPRESSION,
                Format::Exr => 1,
            };
            let band_bytes = heard
                .largest_band_bytes
                .max(raw_bytes.div_ceil(compression));
            let appetite: usize = seated.iter().map(|report| report.appetite as usize).sum();
            let depth = (appetite * DEPTH_PER_APPETITE)
                .min(most_tiles)
                .max(LEAST_DEPTH)
                .min((window_bytes / band_bytes).max(2) as usize);
            let mut tiles = open.window.top_up(film, &heard.done, tile_rows, depth, now);

            if heard.caught_up && now - heard.at < FRESH {
                let helpers = idle
                    .unwrap_or_else(|| busy_helpers(&seated, entry, heard.done.len() / tile_rows));
                let idle_speeds = seated
                    .iter()
                    .filter_map(|report| report.speed.filter(|_| report.idle));
                let idle_speed = idle_speeds.fold(0.0, f64::max);
                let is_straggler = |id: &str| worth(&self.workers.0[id].report, idle_speed) < 1.0;
                let copies = open.window.take_over(&helpers, is_straggler, now);
                decisions.copies += copies.len();
                tiles.extend(copies);
            }
            if !tiles.is_empty() {
                decisions.publish.push((*job, tiles));
            }
        }
    }
}

fn helpers(count: usize, tile_seconds: f64) -> Helpers {
    Helpers {
        count,
        tile_time: Duration::from_secs_f64(tile_seconds.clamp(0.0, LONGEST_TILE_SECONDS)),
    }
}

fn idle_helpers(seated: &[&WorkerReport]) -> Option<Helpers> {
    let idle = seated.iter().filter(|report| report.idle);
    let tile_seconds = idle
        .clone()
        .map(|report| report.tile_seconds.unwrap_or(UNKNOWN_TILE_SECONDS));
    Some(helpers(idle.count(), tile_seconds.reduce(f64::min)?))
}

/// On a farm that is never idle, a lost or straggling tile must still be traced again.
fn busy_helpers(seated: &[&WorkerReport], entry: &Entry, tiles_done: u32) -> Helpers {
    let elsewhere = seated
        .iter()
        .filter(|report| report.held.iter().all(|tile| tile.job != entry.id()));
    let at_once = seated
        .iter()
        .map(|report| report.appetite)
        .max()
        .unwrap_or(1);
    let usual_seconds = match entry.served / f64::from(tiles_done) {
        seconds if seconds.is_normal() => seconds * f64::from(at_once),
        _ => LONGEST_TILE_SECONDS,
    };
    helpers(elsewhere.count(), BUSY_LATENESS * usual_seconds)
}
