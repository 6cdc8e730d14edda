//! Joins a frame's pieces into its file in the store. It appears whole or not at all.
//!
//! Segments stay until then, so that a kill costs no tracing. Where the store has no room for both, each
//! goes once it has been read.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use backon::Retryable;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use object_store::{Attribute, Attributes, MultipartId, PutPayload, multipart::PartId, path::Path};
use quatfarm_protocol::Job;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{
    Retrier, Segment, Store, StoreError, clouds::Bucket, durable::DurableFile, error::is_full,
    objects::Medium, pauses,
};

/// S3 takes up to 10,000 parts of 5 MiB or more, and R2 wants them equal.
const LEAST_PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 9000;
/// One more part is sent at once for each this many bytes: memory is spent only where the wait is long.
const BYTES_PER_STREAM: u64 = 128 << 20;
const MOST_STREAMS: u64 = 6;
const READS_AT_ONCE: usize = 2;
const WAIT_FOR_ROOM: Duration = Duration::from_millis(250);

type Chunks<'a> = BoxStream<'a, Result<Bytes, StoreError>>;

#[derive(Clone)]
pub enum Piece {
    Held(Bytes),
    Stored(Segment),
}

pub struct Upload<'a> {
    pub store: &'a Store,
    pub job: &'a Job,
    pub number: u32,
    /// The id of the process that writes.
    pub writer: &'a str,
    /// Bounds the memory of uploads in parts.
    pub places: &'a Semaphore,
    pub retrier: &'a Retrier,
    pub stop: &'a CancellationToken,
}

/// The segments that an upload has read, and not deleted.
#[derive(Default)]
struct Spent {
    segments: Mutex<Vec<Segment>>,
    is_room_short: AtomicBool,
}

