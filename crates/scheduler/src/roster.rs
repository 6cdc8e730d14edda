//! The workers and stitchers that are alive, as known from their heartbeats.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use quatfarm_protocol::{JobId, WorkerOrders, WorkerReport};

/// Heartbeats come at least every second, so this is three missed ones and some slack.
const SILENCE: Duration = Duration::from_millis(3500);

pub(crate) struct Member<Report, Orders> {
    pub report: Report,
    heard: Instant,
    /// Each heartbeat gets an answer, which makes up for any lost order.
    pub owed_answer: bool,
    pub last_orders: Orders,
    /// Since when a worker has held tiles that keep it from more urgent ones.
    pub in_the_way_since: Option<Instant>,
}

pub(crate) struct Roster<Report, Orders>(pub BTreeMap<String, Member<Report, Orders>>);

pub(crate) type Worker = Member<WorkerReport, WorkerOrders>;

impl<Report, Orders> Default for Roster<Report, Orders> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Report, Orders: Default> Roster<Report, Orders> {
    pub fn hear(&mut self, id: String, report: Report, leaving: bool, now: Instant) {
        let (last_orders, in_the_way_since) = (self.0.remove(&id))
            .map(|member| (member.last_orders, member.in_the_way_since))
            .unwrap_or_default();
        if !leaving {
            let member = Member {
                report,
                heard: now,
                owed_answer: true,
                last_orders,
                in_the_way_since,
            };
            self.0.insert(id, member);
        }
    }

    pub fn forget_silent(&mut self, now: Instant) {
        self.0.retain(|_, member| now - member.heard < SILENCE);
    }
}

impl Worker {
    pub fn holds(&self, job: JobId) -> bool {
        self.report.held.iter().any(|tile| tile.job == job)
    }

    /// Whether it may be tracing the job now, or be about to.
    pub fn is_on(&self, job: JobId) -> bool {
        self.holds(job)
            || self.report.pulling.contains(&job)
            || self.last_orders.pull.contains(&job)
    }
}
