//! One job at one stitcher: collect its results, keep them safe in segments, and store the image.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::FuturesUnordered};
use quatfarm_codec::Band;
use quatfarm_dispatch::{Job, Progress, Stage, Stored, Totals};
use quatfarm_queue::{
    Assembled, Assembler, BandResult, Piece, Queue, QueueError, Report, ResultReader,
};
use tokio::{
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Store, StoreError,
    canvas::{Canvas, Part},
    metrics::Metrics,
    patience::{Patience, Pauses},
    segment::Segment,
    upload::Upload,
};

const SEGMENT_BYTES: u64 = 4 << 20;
const WRITES_AT_ONCE: usize = 2;
/// Bands are stored within a twentieth of the time spent so far, so a long render has few segments.
const AGE_SHARE: u32 = 20;
const YOUNGEST_SEGMENT: Duration = Duration::from_secs(2);
const OLDEST_SEGMENT: Duration = Duration::from_secs(30);
/// The time to store what is held once the job is taken away. What is not stored stays in NATS.
const LAST_WRITES: Duration = Duration::from_secs(5);
const READ_AGAIN: Duration = Duration::from_millis(100);
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(5);
const REPORT_EVERY: Duration = Duration::from_millis(500);

/// What all of a stitcher's sessions share.
pub struct Bench {
    pub id: String,
    pub queue: Queue,
    pub store: Store,
    pub metrics: Metrics,
    /// Bounds the memory of images that are being uploaded.
    pub uploads: Semaphore,
}

pub struct Session {
    bench: Arc<Bench>,
    job: Job,
    stop: CancellationToken,
    stage: watch::Sender<Option<Stage>>,
    patience: Patience,
    started: Instant,
}

/// What a session has counted.
#[derive(Default)]
struct Tally {
    totals: Totals,
    largest_band_bytes: u64,
}

impl Session {
    pub fn new(
        bench: Arc<Bench>,
        job: Job,
        stop: CancellationToken,
        stage: watch::Sender<Option<Stage>>,
    ) -> Self {
        Self {
            bench,
            job,
            stop,
            stage,
            patience: Patience::default(),
            started: Instant::now(),
        }
    }

    /// Runs until `stop`, also after the image is stored: the dispatcher may not have heard yet.
    /// Returns whether nothing of the job is left in the store's segments.
    pub async fn run(self) -> bool {
        let work = async {
            let Some(stored) = self.stitch().await else {
                return false;
            };
            tracing::info!(job = %self.job.id, url = stored.url, bytes = stored.bytes, "image stored");
            self.stage.send_replace(Some(Stage::Stored(stored)));
            // Whatever fails here is swept up later.
            let _ = self.bench.queue.discard_results(self.job.id).await;
            let tidy = self.bench.store.discard_work(self.job.id).await.is_ok();
            self.stop.cancelled().await;
            tidy
        };
        let grace = async {
            self.stop.cancelled().await;
            sleep(LAST_WRITES).await;
        };
        tokio::select! {
            tidy = work => tidy,
            () = grace => false,
            () = self.keep_reporting() => false,
        }
    }

    async fn keep_reporting(&self) {
        let (mut stages, mut troubles) = (self.stage.subscribe(), self.patience.trouble());
        loop {
            let stage = match (
                stages.borrow_and_update().clone(),
                troubles.borrow_and_update().clone(),
            ) {
                (stored @ Some(Stage::Stored(_)), _) => stored,
                (stage, trouble) => trouble.map(Stage::Blocked).or(stage),
            };
            if let Some(stage) = stage {
                let progress = Progress {
                    stitcher: self.bench.id.clone(),
                    job: self.job.id,
                    stage,
                };
                self.bench.queue.report(&Report::Progress(progress)).await;
                sleep(SHORTEST_REPORT_GAP).await;
            }
            tokio::select! {
                _ = stages.changed() => {}
                _ = troubles.changed() => {}
                () = sleep(REPORT_EVERY) => {}
            }
        }
    }

