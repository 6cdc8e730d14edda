//! What the three daemons share: a name, a connection to NATS, a stop signal, and health and metrics.

mod health;
pub mod operator;
pub mod stitcher;
pub mod worker;

use std::net::SocketAddr;

use prometheus::Registry;
use quatfarm_queue::{Queue, Role};
use tokio_util::sync::CancellationToken;

use crate::{flags::NatsSecurity, signals};

#[derive(clap::Args)]
pub struct DaemonFlags {
    /// The NATS server, 2.10 or newer with JetStream: nats://host:4222 or tls://host:4222.
    #[arg(
        long,
        env = "QUATFARM_NATS",
        value_name = "URL",
        hide_env_values = true
    )]
    nats: String,
    /// Where to serve /metrics, /healthz and /readyz. Port 0 picks a free one.
    #[arg(
        long,
        env = "QUATFARM_LISTEN",
        value_name = "ADDR",
        default_value = "127.0.0.1:0"
    )]
    listen: SocketAddr,
    /// This process's name in logs and status [default: the host's name]
    #[arg(long, env = "QUATFARM_NAME")]
    name: Option<String>,
    #[command(flatten)]
    security: NatsSecurity,
}

struct Daemon {
    name: String,
    queue: Queue,
    registry: Registry,
    stop: CancellationToken,
    listen: SocketAddr,
}

impl Daemon {
    async fn start(flags: DaemonFlags, role: Role) -> anyhow::Result<Self> {
        Ok(Self {
            name: flags
                .name
                .unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into_owned()),
            stop: signals::stop_token()?,
            queue: Queue::connect(&flags.security.options(flags.nats), role).await?,
            registry: Registry::new(),
            listen: flags.listen,
        })
    }

    /// The daemon is ready while NATS is connected and `trouble` names nothing.
    async fn serve_health(
        &self,
        trouble: impl Fn() -> Option<String> + Clone + Send + Sync + 'static,
    ) -> anyhow::Result<()> {
        let queue = self.queue.clone();
        let trouble = move || {
            queue
                .outage()
                .map(|outage| format!("waiting for NATS at {outage}"))
                .or_else(&trouble)
        };
        health::serve(self.listen, self.registry.clone(), trouble).await
    }
}
