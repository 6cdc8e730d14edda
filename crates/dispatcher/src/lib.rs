//! Runs the rules of `quatfarm-dispatch` against NATS. It knows nothing of Kubernetes: whoever owns it
//! says which jobs are wanted, and watches how they stand.

mod janitor;
mod metrics;
mod run;

use std::collections::BTreeMap;

use quatfarm_dispatch::{JobId, Standing, Submission, Wait, WorkerReport};

pub use run::Dispatcher;

/// Every wanted job, the earliest first. `None` until that is known, since anything else in NATS or
/// among the store's segments is then thrown away.
pub type Wanted = Option<Vec<Submission>>;

/// The farm at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// What holds up every job.
    pub halt: Option<Wait>,
    pub jobs: BTreeMap<JobId, Standing>,
    pub workers: Vec<WorkerReport>,
}

impl Snapshot {
    pub fn standing(&self, job: JobId) -> Option<Standing> {
        let standing = self.jobs.get(&job).cloned();
        match &self.halt {
            Some(halt)
                if standing
                    .as_ref()
                    .is_none_or(|standing| standing.outcome.is_none()) =>
            {
                Some(Standing {
                    rows_done: standing.and_then(|standing| standing.rows_done),
                    wait: Some(halt.clone()),
                    ..Standing::default()
                })
            }
            _ => standing,
        }
    }
}
