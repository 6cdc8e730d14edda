//! One job at one stitcher: what its stages share.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use quatfarm_protocol::{Job, StitchState};
use quatfarm_queue::Queue;
use quatfarm_store::{Retrier, Store};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    metrics::Metrics,
    preview::{Budget, Sketch},
    thrift::Thrift,
};

/// What all of a stitcher's sessions share.
pub struct SessionContext {
    pub id: String,
    pub queue: Queue,
    pub store: Store,
    pub metrics: Metrics,
    /// Bounds the memory of images that are being uploaded.
    pub uploads: Semaphore,
    pub thrift: Thrift,
    pub preview_budget: Budget,
}

pub struct Session {
    pub context: Arc<SessionContext>,
    pub job: Job,
    pub stop: CancellationToken,
    pub stage: watch::Sender<Option<StitchState>>,
    pub retrier: Retrier,
    pub started: Instant,
    pub sketch: Arc<Mutex<Sketch>>,
}

impl Session {
    pub fn new(
        context: Arc<SessionContext>,
        job: Job,
        stop: CancellationToken,
        stage: watch::Sender<Option<StitchState>>,
    ) -> Self {
        Self {
            sketch: Arc::new(Mutex::new(Sketch::new(&job.film))),
            context,
            job,
            stop,
            stage,
            retrier: Retrier::default(),
            started: Instant::now(),
        }
    }
}
