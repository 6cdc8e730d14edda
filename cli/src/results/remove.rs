//! `quatfarm rm` and `quatfarm prune`. Each shows what would go, and deletes only on a yes.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use indicatif::DecimalBytes;
use kube::{Api, ResourceExt};
use quatfarm_crd::JuliaRender;
use quatfarm_protocol::{ResultId, Right, StoredResult, seconds_since_1970};

use super::{ResultFlags, Results, parse_age, parse_hash, table};
use crate::{cluster::render_name, flags::wrong_call, progress::progress_bar};

/// The store has each of them open at once, and the progress bar moves between calls.
const FILES_IN_A_CALL: u32 = 400;

#[derive(clap::Args)]
pub struct RmArgs {
    /// The renders whose results go. The resources stay.
    #[arg(required = true, value_parser = render_name)]
    names: Vec<String>,
    /// Only the result with this hash, or with one that starts so [default: all of each name]
    #[arg(long, value_parser = parse_hash)]
    hash: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("rule").required(true).multiple(true)))]
pub struct PruneArgs {
    /// Results that were stored longer ago than this, as in 30d.
    #[arg(long, group = "rule", value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
    /// Results with no JuliaRender of their name. With both rules, a result must meet both.
    #[arg(long, group = "rule")]
    orphans: bool,
    /// In all namespaces.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Do not ask.
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    results: ResultFlags,
}

pub async fn rm(args: RmArgs) -> anyhow::Result<()> {
    let results = args.common.results.open(false).await?;
    if results.namespace.is_none() {
        return Err(wrong_call("with --store, name the namespace with -n"));
    }
    let found = results.matching(&args.names, args.hash.as_deref()).await?;
    if let Some(name) = args
        .names
        .iter()
        .find(|name| !found.iter().any(|result| result.id.name == **name))
    {
        bail!(
            "{name} has no {}result in {}",
            if args.hash.is_some() { "such " } else { "" },
            results.place()
        );
    }
    remove(&results, &found, args.common.yes).await
}

pub async fn prune(args: PruneArgs) -> anyhow::Result<()> {
    let results = args.common.results.open(args.all_namespaces).await?;
    let mut found = results.catalog(&[]).await?.results;
    found.retain(|result| {
        args.older_than
            .is_none_or(|age| result.stored + age.as_secs() < seconds_since_1970())
    });
    // After the catalog, so that a render that is made meanwhile counts.
    if args.orphans {
        let client = args
            .common
            .results
            .cluster
            .clone()
            .connect()
            .await
            .context("--orphans needs the cluster")?;
        let renders = results
            .namespace
            .as_ref()
            .map_or(Api::<JuliaRender>::all(client.clone()), |namespace| {
                Api::namespaced(client, namespace)
            });
        let living = renders.list_metadata(&Default::default()).await?;
        let living = HashSet::<_>::from_iter(
            living
                .iter()
                .map(|render| (render.namespace().unwrap_or_default(), render.name_any())),
        );
        found.retain(|result| {
            !living.contains(&(result.id.namespace.clone(), result.id.name.clone()))
        });
    }
    if found.is_empty() {
        say!("nothing to prune in {}", results.place());
        return Ok(());
    }
    remove(&results, &found, args.common.yes).await
}

fn count_text(count: usize, bytes: u64) -> String {
    format!(
        "{count} result{} ({})",
        if count == 1 { "" } else { "s" },
        DecimalBytes(bytes)
    )
}

async fn remove(results: &Results, doomed: &[StoredResult], is_agreed: bool) -> anyhow::Result<()> {
    let mut sources = BTreeMap::new();
    for namespace in HashSet::<_>::from_iter(doomed.iter().map(|result| &result.id.namespace)) {
        sources.insert(namespace, results.source(namespace, Right::Delete).await?);
    }
    table::print_results(doomed)?;
    if !is_agreed {
        write!(
            io::stderr(),
            "Delete {} for good? [y/N] ",
            count_text(doomed.len(), doomed.iter().map(|result| result.bytes).sum())
        )?;
        let mut answer = String::new();
        if io::stdin().is_terminal() {
            io::stdin().read_line(&mut answer)?;
        } else {
            say!();
        }
        ensure!(
            ["y", "yes"].contains(&&*answer.trim().to_lowercase()),
            "nothing was deleted; answer y, or pass --yes"
        );
    }
    let (bar, mut gone, mut bytes) = (progress_bar("deleting", doomed.len() as u64), 0, 0);
    for ids in calls(doomed) {
        let removals = sources[&ids[0].namespace].remove_all(&ids).await?;
        for (id, removal) in ids.iter().zip(removals) {
            if removal.left > 0 {
                bar.suspend(|| {
                    say!(
                        "warning: {} {}: left {} file(s) that Quatfarm did not write",
                        id.name,
                        id.hash,
                        removal.left
                    )
                });
            }
            (gone, bytes) = (gone + usize::from(removal.bytes > 0), bytes + removal.bytes);
        }
        bar.inc(ids.len() as u64);
    }
    bar.finish_and_clear();
    say!("deleted {}", count_text(gone, bytes));
    Ok(())
}

/// Each is of one namespace.
fn calls(doomed: &[StoredResult]) -> Vec<Vec<ResultId>> {
    let mut sorted = Vec::from_iter(doomed);
    sorted.sort_by_key(|result| &result.id.namespace);
    let (mut calls, mut files) = (Vec::<Vec<ResultId>>::new(), 0);
    for StoredResult { id, frames, .. } in sorted {
        match calls.last_mut() {
            Some(call) if files < FILES_IN_A_CALL && call[0].namespace == id.namespace => {
                call.push(id.clone());
            }
            _ => {
                calls.push(vec![id.clone()]);
                files = 0;
            }
        }
        files += frames.map_or(1, |(count, _)| count);
    }
    calls
}

#[cfg(test)]
mod tests {
    use quatfarm_scene::Format;

    use super::*;

    #[test]
    fn a_call_keeps_to_one_namespace_and_ends_with_its_share_of_files() {
        let result = |number: usize| StoredResult {
            id: ResultId {
                namespace: ["art", "lab"][number % 2].into(),
                name: number.to_string(),
                hash: String::new(),
            },
            stored: 0,
            bytes: 0,
            format: Format::Png,
            frames: (number == 5).then_some((1000, 0)),
            size: None,
            cost: None,
        };
        let calls = calls(&Vec::from_iter((0..1000).map(result)));
        let shapes = calls.iter().map(|ids| (&*ids[0].namespace, ids.len()));
        assert_eq!(
            Vec::from_iter(shapes),
            [
                ("art", 400),
                ("art", 100),
                ("lab", 3),
                ("lab", 400),
                ("lab", 97)
            ]
        );
    }
}
