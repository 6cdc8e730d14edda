//! The results in a store: listing them, looking into one, and removing one.

use std::{cmp::Reverse, collections::HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStoreExt, path::Path};
use quatfarm_codec::carried::Carried;
use quatfarm_protocol::{Catalog, Contents, Cost, Removal, ResultId, StoredResult, Usage};
use quatfarm_scene::{Format, Image};
use serde_json::Value;

use crate::{
    Store, StoreError,
    keys::{self, Entry},
    objects::Medium,
};

/// So much of a picture's start holds the longest manifest.
const START_BYTES: u64 = 16 << 10;
const READS_AT_ONCE: usize = 64;
/// Of the results that have no record, only so many of the newest are opened to learn their size.
const MOST_OPENED: usize = 5000;

type Picture = (ObjectMeta, Format, Option<u32>);

impl Store {
    /// Of all namespaces, of one, or of one name in it, from a listing alone. The newest results come first.
    pub async fn catalog(&self, within: &[&str]) -> Result<Catalog, StoreError> {
        let mut objects = self.objects.list(Some(
            &within
                .iter()
                .fold(self.keys.0.clone(), |path, part| path.join(*part)),
        ));
        let (mut results, mut records) = (HashMap::new(), HashMap::new());
        while let Some(object) = objects.try_next().await? {
            match self.keys.entry(&object.location) {
                Some(Entry::Picture { id, format, frame }) => {
                    let new = |id: &ResultId| StoredResult {
                        id: id.clone(),
                        stored: 0,
                        bytes: 0,
                        format,
                        frames: None,
                        size: None,
                        cost: None,
                    };
                    let result = results.entry(id).or_insert_with_key(new);
                    result.stored = result.stored.max(object.last_modified.timestamp() as u64);
                    result.bytes += object.size;
                    let (count, first) = result.frames.unwrap_or((0, u32::MAX));
                    result.frames = frame.map(|number| (count + 1, first.min(number)));
                }
                // A render's later record holds all that its earlier ones do.
                Some(Entry::Usage(usage)) => {
                    let kept: &mut Usage = records
                        .entry((usage.id.clone(), usage.run))
                        .or_insert(usage.clone());
                    if usage.cost.cpu + usage.cost.gpu > kept.cost.cpu + kept.cost.gpu {
                        *kept = usage;
                    }
                }
                None => {}
            }
        }
        for usage in records.values() {
            if let Some(result) = results.get_mut(&usage.id) {
                *result.cost.get_or_insert(Cost::default()) += usage.cost;
                result.size = Some(usage.size);
            }
        }
        let mut results: Vec<_> = results.into_values().collect();
        results.sort_by(|a, b| (Reverse(a.stored), &a.id).cmp(&(Reverse(b.stored), &b.id)));
        Ok(Catalog {
            results,
            usage: records.into_values().collect(),
        })
    }

    /// The same, with the sizes of pictures that have no record.
    pub async fn full_catalog(&self, within: &[&str]) -> Result<Catalog, StoreError> {
        let mut catalog = self.catalog(within).await?;
        let unknown = catalog
            .results
            .iter_mut()
            .filter(|result| result.size.is_none())
            .take(MOST_OPENED);
        let reads: Vec<_> = unknown
            .map(async |result| {
                let file = keys::picture_name(
                    &result.id.hash,
                    result.format,
                    result.frames.map(|(_, first)| first),
                );
                let spec = self
                    .carried_spec(&self.keys.of_result(&result.id, &file))
                    .await
                    .ok()
                    .flatten();
                let image = spec.and_then(|mut spec| {
                    serde_json::from_value::<Image>(spec["image"].take()).ok()
                });
                result.size = image.map(|image| [image.output().width, image.output().height]);
            })
            .collect();
        stream::iter(reads)
            .buffer_unordered(READS_AT_ONCE)
            .count()
            .await;
        Ok(catalog)
    }

    /// `None` if Quatfarm did not write the file.
    async fn carried_spec(&self, key: &Path) -> Result<Option<Value>, StoreError> {
        let start = self.objects.get_range(key, 0..START_BYTES).await?;
        let manifest = Carried::read(&start[..])
            .ok()
            .and_then(|carried| serde_json::from_str::<Value>(&carried.manifest).ok());
        Ok(manifest.map(|mut manifest| manifest["spec"].take()))
    }

