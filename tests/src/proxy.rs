//! A TCP proxy on loopback that delays, throttles and stalls. Its connections share one link.

use std::{
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{process::free_port, runtime};

const PACKET_BYTES: usize = 16 << 10;
const PACKETS_IN_FLIGHT: usize = 1024;
/// A link makes up for a timer that fires this late.
const SLACK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// From the client to the server.
    Up,
    Down,
}

#[derive(Clone, Copy, Default)]
struct Settings {
    delay: Duration,
    megabits: Option<f64>,
    /// Connections with a lower number stand still.
    stalled_below: u64,
}

#[derive(Default)]
struct Lane {
    settings: watch::Sender<Settings>,
    free_at: Mutex<Option<Instant>>,
    bytes: AtomicU64,
}

#[derive(Default)]
struct Link {
    lanes: [Lane; 2],
    connections: AtomicU64,
}

pub struct Proxy {
    pub port: u16,
    link: Arc<Link>,
    _server: AbortOnDropHandle<()>,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        let (port, link) = (free_port(), Arc::<Link>::default());
        let listener = runtime()
            .block_on(TcpListener::bind(("127.0.0.1", port)))
            .unwrap();
        let shared = link.clone();
        let serve = async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(relay(client, server_port, shared.clone()));
            }
        };
        Self {
            port,
            link,
            _server: AbortOnDropHandle::new(runtime().spawn(serve)),
        }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn set(&self, direction: Direction, change: impl Fn(&mut Settings)) {
        self.link.lanes[direction as usize]
            .settings
            .send_modify(change);
    }

    fn set_both(&self, change: impl Fn(&mut Settings)) {
        self.set(Direction::Up, &change);
        self.set(Direction::Down, &change);
    }

    pub fn delay(&self, round_trip_ms: u64) {
        self.set_both(|lane| lane.delay = Duration::from_millis(round_trip_ms) / 2);
    }

    pub fn throttle(&self, direction: Direction, megabits: f64) {
        self.set(direction, |lane| lane.megabits = Some(megabits));
    }

    /// The open connections are half dead from now on. New ones work.
    pub fn stall(&self, direction: Direction) {
        let next = self.link.connections.load(Relaxed);
        self.set(direction, |lane| lane.stalled_below = next);
    }

    /// Nothing passes, on new connections either.
    pub fn part(&self) {
        self.set_both(|lane| lane.stalled_below = u64::MAX);
    }

    /// What was held up arrives after all.
    pub fn heal(&self) {
        self.set_both(|lane| *lane = Settings::default());
    }

    pub fn bytes(&self, direction: Direction) -> u64 {
        self.link.lanes[direction as usize].bytes.load(Relaxed)
    }
}

async fn relay(client: TcpStream, server_port: u16, link: Arc<Link>) -> io::Result<()> {
    let number = link.connections.fetch_add(1, Relaxed);
    let server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), server.into_split());
    let [up, down] = &link.lanes;
    let (up, down) = tokio::join!(
        up.carry(number, from_client, to_server),
        down.carry(number, from_server, to_client)
    );
    up.and(down)
}

impl Lane {
    async fn carry(
        &self,
        number: u64,
        mut from: OwnedReadHalf,
        mut to: OwnedWriteHalf,
    ) -> io::Result<()> {
        let (sender, mut packets) = mpsc::channel(PACKETS_IN_FLIGHT);
        let take = async move {
            loop {
                let mut packet = vec![0; PACKET_BYTES];
                let length = from.read(&mut packet).await.unwrap_or(0);
                packet.truncate(length);
                let mut settings = self.settings.subscribe();
                let settings = *settings
                    .wait_for(|lane| number >= lane.stalled_below)
                    .await
                    .unwrap();
                if let Some(megabits) = settings.megabits {
                    sleep_until(self.reserve(8.0 * length as f64 / (megabits * 1e6))).await;
                }
                self.bytes.fetch_add(length as u64, Relaxed);
                let due = (!settings.delay.is_zero()).then(|| Instant::now() + settings.delay);
                if length == 0 || sender.send((due, packet)).await.is_err() {
                    return;
                }
            }
        };
        let give = async move {
            while let Some((due, packet)) = packets.recv().await {
                if let Some(due) = due {
                    sleep_until(due).await;
                }
                to.write_all(&packet).await?;
            }
            to.shutdown().await
        };
        tokio::join!(take, give).1
    }

    fn reserve(&self, seconds: f64) -> Instant {
        let mut free_at = self.free_at.lock().unwrap();
        let start = free_at.max(Some(Instant::now() - SLACK)).unwrap();
        *free_at.insert(start + Duration::from_secs_f64(seconds))
    }
}
