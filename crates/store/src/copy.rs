//! Moves a farm to another store.

use std::{collections::HashMap, pin::pin};

use futures::{StreamExt, TryStreamExt, future::ready};
use object_store::{ObjectMeta, ObjectStoreExt, PutPayload, buffered::BufWriter, path::Path};
use quatfarm_scene::short_digest;
use tokio::io::AsyncWriteExt;

use crate::{Store, StoreError};

const FILES_AT_ONCE: usize = 16;

impl Store {
    /// Copies results, records and unfinished work that are not here yet, and returns how many files and bytes that
    /// was. With `once`, a store that has been copied here before is left alone, or removed results would come back.
    pub async fn copy_from(&self, old: &Store, once: bool) -> Result<(u64, u64), StoreError> {
        let mark = self.keys.moves().join(short_digest(old.url()));
        if once && self.objects.head(&mark).await.is_ok() {
            return Ok((0, 0));
        }
        let here: HashMap<Path, u64> = self
            .objects
            .list(Some(&self.keys.0))
            .map_ok(|object| (object.location, object.size))
            .try_collect()
            .await?;
        let new_key = |object: &ObjectMeta| {
            let is_ours = old.keys.entry(&object.location).is_some()
                || object.location.prefix_matches(&old.keys.all_work());
            let key = object
                .location
                .prefix_match(&old.keys.0)?
                .fold(self.keys.0.clone(), Path::join);
            (is_ours && here.get(&key) != Some(&object.size)).then_some(key)
        };
        let copies = old
            .objects
            .list(Some(&old.keys.0))
            .map_err(StoreError::from)
            .try_filter_map(|object| ready(Ok(new_key(&object).map(|key| (object, key)))));
        let sizes = copies
            .map(|found| async { self.copy_one(old, found?).await })
            .buffer_unordered(FILES_AT_ONCE);
        let copied = sizes
            .try_fold((0, 0), |(files, bytes), size| {
                ready(Ok((files + 1, bytes + size)))
            })
            .await?;
        // The old store may be deleted next.
        #[cfg(unix)]
        if self.free_bytes().is_some() {
            rustix::fs::sync();
        }
        self.objects.put(&mark, PutPayload::new()).await?;
        // So that the farm can move back. The old store may be read-only by now.
        let _ = old
            .objects
            .delete(&old.keys.moves().join(short_digest(self.url())))
            .await;
        Ok(copied)
    }

    async fn copy_one(
        &self,
        old: &Store,
        (object, key): (ObjectMeta, Path),
    ) -> Result<u64, StoreError> {
        let (size, mut writer) = (
            object.size,
            BufWriter::new(self.objects.clone(), key).with_max_concurrency(2),
        );
        let mut pieces = pin!(old.pieces(object, 0..size));
        while let Some(piece) = pieces.try_next().await? {
            writer.put(piece).await?;
        }
        writer.shutdown().await?;
        Ok(size)
    }
}
