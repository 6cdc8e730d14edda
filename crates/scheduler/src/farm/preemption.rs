//! A worker's long tiles make way for a job of a higher priority, and a mere copy makes way for an equal.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use quatfarm_protocol::{JobId, TileRef, WorkerOrders};

use super::Farm;
use crate::roster::Worker;

/// Most tiles end by themselves in this time, and nothing is then thrown away.
const GRACE: Duration = Duration::from_millis(1500);

impl Farm {
    /// `orders` has one entry for each worker. No more of them make way for a job than it has tiles waiting.
    pub(super) fn make_way(&mut self, orders: &mut [WorkerOrders], now: Instant) {
        let mut waiting: BTreeMap<JobId, usize> = BTreeMap::new();
        let mut in_the_way = Vec::new();
        for ((id, worker), orders) in self.workers.0.iter().zip(&*orders) {
            let mut tiles = Vec::new();
            if let Some(&first) = orders.pull.first().filter(|first| !worker.holds(**first)) {
                let left = waiting
                    .entry(first)
                    .or_insert_with(|| self.open[&first].window.waiting());
                if *left > 0 {
                    tiles = self.outranked(id, worker, first);
                    *left -= usize::from(!tiles.is_empty());
                }
            }
            in_the_way.push(tiles);
        }
        for ((worker, orders), tiles) in self.workers.0.values_mut().zip(orders).zip(in_the_way) {
            if tiles.is_empty() {
                worker.in_the_way_since = None;
            } else if now - *worker.in_the_way_since.get_or_insert(now) >= GRACE {
                orders.put_off = tiles;
            }
        }
    }

    fn outranked(&self, id: &str, worker: &Worker, by: JobId) -> Vec<TileRef> {
        let is_outranked = |tile: &TileRef| {
            self.open.get(&tile.job).is_some_and(|open| {
                let [own, other] = [tile.job, by].map(|job| self.jobs[&job].priority());
                own < other || own == other && open.window.is_a_copy(tile.rows, id)
            })
        };
        worker
            .report
            .held
            .iter()
            .copied()
            .filter(is_outranked)
            .collect()
    }
}
