//! One result on its way into a file or a folder. Every file is checked before it appears.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use quatfarm_codec::Verdict;
use quatfarm_protocol::{Contents, ResultId};
use quatfarm_scene::Film;
use quatfarm_store::{frame_folder::FrameFolder, keys};
use serde_json::json;

use super::{film_of, transfer::Transfer};
use crate::{output::Place, progress::progress_bar, results::Source};

const FRAMES_AT_ONCE: usize = 8;

/// What `-o` names, and whether no other render shares it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub requested: Option<&'a Path>,
    pub alone: bool,
}

pub struct Delivery {
    source: Source,
    id: ResultId,
    /// If its hash is not the result's, it is right only in the frames' size, format and numbers.
    film: Film,
    place: Place,
    folder: Option<FrameFolder>,
    missing: BTreeSet<u32>,
    /// Of the tracers, in the frames fetched so far.
    revision: Option<u32>,
}

impl Delivery {
    pub fn new(source: Source, id: ResultId, film: Film, target: Target) -> anyhow::Result<Self> {
        let place = Place::new(target.requested, &id.name, &id.hash, &film, target.alone)?;
        let folder = (!film.is_still() && film.hash() == id.hash)
            .then(|| FrameFolder::open(&place.path, &film))
            .transpose()?;
        let missing = folder.as_ref().map_or_else(
            || film.numbers().collect(),
            |folder| folder.missing.iter().copied().collect(),
        );
        Ok(Self {
            source,
            id,
            film,
            place,
            folder,
            missing,
            revision: None,
        })
    }

    pub fn of_stored(
        source: Source,
        id: ResultId,
        contents: &Contents,
        target: Target,
    ) -> anyhow::Result<Self> {
        let (mut spec, numbers) = (contents.spec.clone(), &contents.numbers);
        let (first, last) = numbers
            .first()
            .zip(numbers.last())
            .context("it has no frames")?;
        if contents.is_a_film {
            spec["animation"]["frames"] = spec["animation"]["frames"]
                .as_u64()
                .unwrap_or(u64::from(*last) + 1)
                .into();
            spec["animation"]["range"] = json!([first, last]);
        }
        Self::new(source, id, film_of(spec)?, target)
    }

    pub fn is_of(&self, film: &Film) -> bool {
        (self.film.hash(), self.film.numbers()) == (film.hash(), film.numbers())
    }

    pub async fn finished_frames(&self) -> anyhow::Result<Vec<u32>> {
        Ok(self.source.contents(&self.id).await?.numbers)
    }

    pub async fn fetch_the_rest(&mut self) -> anyhow::Result<()> {
        self.fetch(&Vec::from_iter(self.missing.clone()), true)
            .await
    }

    /// Those of them that are still missing.
    pub async fn fetch(&mut self, numbers: &[u32], shows_progress: bool) -> anyhow::Result<()> {
        let numbers = Vec::from_iter(
            numbers
                .iter()
                .copied()
                .filter(|number| self.missing.contains(number)),
        );
        let hidden = ProgressBar::hidden();
        let bar = if shows_progress {
            progress_bar(&self.id.name, numbers.len() as u64).with_message("downloading")
        } else {
            hidden.clone()
        };
        let Self {
            source,
            id,
            film,
            place,
            folder,
            missing,
            revision,
        } = self;
        let (for_frames, for_bytes) = if film.is_still() {
            (&hidden, &bar)
        } else {
            (&bar, &hidden)
        };
        let fetch_one = async |number: u32| {
            let frame = (!film.is_still()).then_some(number);
            let file = keys::picture_name(&id.hash, film.first().image.format, frame);
            let path: PathBuf = frame.map_or(place.path.clone(), |number| {
                place.path.join(keys::frame_file(film, number))
            });
            let transfer = Transfer::run(source, id, &file, &path, for_bytes)
                .await
                .with_context(|| format!("{}: cannot download {file}", id.name))?;
            let verdict = if film.hash() == id.hash {
                transfer.inspection.verdict(&film.frame(number)?)
            } else {
                transfer.inspection.verdict_alone()
            };
            let Verdict::Whole { revision } = verdict else {
                transfer.discard();
                bail!(
                    "{0}: {file} has been damaged or replaced in the store; `quatfarm retry {0}` renders it again",
                    id.name
                );
            };
            anyhow::Ok((number, revision, transfer))
        };
        let mut transfers = stream::iter(numbers)
            .map(fetch_one)
            .buffer_unordered(FRAMES_AT_ONCE);
        let mut finishing = tokio::task::JoinSet::new();
        while let Some((number, found, transfer)) = transfers.try_next().await? {
            folder.iter().try_for_each(|folder| folder.admit(found))?;
            ensure!(
                *revision.get_or_insert(found) == found,
                "{}: the farm was upgraded in mid-film; use an empty folder",
                id.name
            );
            // Syncing a file takes longer than fetching a small one.
            finishing.spawn_blocking(move || transfer.finish().map(|()| number));
            if finishing.len() > FRAMES_AT_ONCE
                && let Some(finished) = finishing.join_next().await
            {
                missing.remove(&finished??);
            }
            for_frames.inc(1);
        }
        while let Some(finished) = finishing.join_next().await {
            missing.remove(&finished??);
        }
        Ok(())
    }

    /// How many frames are there, and how many should be.
    pub fn counts(&self) -> [usize; 2] {
        [
            self.film.count() as usize - self.missing.len(),
            self.film.count() as usize,
        ]
    }

    pub fn finish(self) -> anyhow::Result<()> {
        if let [there, all] = self.counts()
            && there < all
        {
            say!(
                "warning: {}: only {there} of {all} frames are finished",
                self.id.name
            );
            ensure!(
                !self.place.is_a_video(),
                "a video needs all of them; they wait in {}",
                self.place.path.display()
            );
        }
        self.place.finish(&self.film)
    }
}
