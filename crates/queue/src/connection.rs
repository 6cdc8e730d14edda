//! The connection to NATS, which waits for its server and reconnects for ever.

use std::{path::PathBuf, time::Duration};

use async_nats::{ConnectOptions, Event, jetstream};
use percent_encoding::percent_decode_str;
use tokio::sync::watch;
use url::Url;

use crate::{
    error::{Doing, QueueError},
    subjects,
};

const RECONNECT_STEP: Duration = Duration::from_millis(100);
const LONGEST_RECONNECT_STEPS: usize = 10;
/// Two missed pings end a connection whose server vanished without closing it.
const PING_EVERY: Duration = Duration::from_secs(5);

/// Not `Debug`, because it holds secrets.
#[derive(Clone, Default)]
pub struct NatsOptions {
    /// One or more, separated by commas. `user:password@` or `token@` may stand before the host.
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Role {
    Dispatcher,
    Stitcher,
    Worker,
}

#[derive(Clone)]
pub struct Queue {
    pub(crate) client: async_nats::Client,
    pub(crate) jetstream: jetstream::Context,
    outage: watch::Receiver<Option<String>>,
}

impl Queue {
    /// Returns at once. Only options that can never work are an error; see [`Queue::outage`].
    pub async fn connect(options: &NatsOptions, role: Role) -> Result<Self, QueueError> {
        let mut options = options.clone();
        let servers = options.take_servers()?;
        let address = servers.join(",");
        let (outage_sender, outage) = watch::channel(Some(format!("{address}: not connected yet")));
        let role = match role {
            Role::Dispatcher => "dispatcher",
            Role::Stitcher => "stitcher",
            Role::Worker => "worker",
        };
        let client = (options.security().await?)
            .name(format!("quatfarm {role}"))
            .custom_inbox_prefix(subjects::inbox_prefix(role))
            .retry_on_initial_connect()
            .ping_interval(PING_EVERY)
            .reconnect_delay_callback(|attempt| {
                RECONNECT_STEP * attempt.saturating_sub(1).min(LONGEST_RECONNECT_STEPS) as u32
            })
            .event_callback(move |event| {
                note_event(event, &address, &outage_sender);
                std::future::ready(())
            })
            .connect(servers)
            .await
            .doing("connect to NATS")?;
        let jetstream = jetstream::new(client.clone());
        Ok(Self {
            client,
            jetstream,
            outage,
        })
    }

    /// Why NATS cannot be reached now, if it cannot.
    pub fn outage(&self) -> Option<String> {
        self.outage.borrow().clone()
    }

    pub async fn connected(&self) {
        // The sender lives as long as the client, which `self` holds.
        let _ = self.outage.clone().wait_for(Option::is_none).await;
    }

    /// Sends what is buffered, unless NATS is away. For the last words of a process.
    pub async fn flush(&self) {
        if self.outage().is_none() {
            let _ = tokio::time::timeout(Duration::from_secs(1), self.client.flush()).await;
        }
    }

    /// The client would buffer a message for the whole outage, and deliver it when it is stale.
    pub(crate) fn require_connection(&self) -> Result<(), QueueError> {
        self.outage().map(QueueError).map_or(Ok(()), Err)
    }
}

fn note_event(event: Event, address: &str, outage: &watch::Sender<Option<String>>) {
    let connected = outage.borrow().is_none();
    let cause = match event {
        Event::Connected => None,
        Event::Disconnected => Some(format!("{address}: the connection was lost")),
        Event::ClientError(error) if !connected => {
            Some(format!("{address}: {}", in_plain_words(&error.to_string())))
        }
        Event::Closed => return,
        other => return tracing::warn!("NATS: {other}"),
    };
    if outage.send_replace(cause.clone()) != cause {
        match cause {
            None => tracing::info!("connected to NATS at {address}"),
            Some(cause) => tracing::warn!("waiting for NATS at {cause}"),
        }
    }
}

/// The client passes on only the kind of a failure to connect, as text.
fn in_plain_words(error: &str) -> &str {
    match error.trim_start_matches("nats: ") {
        "IO error" => "no server answers there",
        "authorization violation" => {
            "authorization violation; check --nats-user and --nats-password, --nats-token or --nats-creds"
        }
        other => other,
    }
}

impl NatsOptions {
    /// The servers without their credentials, which move into `self`: async-nats does not use them,
    /// and they must not reach a log.
    fn take_servers(&mut self) -> Result<Vec<String>, QueueError> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // Part of a password would otherwise be taken for a host or a path, and be logged as one.
        let misread = || {
            QueueError("the NATS URL must be [USER:PASSWORD@]HOST:PORT; percent-encode any / ? # or comma in a password, and give credentials with the first server".into())
        };
        if self.url.contains('@')
            && !self
                .url
                .split(',')
                .next()
                .is_some_and(|first| first.contains('@'))
        {
            return Err(misread());
        }
        let mut servers = Vec::new();
        for server in self.url.split(',').map(str::trim) {
            let scheme = if server.contains("://") {
                ""
            } else {
                "nats://"
            };
            let mut url = Url::parse(&format!("{scheme}{server}")).map_err(|_| misread())?;
            if url.path().len() > 1 || url.query().is_some() || url.fragment().is_some() {
                return Err(misread());
            }
            match (url.username(), url.password()) {
                ("", None) => {}
                (token, None) => self.token = Some(decoded(token)),
                (user, Some(password)) => {
                    (self.user, self.password) = (Some(decoded(user)), Some(decoded(password)));
                }
            }
            if url.set_username("").and(url.set_password(None)).is_err() {
                return Err(QueueError("the NATS URL names no host".into()));
            }
            servers.push(url.into());
        }
        Ok(servers)
    }

    async fn security(self) -> Result<ConnectOptions, QueueError> {
        let mut options = ConnectOptions::new();
        if let Some(user) = self.user {
            options = options.user_and_password(user, self.password.unwrap_or_default());
        }
        if let Some(token) = self.token {
            options = options.token(token);
        }
        if let Some(path) = self.credentials_file {
            let action = format!("read the NATS credentials in {}", path.display());
            options = options.credentials_file(path).await.doing(&action)?;
        }
        if let Some(path) = self.ca_file {
            options = options
                .add_root_certificates(readable(path)?)
                .require_tls(true);
        }
        if let Some((certificate, key)) = self.certificate_and_key {
            options = options
                .add_client_certificate(readable(certificate)?, readable(key)?)
                .require_tls(true);
        }
        Ok(options)
    }
}

/// async-nats opens these files only at the handshake, where a wrong path looks like a server's fault.
fn readable(path: PathBuf) -> Result<PathBuf, QueueError> {
    std::fs::File::open(&path).doing(&format!("read {}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_taken_for_an_address() {
        let servers = |url: &str| {
            NatsOptions {
                url: url.into(),
                ..Default::default()
            }
            .take_servers()
        };
        assert_eq!(
            servers("u:SECRET%2F@a:1, tls://SECRET@b:2").unwrap(),
            ["nats://a:1", "tls://b:2"]
        );
        for url in [
            "SECRET/x@a:1",
            "nats://SECRET?x@a:1",
            "u:1#SECRET@a:1",
            "SECRET,x@a:1",
            "u:SECRET/x@a:1",
        ] {
            assert!(!servers(url).unwrap_err().to_string().contains("SECRET"));
        }
    }
}
