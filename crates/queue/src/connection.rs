//! The connection to NATS, which waits for its server and reconnects for ever.
//!
//! The client pings only while it hears nothing, so it misses a stall of its own direction. That is enough for a
//! worker, who hears only answers. The others send themselves echoes. When one stays away they take a new client,
//! since the old one cannot even be told to reconnect once its buffers are full.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_nats::{
    Event, Message, ReconnectToServer, Server, Subject, connection::State, jetstream,
};
use bytes::Bytes;
use futures::{StreamExt, stream, stream::BoxStream};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    NatsOptions,
    error::{Doing, QueueError},
    subjects,
    uplink::Uplink,
};

const RECONNECT_STEP: Duration = Duration::from_millis(100);
const LONGEST_RECONNECT_STEPS: usize = 10;
/// Three times this without a word ends a connection.
const PING_EVERY: Duration = Duration::from_secs(4);
const ECHO_EVERY: Duration = Duration::from_secs(1);
/// As long as the server gives a client to take what it sends.
const STALL: Duration = Duration::from_secs(10);
/// A call to a server that has died is never answered, and an election takes longer than this.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const MOST_PICKS: usize = 4;
const PICK_EVERY: Duration = Duration::from_millis(300);
const REFUSED: &str = "authorization violation";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Dispatcher,
    Stitcher,
    Worker,
}

#[derive(Clone)]
pub struct Queue {
    link: watch::Receiver<Link>,
    outage: watch::Receiver<Option<String>>,
    pub(crate) uplink: Arc<Uplink>,
    /// The most messages that the server gives to one pull.
    pub(crate) most_in_a_pull: Arc<AtomicUsize>,
    _watchdog: Arc<AbortOnDropHandle<()>>,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub client: async_nats::Client,
    pub jetstream: jetstream::Context,
    /// Another has taken its place.
    retired: CancellationToken,
    rota: Arc<Rota>,
}

/// Left to itself, the client goes back to the server that has failed it least, even if that one is of no use.
#[derive(Default)]
struct Rota {
    is_wanted: AtomicBool,
    turn: AtomicUsize,
}

impl Rota {
    fn next(&self, servers: &[Server]) -> Option<ReconnectToServer> {
        self.is_wanted
            .swap(false, Ordering::Relaxed)
            .then(|| ReconnectToServer {
                addr: servers[self.turn.fetch_add(1, Ordering::Relaxed) % servers.len()]
                    .addr
                    .clone(),
                delay: None,
            })
    }
}

impl Queue {
    /// Returns at once. Only options that can never work are an error; see [`Queue::outage`].
    pub async fn connect(options: &NatsOptions, role: Role) -> Result<Self, QueueError> {
        let mut options = options.clone();
        let dialer = Dialer {
            servers: options.take_servers()?,
            options,
            role,
            outage: watch::Sender::new(None),
        };
        dialer
            .outage
            .send_replace(Some(dialer.at("not connected yet")));
        let links = watch::Sender::new(dialer.dial().await?);
        Ok(Self {
            link: links.subscribe(),
            outage: dialer.outage.subscribe(),
            uplink: Arc::default(),
            most_in_a_pull: Arc::new(usize::MAX.into()),
            _watchdog: Arc::new(AbortOnDropHandle::new(tokio::spawn(dialer.watch(links)))),
        })
    }

    pub(crate) fn link(&self) -> Link {
        self.link.borrow().clone()
    }

    /// The client would buffer a message for the whole outage, and deliver it when it is stale.
    pub(crate) fn live_link(&self) -> Result<Link, QueueError> {
        self.failure().map_or_else(|| Ok(self.link()), Err)
    }

    /// Why NATS cannot be reached now, if it cannot.
    pub fn outage(&self) -> Option<String> {
        self.outage.borrow().clone()
    }

    pub fn failure(&self) -> Option<QueueError> {
        self.outage().map(QueueError)
    }

    pub async fn connected(&self) {
        // The sender lives as long as the watchdog, which `self` holds.
        let _ = self.outage.clone().wait_for(Option::is_none).await;
    }

    /// Returns once NATS turns the credentials down.
    pub async fn refusal(&self) -> QueueError {
        let is_refusal =
            |outage: &Option<String>| outage.as_ref().is_some_and(|cause| cause.contains(REFUSED));
        let mut outages = self.outage.clone();
        let cause = outages
            .wait_for(is_refusal)
            .await
            .ok()
            .and_then(|cause| cause.clone());
        QueueError(format!("NATS at {}", cause.unwrap_or_default()))
    }

    /// A server that is parted from its cluster still answers, and is of no use.
    pub fn try_another_server(&self) {
        let Ok(Link {
            client,
            retired,
            rota,
            ..
        }) = self.live_link()
        else {
            return;
        };
        let parted = client.server_info();
        // One server can have several addresses.
        tokio::spawn(retired.run_until_cancelled_owned(async move {
            for _ in 0..MOST_PICKS {
                if parted.cluster.is_some()
                    && client.connection_state() == State::Connected
                    && client.server_info().server_id == parted.server_id
                {
                    rota.is_wanted.store(true, Ordering::Relaxed);
                    let _ = client.force_reconnect().await;
                    sleep(PICK_EVERY).await;
                }
            }
        }));
    }

    /// Calls that wait on a stalled connection would never end.
    pub async fn unless_stalled<T>(
        &self,
        calls: impl Future<Output = Result<T, QueueError>>,
    ) -> Result<T, QueueError> {
        self.link().unless_retired(calls).await
    }

    /// Sends what is buffered, unless NATS is away. For the last words of a process.
    pub async fn flush(&self) {
        if let Ok(link) = self.live_link() {
            let _ = timeout(Duration::from_secs(1), link.client.flush()).await;
        }
    }