    /// `None` if it is stopped first.
    async fn stitch(&self) -> Option<Stored> {
        let (store, job) = (&self.bench.store, &self.job);
        let mut tally = Tally::default();
        let stored = |bytes, empty, found, tally: Tally| Stored {
            url: store.image_url(job),
            bytes,
            empty,
            found,
            totals: tally.totals,
        };
        while !self.stop.is_cancelled() {
            let look =
                || async { futures::try_join!(store.image_bytes(job), store.segments(job.id)) };
            let (image_bytes, segments) = self.patience.insist(look).await;
            if let Some(bytes) = image_bytes {
                return Some(stored(bytes, false, tally.totals.workers.is_empty(), tally));
            }
            let mut canvas = Canvas::new(job.frame.clone(), segments);
            while !canvas.is_complete() {
                if let Err(error) = self.collect(&mut canvas, &mut tally).await {
                    tracing::debug!(job = %job.id, "{error}; trying again");
                    self.stage.send_replace(None);
                    self.store_all(&mut canvas, &mut tally).await;
                    sleep(READ_AGAIN).await;
                }
                if self.stop.is_cancelled() {
                    return None;
                }
            }
            let parts = canvas.into_parts();
            if let Some(bytes) = self.upload(&parts, &mut tally).await {
                return Some(stored(
                    bytes,
                    parts.iter().all(|part| !part.segment.hit),
                    false,
                    tally,
                ));
            }
            self.stage.send_replace(None);
        }
        None
    }

    /// Reads results until the canvas is complete or the session stops. No write is under way after it.
    async fn collect(&self, canvas: &mut Canvas, tally: &mut Tally) -> Result<(), QueueError> {
        let mut reader = self.bench.queue.read_results(self.job.id).await?;
        let mut assembler = Assembler::default();
        let mut writes = FuturesUnordered::new();
        // Until the backlog is read, `done` would be short and its tiles would be traced again.
        let mut up_to_date = false;
        let outcome = loop {
            let most_age =
                (self.started.elapsed() / AGE_SHARE).clamp(YOUNGEST_SEGMENT, OLDEST_SEGMENT);
            while writes.len() < WRITES_AT_ONCE
                && !canvas.is_complete()
                && let Some(part) = canvas.start_write(SEGMENT_BYTES, most_age, Instant::now())
            {
                writes.push(self.write(part));
            }
            let reading = writes.len() < WRITES_AT_ONCE;
            up_to_date |= reader.is_caught_up() || canvas.is_complete();
            if up_to_date {
                self.stage.send_replace(Some(Stage::Collecting {
                    done: canvas.done().clone(),
                    caught_up: reading && reader.is_caught_up(),
                    largest_band_bytes: tally.largest_band_bytes,
                }));
            }
            if canvas.is_complete() || self.stop.is_cancelled() && reader.is_caught_up() {
                break Ok(());
            }
            tokio::select! {
                Some(written) = writes.next() => {
                    self.written(written, canvas, tally);
                    self.release(canvas, &assembler, &reader).await;
                }
                piece = reader.next(), if reading => match piece {
                    Ok(Some(piece)) => self.take(piece, &mut assembler, canvas, tally),
                    Ok(None) => {}
                    Err(error) => break Err(error),
                },
                () = self.stop.cancelled(), if !self.stop.is_cancelled() => {}
            }
        };
        while let Some(written) = writes.next().await {
            self.written(written, canvas, tally);
        }
        if outcome.is_ok() && self.stop.is_cancelled() {
            self.store_all(canvas, tally).await;
            self.release(canvas, &Assembler::default(), &reader).await;
        }
        let _ = timeout(Duration::from_secs(1), reader.close()).await;
        outcome
    }

