//! The installer's bucket or folder: reading, listing and deleting what [`crate::keys`] names.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use object_store::{
    GetOptions, ObjectStore, ObjectStoreExt, PutPayload, local::LocalFileSystem, path::Path,
};
use quatfarm_codec::{HEADER_BYTES, other_revision};
use quatfarm_protocol::{Job, JobId};
use url::Url;

use crate::{
    Output, Segment, StoreError, clouds, durable,
    keys::{self, Keys},
};

/// Files are read piece by piece, because a cloud store's timeout covers a whole answer, however slow its reader.
const PIECE_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Store {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) keys: Keys,
    handed_over: Arc<Mutex<BTreeMap<JobId, BTreeSet<u32>>>>,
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
            keys: Keys(prefix),
            handed_over: Arc::default(),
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
            keys: Keys::default(),
            handed_over: Arc::default(),
            url: url.as_str().trim_end_matches('/').into(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Of the still, or of the folder of a film's frames.
    pub fn output_url(&self, job: &Job) -> String {
        format!("{}/{}", self.url, keys::output(job))
    }

    /// A file in a render's folder: its size, and its bytes.
    pub async fn read(
        &self,
        namespace: &str,
        name: &str,
        file: &str,
    ) -> Result<(u64, impl Stream<Item = Result<Bytes, StoreError>> + use<>), StoreError> {
        let (objects, key) = (self.objects.clone(), self.keys.file(namespace, name, file));
        let object = objects.head(&key).await?;
        let size = object.size;
        let pieces = stream::iter((0..size).step_by(PIECE_BYTES as usize)).then(move |start| {
            let (objects, key) = (objects.clone(), key.clone());
            // Pieces of two versions of an image would not make an image.
            let options = GetOptions::new()
                .with_range(Some(start..size.min(start + PIECE_BYTES)))
                .with_if_match(object.e_tag.clone());
            async move { Ok(objects.get_opts(&key, options).await?.bytes().await?) }
        });
        Ok((size, pieces))
    }

    /// These frames are with the job's owner. This process counts them as finished, though they take no room here.
    pub fn note_handed_over(&self, job: JobId, numbers: impl IntoIterator<Item = u32>) {
        self.handed_over().entry(job).or_default().extend(numbers);
    }

    fn handed_over(&self) -> MutexGuard<'_, BTreeMap<JobId, BTreeSet<u32>>> {
        self.handed_over.lock().expect("it cannot panic")
    }

    /// Moves a frame out of the store into a file on this machine, and says whether it was finished.
    pub async fn hand_over(
        &self,
        job: &Job,
        number: u32,
        to: &std::path::Path,
    ) -> anyhow::Result<bool> {
        let file = keys::stored_name(&job.film, number);
        let pieces = match self.read(&job.namespace, &job.name, &file).await {
            Err(StoreError::Missing(_)) => return Ok(false),
            found => found?.1,
        };
        let (mut output, mut pieces) = (Output::create(to)?, std::pin::pin!(pieces));
        while let Some(piece) = pieces.try_next().await? {
            tokio::task::block_in_place(|| output.write(&piece))?;
        }
        tokio::task::block_in_place(|| output.finish())?;
        self.note_handed_over(job.id, [number]);
        self.objects.delete(&self.keys.frame(job, number)).await?;
        Ok(true)
    }

    /// The sizes of the job's finished frames, by number. The hash in their path says that they are its own.
    pub async fn frames(&self, job: &Job) -> Result<BTreeMap<u32, u64>, StoreError> {
        let mut frames = self.stored_frames(job).await?;
        for &number in self.handed_over().get(&job.id).into_iter().flatten() {
            frames.entry(number).or_insert(0);
        }
        Ok(frames)
    }

    async fn stored_frames(&self, job: &Job) -> Result<BTreeMap<u32, u64>, StoreError> {
        let film = &job.film;
        if film.is_still() {
            return match self.objects.head(&self.keys.frame(job, 0)).await {
                Ok(object) => Ok([(0, object.size)].into()),
                Err(object_store::Error::NotFound { .. }) => Ok(BTreeMap::new()),
                Err(error) => Err(error.into()),
            };
        }
        let objects = self.objects.list(Some(&self.keys.film(job)));
        let frames = objects.try_filter_map(async |object| {
            let number = object
                .location
                .filename()
                .and_then(|name| keys::number_of_file(film, name));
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
            .get_range(&self.keys.frame(job, number), 0..HEADER_BYTES)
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
    pub async fn settle(&self, job: &Job) {
        if let Some(root) = self.folder.clone() {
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
        let keys = self.keys.clone();
        let paths = stream::iter(segments).map(move |segment| Ok(keys.segment(job, segment)));
        Ok(self
            .objects
            .delete_stream(paths.boxed())
            .try_for_each(async |_| Ok(()))
            .await?)
    }

    /// The jobs that have unfinished work here.
    pub async fn jobs_with_work(&self) -> Result<Vec<JobId>, StoreError> {
        let listing = self
            .objects
            .list_with_delimiter(Some(&self.keys.all_work()))
            .await?;
        Ok(listing
            .common_prefixes
            .iter()
            .filter_map(|path| JobId::parse(path.filename()?))
            .collect())
    }

    pub async fn discard_work(&self, job: JobId) -> Result<(), StoreError> {
        // A killed write leaves a staging file, which object_store does not list.
        if let Some(folder) = &self.folder {
            return match tokio::fs::remove_dir_all(folder.join(self.keys.work(job).as_ref())).await
            {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            };
        }
        let paths = self
            .objects
            .list(Some(&self.keys.work(job)))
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
