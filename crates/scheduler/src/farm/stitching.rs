//! Gives each open job one stitcher, and takes in what stitchers report.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{Decisions, Farm, Heard};
use crate::Outcome;
use quatfarm_protocol::{JobId, Progress, StitchState, StitcherOrder, StitcherReport};

const REPEAT_START: Duration = Duration::from_secs(1);

impl Farm {
    pub fn hear_stitcher(&mut self, report: StitcherReport, now: Instant) {
        let (id, leaving) = (report.id.clone(), report.leaving);
        self.stitchers.hear(id, report, leaving, now);
    }

    pub fn hear_progress(&mut self, progress: Progress, now: Instant) {
        let Some(entry) = self
            .jobs
            .get_mut(&progress.job)
            .filter(|entry| entry.outcome.is_none())
        else {
            return;
        };
        let open = self.open.get_mut(&progress.job);
        let assigned = open.filter(|open| open.stitcher.as_ref() == Some(&progress.stitcher));
        match (progress.stage, assigned) {
            // An image is an image, whichever stitcher stored it.
            (StitchState::Stored(stored), _) => {
                entry.rows_done = Some(entry.submission.job.film.reel().len());
                entry.outcome = Some(Outcome::Stored(stored));
                self.admission.request();
            }
            (StitchState::Blocked(cause), Some(open)) => open.blocked = Some(cause),
            (
                StitchState::Collecting {
                    done,
                    caught_up,
                    largest_band_bytes,
                },
                Some(open),
            ) => {
                if entry.rows_done.is_some_and(|before| done.len() > before) {
                    open.last_worked = Some(now);
                }
                entry.rows_done = Some(done.len());
                open.pace.note(done.len(), now);
                open.window.retire(&done);
                open.blocked = None;
                open.heard = Some(Heard {
                    at: now,
                    done,
                    caught_up,
                    largest_band_bytes,
                });
            }
            (_, None) => {}
        }
    }

    pub(super) fn direct_stitchers(&mut self, decisions: &mut Decisions, now: Instant) {
        let mut assigned = self.assign_stitchers();
        for (id, stitcher) in &mut self.stitchers.0 {
            let jobs = assigned.remove(id).unwrap_or_default();
            if std::mem::take(&mut stitcher.owed_answer) || jobs != stitcher.last_orders {
                let mut discard = stitcher.report.leftovers.clone();
                discard.retain(|job| {
                    self.jobs
                        .get(job)
                        .is_none_or(|entry| entry.outcome.is_some())
                });
                let keep = StitcherOrder::Keep {
                    jobs: jobs.clone(),
                    discard,
                };
                decisions.stitcher_orders.push((id.clone(), keep));
            }
            for job in &jobs {
                if let Some(open) = self.open.get_mut(job)
                    && open.start_sent.is_none_or(|sent| {
                        now - sent >= REPEAT_START && !stitcher.report.jobs.contains(job)
                    })
                {
                    open.start_sent = Some(now);
                    let start = StitcherOrder::Start(self.jobs[job].submission.job.clone());
                    decisions.stitcher_orders.push((id.clone(), start));
                }
            }
            stitcher.last_orders = jobs;
        }
    }

    /// A job stays with its stitcher. A new one goes to whoever has it already, else the least busy.
    fn assign_stitchers(&mut self) -> BTreeMap<String, Vec<JobId>> {
        let mut assigned: BTreeMap<String, Vec<JobId>> = self
            .stitchers
            .0
            .keys()
            .map(|id| (id.clone(), Vec::new()))
            .collect();
        for (job, open) in &mut self.open {
            match open.stitcher.as_ref().and_then(|id| assigned.get_mut(id)) {
                Some(jobs) => jobs.push(*job),
                None => (open.stitcher, open.heard, open.start_sent) = (None, None, None),
            }
        }
        for (job, open) in self
            .open
            .iter_mut()
            .filter(|(_, open)| open.stitcher.is_none())
        {
            let best = assigned.iter_mut().min_by_key(|(id, jobs)| {
                (!self.stitchers.0[*id].report.jobs.contains(job), jobs.len())
            });
            if let Some((id, jobs)) = best {
                open.stitcher = Some(id.clone());
                jobs.push(*job);
                jobs.sort();
            }
        }
        assigned
    }
}
