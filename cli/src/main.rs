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
mod init;
mod logging;
mod manifests;
mod niceness;
mod output;
mod progress;
mod render;
mod results;
mod retry;
mod runtime;
mod signals;
mod studio;
mod submit;
mod sweep;
mod video;

use std::{io::Write, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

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
    /// Write a commented manifest to start from.
    Init(init::Args),
    /// Render a manifest on this machine. Needs no server.
    Render(render::Args),
    /// Find a shape, aim the camera and watch the farm, in a browser.
    Studio(studio::Args),
    /// Put a manifest on the cluster, or a batch of its variations.
    Submit(submit::Args),
    /// Wait for a JuliaRender and download its image. Needs only your kubeconfig.
    Get(get::Args),
    /// Run a failed render again. It keeps its finished tiles.
    Retry(retry::Args),
    /// List the stored results.
    Ls(results::ls::Args),
    /// Delete the stored results of some renders.
    Rm(results::remove::RmArgs),
    /// Delete stored results that are old, or have no render.
    Prune(results::remove::PruneArgs),
    /// Sum up the CPU and GPU time that renders have used.
    Usage(results::usage::Args),
    /// Copy a farm's results and unfinished work into another store.
    CopyStore(results::copy_store::Args),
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
    /// Print the CustomResourceDefinitions.
    Crd,
    /// Print a script that completes commands and flags in your shell.
    Completions { shell: clap_complete::Shell },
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
                say!("error: {}", quatfarm_crd::cause(&error));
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
        Command::Init(args) => init::run(args),
        Command::Submit(args) => block_on(submit::run(args)),
        Command::Retry(args) => block_on(retry::run(args)),
        Command::Ls(args) => block_on(results::ls::run(args)),
        Command::Rm(args) => block_on(results::remove::rm(args)),
        Command::Prune(args) => block_on(results::remove::prune(args)),
        Command::Usage(args) => block_on(results::usage::run(args)),
        Command::CopyStore(args) => block_on(results::copy_store::run(args)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "quatfarm", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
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
