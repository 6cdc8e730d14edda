//! The one binary: arguments, wiring, logs, and the health and metrics server.

#![deny(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "they panic when the stream is closed"
)]

/// A line on standard error, if anyone reads it.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($words)*);
    }};
}

mod allocator;
mod bench;
mod cluster;
mod daemons;
mod flags;
mod get;
mod logging;
mod manifests;
mod niceness;
mod output;
mod progress;
mod render;
mod runtime;
mod signals;
mod studio;
mod sweep;
mod video;

use std::{io::Write, process::ExitCode};

use anyhow::Context;
use clap::{Parser, Subcommand};

use crate::{logging::LogFlags, runtime::block_on};

/// A render farm for quaternion Julia sets.
#[derive(Parser)]
#[command(name = "quatfarm", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    log: LogFlags,
    /// Report progress in lines that end in a percentage, for a log or another program.
    #[arg(long, global = true, env = "QUATFARM_PROGRESS_LINES", value_parser = clap::builder::BoolishValueParser::new())]
    progress_lines: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Render a manifest on this machine. Needs no server.
    Render(render::Args),
    /// Find a shape, aim the camera and watch the farm, in a browser.
    Studio(studio::Args),
    /// Wait for a JuliaRender and download its image. Needs only your kubeconfig.
    Get(get::Args),
    /// Turn a cluster's JuliaRenders into tiles. Finds its cluster as kubectl does.
    Operator(daemons::operator::Args),
    /// Pull tiles and trace them, in a pod or on any desktop.
    Worker(daemons::worker::Args),
    /// Join traced tiles into images in a bucket or folder.
    Stitcher(daemons::stitcher::Args),
    /// Measure speedup per worker count, on a cluster or with --nats.
    Sweep(sweep::Args),
    /// Measure this machine's tracers.
    Bench(bench::Args),
    /// Print the CustomResourceDefinition.
    Crd,
}

fn main() -> ExitCode {
    quieten_mesa();
    let cli = Cli::parse();
    let is_daemon = matches!(
        cli.command,
        Command::Operator(_) | Command::Worker(_) | Command::Stitcher(_)
    );
    cli.log.install(is_daemon);
    progress::IN_LINES.get_or_init(|| cli.progress_lines);
    rustls::crypto::aws_lc_rs::default_provider()
        .install_default()
        .expect("no provider is installed before this one");
    match run(cli.command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<clap::Error>() => {
            say!("{}", error.root_cause().to_string().trim_end());
            ExitCode::from(2)
        }
        Err(error) => {
            if is_daemon {
                tracing::error!("{error:#}");
            } else {
                say!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

/// Mesa's layer for choosing a display's GPU prints errors where there is no desktop.
fn quieten_mesa() {
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT"]
        .iter()
        .all(|name| std::env::var_os(name).is_none())
    {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Render(args) => render::run(args),
        Command::Studio(args) => block_on(studio::run(args)),
        Command::Get(args) => block_on(get::run(args)),
        Command::Operator(args) => block_on(daemons::operator::run(args)),
        Command::Worker(args) => {
            if args.low_priority {
                niceness::use_idle_cycles_only().context("--low-priority")?;
            }
            block_on(daemons::worker::run(args))
        }
        Command::Sweep(args) => block_on(sweep::run(args)),
        Command::Stitcher(args) => {
            allocator::use_one_heap();
            block_on(daemons::stitcher::run(args))
        }
        Command::Bench(args) => bench::run(args),
        Command::Crd => {
            Ok(std::io::stdout().write_all(quatfarm_crd::definition_yaml().as_bytes())?)
        }
    }
}
