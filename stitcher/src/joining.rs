//! Streams a finished image to the store. It appears whole or not at all.

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use object_store::{Attribute, Attributes, MultipartUpload, PutPayload, PutPayloadMut, path::Path};
use quatfarm_codec::{file_end, file_start};
use quatfarm_dispatch::Job;
use tokio::{sync::Semaphore, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Store, StoreError,
    canvas::{Part, adler_of},
    draft,
    patience::Patience,
};

/// S3 takes up to 10,000 parts of 5 MiB or more, and R2 wants them all of one size.
const LEAST_PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 9000;
/// One more part is sent at once for each this many bytes: memory is spent only where the wait is long.
const BYTES_PER_STREAM: u64 = 128 << 20;
const MOST_STREAMS: u64 = 6;
const READS_AT_ONCE: usize = 2;

pub struct Upload<'a> {
    pub store: &'a Store,
    pub job: &'a Job,
    pub number: u32,
    /// This stitcher's id.
    pub writer: &'a str,
    /// Bounds the memory of uploads in parts.
    pub places: &'a Semaphore,
    pub patience: &'a Patience,
    pub stop: &'a CancellationToken,
}

impl Upload<'_> {
    /// Returns the image's size.
    pub async fn run(&self, parts: &[Part]) -> Result<u64, StoreError> {
        let Self { store, job, .. } = self;
        let frame = job
            .film
            .frame(self.number)
            .map_err(|refusal| StoreError::Failed(refusal.to_string()))?;
        let path = store.frame_path(job, self.number);
        let start = Bytes::from(file_start(&job.name, &frame));
        let end = Bytes::from(file_end(&frame, adler_of(&frame, parts)));
        let bytes = parts.iter().map(|part| part.segment.bytes).sum::<u64>()
            + (start.len() + end.len()) as u64;
        let reads: Vec<_> = parts.iter().map(|part| self.read(part)).collect();
        let chunks = stream::iter([Ok(vec![start])])
            .chain(stream::iter(reads).buffered(READS_AT_ONCE))
            .chain(stream::iter([Ok(vec![end])]));

        if let Some(root) = &store.folder {
            // Two stitchers may be writing the same frame.
            let draft = store
                .work_path(job.id)
                .join(format!("draft-{}-{}", self.number, self.writer));
            let [draft, path] = [draft, path].map(|path| root.join(path.as_ref()));
            draft::write_file(draft, path, chunks, self.patience).await?;
        } else {
            let content_type = frame.image.format.content_type();
            let attributes = Attributes::from_iter([(Attribute::ContentType, content_type)]);
            self.write(&path, attributes, bytes, chunks).await?;
        }
        Ok(bytes)
    }

    async fn read(&self, part: &Part) -> Result<Vec<Bytes>, StoreError> {
        if !part.data.is_empty() {
            return Ok(part.data.clone());
        }
        Ok(vec![
            self.patience
                .watch(self.store.get_segment(self.job.id, part.segment))
                .await?,
        ])
    }

    async fn write(
        &self,
        path: &Path,
        attributes: Attributes,
        bytes: u64,
        chunks: impl Stream<Item = Result<Vec<Bytes>, StoreError>> + Unpin,
    ) -> Result<(), StoreError> {
        let objects = &self.store.objects;
        if bytes <= LEAST_PART_BYTES {
            let payload = PutPayload::from_iter(chunks.try_concat().await?);
            self.patience
                .watch(objects.put_opts(path, payload, attributes.into()))
                .await?;
            return Ok(());
        }
        let _place = self.stop.run_until_cancelled(self.places.acquire()).await;
        let mut upload = self
            .patience
            .watch(objects.put_multipart_opts(path, attributes.into()))
            .await?;

        let sent = self
            .stop
            .run_until_cancelled(self.send_parts(&mut *upload, bytes, chunks))
            .await;
        let outcome = sent.unwrap_or(Err(StoreError::Failed("the upload was stopped".into())));
        if outcome.is_err() {
            // Dropping an upload leaves its parts in the bucket. If this fails too, the bucket's rule takes them.
            let _ = self.patience.watch(upload.abort()).await;
        }
        outcome
    }

    async fn send_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        bytes: u64,
        mut chunks: impl Stream<Item = Result<Vec<Bytes>, StoreError>> + Unpin,
    ) -> Result<(), StoreError> {
        let part_bytes = LEAST_PART_BYTES.max(bytes / MOST_PARTS) as usize;
        let streams = bytes.div_ceil(BYTES_PER_STREAM).min(MOST_STREAMS) as usize;
        let mut sending = JoinSet::new();
        let mut part = PutPayloadMut::new();
        while let Some(more) = chunks.try_next().await? {
            for mut chunk in more {
                while !chunk.is_empty() {
                    if part.content_length() == part_bytes {
                        sending.spawn(upload.put_part(std::mem::take(&mut part).freeze()));
                        self.wait_until(&mut sending, streams - 1).await?;
                    }
                    part.push(chunk.split_to(chunk.len().min(part_bytes - part.content_length())));
                }
            }
        }
        sending.spawn(upload.put_part(part.freeze()));
        self.wait_until(&mut sending, 0).await?;
        self.patience.watch(upload.complete()).await?;
        Ok(())
    }

    async fn wait_until(
        &self,
        sending: &mut JoinSet<object_store::Result<()>>,
        most: usize,
    ) -> Result<(), StoreError> {
        while sending.len() > most
            && let Some(sent) = self.patience.watch(sending.join_next()).await
        {
            sent.map_err(std::io::Error::from)??;
        }
        Ok(())
    }
}
