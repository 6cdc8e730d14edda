//! Gives each open job one stitcher, and takes in what stitchers report.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{Decisions, Farm, Heard};
use crate::{Outcome, Wait};
use quatfarm_protocol::{JobId, Progress, StitchState, StitcherOrder, StitcherReport};

const REPEAT_START: Duration = Duration::from_secs(1);

pub(super) fn can_read(stitcher: &StitcherReport, job: JobId) -> bool {
    !stitcher.foreign && !stitcher.refused.contains(&job)
}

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
            (StitchState::Blocked(cause), Some(open)) => open.blocked = Some(Wait::Store(cause)),
            (StitchState::CutOff(cause), Some(open)) => open.blocked = Some(Wait::Nats(cause)),
            (
                StitchState::Collecting {
                    done,
                    caught_up,
                    largest_band_bytes,
                    shortfall,
                },
                Some(open),
            ) => {
                if entry.rows_done.is_some_and(|before| done.len() > before) {
                    open.last_worked = Some(now);
                }
                entry.rows_done = Some(done.len());
                open.pace.note(done.len(), now);
                open.window.retire(&done);
                (open.blocked, open.unheard_since) = (None, None);
                open.heard = Some(Heard {
                    at: now,
                    done,
                    caught_up,
                    largest_band_bytes,
                    shortfall,
                });
            }
            (_, None) => {}
        }
    }

    pub(super) fn direct_stitchers(&mut self, decisions: &mut Decisions, now: Instant) {
        let mut assigned = self.assign_stitchers(now);
        for (id, stitcher) in
            (self.stitchers.0.iter_mut()).filter(|(_, stitcher)| !stitcher.report.foreign)
        {
            let jobs = assigned.remove(id).unwrap_or_default();
            if std::mem::take(&mut stitcher.owed_answer) || jobs != stitcher.last_orders {
                let mut discard = stitcher.report.leftovers.clone();
                let renders =
                    LazyCell::new(|| BTreeSet::from_iter(self.jobs.keys().map(|job| job.render())));
                // Another farm's work stays, unless it is an earlier try at one of our own renders.
                discard.retain(|job| match self.jobs.get(job) {
                    Some(entry) => matches!(entry.outcome, Some(Outcome::Stored(_))),
                    None => job.farm() == self.id || renders.contains(&job.render()),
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
                    let start = StitcherOrder::start(&self.jobs[job].submission.job);
                    decisions.stitcher_orders.push((id.clone(), start));
                }
            }
            stitcher.last_orders = jobs;
        }
    }

    /// A job stays with its stitcher. A new one goes to whoever has it already, else the least busy.
    fn assign_stitchers(&mut self, now: Instant) -> BTreeMap<String, Vec<JobId>> {
        let mut assigned: BTreeMap<String, Vec<JobId>> = self
            .stitchers
            .0
            .keys()
            .map(|id| (id.clone(), Vec::new()))
            .collect();
        for (job, open) in &mut self.open {
            let is_able = |id: &&String| {
                self.stitchers
                    .0
                    .get(*id)
                    .is_some_and(|own| can_read(&own.report, *job))
            };
            match open
                .stitcher
                .as_ref()
                .filter(is_able)
                .and_then(|id| assigned.get_mut(id))
            {
                Some(jobs) => jobs.push(*job),
                None => {
                    (open.stitcher, open.heard, open.start_sent, open.blocked) =
                        (None, None, None, None);
                    open.unheard_since = Some(now);
                }
            }
        }
        for (job, open) in self
            .open
            .iter_mut()
            .filter(|(_, open)| open.stitcher.is_none())
        {
            let able = assigned
                .iter_mut()
                .filter(|(id, _)| can_read(&self.stitchers.0[*id].report, *job));
            let best = able.min_by_key(|(id, jobs)| {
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
