//! A job as its owner hands it in.

use quatfarm_protocol::Job;
use quatfarm_scene::{Backend, Scheduling};

/// How a job runs. Any of it may change in mid-render.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub scheduling: Scheduling,
    pub suspended: bool,
    /// The most workers on all of the namespace's jobs together.
    pub namespace_workers: Option<u32>,
}

impl Policy {
    pub fn allows(&self, gpu: bool) -> bool {
        match self.scheduling.backend {
            Backend::Any => true,
            Backend::Gpu => gpu,
            Backend::Cpu => !gpu,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub job: Job,
    pub policy: Policy,
}