    async fn pictures(&self, id: &ResultId) -> Result<Vec<Picture>, StoreError> {
        let mut objects: Vec<_> = self
            .objects
            .list(Some(&self.keys.of_result(id, &id.hash)))
            .try_collect()
            .await?;
        for format in [Format::Png, Format::Exr] {
            match self
                .objects
                .head(
                    &self
                        .keys
                        .of_result(id, &keys::picture_name(&id.hash, format, None)),
                )
                .await
            {
                Err(object_store::Error::NotFound { .. }) => {}
                found => objects.push(found?),
            }
        }
        let picture = |object: ObjectMeta| match self.keys.entry(&object.location)? {
            Entry::Picture {
                id: found,
                format,
                frame,
            } if found == *id => Some((object, format, frame)),
            _ => None,
        };
        let mut pictures: Vec<_> = objects.into_iter().filter_map(picture).collect();
        pictures.sort_by_key(|(.., frame)| *frame);
        Ok(pictures)
    }

    pub async fn url_if_there(&self, id: &ResultId) -> Result<Option<String>, StoreError> {
        let pictures = self.pictures(id).await?;
        Ok(pictures
            .first()
            .map(|(_, format, frame)| self.url_of(id, frame.is_none().then_some(*format))))
    }

    pub async fn contents(&self, id: &ResultId) -> Result<Contents, StoreError> {
        let pictures = self.pictures(id).await?;
        let (first, _, frame) = pictures.first().ok_or(StoreError::Missing(format!(
            "{} has no result {}",
            id.name, id.hash
        )))?;
        let recorded = if frame.is_some() {
            self.recorded_spec(id).await?
        } else {
            None
        };
        let spec = match recorded {
            None => self.carried_spec(&first.location).await?,
            recorded => recorded,
        };
        Ok(Contents {
            spec: spec.ok_or(StoreError::Failed(format!(
                "{} is damaged, or Quatfarm did not write it",
                first.location
            )))?,
            numbers: pictures
                .iter()
                .map(|(.., frame)| frame.unwrap_or(0))
                .collect(),
            is_a_film: frame.is_some(),
        })
    }

    async fn recorded_spec(&self, id: &ResultId) -> Result<Option<Value>, StoreError> {
        let beside = self
            .objects
            .list_with_delimiter(Some(
                &self.keys.0.clone().join(&*id.namespace).join(&*id.name),
            ))
            .await?;
        for object in beside.objects {
            if matches!(self.keys.entry(&object.location), Some(Entry::Usage(usage)) if usage.id == *id)
            {
                let record = self.objects.get(&object.location).await?.bytes().await?;
                if let Ok(Value::Object(mut record)) = serde_json::from_slice(&record)
                    && let Some(spec) = record.remove("spec").filter(Value::is_object)
                {
                    return Ok(Some(spec));
                }
            }
        }
        Ok(None)
    }

    /// As [`Store::remove`], many at once.
    pub async fn remove_all(&self, ids: &[ResultId]) -> Result<Vec<Removal>, StoreError> {
        let removals = Vec::from_iter(ids.iter().map(|id| self.remove(id)));
        stream::iter(removals)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await
    }

    /// Deletes the pictures that carry a manifest. The records of what they cost stay.
    pub async fn remove(&self, id: &ResultId) -> Result<Removal, StoreError> {
        let checks: Vec<_> = (self.pictures(id).await?.into_iter())
            .map(async |(object, ..)| {
                Ok::<_, StoreError>((
                    object.size > 0 && self.carried_spec(&object.location).await?.is_some(),
                    object,
                ))
            })
            .collect();
        let checked: Vec<_> = stream::iter(checks)
            .buffer_unordered(READS_AT_ONCE)
            .try_collect()
            .await?;
        let (own, others): (Vec<_>, Vec<_>) = checked.into_iter().partition(|(is_own, _)| *is_own);
        let bytes = own.iter().map(|(_, object)| object.size).sum();
        self.delete_all(own.into_iter().map(|(_, object)| object.location).collect())
            .await?;
        if let Medium::Folder(root) = &self.medium {
            // It stays if it holds anything else.
            let _ =
                tokio::fs::remove_dir(root.join(self.keys.of_result(id, &id.hash).as_ref())).await;
        }
        Ok(Removal {
            bytes,
            left: others.len() as u32,
        })
    }
}
