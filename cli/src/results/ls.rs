//! `quatfarm ls`: the stored results, newest first.

use clap::builder::BoolishValueParser;
use quatfarm_protocol::StoredResult;
use serde_json::{Value, json};

use super::{ResultFlags, table};
use crate::cluster::render_name;

#[derive(clap::Args)]
pub struct Args {
    /// Only the results of these renders.
    #[arg(value_parser = render_name)]
    names: Vec<String>,
    /// Those of all namespaces.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Print JSON in place of the table.
    #[arg(long, env = "QUATFARM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    results: ResultFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let results = args.results.open(args.all_namespaces).await?;
    let found = results.catalog(&args.names).await?.results;
    if args.json {
        table::print_lines([format!("{:#}", Value::from_iter(found.iter().map(as_json)))])?;
    } else if found.is_empty() {
        say!("no results in {}", results.place());
    } else {
        table::print_results(&found)?;
    }
    Ok(())
}

fn as_json(
    StoredResult {
        id,
        stored,
        bytes,
        format,
        frames,
        size,
        cost,
    }: &StoredResult,
) -> Value {
    json!({
        "namespace": id.namespace, "name": id.name, "hash": id.hash,
        "stored": table::time(*stored).to_string(), "bytes": bytes, "format": format,
        "width": size.map(|size| size[0]), "height": size.map(|size| size[1]), "frames": frames.map(|(count, _)| count),
        "cpuSeconds": cost.map(|cost| cost.cpu), "gpuSeconds": cost.map(|cost| cost.gpu),
    })
}
