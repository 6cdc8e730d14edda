//! Joins a frame's parts into its file, on their way to the store.

use bytes::Bytes;
use futures::{StreamExt, stream};
use quatfarm_codec::{file_end, file_start};
use quatfarm_store::{StoreError, Upload};

use crate::{
    canvas::{Part, adler_of},
    session::Session,
};

const READS_AT_ONCE: usize = 2;

/// Returns the file's size.
pub async fn store_frame(
    session: &Session,
    number: u32,
    parts: &[Part],
) -> Result<u64, StoreError> {
    let Session {
        context,
        job,
        retrier,
        stop,
        ..
    } = session;
    let frame =
        (job.film.frame(number)).map_err(|refusal| StoreError::Failed(refusal.to_string()))?;
    let start = Bytes::from(file_start(&job.name, &frame));
    let end = Bytes::from(file_end(&frame, adler_of(&frame, parts)));
    let bytes =
        parts.iter().map(|part| part.segment.bytes).sum::<u64>() + (start.len() + end.len()) as u64;
    let reads: Vec<_> = parts.iter().map(|part| read(session, part)).collect();
    let chunks = stream::iter([Ok(vec![start])])
        .chain(stream::iter(reads).buffered(READS_AT_ONCE))
        .chain(stream::iter([Ok(vec![end])]));
    let upload = Upload {
        store: &context.store,
        job,
        number,
        writer: &context.id,
        places: &context.uploads,
        retrier,
        stop,
    };
    upload.run(bytes, chunks).await.map(|()| bytes)
}

async fn read(session: &Session, part: &Part) -> Result<Vec<Bytes>, StoreError> {
    if !part.data.is_empty() {
        return Ok(part.data.clone());
    }
    let segment = session
        .context
        .store
        .get_segment(session.job.id, part.segment);
    Ok(vec![session.retrier.watch(segment).await?])
}
