//! The real worker, around a renderer that is slowed or broken to order.

use std::{
    num::NonZeroUsize,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use prometheus::Registry;
use quatfarm_codec::Band;
use quatfarm_engine::{Backend, Engine, EngineError, Options, Rendered, Timings, TraceError};
use quatfarm_queue::{NatsOptions, Queue, Role};
use quatfarm_scene::{Frame, Rows};
use quatfarm_tests::{journal, runtime};
use quatfarm_worker::{Identity, Renderer, Worker};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The worker's self-check and a sweep's warm-up draw a sphere, which is neither slowed nor broken.
const SPHERE: [f64; 4] = [0.0; 4];

#[derive(Clone, clap::Parser)]
struct Args {
    #[arg(long, env = "QUATFARM_NATS")]
    nats: String,
    #[arg(long, env = "QUATFARM_NAME")]
    name: String,
    #[arg(long)]
    journal: PathBuf,
    /// Sleep this long in each tile.
    #[arg(long, default_value = "0")]
    tile_ms: u64,
    /// And this long for each of its rows.
    #[arg(long, default_value = "0")]
    row_ms: u64,
    /// Never finish a tile of this width.
    #[arg(long)]
    endless_width: Option<u32>,
    /// Run this many workers, each with a connection of its own.
    #[arg(long, default_value = "1")]
    count: usize,
    #[arg(long, default_value = "1")]
    lanes: usize,
    /// Claim to be a GPU.
    #[arg(long)]
    gpu: bool,
    /// Fail the tile that starts at this row.
    #[arg(long)]
    fail_row: Option<u32>,
    /// Fail every tile, and pass the self-check.
    #[arg(long)]
    fail_all: bool,
    /// Lose the device in this tile, counted from 1.
    #[arg(long)]
    lose_device_at: Option<u32>,
    /// Flip a byte in every so many results.
    #[arg(long)]
    damage_every: Option<u32>,
    /// Trace nothing, and return a prepared band of this size. The image is not a picture.
    #[arg(long)]
    prepared_bytes: Option<u32>,
}

struct Paced {
    args: Args,
    engine: Arc<Engine>,
    tiles: AtomicU32,
    prepared: Option<Vec<u8>>,
}

impl Renderer for Paced {
    fn is_gpu(&self) -> bool {
        self.args.gpu
    }

    fn name(&self) -> String {
        "simulated".into()
    }

    fn lanes(&self) -> usize {
        self.args.lanes
    }

    fn render(
        &self,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Rendered, EngineError> {
        let (args, width) = (&self.args, frame.image.width);
        if frame.fractal.c == SPHERE {
            return self.engine.render(frame, rows, cancel);
        }
        let nth = self.tiles.fetch_add(1, Ordering::Relaxed) + 1;
        if args.lose_device_at == Some(nth) {
            return Err(TraceError::DeviceLost("simulated loss".into()).into());
        }
        assert!(
            !args.fail_all && args.fail_row != Some(rows.start),
            "simulated fault"
        );
        let started = journal::now();
        let milliseconds = match args.endless_width == Some(width) {
            true => {
                println!("an endless tile");
                u32::MAX.into()
            }
            false => args.tile_ms + args.row_ms * u64::from(rows.len()),
        };
        let cancelled = !sleep_unless(cancel, Duration::from_millis(milliseconds));
        if let Some(data) = self.prepared.clone() {
            let band = Band {
                rows,
                adler: 1,
                data,
            };
            return Ok(Rendered {
                band,
                hit: true,
                rays: 0,
                timings: Timings::default(),
            });
        }
        let (worker, first_row, ended) = (args.name.clone(), rows.start, journal::now());
        journal::append(
            &args.journal,
            &journal::Entry {
                worker,
                width,
                first_row,
                started,
                ended,
                cancelled,
            },
        );
        if cancelled {
            return Err(TraceError::Cancelled.into());
        }
        let mut rendered = self.engine.render(frame, rows, cancel)?;
        if args
            .damage_every
            .is_some_and(|every| nth.is_multiple_of(every))
        {
            rendered.band.data[10] ^= 0x40;
        }
        Ok(rendered)
    }
}

/// False if it was cancelled.
fn sleep_unless(cancel: &AtomicBool, duration: Duration) -> bool {
    let end = Instant::now() + duration;
    while !cancel.load(Ordering::Relaxed) {
        match end.checked_duration_since(Instant::now()) {
            Some(left) => std::thread::sleep(left.min(Duration::from_millis(50))),
            None => return true,
        }
    }
    false
}

/// One IDAT chunk of noise.
fn prepared_band(bytes: u32) -> Vec<u8> {
    let mut chunk = [&bytes.to_be_bytes(), b"IDAT"]
        .map(|part| part.as_slice())
        .concat();
    chunk.extend(std::iter::repeat_with(|| fastrand::u8(..)).take(bytes as usize));
    chunk.extend(crc32fast::hash(&chunk[4..]).to_be_bytes());
    chunk
}

fn main() -> anyhow::Result<()> {
    let args: Args = clap::Parser::parse();
    tracing_subscriber::fmt()
        .with_env_filter("info,async_nats=off")
        .with_ansi(false)
        .init();
    let options = Options {
        backend: Backend::Cpu,
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    };
    let engine = Arc::new(Engine::new(options)?);
    runtime().block_on(async {
        let stop = CancellationToken::new();
        let (mut terminate, signalled) = (signal(SignalKind::terminate())?, stop.clone());
        tokio::spawn(async move {
            terminate.recv().await;
            signalled.cancel();
        });
        let mut workers = Vec::new();
        for index in 0..args.count {
            let name = format!("{}.{index}", args.name);
            let queue = Queue::connect(
                &NatsOptions {
                    url: args.nats.clone(),
                    ..Default::default()
                },
                Role::Worker,
            )
            .await?;
            let renderer = Paced {
                args: Args {
                    name: name.clone(),
                    ..args.clone()
                },
                engine: engine.clone(),
                tiles: AtomicU32::new(0),
                prepared: args.prepared_bytes.map(prepared_band),
            };
            let identity = Identity {
                name,
                pool: "paced".into(),
            };
            let worker = Worker::new(queue, Arc::new(renderer), identity, &Registry::new()).await?;
            workers.push(tokio::spawn(worker.run(stop.clone())));
        }
        try_join_all(
            workers
                .into_iter()
                .map(async |worker| anyhow::Ok(worker.await??)),
        )
        .await
        .map(drop)
    })
}
