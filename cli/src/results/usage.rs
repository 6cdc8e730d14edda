//! `quatfarm usage`: what renders have used, by namespace and backend.

use std::{collections::BTreeMap, time::Duration};

use clap::builder::BoolishValueParser;
use quatfarm_protocol::seconds_since_1970;
use serde_json::{Value, json};

use super::{ResultFlags, parse_age, table};

#[derive(clap::Args)]
pub struct Args {
    /// Only renders that last ran within this time, as in 7d or 12h [default: all]
    #[arg(long, env = "QUATFARM_SINCE", value_name = "AGE", value_parser = parse_age)]
    since: Option<Duration>,
    /// Of all namespaces.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Print CSV in place of the table.
    #[arg(long, env = "QUATFARM_CSV", value_parser = BoolishValueParser::new())]
    csv: bool,
    /// Print JSON in place of the table.
    #[arg(long, env = "QUATFARM_JSON", value_parser = BoolishValueParser::new(), conflicts_with = "csv")]
    json: bool,
    #[command(flatten)]
    results: ResultFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let results = args.results.open(args.all_namespaces).await?;
    let start = args
        .since
        .map_or(0, |age| seconds_since_1970().saturating_sub(age.as_secs()));
    let mut sums: BTreeMap<(String, &str), (u64, f64)> = BTreeMap::new();
    for usage in results
        .catalog(&[])
        .await?
        .usage
        .into_iter()
        .filter(|usage| usage.ended >= start)
    {
        for (backend, seconds) in [("cpu", usage.cost.cpu), ("gpu", usage.cost.gpu)]
            .into_iter()
            .filter(|(_, seconds)| *seconds > 0.0)
        {
            let sum = sums
                .entry((usage.id.namespace.clone(), backend))
                .or_default();
            *sum = (sum.0 + 1, ((sum.1 + seconds) * 1e3).round() / 1e3);
        }
    }
    // A namespace has only letters, digits and hyphens, so no cell needs quotes or can be a formula.
    let rows = sums
        .iter()
        .map(|((namespace, backend), (renders, seconds))| {
            vec![
                namespace.clone(),
                backend.to_string(),
                renders.to_string(),
                format!("{seconds:.3}"),
            ]
        });
    let heading = ["namespace", "backend", "renders", "seconds"];
    if args.json {
        let all = sums.iter().map(|((namespace, backend), (renders, seconds))| json!({"namespace": namespace, "backend": backend, "renders": renders, "seconds": seconds}));
        table::print_lines([format!("{:#}", Value::from_iter(all))])?;
    } else if args.csv {
        table::print_lines(
            [heading.join(",")]
                .into_iter()
                .chain(rows.map(|row| row.join(","))),
        )?;
    } else if sums.is_empty() {
        say!("no usage in {}", results.place());
    } else {
        table::print(&Vec::from_iter(
            [heading.map(str::to_uppercase).to_vec()]
                .into_iter()
                .chain(rows),
        ))?;
    }
    Ok(())
}