    /// A subscription that outlasts its connection.
    pub(crate) async fn listen(
        &self,
        subject: String,
    ) -> Result<BoxStream<'static, Message>, QueueError> {
        let subscribe = async |queue: Queue, subject: String| {
            let link = queue.link();
            let messages = link.subscribe(subject).await?;
            Ok(messages.take_until(link.retired.cancelled_owned()))
        };
        let first: Result<_, QueueError> = subscribe(self.clone(), subject.clone()).await;
        let later = stream::repeat((self.clone(), subject))
            .then(move |(queue, subject)| subscribe(queue, subject));
        let later = later.filter_map(async |subscribed| subscribed.ok());
        Ok(stream::iter([first?]).chain(later).flatten().boxed())
    }
}

impl Link {
    async fn unless_retired<T>(
        &self,
        calls: impl Future<Output = Result<T, QueueError>>,
    ) -> Result<T, QueueError> {
        let stalled = || Err(QueueError("the connection stalled".into()));
        self.retired
            .run_until_cancelled(calls)
            .await
            .unwrap_or_else(stalled)
    }

    pub async fn subscribe(&self, subject: String) -> Result<async_nats::Subscriber, QueueError> {
        self.unless_retired(async { self.client.subscribe(subject).await.doing("subscribe") })
            .await
    }

    pub async fn send(
        &self,
        subject: impl Into<Subject>,
        reply: Option<String>,
        payload: Bytes,
    ) -> Result<(), QueueError> {
        let (client, subject) = (&self.client, subject.into());
        self.unless_retired(async {
            let sent = match reply {
                Some(reply) => client.publish_with_reply(subject, reply, payload).await,
                None => client.publish(subject, payload).await,
            };
            sent.doing("publish")
        })
        .await
    }

    /// Once it returns, all that the server had for this client before has come.
    pub async fn echo(&self) -> Result<(), QueueError> {
        let round_trip = async {
            let inbox = self.client.new_inbox();
            let mut echoes = self.subscribe(inbox.clone()).await?;
            self.send(inbox, None, Bytes::new()).await?;
            echoes.next().await;
            Ok(())
        };
        timeout(STALL, round_trip).await.doing("reach NATS")?
    }
}

struct Dialer {
    servers: Vec<String>,
    options: NatsOptions,
    role: Role,
    outage: watch::Sender<Option<String>>,
}

impl Dialer {
    fn at(&self, cause: &str) -> String {
        format!("{}: {cause}", self.servers.join(","))
    }

    async fn dial(&self) -> Result<Link, QueueError> {
        let role = format!("{:?}", self.role).to_lowercase();
        let (retired, rota) = (CancellationToken::new(), Arc::<Rota>::default());
        let picker = rota.clone();
        let (address, outage, is_over) =
            (self.servers.join(","), self.outage.clone(), retired.clone());
        let client = (self.options.clone().security().await?)
            .name(format!("quatfarm {role}"))
            .custom_inbox_prefix(subjects::inbox_prefix(&role))
            .retry_on_initial_connect()
            .ping_interval(PING_EVERY)
            .connection_timeout(CALL_TIMEOUT)
            .request_timeout(Some(CALL_TIMEOUT))
            .reconnect_delay_callback(|attempt| {
                RECONNECT_STEP * attempt.saturating_sub(1).min(LONGEST_RECONNECT_STEPS) as u32
            })
            .reconnect_to_server_callback(move |servers, _| {
                std::future::ready(picker.next(&servers))
            })
            .event_callback(move |event| {
                if !is_over.is_cancelled() {
                    note_event(event, &address, &outage);
                }
                std::future::ready(())
            })
            .connect(self.servers.clone())
            .await
            .doing("connect to NATS")?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(CALL_TIMEOUT);
        Ok(Link {
            client,
            jetstream,
            retired,
            rota,
        })
    }

    async fn watch(self, links: watch::Sender<Link>) {
        if self.role == Role::Worker {
            return std::future::pending().await;
        }
        let mut outages = self.outage.subscribe();
        // A user that may not write to its own inbox never hears one.
        let mut has_heard_one = false;
        loop {
            let _ = outages.wait_for(Option::is_none).await;
            let link = links.borrow().clone();
            let is_heard = tokio::select! {
                echo = link.echo() => echo.is_ok(),
                _ = outages.changed() => continue,
            };
            if !is_heard && has_heard_one {
                let cause = self.at("the connection stalled");
                tracing::warn!("waiting for NATS at {cause}");
                self.outage.send_replace(Some(cause));
                match self.dial().await {
                    Ok(fresh) => links.send_replace(fresh).retired.cancel(),
                    Err(_) => drop(self.outage.send_replace(None)),
                }
            }
            has_heard_one |= is_heard;
            sleep(ECHO_EVERY).await;
        }
    }
}

fn note_event(event: Event, address: &str, outage: &watch::Sender<Option<String>>) {
    let connected = outage.borrow().is_none();
    let cause = match event {
        Event::Connected => None,
        Event::Disconnected => Some(format!("{address}: the connection was lost")),
        Event::ClientError(error) if !connected => Some(format!(
            "{address}: {}",
            in_plain_words(&error.to_string(), address)
        )),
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
fn in_plain_words(error: &str, address: &str) -> String {
    match error.trim_start_matches("nats: ") {
        "IO error" if address.contains("tls://") => {
            "no server answers there, or its certificate is from a CA that --nats-ca must name"
                .into()
        }
        "IO error" => "no server answers there".into(),
        REFUSED => format!(
            "{REFUSED}; check --nats-user and --nats-password, --nats-token or --nats-creds"
        ),
        other => other.into(),
    }
}
