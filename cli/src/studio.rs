//! `quatfarm studio`: serves the page on this machine, and opens it.

use std::{io::Write, path::PathBuf};

use clap::builder::BoolishValueParser;
use quatfarm_engine::{Engine, Options};
use quatfarm_studio::Settings;

use crate::{cluster::ClusterFlags, signals};

#[derive(clap::Args)]
pub struct Args {
    /// A manifest to edit, which need not exist yet, or a picture that Quatfarm made.
    file: Option<PathBuf>,
    /// Only print the address.
    #[arg(long, env = "QUATFARM_NO_OPEN", value_parser = BoolishValueParser::new())]
    no_open: bool,
    /// The port on 127.0.0.1, for a tunnel from another machine [default: one that follows from the file]
    #[arg(long, env = "QUATFARM_PORT")]
    port: Option<u16>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (stop, cluster) = (signals::stop_token()?, args.cluster);
    let settings = Settings {
        file: args.file,
        port: args.port,
        engine: Engine::new(Options {
            cost: Some(f64::INFINITY),
            ..Options::default()
        })?,
        namespace: cluster.namespace.clone(),
        cluster_flags: cluster.for_another_command(),
        connect: Box::new(move || Box::pin(cluster.clone().connect())),
    };
    let (address, serving) = quatfarm_studio::listen(settings).await?;
    writeln!(std::io::stdout(), "{address}")?;
    if !args.no_open
        && let Err(error) = open::that_detached(&address)
    {
        say!("cannot start a browser ({error}); open that address yourself");
    }
    say!("the studio runs until you press Ctrl-C");
    Ok(stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))?)
}