impl Upload<'_> {
    /// Returns the file's size.
    pub async fn run(&self, pieces: &[Piece]) -> Result<u64, StoreError> {
        let Self {
            store, job, number, ..
        } = *self;
        let size = |piece: &Piece| match piece {
            Piece::Held(bytes) => bytes.len() as u64,
            Piece::Stored(segment) => segment.bytes,
        };
        let (bytes, key, spent) = (
            pieces.iter().map(size).sum(),
            store.keys.frame(job, number),
            Spent::default(),
        );
        let reads: Vec<_> = pieces
            .iter()
            .map(|piece| self.read(piece, &spent))
            .collect();
        let chunks = stream::iter(reads).buffered(READS_AT_ONCE).boxed();
        match &store.medium {
            Medium::Bucket(bucket) => {
                self.to_bucket(&**bucket, &key, bytes, chunks, &spent)
                    .await?
            }
            Medium::Folder(root) => {
                let has_segments = pieces.iter().any(|piece| matches!(piece, Piece::Stored(_)));
                // With a margin, since other renders write too.
                let is_room_short =
                    has_segments && store.free_bytes().is_some_and(|free| free < 2 * bytes);
                spent.is_room_short.store(is_room_short, Relaxed);
                let draft = store.keys.draft(job.id, number, self.writer);
                let paths = [draft, key].map(|key| root.join(key.as_ref()));
                self.to_folder(paths, chunks, is_room_short).await?;
            }
        }
        store.known.note_written(job.id, number, bytes);
        // A still's go with the rest of its work, once it has been reported.
        if !job.film.is_still() {
            self.delete(&spent).await;
        }
        Ok(bytes)
    }

    async fn read(&self, piece: &Piece, spent: &Spent) -> Result<Bytes, StoreError> {
        let segment = match piece {
            Piece::Held(bytes) => return Ok(bytes.clone()),
            Piece::Stored(segment) => *segment,
        };
        let bytes = self
            .insist(spent, || self.store.get_segment(self.job.id, segment))
            .await?;
        spent
            .segments
            .lock()
            .expect("it cannot panic")
            .push(segment);
        if spent.is_room_short.load(Relaxed) {
            self.delete(spent).await;
        }
        Ok(bytes)
    }

    /// Any that stay go with the rest of the job's work.
    async fn delete(&self, spent: &Spent) {
        let segments = std::mem::take(&mut *spent.segments.lock().expect("it cannot panic"));
        if !segments.is_empty() {
            let _ = self.store.delete_segments(self.job.id, segments).await;
        }
    }

    /// Tries one call until it works, the upload is stopped, or what it needs is gone.
    async fn insist<T, Call>(&self, spent: &Spent, call: impl Fn() -> Call) -> Result<T, StoreError>
    where
        Call: Future<Output = Result<T, StoreError>>,
    {
        let attempt = || async {
            let outcome = self.retrier.watch(call()).await;
            if let Err(StoreError::Full(_)) = outcome {
                spent.is_room_short.store(true, Relaxed);
                self.delete(spent).await;
            }
            outcome
        };
        let tries = (attempt.retry(pauses()))
            .when(|error| !self.stop.is_cancelled() && !matches!(error, StoreError::Missing(_)))
            .notify(|error, _| self.retrier.note(error.to_string()));
        tries.await.inspect(|_| self.retrier.clear())
    }

    /// object_store would sync five times for each frame, and leave all of a large image to the last sync.
    async fn to_folder(
        &self,
        [draft, path]: [PathBuf; 2],
        mut chunks: Chunks<'_>,
        is_the_only_copy: bool,
    ) -> Result<(), StoreError> {
        // `None` says that the file is whole. Without it, the draft is dropped.
        let (sender, mut receiver) = mpsc::channel::<Option<Bytes>>(READS_AT_ONCE);
        let retrier = self.retrier.clone();
        let writing = tokio::task::spawn_blocking(move || {
            let mut file = DurableFile::create(draft, path)?;
            while let Some(more) = receiver.blocking_recv() {
                let Some(mut chunk) = more else {
                    return file.finish_quickly();
                };
                while !chunk.is_empty() {
                    match file.write(&chunk) {
                        Err(error)
                            if is_the_only_copy && is_full(&error) && !receiver.is_closed() =>
                        {
                            retrier.note(error.to_string());
                            std::thread::sleep(WAIT_FOR_ROOM);
                        }
                        written => chunk = chunk.slice(written?..),
                    }
                }
            }
            Ok(())
        });
        loop {
            let more = chunks.try_next().await?;
            let is_last = more.is_none();
            if self.retrier.watch(sender.send(more)).await.is_err() || is_last {
                break;
            }
        }
        Ok(self
            .retrier
            .watch(writing)
            .await
            .map_err(io::Error::from)??)
    }

    async fn to_bucket(
        &self,
        bucket: &dyn Bucket,
        key: &Path,
        bytes: u64,
        chunks: Chunks<'_>,
        spent: &Spent,
    ) -> Result<(), StoreError> {
        let content_type = self.job.film.first().image.format.content_type();
        let attributes = Attributes::from_iter([(Attribute::ContentType, content_type)]);
        if bytes <= LEAST_PART_BYTES {
            let payload = PutPayload::from_iter(chunks.try_collect::<Vec<_>>().await?);
            let put = || async {
                Ok(bucket
                    .put_opts(key, payload.clone(), attributes.clone().into())
                    .await?)
            };
            return self.insist(spent, put).await.map(drop);
        }
        let _place = self.stop.run_until_cancelled(self.places.acquire()).await;
        let create = || async {
            Ok(bucket
                .create_multipart_opts(key, attributes.clone().into())
                .await?)
        };
        let id = &self.insist(spent, create).await?;
        let send = async {
            let parts = self
                .put_parts(bucket, (key, id), bytes, chunks, spent)
                .await?;
            let complete = bucket.complete_multipart(key, id, parts);
            Ok(self.retrier.watch(complete).await.map(drop)?)
        };
        let stopped = || Err(StoreError::Failed("the upload was stopped".into()));
        let outcome = self
            .stop
            .run_until_cancelled(send)
            .await
            .unwrap_or_else(stopped);
        if outcome.is_err() {
            // Dropping an upload leaves its parts in the bucket. If this fails too, the bucket's rule takes them.
            let _ = self.retrier.watch(bucket.abort_multipart(key, id)).await;
        }
        outcome
    }

    async fn put_parts(
        &self,
        bucket: &dyn Bucket,
        (key, id): (&Path, &MultipartId),
        bytes: u64,
        chunks: Chunks<'_>,
        spent: &Spent,
    ) -> Result<Vec<PartId>, StoreError> {
        let part_bytes = LEAST_PART_BYTES.max(bytes / MOST_PARTS) as usize;
        let parts = stream::try_unfold(
            (chunks, Bytes::new()),
            move |(mut chunks, mut rest)| async move {
                let (mut part, mut room) = (Vec::new(), part_bytes);
                while room > 0 {
                    if rest.is_empty() {
                        let Some(chunk) = chunks.try_next().await? else {
                            break;
                        };
                        rest = chunk;
                    }
                    let taken = rest.split_to(room.min(rest.len()));
                    room -= taken.len();
                    part.push(taken);
                }
                Ok((room < part_bytes).then(|| (PutPayload::from_iter(part), (chunks, rest))))
            },
        );
        let puts = parts.boxed().enumerate().map(
            |(index, part): (usize, Result<PutPayload, StoreError>)| async move {
                let part = part?;
                let put = || async { Ok(bucket.put_part(key, id, index, part.clone()).await?) };
                self.insist(spent, put).await
            },
        );
        // One more, which is being read while the others are sent.
        let streams = bytes.div_ceil(BYTES_PER_STREAM).min(MOST_STREAMS) as usize + 1;
        puts.buffered(streams).boxed().try_collect().await
    }
}
