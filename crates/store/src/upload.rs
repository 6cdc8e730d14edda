//! Streams a finished image into the store. It appears whole or not at all.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use object_store::{Attribute, Attributes, PutPayload, WriteMultipart, path::Path};
use quatfarm_protocol::Job;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{Retrier, Store, StoreError, durable::DurableFile};

/// S3 takes up to 10,000 parts of 5 MiB or more.
const LEAST_PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 9000;
/// One more part is sent at once for each this many bytes: memory is spent only where the wait is long.
const BYTES_PER_STREAM: u64 = 128 << 20;
const MOST_STREAMS: u64 = 6;

pub trait Chunks: Stream<Item = Result<Vec<Bytes>, StoreError>> + Unpin {}
impl<S: Stream<Item = Result<Vec<Bytes>, StoreError>> + Unpin> Chunks for S {}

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

impl Upload<'_> {
    /// `chunks` hold `bytes` in all.
    pub async fn run(&self, bytes: u64, chunks: impl Chunks) -> Result<(), StoreError> {
        let Self {
            store, job, number, ..
        } = *self;
        let key = store.keys.frame(job, number);
        let Some(root) = &store.folder else {
            return self.to_bucket(&key, bytes, chunks).await;
        };
        let draft = store.keys.draft(job.id, number, self.writer);
        self.to_folder([draft, key].map(|key| root.join(key.as_ref())), chunks)
            .await
    }

    /// object_store would sync five times for each frame, and leave all of a large image to the last sync.
    async fn to_folder(
        &self,
        [draft, path]: [PathBuf; 2],
        mut chunks: impl Chunks,
    ) -> Result<(), StoreError> {
        // `None` says that the file is whole. Without it, the draft is dropped.
        let (sender, mut receiver) = mpsc::channel::<Option<Vec<Bytes>>>(1);
        let writing = tokio::task::spawn_blocking(move || {
            let mut file = DurableFile::create(draft, path)?;
            loop {
                match receiver.blocking_recv() {
                    Some(Some(chunks)) => {
                        chunks.iter().try_for_each(|chunk| file.write_all(chunk))?
                    }
                    Some(None) => return file.finish_quickly(),
                    None => return Ok(()),
                }
            }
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
        key: &Path,
        bytes: u64,
        mut chunks: impl Chunks,
    ) -> Result<(), StoreError> {
        let Self {
            store,
            retrier,
            stop,
            ..
        } = *self;
        let content_type = self.job.film.first().image.format.content_type();
        let attributes = Attributes::from_iter([(Attribute::ContentType, content_type)]);
        if bytes <= LEAST_PART_BYTES {
            let payload = PutPayload::from_iter(chunks.try_concat().await?);
            retrier
                .watch(store.objects.put_opts(key, payload, attributes.into()))
                .await?;
            return Ok(());
        }
        let _place = stop.run_until_cancelled(self.places.acquire()).await;
        let upload = retrier
            .watch(store.objects.put_multipart_opts(key, attributes.into()))
            .await?;
        let part_bytes = LEAST_PART_BYTES.max(bytes / MOST_PARTS) as usize;
        let mut parts = WriteMultipart::new_with_chunk_size(upload, part_bytes);
        let streams = bytes.div_ceil(BYTES_PER_STREAM).min(MOST_STREAMS) as usize;
        let send = async {
            while let Some(more) = chunks.try_next().await? {
                for chunk in more {
                    parts.put(chunk);
                    retrier.watch(parts.wait_for_capacity(streams)).await?;
                }
            }
            Ok(())
        };
        let stopped = || Err(StoreError::Failed("the upload was stopped".into()));
        if let Err(error) = stop.run_until_cancelled(send).await.unwrap_or_else(stopped) {
            // Dropping an upload leaves its parts in the bucket. If this fails too, the bucket's rule takes them.
            let _ = retrier.watch(parts.abort()).await;
            return Err(error);
        }
        retrier.watch(parts.finish()).await?;
        Ok(())
    }
}
