//! One tile's way through a worker: wait for a lane, trace, publish.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use quatfarm_engine::{EngineError, Rendered, TraceError};
use quatfarm_protocol::{JobId, ResultHead, StageSeconds, TileFailure, TileRef, WorkerProfile};
use quatfarm_queue::{BandResult, Delivery, Queue};
use quatfarm_scene::{Frame, Rows, row_cost};
use tokio::sync::{Semaphore, mpsc};

use crate::{Renderer, health::self_check, holding::Ticket, metrics::Metrics, state::Event};

const LOOK_FOR_CANCEL: Duration = Duration::from_millis(100);

/// What the tasks beside the loop tell it.
pub enum Heard {
    Pulled(Vec<(JobId, Delivery)>),
    Tile(Ticket, Event),
}

/// What all of a worker's tiles share.
pub struct TileContext {
    pub queue: Queue,
    pub renderer: Arc<dyn Renderer>,
    pub profile: WorkerProfile,
    pub lanes: Semaphore,
    pub clock: std::sync::Mutex<crate::shared_clock::SharedClock>,
    pub inbox: mpsc::UnboundedSender<Heard>,
    pub metrics: Metrics,
}

impl TileContext {
    pub fn tell(&self, heard: Heard) {
        // Nobody listens once the worker has stopped.
        let _ = self.inbox.send(heard);
    }
}

pub struct TileTask {
    pub context: Arc<TileContext>,
    pub ticket: Ticket,
    pub tile: TileRef,
    pub frame: Frame,
    /// Within the frame.
    pub rows: Rows,
    pub cancel: Arc<AtomicBool>,
    /// Waiting and sending since the last tile was taken. They ride with this one's result.
    pub carried: StageSeconds,
}

impl TileTask {
    pub async fn run(self) {
        let last = match self.trace().await {
            Ok((rendered, busy)) => self.send(rendered, busy).await,
            Err(event) => event,
        };
        self.tell(last);
    }

    fn tell(&self, event: Event) {
        self.context.tell(Heard::Tile(self.ticket, event));
    }

    fn failure(&self, cause: String, is_of_the_scene: bool) -> Event {
        let tile = self.tile;
        Event::TileFailed(TileFailure {
            tile,
            cause,
            is_of_the_scene,
        })
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    /// With its share of the worker's time.
    async fn trace(&self) -> Result<(Rendered, f64), Event> {
        let _lane = self.context.lanes.acquire().await;
        if self.is_cancelled() {
            return Err(Event::Cancelled);
        }
        self.tell(Event::Tracing);
        let started = Instant::now();
        let (renderer, frame, rows, cancel) = (
            self.context.renderer.clone(),
            self.frame.clone(),
            self.rows,
            self.cancel.clone(),
        );
        let clock = || self.context.clock.lock().expect("it cannot panic");
        let begun = clock().begin(Instant::now());
        let outcome =
            tokio::task::spawn_blocking(move || renderer.render(&frame, rows, &cancel)).await;
        let busy = clock().end(begun, Instant::now());
        let cause = match outcome {
            Ok(Ok(rendered)) => {
                let cost = row_cost(&self.frame) * u64::from(rows.len());
                self.tell(Event::Traced {
                    cost,
                    seconds: started.elapsed().as_secs_f64(),
                });
                return Ok((rendered, busy));
            }
            Ok(Err(EngineError::Trace(TraceError::Cancelled))) => return Err(Event::Cancelled),
            Ok(Err(EngineError::Trace(lost @ TraceError::DeviceLost(_)))) => {
                return Err(Event::RendererFailed(lost.to_string()));
            }
            Ok(Err(EngineError::Trace(limit @ TraceError::TooManySteps(_)))) => {
                return Err(self.failure(limit.to_string(), true));
            }
            Ok(Err(error)) => error.to_string(),
            Err(panic) => panic.to_string(),
        };
        Err(match self_check(self.context.renderer.clone()).await {
            Ok(()) => self.failure(cause, false),
            Err(_) => Event::RendererFailed(cause),
        })
    }

    async fn send(&self, rendered: Rendered, busy: f64) -> Event {
        let TileContext {
            queue,
            profile,
            metrics,
            ..
        } = &*self.context;
        let spent = StageSeconds {
            tracing: rendered.timings.tracing.as_secs_f64(),
            read_back: rendered.timings.read_back.as_secs_f64(),
            encoding: rendered.timings.encoding.as_secs_f64(),
            ..self.carried
        };
        metrics.rays.inc_by(rendered.rays);
        for (stage, seconds) in spent
            .by_stage()
            .into_iter()
            .filter(|(_, seconds)| *seconds > 0.0)
        {
            metrics.seconds.with_label_values(&[stage]).inc_by(seconds);
        }
        let head = ResultHead {
            rows: self.tile.rows,
            adler: rendered.band.adler,
            hit: rendered.hit,
            rays: rendered.rays,
            worker: profile.id.clone(),
            gpu: profile.gpu,
            adapter: profile.adapter.clone(),
            busy,
            spent,
        };
        let result = BandResult {
            head,
            data: rendered.band.data,
        };
        let started = Instant::now();
        let mut sending = std::pin::pin!(queue.publish_result(self.tile.job, &result));
        while !self.is_cancelled() {
            if let Ok(on_link) = tokio::time::timeout(LOOK_FOR_CANCEL, &mut sending).await {
                return Event::Sent {
                    seconds: started.elapsed().as_secs_f64(),
                    on_link: on_link.as_secs_f64(),
                };
            }
        }
        Event::Cancelled
    }
}
