//! Renders on the workers of a NATS server.

use std::time::{Duration, Instant};

use anyhow::Context;
use quatfarm_dispatcher::EmbeddedFarm;
use quatfarm_queue::NatsOptions;
use quatfarm_scene::Manifest;

use super::task::Task;
use crate::signals;

/// A wait that is shorter is not worth a line.
const QUIET: Duration = Duration::from_secs(1);

pub async fn render_all<'a>(
    nats: &NatsOptions,
    manifests: &'a [Manifest],
    task: impl Fn(&'a Manifest) -> anyhow::Result<Task<'a>>,
) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let mut farm = EmbeddedFarm::start(nats).await?;
    let in_turn = async {
        for manifest in manifests {
            stop.run_until_cancelled(render(task(manifest)?, &mut farm))
                .await
                .context(Task::interruption(&manifest.render.film))
                .flatten()
                .context(manifest.name.clone())?;
        }
        Ok(())
    };
    let outcome = in_turn.await;
    farm.close().await;
    outcome
}

async fn render(task: Task<'_>, farm: &mut EmbeddedFarm) -> anyhow::Result<()> {
    let (bar, started, mut said) = (&task.bar, Instant::now(), None);
    bar.set_length(task.film().reel().len().into());
    let rendering = farm.render(task.manifest, task.files().collect(), |status| {
        bar.set_position(status.rows_done.unwrap_or(0).into());
        bar.set_message(format!("{} workers", status.workers));
        if let Some(wait) =
            (status.wait).filter(|wait| started.elapsed() > QUIET && said.as_ref() != Some(wait))
        {
            bar.suspend(|| say!("{}: {wait}", task.manifest.name));
            said = Some(wait);
        }
    });
    let stored = rendering.await?.stored;
    task.finish(
        !stored.empty,
        &format!("{} worker(s)", stored.totals.workers.len()),
    )
}
