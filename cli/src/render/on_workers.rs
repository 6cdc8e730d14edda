//! Renders on the workers of a NATS server, and moves each frame to its place as it comes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use quatfarm_queue::NatsOptions;
use quatfarm_scene::Manifest;

use super::task::Task;
use crate::{lan::Lan, output::Output, signals};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Frames come nearly in order, so a look ends after this many that are not there.
const MOST_GAPS: usize = 256;

pub async fn render_all<'a>(
    nats: &NatsOptions,
    manifests: &'a [Manifest],
    task: impl Fn(&'a Manifest) -> anyhow::Result<Task<'a>>,
) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let mut lan = Lan::start(nats).await?;
    let in_turn = async {
        for manifest in manifests {
            stop.run_until_cancelled(render(task(manifest)?, &mut lan))
                .await
                .context(Task::interruption(&manifest.render.film))
                .flatten()
                .context(manifest.name.clone())?;
        }
        Ok(())
    };
    let outcome = in_turn.await;
    lan.close().await;
    outcome
}

async fn render(task: Task<'_>, lan: &mut Lan) -> anyhow::Result<()> {
    let (name, film) = (&task.manifest.name, task.film());
    let folder = lan.folder_of(name);
    let stored = |number: u32| folder.join(film.stored_name(number));
    let mut missing: BTreeSet<u32> = task.missing.iter().copied().collect();
    // A path that cannot be written should cost no render.
    missing
        .first()
        .map(|number| Output::create(&task.path(*number)))
        .transpose()?;
    // To the stitcher, any file of a frame's name is that frame.
    for kept in film
        .numbers()
        .filter(|number| !missing.contains(number))
        .map(stored)
    {
        fs::create_dir_all(kept.parent().unwrap_or(&folder))?;
        File::create(kept)?;
    }
    task.bar.set_length(film.reel().len().into());

    let mut rendering = std::pin::pin!(lan.render(
        name,
        film,
        task.manifest.render.scheduling.clone(),
        &task.bar
    ));
    let finished = loop {
        let outcome = tokio::time::timeout(LOOK_EVERY, &mut rendering).await.ok();
        let is_over = outcome.is_some();
        let mut gaps = 0;
        let come: Vec<(u32, PathBuf)> = (missing.iter().map(|number| (*number, stored(*number))))
            .map(|frame| (frame.1.exists(), frame))
            .take_while(|(is_there, _)| {
                gaps += usize::from(!is_there);
                is_over || gaps <= MOST_GAPS
            })
            .filter_map(|(is_there, frame)| is_there.then_some(frame))
            .collect();
        for (number, from) in come {
            tokio::task::block_in_place(|| take_frame(&from, &task.path(number)))?;
            missing.remove(&number);
        }
        if let Some(outcome) = outcome {
            break outcome?;
        }
    };
    fs::remove_dir_all(&folder)?;
    task.finish(
        !finished.stored.empty,
        &format!("{} worker(s)", finished.stored.totals.workers.len()),
    )
}

/// Leaves an empty file behind, which takes no room and tells the stitcher that the frame is done.
fn take_frame(from: &Path, to: &Path) -> anyhow::Result<()> {
    let mut output = Output::create(to)?;
    let copied = std::io::copy(&mut File::open(from)?, &mut output).and_then(|_| output.finish());
    copied.with_context(|| format!("cannot write {}", to.display()))?;
    File::create(from)?;
    Ok(())
}
