//! One tile's way through a worker: wait for a lane, trace, publish.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use quatfarm_dispatch::{Spent, TileFailure, TileRef, WorkerProfile};
use quatfarm_engine::{EngineError, Rendered, TraceError};
use quatfarm_queue::{BandResult, Queue, ResultHead};
use quatfarm_scene::{Frame, Rows, row_cost};
use tokio::sync::{Semaphore, mpsc};

use crate::{Tracer, health::self_check, holding::Ticket, metrics::Metrics};

const RESEND_AFTER: Duration = Duration::from_millis(250);

pub enum Event {
    Tracing,
    Traced {
        cost: u64,
        seconds: f64,
    },
    Sent {
        seconds: f64,
    },
    Cancelled,
    /// The tracer still passes its self-check, so the tile may be at fault.
    TileFailed(TileFailure),
    /// The tracer is no longer fit for any tile.
    TracerFailed(String),
}

/// What all of a worker's tiles share.
pub struct Workshop {
    pub queue: Queue,
    pub tracer: Arc<dyn Tracer>,
    pub profile: WorkerProfile,
    pub lanes: Semaphore,
    pub events: mpsc::UnboundedSender<(Ticket, Event)>,
    pub metrics: Metrics,
}

pub struct TileTask {
    pub workshop: Arc<Workshop>,
    pub ticket: Ticket,
    pub tile: TileRef,
    pub frame: Frame,
    /// Within the frame.
    pub rows: Rows,
    pub cancel: Arc<AtomicBool>,
    /// Waiting and sending since the last tile was taken. They ride with this one's result.
    pub carried: Spent,
}

impl TileTask {
    pub async fn run(self) {
        let last = match self.trace().await {
            Ok(rendered) => self.send(rendered).await,
            Err(event) => event,
        };
        self.tell(last);
    }

    fn tell(&self, event: Event) {
        // Nobody listens once the worker has stopped.
        let _ = self.workshop.events.send((self.ticket, event));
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

    async fn trace(&self) -> Result<Rendered, Event> {
        let _lane = self.workshop.lanes.acquire().await;
        if self.is_cancelled() {
            return Err(Event::Cancelled);
        }
        self.tell(Event::Tracing);
        let started = Instant::now();
        let (tracer, frame, rows, cancel) = (
            self.workshop.tracer.clone(),
            self.frame.clone(),
            self.rows,
            self.cancel.clone(),
        );
        let cause =
            match tokio::task::spawn_blocking(move || tracer.render(&frame, rows, &cancel)).await {
                Ok(Ok(rendered)) => {
                    let cost = row_cost(&self.frame) * u64::from(rows.len());
                    self.tell(Event::Traced {
                        cost,
                        seconds: started.elapsed().as_secs_f64(),
                    });
                    return Ok(rendered);
                }
                Ok(Err(EngineError::Trace(TraceError::Cancelled))) => return Err(Event::Cancelled),
                Ok(Err(EngineError::Trace(lost @ TraceError::DeviceLost(_)))) => {
                    return Err(Event::TracerFailed(lost.to_string()));
                }
                Ok(Err(EngineError::Trace(limit @ TraceError::TooManySteps(_)))) => {
                    return Err(self.failure(limit.to_string(), true));
                }
                Ok(Err(error)) => error.to_string(),
                Err(panic) => panic.to_string(),
            };
        Err(match self_check(self.workshop.tracer.clone()).await {
            Ok(()) => self.failure(cause, false),
            Err(_) => Event::TracerFailed(cause),
        })
    }

    /// Tries for as long as it takes: a full results stream is how a slow store holds workers back.
    async fn send(&self, rendered: Rendered) -> Event {
        let Workshop {
            queue,
            profile,
            metrics,
            ..
        } = &*self.workshop;
        let spent = Spent {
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
            spent,
        };
        let result = BandResult {
            head,
            data: rendered.band.data,
        };
        let started = Instant::now();
        let mut warned = false;
        while !self.is_cancelled() {
            match queue.publish_result(self.tile.job, &result).await {
                Ok(()) => {
                    return Event::Sent {
                        seconds: started.elapsed().as_secs_f64(),
                    };
                }
                Err(error) if !std::mem::replace(&mut warned, true) => {
                    tracing::warn!("{error}; trying again")
                }
                Err(_) => {}
            }
            tokio::time::sleep(RESEND_AFTER).await;
        }
        Event::Cancelled
    }
}
