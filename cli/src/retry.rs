//! `quatfarm retry`: runs finished renders again.

use anyhow::ensure;
use jiff::Timestamp;
use kube::api::Patch;
use quatfarm_crd::{JuliaRenderStatus, RETRY, Reason, follow};
use serde_json::json;

use crate::cluster::{ClusterFlags, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    renders: Selection,
    #[command(flatten)]
    cluster: ClusterFlags,
}

/// Of those that labels choose, only the ones that have failed or lost their image.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let renders = follow::renders(args.cluster.clone().connect().await?);
    for name in args.renders.names(&args.cluster).await? {
        let status = JuliaRenderStatus::of(&renders.get(&name).await?);
        if args.renders.is_by_label()
            && !status.can_resume()
            && status.reason() != Some(Reason::Removed)
        {
            continue;
        }
        let message = status.summary().map_or("", |summary| &summary.message);
        ensure!(status.is_finished(), "{name} has not ended yet");
        ensure!(
            !matches!(
                status.reason(),
                Some(Reason::InvalidScene | Reason::TooMuchWork)
            ),
            "{name} would be refused again: {message}"
        );
        let patch = Patch::Merge(
            json!({"metadata": {"annotations": {RETRY: Timestamp::now().to_string()}}}),
        );
        renders.patch(&name, &Default::default(), &patch).await?;
        say!("{name} runs again, and keeps what is finished");
    }
    Ok(())
}
