//! The layout of a store, which every release keeps:
//!
//! ```text
//! <namespace>/<name>/<scene hash>.png               a still, or .exr
//! <namespace>/<name>/<scene hash>/frame-00000.png   a film
//! _segments/<job>/                                  unfinished work; no namespace can have this name
//! ```
//!
//! A job's id names its farm, so farms that share a store keep to their own segments.

use object_store::path::Path;
use quatfarm_protocol::{Job, JobId};
use quatfarm_scene::{Film, Format};

use crate::Segment;

const SEGMENTS: &str = "_segments";

pub fn frame_file(film: &Film, number: u32) -> String {
    format!("frame-{number:05}.{}", film.first().image.extension())
}

/// The number in a name that [`frame_file`] could have made.
pub fn number_of_file(film: &Film, name: &str) -> Option<u32> {
    let number = name
        .strip_prefix("frame-")?
        .split('.')
        .next()?
        .parse()
        .ok()?;
    (frame_file(film, number) == name).then_some(number)
}

/// Where a frame lies within its render's folder.
pub fn stored_name(film: &Film, number: u32) -> String {
    match film.is_still() {
        true => format!("{}.{}", film.hash(), film.first().image.extension()),
        false => format!("{}/{}", film.hash(), frame_file(film, number)),
    }
}

/// The scene hash and the format in what may be a [`stored_name`].
pub fn parse_stored_name(name: &str) -> (&str, Option<Format>) {
    let picture = (name.rsplit_once('.'))
        .and_then(|(stem, extension)| Some((stem, Format::of_extension(extension)?)));
    let hash = match name.split_once('/') {
        Some((folder, _)) => folder,
        None => picture.map_or("", |(stem, _)| stem),
    };
    (hash, picture.map(|(_, format)| format))
}

/// The keys under one prefix.
#[derive(Clone, Default)]
pub(crate) struct Keys(pub Path);

impl Keys {
    /// `join` escapes `..`, so whatever `file` is, the key stays within the render's folder.
    pub fn file(&self, namespace: &str, name: &str, file: &str) -> Path {
        file.split('/')
            .fold(self.0.clone().join(namespace).join(name), Path::join)
    }

    /// A trial's files lie among its segments, and go with them.
    fn of_job(&self, job: &Job, file: &str) -> Path {
        match job.id.is_trial() {
            true => file.split('/').fold(self.work(job.id), Path::join),
            false => self.file(&job.namespace, &job.name, file),
        }
    }

    pub fn frame(&self, job: &Job, number: u32) -> Path {
        self.of_job(job, &stored_name(&job.film, number))
    }

    pub fn film(&self, job: &Job) -> Path {
        self.of_job(job, &job.film.hash())
    }

    pub fn all_work(&self) -> Path {
        self.0.clone().join(SEGMENTS)
    }

    /// Written and deleted, to see that the store takes writes.
    pub fn probe(&self) -> Path {
        self.all_work().join("probe")
    }

    pub fn work(&self, job: JobId) -> Path {
        self.all_work().join(job.to_string())
    }

    pub fn segment(&self, job: JobId, segment: Segment) -> Path {
        self.work(job).join(segment.name())
    }

    /// Beside the segments, so that a kill leaves nothing among the images. Two stitchers may be writing one frame.
    pub fn draft(&self, job: JobId, number: u32, writer: &str) -> Path {
        self.work(job).join(format!("draft-{number}-{writer}"))
    }
}

/// After the store's URL: the still, or the folder of a film's frames.
pub(crate) fn output(job: &Job) -> String {
    let last = match job.film.is_still() {
        true => stored_name(&job.film, 0),
        false => job.film.hash() + "/",
    };
    format!("{}/{}/{last}", job.namespace, job.name)
}
