//! Joins a frame's parts into its file, on their way to the store.

use quatfarm_codec::{file_end, file_start};
use quatfarm_store::{Piece, StoreError, Upload};

use crate::{
    canvas::{Part, adler_of},
    session::Session,
};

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
    let mut pieces = vec![Piece::Held(file_start(&job.name, &frame).into())];
    for part in parts {
        pieces.extend(part.data.is_empty().then_some(Piece::Stored(part.segment)));
        pieces.extend(part.data.iter().cloned().map(Piece::Held));
    }
    pieces.push(Piece::Held(
        file_end(&job.name, &frame, adler_of(&frame, parts)).into(),
    ));
    let upload = Upload {
        store: &context.store,
        job,
        number,
        writer: &context.id,
        places: &context.uploads,
        retrier,
        stop,
    };
    upload.run(&pieces).await
}
