//! Which of a job's frames are finished. A file under the right key counts only if it is a whole picture of its frame.

use std::{
    collections::{BTreeMap, BTreeSet},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard},
};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStoreExt};
use quatfarm_codec::{HEADER_BYTES, Inspection, Verdict};
use quatfarm_protocol::{Job, JobId};
use quatfarm_scene::{OtherRevision, Revision};

use crate::{Output, Store, StoreError, keys};

/// A job's files are read whole up to this much in all. Past it, each is judged by its two ends.
const WHOLLY_READ_BYTES: u64 = 32 << 20;
const READS_AT_ONCE: usize = 16;

/// A frame that this process wrote or has checked, and does not read again.
#[derive(Clone)]
enum Frame {
    Stored {
        bytes: u64,
        tag: Option<String>,
        revision: u32,
    },
    /// It is with the job's owner, and takes no room here.
    HandedOver,
}

#[derive(Clone, Default)]
pub(crate) struct Known(Arc<Mutex<Frames>>);

type Frames = BTreeMap<JobId, BTreeMap<u32, Frame>>;

impl Known {
    fn lock(&self) -> MutexGuard<'_, Frames> {
        self.0.lock().expect("it cannot panic")
    }

    fn note(&self, job: JobId, number: u32, frame: Frame) {
        let mut jobs = self.lock();
        let known = jobs
            .entry(job)
            .or_default()
            .entry(number)
            .or_insert(frame.clone());
        if !matches!(known, Frame::HandedOver) {
            *known = frame;
        }
    }

    pub fn note_written(&self, job: JobId, number: u32, bytes: u64) {
        self.note(
            job,
            number,
            Frame::Stored {
                bytes,
                tag: None,
                revision: Revision::NUMBER,
            },
        );
    }

    fn revision_of(&self, job: JobId, number: u32, object: &ObjectMeta) -> Option<u32> {
        match self.lock().get(&job)?.get(&number)? {
            Frame::Stored {
                bytes,
                tag,
                revision,
            } => (*bytes == object.size && (tag.is_none() || *tag == object.e_tag))
                .then_some(*revision),
            Frame::HandedOver => Some(Revision::NUMBER),
        }
    }
}

impl Store {
    /// The sizes of the job's finished frames, by number.
    pub async fn frames(&self, job: &Job) -> Result<BTreeMap<u32, u64>, StoreError> {
        let (asked, others): (Vec<_>, Vec<_>) = (self.found(job).await?.into_iter())
            .partition(|(number, _)| job.film.numbers().contains(number));
        let most_bytes = WHOLLY_READ_BYTES / asked.len().max(1) as u64;
        let checks: Vec<_> = (asked.iter())
            .map(|(number, object)| self.revision_if_whole(job, *number, object, most_bytes))
            .collect();
        let revisions: Vec<_> = stream::iter(checks)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        let mut whole: BTreeMap<u32, (u64, u32)> = (asked.iter().zip(revisions))
            .filter_map(|((number, object), revision)| Some((*number, (object.size, revision?))))
            .collect();

        let kinds: BTreeSet<u32> = whole.values().map(|(_, revision)| *revision).collect();
        if whole.len() < job.film.count() as usize || kinds.len() > 1 {
            // Frames outside the range are another render's, and one of them stands for all.
            if let Some((number, object)) = others.first()
                && let Some(revision) = self.revision_if_whole(job, *number, object, 0).await?
            {
                self.refuse_to_join(job, revision)?;
            }
            if !job.was_under_way {
                kinds
                    .into_iter()
                    .try_for_each(|revision| self.refuse_to_join(job, revision))?;
            }
            let outdated = whole.extract_if(.., |_, (_, revision)| *revision != Revision::NUMBER);
            let outdated = outdated
                .map(|(number, _)| self.keys.frame(job, number))
                .collect();
            self.delete_all(outdated).await?;
        }

        let mut frames: BTreeMap<u32, u64> = (whole.into_iter())
            .map(|(number, (bytes, _))| (number, bytes))
            .collect();
        for (number, frame) in self.known.lock().get(&job.id).into_iter().flatten() {
            if matches!(frame, Frame::HandedOver) {
                frames.entry(*number).or_insert(0);
            }
        }
        Ok(frames)
    }

