//! Notices streams that do not recover by themselves. When most of a cluster's servers lose their data, a stream can
//! start counting again below its consumers, which then deliver nothing and report no error.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use quatfarm_protocol::JobId;
use quatfarm_scheduler::Wait;

use crate::Snapshot;

/// Longer than an election, and than the move to another server that follows a failed one.
const PATIENCE: Duration = Duration::from_secs(20);
const MOST_DOUBLINGS: u32 = 4;

#[derive(Default)]
pub struct Watchdog(BTreeMap<JobId, Doubt>);

/// A job that NATS has lately held up, and that has not moved since.
struct Doubt {
    rows_done: u32,
    last_held_up: Instant,
    due: Instant,
    alarms: u32,
}

impl Watchdog {
    pub fn has_doubts(&self) -> bool {
        !self.0.is_empty()
    }

    /// While there is no connection, nothing is the streams' fault.
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// Whether the streams should be made anew. Deleting them loses only what is traced again.
    pub fn is_alarmed(
        &mut self,
        snapshot: &Snapshot,
        open: &BTreeSet<JobId>,
        now: Instant,
    ) -> bool {
        let rows_done = |job: &JobId| Some(snapshot.jobs.get(job)?.rows_done.unwrap_or(0));
        self.0.retain(|job, doubt| {
            rows_done(job) == Some(doubt.rows_done) && now - doubt.last_held_up < PATIENCE
        });
        let is_idle = snapshot.workers.iter().all(|worker| worker.idle);
        let mut is_alarmed = false;
        for (job, status) in &snapshot.jobs {
            let is_held_up = match snapshot.job_status(*job).and_then(|status| status.wait) {
                Some(Wait::Nats(_)) => true,
                Some(Wait::Turn) => is_idle && open.contains(job),
                _ => false,
            };
            if is_held_up {
                let doubt = self.0.entry(*job).or_insert(Doubt {
                    rows_done: status.rows_done.unwrap_or(0),
                    last_held_up: now,
                    due: now + PATIENCE,
                    alarms: 0,
                });
                doubt.last_held_up = now;
                is_alarmed |= now >= doubt.due;
            }
        }
        for doubt in self.0.values_mut().filter(|_| is_alarmed) {
            doubt.due = now + PATIENCE * (1 << doubt.alarms.min(MOST_DOUBLINGS));
            doubt.alarms += 1;
        }
        is_alarmed
    }
}

#[cfg(test)]
mod tests {
    use quatfarm_scheduler::JobStatus;

    use super::*;

    /// The seconds, of the first 130, at which it is alarmed.
    fn alarms(status_at: impl Fn(u32) -> (u32, Option<Wait>)) -> Vec<u32> {
        let job = JobId::parse("5553a73b04fbec087a40c63562").unwrap();
        let (mut watchdog, start) = (Watchdog::default(), Instant::now());
        let is_alarmed = |&second: &u32| {
            let (rows_done, wait) = status_at(second);
            let status = JobStatus {
                rows_done: Some(rows_done),
                wait,
                ..Default::default()
            };
            let snapshot = Snapshot {
                jobs: [(job, status)].into(),
                ..Default::default()
            };
            watchdog.is_alarmed(
                &snapshot,
                &[job].into(),
                start + Duration::from_secs(second.into()),
            )
        };
        (0..130).filter(is_alarmed).collect()
    }

    #[test]
    fn only_a_job_that_nats_keeps_from_moving_raises_alarms_and_ever_fewer() {
        let nats = || Some(Wait::Nats(String::new()));
        assert_eq!(alarms(|_| (7, nats())), [20, 40, 80]);
        assert_eq!(alarms(|_| (7, Some(Wait::Turn))), [20, 40, 80]);
        assert_eq!(
            alarms(|at| (7, nats().filter(|_| at % 15 == 0))),
            [30, 60, 105]
        );
        assert_eq!(alarms(|at| (7, nats().filter(|_| at % 50 == 0))), [0; 0]);
        assert_eq!(alarms(|at| (at / 10, nats())), [0; 0]);
        assert_eq!(alarms(|at| (7, nats().filter(|_| at < 10))), [0; 0]);
        assert_eq!(alarms(|_| (7, Some(Wait::Store(String::new())))), [0; 0]);
    }
}
