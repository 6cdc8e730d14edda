use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

/// Our own logs say what these libraries' logs would, and theirs can quote a server's reply in full.
const QUIET_LIBRARIES: &str =
    "async_nats=off,object_store=off,kube_client=off,wgpu_hal=error,wgpu_core=error";

/// A command says by itself what it waits for.
const COMMAND_LEVEL: &str = "warn,quatfarm_queue=error,quatfarm_dispatcher=error";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct LogFlags {
    /// The form of log lines, on standard error.
    #[arg(
        long,
        env = "QUATFARM_LOG_FORMAT",
        global = true,
        default_value = "text",
        ignore_case = true
    )]
    log_format: Format,
    /// A level, or a filter such as info,quatfarm_worker=debug [default: info for daemons, else warn]
    #[arg(long, env = "QUATFARM_LOG_LEVEL", global = true)]
    log_level: Option<String>,
}

impl LogFlags {
    pub fn install(&self, is_daemon: bool) {
        let level =
            self.log_level
                .as_deref()
                .unwrap_or(if is_daemon { "info" } else { COMMAND_LEVEL });
        let logs = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::new(format!("{QUIET_LIBRARIES},{level}")))
            .with_writer(std::io::stderr)
            // It would report a closed standard error there, and panic.
            .log_internal_errors(false)
            .with_ansi(std::io::stderr().is_terminal());
        match self.log_format {
            Format::Text => logs.with_target(false).init(),
            Format::Json => logs.json().flatten_event(true).init(),
        }
    }
}
