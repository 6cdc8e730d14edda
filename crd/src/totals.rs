//! A stitcher's totals, cut to the size of a status.

use quatfarm_protocol::Totals;

use crate::{RenderTotals, WorkerTotals};

const MOST_WORKERS_NAMED: usize = 32;

impl RenderTotals {
    /// `None` if no tile was traced.
    pub fn of(
        totals: &Totals,
        bytes: u64,
        shared_workers: bool,
        seconds: f64,
    ) -> Option<RenderTotals> {
        let workers = &totals.workers;
        let backend = match workers.values().filter(|share| share.gpu).count() {
            _ if workers.is_empty() => return None,
            0 => "CPU",
            gpus if gpus == workers.len() => "GPU",
            _ => "Mixed",
        };
        let mut by_worker: Vec<WorkerTotals> = workers
            .iter()
            .map(|(name, share)| WorkerTotals {
                name: name.clone(),
                adapter: share.adapter.clone(),
                tiles: share.tiles as i64,
                seconds: to_millis(share.seconds),
            })
            .collect();
        by_worker.sort_by_key(|worker| -worker.tiles);
        by_worker.truncate(MOST_WORKERS_NAMED);
        let stages = totals.spent.by_stage();
        Some(RenderTotals {
            seconds: to_millis(seconds),
            bytes: bytes as i64,
            rays: workers.values().map(|share| share.rays as i64).sum(),
            backend: backend.into(),
            shared_workers,
            tiles_wasted: totals.tiles_wasted as i64,
            stage_seconds: stages
                .map(|(stage, seconds)| (stage.into(), to_millis(seconds)))
                .into(),
            by_worker,
        })
    }
}

fn to_millis(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
