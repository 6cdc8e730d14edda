//! Where a sweep's renders run.

use anyhow::Context;
use quatfarm_crd::RenderTotals;
use quatfarm_dispatcher::EmbeddedFarm;
use quatfarm_scene::Backend;

use crate::{
    Cluster,
    trial::{Timed, Trial},
};

pub enum Place {
    Cluster(Cluster),
    Embedded(EmbeddedFarm),
}

impl Place {
    pub(crate) async fn time(&mut self, trial: Trial<'_>) -> anyhow::Result<Timed> {
        let farm = match self {
            Self::Cluster(cluster) => return cluster.time(trial).await,
            Self::Embedded(farm) => farm,
        };
        let started = std::time::Instant::now();
        let finished = farm
            .time(&trial.frame.clone().into(), trial.scheduling)
            .await?;
        let seconds = started.elapsed().as_secs_f64();
        let totals = RenderTotals::of(
            &finished.stored.totals,
            finished.stored.bytes,
            finished.shared,
            seconds,
        );
        Ok(Timed {
            seconds,
            workers: finished.stored.totals.workers.len() as u32,
            totals: totals.context("no tile was traced")?,
            cap: None,
        })
    }

    /// Asks for `count` workers to be kept running. A farm without a cluster has those that it has.
    pub(crate) async fn keep_workers(
        &mut self,
        count: u32,
        backend: Backend,
    ) -> anyhow::Result<()> {
        match self {
            Self::Cluster(cluster) => cluster.keep_workers(count, backend).await,
            Self::Embedded(_) => Ok(()),
        }
    }

    pub async fn close(self) {
        match self {
            Self::Cluster(cluster) => cluster.close().await,
            Self::Embedded(farm) => farm.close().await,
        }
    }
}
