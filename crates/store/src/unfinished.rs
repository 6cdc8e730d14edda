//! The stored rows of a picture that is not finished, as one file: each band from the top down, after its head.

use std::io::{self, Read};

use bytes::Bytes;
use futures::{StreamExt, stream, stream::BoxStream};
use quatfarm_codec::Band;
use quatfarm_protocol::ResultId;
use quatfarm_scene::Rows;

use crate::{Store, StoreError};

/// The first row, the end, the checksum and the length.
const HEAD_BYTES: usize = 16;

pub fn file_name(hash: &str) -> String {
    format!("{hash}/unfinished")
}

/// `None` at the file's end.
pub fn next_band(mut file: impl Read) -> io::Result<Option<Band>> {
    let (mut head, mut data) = (Vec::new(), Vec::new());
    file.by_ref()
        .take(HEAD_BYTES as u64)
        .read_to_end(&mut head)?;
    let [start, end, adler, length] =
        Vec::from_iter(head.as_chunks().0.iter().copied().map(u32::from_le_bytes))[..]
    else {
        return Ok(None);
    };
    file.take(length.into()).read_to_end(&mut data)?;
    Ok(Some(Band {
        rows: Rows::new(start, end),
        adler,
        data,
    }))
}

impl Store {
    pub(crate) async fn read_unfinished(
        &self,
        id: &ResultId,
    ) -> Result<(u64, BoxStream<'static, Result<Bytes, StoreError>>), StoreError> {
        let mut parts = Vec::new();
        for job in self.jobs_with_work().await? {
            if self
                .ledger(job)
                .await?
                .is_some_and(|ledger| ledger.result == *id)
            {
                parts = Vec::from_iter(
                    self.segments(job)
                        .await?
                        .into_iter()
                        .map(|segment| (job, segment)),
                );
            }
        }
        parts.sort_by_key(|(_, segment)| segment.rows);
        parts.dedup_by(|(_, next), (_, kept)| next.rows.start < kept.rows.end);
        let (length, store) = (
            parts
                .iter()
                .map(|(_, segment)| HEAD_BYTES as u64 + segment.bytes)
                .sum(),
            self.clone(),
        );
        let bands = stream::iter(parts).then(move |(job, segment)| {
            let (store, head) = (
                store.clone(),
                [
                    segment.rows.start,
                    segment.rows.end,
                    segment.adler,
                    segment.bytes as u32,
                ],
            );
            async move {
                Ok([
                    head.map(u32::to_le_bytes).as_flattened(),
                    &store.get_segment(job, segment).await?,
                ]
                .concat()
                .into())
            }
        });
        Ok((length, bands.boxed()))
    }
}
