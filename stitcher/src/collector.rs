//! Moves a job's results from NATS to the store: as frames once they are whole, and as segments until then.

use std::time::{Duration, Instant};

use backon::Retryable;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use quatfarm_codec::Band;
use quatfarm_protocol::StitchState;
use quatfarm_queue::{Assembled, Assembler, BandResult, Piece, QueueError, ResultReader};
use quatfarm_store::{Ledger, Segment, StoreError, pauses, room};
use tokio::time::timeout;

use crate::{
    canvas::{Canvas, Part},
    joining::store_frame,
    session::Session,
    thrift::{Holding, SEGMENT_BYTES},
};

/// Past either, no more results are read, and so a slow store holds the workers back.
const MOST_BYTES_BEING_WRITTEN: u64 = 3 * SEGMENT_BYTES;
const MOST_WRITES: usize = 16;
/// Bands are stored within a twentieth of the time spent so far, so a long render has few segments.
const AGE_SHARE: u32 = 20;
const YOUNGEST_SEGMENT: Duration = Duration::from_secs(2);
const OLDEST_SEGMENT: Duration = Duration::from_secs(30);
/// For each release NATS reads every block that holds a result of the job, the unreleased ones too.
const RELEASE_EVERY: Duration = Duration::from_millis(750);

const LEDGER_PATIENCE: Duration = Duration::from_secs(2);

const FORECAST_EVERY: Duration = Duration::from_secs(1);
/// So small a share of a picture's rows says little about its size.
const FORECAST_FROM: f64 = 0.02;

/// What a session has counted.
pub struct Tally {
    pub ledger: Ledger,
    pub frames_stored: u32,
    pub bytes_stored: u64,
    pub hit: bool,
    largest_band_bytes: u64,
    rows_taken: u64,
    bytes_taken: u64,
}

impl Tally {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            ledger,
            frames_stored: 0,
            bytes_stored: 0,
            hit: false,
            largest_band_bytes: 0,
            rows_taken: 0,
            bytes_taken: 0,
        }
    }
}

enum Written {
    Segment(Segment),
    Frame {
        number: u32,
        bytes: u64,
        hit: bool,
    },
    /// The session is stopping, or a segment has gone: another stitcher may have stored the frame.
    NoFrame,
}

pub struct Collector<'a> {
    session: &'a Session,
    tally: &'a mut Tally,
    canvas: Canvas,
    writes: FuturesUnordered<BoxFuture<'a, (Written, Duration)>>,
    frame_given_up: bool,
    holding: Holding<'a>,
}

impl<'a> Collector<'a> {
    pub fn new(session: &'a Session, tally: &'a mut Tally, canvas: Canvas) -> Self {
        session
            .sketch
            .lock()
            .expect("it cannot panic")
            .note_done(canvas.done());
        Self {
            session,
            tally,
            canvas,
            writes: FuturesUnordered::new(),
            frame_given_up: false,
            holding: Holding::new(&session.context.thrift),
        }
    }

    /// Returns whether every frame is stored. If not, all that could be is, and the next try starts from the store.
    pub async fn run(mut self) -> Result<bool, QueueError> {
        let (queue, job) = (&self.session.context.queue, self.session.job.id);
        let mut reader = queue.read_results(job).await?;
        let mut assembler = Assembler::default();
        let outcome = self.collect(&mut reader, &mut assembler).await;
        if !self.canvas.is_stored() {
            self.session.stage.send_replace(None);
        }
        loop {
            while self.has_room() && self.start_segment() {}
            let Some(written) = self.writes.next().await else {
                break;
            };
            self.note(written);
        }
        if outcome.is_ok() && !self.canvas.is_stored() {
            self.release(&assembler, &reader).await;
        }
        reader.close();
        outcome.map(|()| self.canvas.is_stored())
    }

