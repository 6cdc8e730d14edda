//! The installer's bucket or folder, and where things lie in it.
//!
//! Images go to `<namespace>/<name>/<scene hash>.png`. Unfinished work goes to `_segments/<job>/`,
//! which no namespace can be called.

use std::{collections::BTreeMap, error::Error, io, path::PathBuf, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectStore, ObjectStoreExt, PutPayload, local::LocalFileSystem, path::Path};
use quatfarm_codec::{HEADER_BYTES, other_revision};
use quatfarm_dispatch::{Job, JobId};
use url::Url;

use crate::{clouds, draft, segment::Segment};

const SEGMENTS: &str = "_segments";
const CAUSE_CHARS: usize = 400;

/// Its text is safe to show: see [`without_secrets`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Missing(String),
    #[error("{0}")]
    Failed(String),
}

impl From<object_store::Error> for StoreError {
    fn from(error: object_store::Error) -> Self {
        let mut text = error.to_string();
        // "error sending request" leaves out whether it was the name, the port or the certificate.
        let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        if let Some(root) = root
            .map(ToString::to_string)
            .filter(|root| !text.contains(root))
        {
            text += &format!(": {root}");
        }
        let text = without_secrets(&text);
        match error {
            object_store::Error::NotFound { .. } => Self::Missing(text),
            _ => Self::Failed(text),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A URL's query can hold a signature, and S3 echoes the key's id and session token in the body of
/// some errors. Of the body, only its code is kept.
fn without_secrets(error: &str) -> String {
    let (before_body, body) = error.split_once(['<', '{']).unwrap_or((error, ""));
    let code = body
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split('<').next());
    let words = before_body
        .split_whitespace()
        .filter_map(|word| word.split('?').next());
    words
        .chain(code)
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(CAUSE_CHARS)
        .collect()
}

#[derive(Clone)]
pub struct Store {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) folder: Option<PathBuf>,
    prefix: Path,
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
        let objects = match url.scheme() {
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
            objects,
            folder: None,
            prefix,
            url: location.trim_end_matches('/').into(),
        })
    }

    pub fn in_folder(folder: PathBuf) -> Result<Self, StoreError> {
        std::fs::create_dir_all(&folder)?;
        let folder = folder.canonicalize()?;
        let url = Url::from_file_path(&folder).expect("a canonical path is absolute");
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new_with_prefix(&folder)?),
            folder: Some(folder),
            prefix: Path::default(),
            url: url.as_str().trim_end_matches('/').into(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn folder_of(&self, namespace: &str, name: &str) -> Path {
        self.prefix.clone().join(namespace).join(name)
    }

    fn output_path(&self, job: &Job) -> Path {
        match job.trial {
            true => self.work_path(job.id),
            false => self.folder_of(&job.namespace, &job.name),
        }
    }

    pub(crate) fn frame_path(&self, job: &Job, number: u32) -> Path {
        job.film
            .stored_name(number)
            .split('/')
            .fold(self.output_path(job), Path::join)
    }

    /// Of the still, or of the folder of a film's frames.
    pub(crate) fn output_url(&self, job: &Job) -> String {
        let last = if job.film.is_still() {
            job.film.stored_name(0)
        } else {
            job.film.hash() + "/"
        };
        format!("{}/{}/{}/{last}", self.url, job.namespace, job.name)
    }

    pub(crate) fn work_path(&self, job: JobId) -> Path {
        self.prefix.clone().join(SEGMENTS).join(job.to_string())
    }

    /// The sizes of the job's finished frames, by number. The hash in their path says that they are its own.
    pub(crate) async fn frames(&self, job: &Job) -> Result<BTreeMap<u32, u64>, StoreError> {
        let film = &job.film;
        if film.is_still() {
            return match self.objects.head(&self.frame_path(job, 0)).await {
                Ok(object) => Ok([(0, object.size)].into()),
                Err(object_store::Error::NotFound { .. }) => Ok(BTreeMap::new()),
                Err(error) => Err(error.into()),
            };
        }
        let objects = self
            .objects
            .list(Some(&self.output_path(job).join(film.hash())));
        let frames = objects.try_filter_map(async |object| {
            let number = object
                .location
                .filename()
                .and_then(|name| film.number_of_file(name));
            Ok(number.map(|number| (number, object.size)))
        });
        let mut frames: BTreeMap<u32, u64> = frames.try_collect().await?;
        let oldest = frames
            .iter()
            .find(|(_, size)| **size > 0)
            .map(|(number, _)| *number);
        frames.retain(|number, _| film.numbers().contains(number));
        if let Some(number) = oldest.filter(|_| frames.len() < film.count() as usize) {
            self.check_revision(job, number).await?;
        }
        Ok(frames)
    }

    /// Finished frames are never replaced, so a film that another revision began has to wait.
    async fn check_revision(&self, job: &Job, number: u32) -> Result<(), StoreError> {
        let start = self
            .objects
            .get_range(&self.frame_path(job, number), 0..HEADER_BYTES)
            .await?;
        match other_revision(&start) {
            None => Ok(()),
            Some(other) => Err(StoreError::Failed(format!(
                "the frames in {} are by {other}, so the film would flicker where they meet; remove them, or give the render another name",
                self.output_url(job)
            ))),
        }
    }

    /// Makes the names of the job's frames last through a power failure. A bucket needs no telling.
    pub(crate) async fn settle(&self, job: &Job) {
        if let Some(root) = self.folder.clone() {
            let file = root.join(self.frame_path(job, *job.film.numbers().start()).as_ref());
            // Some network file systems cannot sync a folder, and that must not fail a render.
            if let Ok(Err(error)) =
                tokio::task::spawn_blocking(move || draft::sync_folders(&file, &root)).await
            {
                tracing::warn!(job = %job.id, "cannot sync the image's folder: {error}");
            }
        }
    }

    pub(crate) async fn segments(&self, job: JobId) -> Result<Vec<Segment>, StoreError> {
        let objects: Vec<_> = self
            .objects
            .list(Some(&self.work_path(job)))
            .try_collect()
            .await?;
        let named = objects
            .iter()
            .filter_map(|object| Segment::parse(object.location.filename()?, object.size));
        Ok(named.collect())
    }

    pub(crate) async fn put_segment(
        &self,
        job: JobId,
        segment: Segment,
        data: PutPayload,
    ) -> Result<(), StoreError> {
        self.objects
            .put(&self.work_path(job).join(segment.name()), data)
            .await?;
        Ok(())
    }

    pub(crate) async fn get_segment(
        &self,
        job: JobId,
        segment: Segment,
    ) -> Result<Bytes, StoreError> {
        let path = self.work_path(job).join(segment.name());
        let bytes = self.objects.get(&path).await?.bytes().await?;
        if crc32fast::hash(&bytes) != segment.crc {
            self.objects.delete(&path).await?;
            return Err(StoreError::Missing(format!(
                "{path} was damaged, so its rows are traced again"
            )));
        }
        Ok(bytes)
    }

    pub(crate) async fn delete_segments(
        &self,
        job: JobId,
        segments: Vec<Segment>,
    ) -> Result<(), StoreError> {
        let folder = self.work_path(job);
        let paths = futures::stream::iter(segments)
            .map(move |segment| Ok(folder.clone().join(segment.name())));
        Ok(self
            .objects
            .delete_stream(paths.boxed())
            .try_for_each(async |_| Ok(()))
            .await?)
    }

    /// The jobs that have unfinished work here.
    pub(crate) async fn jobs_with_work(&self) -> Result<Vec<JobId>, StoreError> {
        let listing = self
            .objects
            .list_with_delimiter(Some(&self.prefix.clone().join(SEGMENTS)))
            .await?;
        Ok(listing
            .common_prefixes
            .iter()
            .filter_map(|path| JobId::parse(path.filename()?))
            .collect())
    }

    pub(crate) async fn discard_work(&self, job: JobId) -> Result<(), StoreError> {
        // A killed write leaves a staging file, which object_store does not list.
        if let Some(folder) = &self.folder {
            return match tokio::fs::remove_dir_all(folder.join(SEGMENTS).join(job.to_string()))
                .await
            {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            };
        }
        let paths = self
            .objects
            .list(Some(&self.work_path(job)))
            .map_ok(|object| object.location);
        self.objects
            .delete_stream(paths.boxed())
            .try_for_each(async |_| Ok(()))
            .await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_lose_their_secrets_and_keep_their_cause() {
        let error = "Error performing PUT https://x.example/a.png?sv=1&sig=SECRET in 3ms - 403 Forbidden: \
            <?xml version=\"1.0\"?><Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>SECRET</AWSAccessKeyId>";
        assert_eq!(
            without_secrets(error),
            "Error performing PUT https://x.example/a.png in 3ms - 403 Forbidden: SignatureDoesNotMatch"
        );
    }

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
