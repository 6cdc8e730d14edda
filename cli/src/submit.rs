//! `quatfarm submit`: puts a manifest on the cluster, or a labelled batch of its variations.

use std::io::{self, Write};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use quatfarm_crd::{BATCH, renders_in};
use quatfarm_scene::{Manifest, Variation, is_resource_name, read_manifests_with, short_digest};
use serde_json::{Value, json};

use crate::{
    cluster::ClusterFlags,
    flags::{ManifestFlags, wrong_call},
    manifests,
};

/// An annotation: the values that set this render apart from the rest of its batch.
const VARIED: &str = "quatfarm.dev/varied";
const LONGEST_LABEL: usize = 63;
const CALLS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestFlags,
    /// Make a render for each value, as in fractal.slice=0..0.5:20 or 'material.palette.name=[ember, lagoon]'. Repeat it for every combination.
    #[arg(long, value_name = "FIELD=VALUES")]
    vary: Vec<Variation>,
    /// Print the resources as JSON, and apply nothing.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let all = batch(&args)?;
    if args.dry_run {
        let items = Value::from_iter(all.into_iter().map(|manifest| manifest.resource));
        return Ok(writeln!(
            io::stdout(),
            "{:#}",
            json!({"apiVersion": "v1", "kind": "List", "items": items})
        )?);
    }
    let (chosen, client) = (
        args.cluster.namespace.clone(),
        args.cluster.connect().await?,
    );
    let mut own = all
        .iter()
        .filter_map(|manifest| manifest.namespace.as_ref());
    if let Some(other) = own
        .find(|own| !is_resource_name(own) || chosen.as_ref().is_some_and(|chosen| chosen != *own))
    {
        return Err(wrong_call(format!(
            "the manifest names the namespace {other:?}, which is not a name or not that of -n"
        )));
    }
    let applied = stream::iter(&all).map(
        async |Manifest {
                   name,
                   namespace,
                   resource,
                   ..
               }| {
            let renders = renders_in(
                client.clone(),
                namespace.as_deref().unwrap_or(client.default_namespace()),
            );
            quatfarm_crd::apply(&renders, resource)
                .await
                .context(name.clone())
                .map(|()| name)
        },
    );
    let mut applied = applied.buffered(CALLS_AT_ONCE);
    while let Some(name) = applied.try_next().await? {
        writeln!(io::stdout(), "jr/{name}")?;
    }
    if let Some(label) = all[0].resource["metadata"]["labels"][BATCH]
        .as_str()
        .filter(|_| !args.vary.is_empty())
    {
        let namespace = all[0]
            .namespace
            .as_deref()
            .unwrap_or(client.default_namespace());
        say!("to download them: quatfarm get -n {namespace} -l {BATCH}={label} -o {label}/");
    }
    Ok(())
}

/// Every one is checked before any is applied.
fn batch(args: &Args) -> anyhow::Result<Vec<Manifest>> {
    let (bytes, file) = manifests::bytes_of(&args.manifest.file)?;
    let count = args
        .vary
        .iter()
        .try_fold(1, |count: usize, Variation(values)| {
            count.checked_mul(values.len())
        });
    let count = count
        .filter(|count| *count <= Variation::MOST_RENDERS)
        .ok_or_else(|| {
            wrong_call(format!(
                "--vary may make at most {} renders",
                Variation::MOST_RENDERS
            ))
        })?;
    let mut all = Vec::new();
    for index in 0..count {
        // The last variation changes fastest.
        let (mut texts, mut sets, mut rest) = (Vec::new(), args.manifest.set.clone(), count);
        for Variation(values) in &args.vary {
            rest /= values.len();
            let (text, set) = &values[index / rest % values.len()];
            texts.push(text.as_str());
            sets.push(set.clone());
        }
        let source =
            || Vec::from_iter([file.as_str()].into_iter().chain(texts.clone())).join(" with ");
        for mut manifest in read_manifests_with(&bytes, &sets).with_context(source)? {
            if !args.vary.is_empty() {
                let label = match manifest.name.len() <= LONGEST_LABEL {
                    true => manifest.name.clone(),
                    false => format!("{:.46}{}", manifest.name, short_digest(&manifest.name)),
                };
                manifest.name = format!("{label}-{index:00$}", (count - 1).to_string().len());
                let metadata = &mut manifest.resource["metadata"];
                anyhow::ensure!(
                    ["labels", "annotations"]
                        .iter()
                        .all(|part| metadata[part].is_null() || metadata[part].is_object()),
                    "{file}: its labels and annotations must be maps"
                );
                (metadata["name"], metadata["labels"][BATCH]) =
                    (manifest.name.clone().into(), label.into());
                metadata["annotations"][VARIED] = texts.join(" ").into();
            }
            all.push(manifest);
        }
    }
    Ok(all)
}