    async fn collect(
        &mut self,
        reader: &mut ResultReader,
        assembler: &mut Assembler,
    ) -> Result<(), QueueError> {
        let Session {
            stop,
            stage,
            started,
            ..
        } = self.session;
        // Until the backlog is read, `done` would be short and its tiles would be traced again.
        let (mut up_to_date, mut releases) = (false, FuturesUnordered::new());
        let (mut release_due, mut forecast_due, mut shortfall) = (None, Instant::now(), None);
        while !self.canvas.is_stored() && !self.frame_given_up {
            let most_age = (started.elapsed() / AGE_SHARE).clamp(YOUNGEST_SEGMENT, OLDEST_SEGMENT);
            while self.has_room()
                && (self.start_frame()
                    || self.holding.is_too_much(self.canvas.bytes_held()) && self.start_segment()
                    || self.start_old_segment(most_age))
            {}
            if Instant::now() >= forecast_due {
                (shortfall, forecast_due) = (self.shortfall(), Instant::now() + FORECAST_EVERY);
            }
            let reading = self.has_room() && !self.canvas.is_complete();
            up_to_date |= reader.is_caught_up() || self.canvas.is_complete();
            if up_to_date {
                stage.send_replace(Some(StitchState::Collecting {
                    done: self.canvas.done().clone(),
                    caught_up: reading && reader.is_caught_up(),
                    largest_band_bytes: self.tally.largest_band_bytes,
                    shortfall: shortfall.clone(),
                }));
            }
            if stop.is_cancelled() && (reader.is_caught_up() || self.canvas.is_complete()) {
                break;
            }
            if releases.is_empty() && release_due.take_if(|due| Instant::now() >= *due).is_some() {
                releases.push(self.release(assembler, reader));
            }
            tokio::select! {
                Some(()) = releases.next() => {}
                Some(written) = self.writes.next() => {
                    self.note(written);
                    release_due.get_or_insert(Instant::now() + RELEASE_EVERY);
                }
                piece = reader.next(), if reading => if let Some(piece) = piece? {
                    self.take(piece, assembler);
                },
                () = stop.cancelled(), if !stop.is_cancelled() => {}
            }
        }
        Ok(())
    }