    /// Finished frames are never replaced, so a film that another revision began has to wait.
    fn refuse_to_join(&self, job: &Job, revision: u32) -> Result<(), StoreError> {
        Revision::try_from(revision).map(drop).map_err(|other: OtherRevision| {
            StoreError::Failed(format!(
                "the frames in {} are by {other}, so the film would flicker where they meet; remove them, or give the render another name",
                self.output_url(job)
            ))
        })
    }

    /// Whatever lies under the keys of the film's frames, in its range or not.
    async fn found(&self, job: &Job) -> Result<Vec<(u32, ObjectMeta)>, StoreError> {
        if job.film.is_still() {
            return match self.objects.head(&self.keys.frame(job, 0)).await {
                Ok(object) => Ok(vec![(0, object)]),
                Err(object_store::Error::NotFound { .. }) => Ok(Vec::new()),
                Err(error) => Err(error.into()),
            };
        }
        let objects: Vec<_> = self
            .objects
            .list(Some(&self.keys.film(job)))
            .try_collect()
            .await?;
        let numbered = |object: ObjectMeta| {
            let number = keys::number_of_file(&job.film, object.location.filename()?)?;
            (object.location == self.keys.frame(job, number)).then_some((number, object))
        };
        Ok(objects.into_iter().filter_map(numbered).collect())
    }

    async fn revision_if_whole(
        &self,
        job: &Job,
        number: u32,
        object: &ObjectMeta,
        most_bytes: u64,
    ) -> Result<Option<u32>, StoreError> {
        let revision = match self.known.revision_of(job.id, number, object) {
            Some(revision) => revision,
            None => match (
                job.film.frame(number),
                self.inspect(object, most_bytes).await?,
            ) {
                (Ok(frame), file) if let Verdict::Whole { revision } = file.verdict(&frame) => {
                    revision
                }
                _ => {
                    tracing::warn!(job = %job.id, "{} is not a whole picture of its frame", object.location);
                    return Ok(None);
                }
            },
        };
        let (bytes, tag) = (object.size, object.e_tag.clone());
        self.known.note(
            job.id,
            number,
            Frame::Stored {
                bytes,
                tag,
                revision,
            },
        );
        Ok(Some(revision))
    }

    async fn inspect(
        &self,
        object: &ObjectMeta,
        most_bytes: u64,
    ) -> Result<Inspection, StoreError> {
        let mut file = Inspection::new(object.size);
        let mut rest = 0;
        if object.size > most_bytes.max(2 * HEADER_BYTES) {
            file.feed(
                &self
                    .objects
                    .get_range(&object.location, 0..HEADER_BYTES)
                    .await?,
            );
            rest = object.size - Inspection::END_BYTES;
            file.skip_to(rest);
        }
        let mut pieces = pin!(self.pieces(object.clone(), rest..object.size));
        while let Some(piece) = pieces.try_next().await? {
            file.feed(&piece);
        }
        Ok(file)
    }

    /// The next look at the job's frames checks them all again.
    pub fn forget_frames(&self, job: JobId) {
        self.known.lock().remove(&job);
    }

    /// These frames are with the job's owner. This process counts them as finished.
    pub fn note_handed_over(&self, job: JobId, numbers: impl IntoIterator<Item = u32>) {
        for number in numbers {
            self.known.note(job, number, Frame::HandedOver);
        }
    }

    /// Moves a frame out of the store into a file on this machine, and says whether it was finished.
    pub async fn hand_over(
        &self,
        job: &Job,
        number: u32,
        to: &std::path::Path,
    ) -> anyhow::Result<bool> {
        let file = keys::stored_name(&job.film, number);
        let pieces = match self.read(&job.result(), &file, 0).await {
            Err(StoreError::Missing(_)) => return Ok(false),
            found => found?.1,
        };
        let (mut output, mut pieces) = (Output::create(to)?, pin!(pieces));
        while let Some(piece) = pieces.try_next().await? {
            tokio::task::block_in_place(|| output.write(&piece))?;
        }
        tokio::task::block_in_place(|| output.finish())?;
        self.note_handed_over(job.id, [number]);
        self.objects.delete(&self.keys.frame(job, number)).await?;
        Ok(true)
    }
}