    fn take(
        &self,
        piece: Piece,
        assembler: &mut Assembler,
        canvas: &mut Canvas,
        tally: &mut Tally,
    ) {
        let (metrics, now) = (&self.bench.metrics, Instant::now());
        if let Some(Assembled {
            result: BandResult { head, data },
            sequence,
        }) = assembler.add(piece, now)
        {
            let band = Band {
                rows: head.rows,
                adler: head.adler,
                data,
            };
            if canvas.wants(band.rows) && band.is_intact() {
                tally.largest_band_bytes = tally.largest_band_bytes.max(band.data.len() as u64);
                canvas.add(band, head.hit, sequence, now);
                metrics.tiles_done.inc();
                tally.totals.spent += head.spent;
                let share = tally.totals.workers.entry(head.worker).or_default();
                (share.gpu, share.adapter) = (head.gpu, head.adapter);
                share.tiles += 1;
                share.rays += head.rays;
                share.seconds += head.spent.tracing + head.spent.read_back + head.spent.encoding;
            } else {
                metrics.tiles_wasted.inc();
                tally.totals.tiles_wasted += 1;
            }
        }
        let seconds = now.elapsed().as_secs_f64();
        metrics.stitching.inc_by(seconds);
        tally.totals.spent.stitching += seconds;
    }

    async fn write(&self, part: Part) -> (Segment, Duration) {
        let started = Instant::now();
        let put = || {
            self.bench.store.put_segment(
                self.job.id,
                part.segment,
                part.data.iter().cloned().collect(),
            )
        };
        self.patience.insist(put).await;
        (part.segment, started.elapsed())
    }

    fn written(
        &self,
        (segment, took): (Segment, Duration),
        canvas: &mut Canvas,
        tally: &mut Tally,
    ) {
        canvas.finish_write(segment);
        self.count_upload(took, tally);
    }

    fn count_upload(&self, took: Duration, tally: &mut Tally) {
        self.bench.metrics.uploading.inc_by(took.as_secs_f64());
        tally.totals.spent.uploading += took.as_secs_f64();
    }

    async fn store_all(&self, canvas: &mut Canvas, tally: &mut Tally) {
        let parts: Vec<Part> =
            std::iter::from_fn(|| canvas.start_write(0, Duration::ZERO, Instant::now())).collect();
        let mut writes = futures::stream::iter(parts)
            .map(|part| self.write(part))
            .buffer_unordered(8);
        while let Some(written) = writes.next().await {
            self.written(written, canvas, tally);
        }
    }

    /// Lets NATS drop the results that are in the store. If it fails, the next call covers it.
    async fn release(&self, canvas: &Canvas, assembler: &Assembler, reader: &ResultReader) {
        let needed = [canvas.oldest_sequence(), assembler.oldest_sequence()]
            .into_iter()
            .flatten();
        let first_needed = needed.fold(reader.next_sequence(), u64::min);
        let _ = self
            .bench
            .queue
            .release_results(self.job.id, first_needed)
            .await;
    }

    /// `None` if it is stopped, or a segment has gone: another stitcher may have finished the image.
    async fn upload(&self, parts: &[Part], tally: &mut Tally) -> Option<u64> {
        let upload = Upload {
            store: &self.bench.store,
            job: &self.job,
            patience: &self.patience,
            stop: &self.stop,
        };
        let mut pauses = Pauses::default();
        loop {
            let place = self
                .stop
                .run_until_cancelled(self.bench.uploads.acquire())
                .await?;
            let started = Instant::now();
            let outcome = upload.run(parts).await;
            drop(place);
            self.count_upload(started.elapsed(), tally);
            match &outcome {
                Ok(bytes) => {
                    self.bench.metrics.bytes_stored.inc_by(*bytes);
                    return Some(*bytes);
                }
                Err(_) if self.stop.is_cancelled() => return None,
                Err(error) => self.patience.note(error.to_string()),
            }
            pauses.wait().await;
            if let Err(StoreError::Missing(_)) = outcome {
                return None;
            }
        }
    }
}