    fn take(&mut self, piece: Piece, assembler: &mut Assembler) {
        let (metrics, tally, now) = (
            &self.session.context.metrics,
            &mut *self.tally,
            Instant::now(),
        );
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
            let frame = self.session.job.film.first();
            let (is_wanted, ledger) = (self.canvas.wants(band.rows), &mut tally.ledger);
            // An earlier stitcher may have stored it and not counted it, or counted it and not stored it.
            let is_uncounted = !ledger.counted.overlaps(band.rows);
            let is_good = (is_wanted || is_uncounted && self.canvas.done().covers(band.rows))
                && band.is_intact(frame);
            if is_good && is_uncounted {
                ledger.counted.insert(band.rows);
                ledger.touch();
                ledger.totals.spent += head.spent;
                let share = ledger.totals.workers.entry(head.worker).or_default();
                (share.gpu, share.adapter) = (head.gpu, head.adapter);
                share.tiles += 1;
                share.rays += head.rays;
                share.busy += head.busy;
                share.seconds += head.spent.tracing + head.spent.read_back + head.spent.encoding;
            }
            if is_good && is_wanted {
                tally.largest_band_bytes = tally.largest_band_bytes.max(band.data.len() as u64);
                tally.rows_taken += u64::from(band.rows.len());
                tally.bytes_taken += band.data.len() as u64;
                let mut sketch = self.session.sketch.lock().expect("it cannot panic");
                sketch.add(
                    &band,
                    head.gpu,
                    self.canvas.done(),
                    &self.session.context.preview_budget,
                );
                self.canvas.add(band, head.hit, sequence, now);
                metrics.tiles_done.inc();
            } else if !is_good {
                metrics.tiles_wasted.inc();
                tally.ledger.totals.tiles_wasted += 1;
            }
        }
        let seconds = now.elapsed().as_secs_f64();
        metrics.stitching.inc_by(seconds);
        tally.ledger.totals.spent.stitching += seconds;
    }

    fn has_room(&self) -> bool {
        self.writes.is_empty()
            || self.writes.len() < MOST_WRITES
                && self.canvas.bytes_being_written() < MOST_BYTES_BEING_WRITTEN
    }

    /// Takes the rows to come to be like those so far.
    fn shortfall(&self) -> Option<String> {
        let (rows, tally) = (self.session.job.film.reel().len(), &*self.tally);
        if (tally.rows_taken as f64) < FORECAST_FROM * f64::from(rows) {
            return None;
        }
        let to_come = tally.bytes_taken as f64 / tally.rows_taken as f64
            * f64::from(rows - self.canvas.done().len());
        room::shortfall(
            to_come as u64 + self.canvas.bytes_held(),
            self.session.context.store.free_bytes(),
        )
    }

    fn start_segment(&mut self) -> bool {
        let part = self.canvas.start_write(Duration::ZERO, Instant::now());
        part.map(|part| self.start(write_segment(self.session, part)))
            .is_some()
    }

    fn start_old_segment(&mut self, least_age: Duration) -> bool {
        let (session, now) = (self.session, Instant::now());
        let thrift = &session.context.thrift;
        let part = thrift
            .may_write_for_age()
            .then(|| self.canvas.start_write(least_age, now));
        let Some(part) = part.flatten() else {
            return false;
        };
        let errand = thrift.start_errand();
        self.start(write_segment(session, part).inspect(|_| drop(errand)));
        true
    }

    fn start_frame(&mut self) -> bool {
        let frame = self.canvas.start_frame();
        frame
            .map(|(number, parts)| self.start(write_frame(self.session, number, parts)))
            .is_some()
    }

    fn start(&mut self, write: impl Future<Output = Written> + Send + 'a) {
        let started = Instant::now();
        self.writes.push(
            write
                .map(move |written| (written, started.elapsed()))
                .boxed(),
        );
    }

    fn note(&mut self, (written, took): (Written, Duration)) {
        let metrics = &self.session.context.metrics;
        metrics.uploading.inc_by(took.as_secs_f64());
        self.tally.ledger.totals.spent.uploading += took.as_secs_f64();
        match written {
            Written::Segment(segment) => self.canvas.finish_write(segment),
            Written::Frame { number, bytes, hit } => {
                self.canvas.finish_frame(number);
                metrics.bytes_stored.inc_by(bytes);
                self.tally.frames_stored += 1;
                self.tally.bytes_stored += bytes;
                self.tally.hit |= hit;
            }
            Written::NoFrame => self.frame_given_up = true,
        }
    }

    /// Lets NATS drop the results that are in the store, once they are in its ledger too. If it fails, the next call covers it.
    fn release(
        &self,
        assembler: &Assembler,
        reader: &ResultReader,
    ) -> impl Future<Output = ()> + use<'a> {
        let needed = [self.canvas.oldest_sequence(), assembler.oldest_sequence()]
            .into_iter()
            .flatten();
        let first_needed = needed.fold(reader.next_sequence(), u64::min);
        let (Session { context, job, .. }, ledger) = (self.session, self.tally.ledger.clone());
        async move {
            // The picture matters more than its totals, so a full or slow store does not keep NATS from making room.
            let _ = timeout(LEDGER_PATIENCE, context.store.put_ledger(job.id, &ledger)).await;
            let _ = context.queue.release_results(job.id, first_needed).await;
        }
    }
}

async fn write_segment(session: &Session, mut part: Part) -> Written {
    let mut crc = crc32fast::Hasher::new();
    part.data.iter().for_each(|bytes| crc.update(bytes));
    part.segment.crc = crc.finalize();
    let put = || {
        session.context.store.put_segment(
            session.job.id,
            part.segment,
            part.data.iter().cloned().collect(),
        )
    };
    session.retrier.insist(put).await;
    Written::Segment(part.segment)
}

async fn write_frame(session: &Session, number: u32, parts: Vec<Part>) -> Written {
    let Session { retrier, stop, .. } = session;
    // A segment that has gone will not come back, so the session starts again from the store.
    let tries = (|| store_frame(session, number, &parts)).retry(pauses());
    let stored = (tries
        .when(|error| !stop.is_cancelled() && !matches!(error, StoreError::Missing(_))))
    .notify(|error, _| retrier.note(error.to_string()));
    let Ok(bytes) = stored.await else {
        return Written::NoFrame;
    };
    retrier.clear();
    Written::Frame {
        number,
        bytes,
        hit: parts.iter().any(|part| part.segment.hit),
    }
}
