//! The installer's bucket or folder: reading, listing and deleting what [`crate::keys`] names.

use std::{io, path::PathBuf, sync::Arc};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream, stream::BoxStream};
use object_store::{
    GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, local::LocalFileSystem,
    path::Path,
};
use quatfarm_protocol::{Job, JobId, ResultId};
use quatfarm_scene::Format;
use url::Url;

use crate::{
    Segment, StoreError,
    clouds::{self, Bucket},
    durable,
    finished::Known,
    keys::{self, Keys},
    room, unfinished,
};

/// Files are read piece by piece, which bounds the memory that a slow reader takes.
const PIECE_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) enum Medium {
    Folder(PathBuf),
    Bucket(Arc<dyn Bucket>),
}

#[derive(Clone)]
pub struct Store {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) medium: Medium,
    pub(crate) keys: Keys,
    pub(crate) known: Known,
    url: String,
}

impl Store {
    /// `location` is `s3://`, `gs://` or `az://` with a bucket and an optional prefix, or a folder.
    /// Nothing is sent to the store yet.
    pub fn open(location: &str, cloud_identity: bool) -> Result<Self, StoreError> {
        let failed = |text: &str| StoreError::Failed(text.into());
        if !location.contains("://") {
            return Self::in_folder(location.into());
        }
        let url = Url::parse(location).map_err(|error| failed(&error.to_string()))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(failed(
                "the URL is shown in every render's status, so credentials and options belong in the environment",
            ));
        }
        let bucket = match url.scheme() {
            "file" => {
                return Self::in_folder(
                    url.to_file_path()
                        .map_err(|()| failed("write file:///folder"))?,
                );
            }
            "s3" => clouds::s3(&url, cloud_identity)?,
            "gs" => clouds::gcs(&url, cloud_identity)?,
            "az" => clouds::azure(&url, cloud_identity)?,
            _ => {
                return Err(failed(
                    "it must be a folder or start with s3://, gs:// or az://",
                ));
            }
        };
        let prefix = Path::from_url_path(url.path()).map_err(object_store::Error::from)?;
        Ok(Self {
            objects: bucket.clone(),
            medium: Medium::Bucket(bucket),
            keys: Keys(prefix),
            known: Known::default(),
            url: location.trim_end_matches('/').into(),
        })
    }

    pub fn in_folder(folder: PathBuf) -> Result<Self, StoreError> {
        std::fs::create_dir_all(&folder)?;
        let folder = folder.canonicalize()?;
        let url = Url::from_file_path(&folder).expect("a canonical path is absolute");
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new_with_prefix(&folder)?),
            medium: Medium::Folder(folder),
            keys: Keys::default(),
            known: Known::default(),
            url: url.as_str().trim_end_matches('/').into(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Of the still, or of the folder of a film's frames.
    pub fn output_url(&self, job: &Job) -> String {
        self.url_of(
            &job.result(),
            job.film.is_still().then_some(job.film.first().image.format),
        )
    }

    pub fn url_of(&self, id: &ResultId, still: Option<Format>) -> String {
        format!("{}/{}", self.url, keys::output(id, still))
    }

    /// A file in a result's folder, from the byte `start` on: how many bytes that is, and those bytes.
    pub async fn read(
        &self,
        id: &ResultId,
        file: &str,
        start: u64,
    ) -> Result<(u64, BoxStream<'static, Result<Bytes, StoreError>>), StoreError> {
        if file == unfinished::file_name(&id.hash) {
            return self.read_unfinished(id).await;
        }
        let object = self.objects.head(&self.keys.of_result(id, file)).await?;
        Ok((
            object.size.saturating_sub(start),
            self.pieces(object, start..u64::MAX).boxed(),
        ))
    }

    pub(crate) fn pieces(
        &self,
        object: ObjectMeta,
        range: std::ops::Range<u64>,
    ) -> impl Stream<Item = Result<Bytes, StoreError>> + use<> {
        let (objects, end) = (self.objects.clone(), range.end.min(object.size));
        stream::iter((range.start..end).step_by(PIECE_BYTES as usize)).then(move |start| {
            let (objects, key) = (objects.clone(), object.location.clone());
            // Pieces of two versions of an image would not make an image.
            let options = GetOptions::new()
                .with_range(Some(start..end.min(start + PIECE_BYTES)))
                .with_if_match(object.e_tag.clone());
            async move { Ok(objects.get_opts(&key, options).await?.bytes().await?) }
        })
    }

    /// A bucket does not tell.
    pub fn free_bytes(&self) -> Option<u64> {
        match &self.medium {
            Medium::Folder(folder) => room::free_bytes(folder),
            Medium::Bucket(_) => None,
        }
    }

    /// A store that is only full passes, since it still serves its images.
    pub async fn check_writable(&self) -> Result<(), StoreError> {
        let probe = self.keys.probe();
        let write = async {
            self.objects.put(&probe, PutPayload::new()).await?;
            self.objects.delete(&probe).await
        };
        match write.await.map_err(StoreError::from) {
            Err(StoreError::Failed(cause)) => {
                Err(StoreError::Failed(format!("it cannot be written: {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// Makes the names of the job's frames last through a power failure. A bucket needs no telling.
    pub async fn settle(&self, job: &Job) {
        if let Medium::Folder(root) = self.medium.clone() {
            let file = root.join(self.keys.frame(job, *job.film.numbers().start()).as_ref());
            // Some network file systems cannot sync a folder, and that must not fail a render.
            if let Ok(Err(error)) =
                tokio::task::spawn_blocking(move || durable::sync_folders(&file, &root)).await
            {
                tracing::warn!(job = %job.id, "cannot sync the image's folder: {error}");
            }
        }
    }

    pub async fn segments(&self, job: JobId) -> Result<Vec<Segment>, StoreError> {
        let objects: Vec<_> = self
            .objects
            .list(Some(&self.keys.work(job)))
            .try_collect()
            .await?;
        let named = objects
            .iter()
            .filter_map(|object| Segment::parse(object.location.filename()?, object.size));
        Ok(named.collect())
    }

    pub async fn put_segment(
        &self,
        job: JobId,
        segment: Segment,
        data: PutPayload,
    ) -> Result<(), StoreError> {
        self.objects
            .put(&self.keys.segment(job, segment), data)
            .await?;
        Ok(())
    }

    pub async fn get_segment(&self, job: JobId, segment: Segment) -> Result<Bytes, StoreError> {
        let path = self.keys.segment(job, segment);
        let bytes = self.objects.get(&path).await?.bytes().await?;
        if crc32fast::hash(&bytes) != segment.crc {
            self.objects.delete(&path).await?;
            return Err(StoreError::Missing(format!(
                "{path} was damaged, so its rows are traced again"
            )));
        }
        Ok(bytes)
    }

    pub async fn delete_segments(
        &self,
        job: JobId,
        segments: Vec<Segment>,
    ) -> Result<(), StoreError> {
        let keys = segments
            .into_iter()
            .map(|segment| self.keys.segment(job, segment));
        self.delete_all(keys.collect()).await
    }

    pub(crate) async fn delete_all(&self, keys: Vec<Path>) -> Result<(), StoreError> {
        let mut outcomes = self
            .objects
            .delete_stream(stream::iter(keys).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            if !matches!(outcome, Err(object_store::Error::NotFound { .. })) {
                outcome?;
            }
        }
        Ok(())
    }

    async fn keys_under(&self, prefix: &Path) -> Result<Vec<Path>, StoreError> {
        let objects = self.objects.list(Some(prefix));
        Ok(objects
            .map_ok(|object| object.location)
            .try_collect()
            .await?)
    }

    /// The jobs, of any farm, that have unfinished work here.
    pub async fn jobs_with_work(&self) -> Result<Vec<JobId>, StoreError> {
        let all = self.keys.all_work();
        let keys = match self.medium {
            // A killed write leaves a staging file, which object_store does not list.
            Medium::Folder(_) => {
                self.objects
                    .list_with_delimiter(Some(&all))
                    .await?
                    .common_prefixes
            }
            // Azure can keep empty folders, which hold no work.
            Medium::Bucket(_) => self.keys_under(&all).await?,
        };
        let job_of = |key: &Path| JobId::parse(key.prefix_match(&all)?.next()?.as_ref());
        let mut jobs: Vec<JobId> = keys.iter().filter_map(job_of).collect();
        jobs.dedup();
        Ok(jobs)
    }

    pub async fn discard_work(&self, job: JobId) -> Result<(), StoreError> {
        let work = self.keys.work(job);
        if let Medium::Folder(folder) = &self.medium {
            return match tokio::fs::remove_dir_all(folder.join(work.as_ref())).await {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            };
        }
        self.delete_all(self.keys_under(&work).await?).await?;
        // With a hierarchical namespace, the folder is a blob too.
        if self.url.starts_with("az:") {
            let _ = self.objects.delete(&work).await;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_could_leak_or_go_anywhere_is_refused() {
        for location in [
            "s3://key:SECRET@bucket",
            "az://container?sig=SECRET",
            "https://127.0.0.1/SECRET",
        ] {
            let error = Store::open(location, false)
                .err()
                .expect(location)
                .to_string();
            assert!(!error.contains("SECRET"), "{error}");
        }
    }
}
