//! What a reader must know before trusting a speedup.

use std::collections::BTreeSet;

use crate::{Point, Run};

/// Under this, at the most workers, the farm's fixed cost is a tenth of the time or more.
const SHORTEST_USEFUL_SECONDS: f64 = 1.0;
const UNEQUAL: f64 = 1.3;
/// With fewer, a worker's pace says more about its tiles than about it.
const TILES_TO_JUDGE: u64 = 10;
const CROWDED: f64 = 1.15;

pub fn of(points: &[Point], portions: bool) -> Vec<String> {
    let runs = || points.iter().flat_map(|point| &point.runs);
    let mut caveats = Vec::new();

    let adapters: BTreeSet<&str> = runs()
        .flat_map(|run| &run.workers)
        .map(|worker| worker.adapter.as_str())
        .collect();
    let gap = points
        .iter()
        .map(|point| {
            point
                .runs
                .iter()
                .map(pace_gap)
                .fold(f64::INFINITY, f64::min)
        })
        .fold(1.0, f64::max);
    if adapters.len() > 1 {
        caveats.push(format!(
            "the workers are unequal, of {} kinds, so the speedup depends on which took part",
            adapters.len()
        ));
    } else if gap > UNEQUAL && !portions {
        caveats.push(format!(
            "the workers are unequal: the fastest traced {gap:.1} times as fast as the slowest"
        ));
    }
    if runs().any(|run| run.shared) {
        caveats.push("the workers were shared with other renders".into());
    }

    let (first, last) = (&points[0], &points[points.len() - 1]);
    let tracing = |point: &Point| {
        point
            .median_run()
            .stage_seconds
            .get("tracing")
            .copied()
            .unwrap_or(0.0)
    };
    if first.median_seconds / f64::from(last.workers) < SHORTEST_USEFUL_SECONDS {
        caveats.push(format!(
            "the scene takes {:.2} s on one worker, too short to show anything but overhead; try --seconds {}",
            first.median_seconds,
            5 * last.workers,
        ));
    } else if tracing(last) > CROWDED * tracing(first) {
        caveats.push(format!(
            "the same rays took {:.1} times as long on {} workers as on one: the workers share cores or a GPU with each other or with other work",
            tracing(last) / tracing(first),
            last.workers,
        ));
    }
    caveats
}

pub fn left_out(workers: u32) -> String {
    format!("{workers} workers were asked for and fewer took part, so that count is left out")
}

/// The fastest worker's pace against the slowest's. Tiles alternate, so their costs average out.
fn pace_gap(run: &Run) -> f64 {
    let most_tiles = run
        .workers
        .iter()
        .map(|worker| worker.tiles)
        .max()
        .unwrap_or(0);
    let paces = run
        .workers
        .iter()
        .filter(|worker| worker.seconds > 0.0)
        .map(|worker| worker.tiles as f64 / worker.seconds);
    if most_tiles < TILES_TO_JUDGE {
        return 1.0;
    }
    (paces.clone().fold(0.0, f64::max) / paces.fold(f64::INFINITY, f64::min)).max(1.0)
}
