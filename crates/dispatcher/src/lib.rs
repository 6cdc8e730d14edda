//! Runs the rules of `quatfarm-scheduler` against NATS. It knows nothing of Kubernetes: whoever owns it
//! says which jobs are wanted, and watches how they stand.

mod embedded;
mod janitor;
mod metrics;
mod run;
mod watchdog;

use std::collections::BTreeMap;

use quatfarm_protocol::{JobId, WorkerReport};
use quatfarm_scheduler::{JobStatus, Submission, Wait};

pub use embedded::{EmbeddedFarm, Finished};
pub use run::Dispatcher;

/// Every wanted job, the earliest first. `None` until that is known, since anything else in NATS or
/// among the store's segments is then thrown away.
pub type Wanted = Option<Vec<Submission>>;

/// The farm at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// What holds up every job.
    pub halt: Option<Wait>,
    pub jobs: BTreeMap<JobId, JobStatus>,
    pub workers: Vec<WorkerReport>,
}

impl Snapshot {
    pub fn job_status(&self, job: JobId) -> Option<JobStatus> {
        let job_status = self.jobs.get(&job).cloned();
        match &self.halt {
            Some(halt)
                if job_status
                    .as_ref()
                    .is_none_or(|job_status| job_status.outcome.is_none()) =>
            {
                Some(JobStatus {
                    rows_done: job_status.and_then(|job_status| job_status.rows_done),
                    wait: Some(halt.clone()),
                    ..JobStatus::default()
                })
            }
            _ => job_status,
        }
    }
}
