//! The layout of a store, which every release keeps:
//!
//! ```text
//! <namespace>/<name>/<scene hash>.png               a still, or .exr
//! <namespace>/<name>/<scene hash>/frame-00000.png   a film
//! <namespace>/<name>/<scene hash>.usage.<...>.json  what one render used; its name holds the figures
//! _moved/<digest>                                   the store of that URL has been copied here
//! _segments/<job>/                                  unfinished work; no namespace can have this name
//! ```
//!
//! A job's id names its farm, so farms that share a store keep to their own segments.

use object_store::path::Path;
use quatfarm_protocol::{Cost, Job, JobId, ResultId, Usage};
use quatfarm_scene::{Film, Format, is_resource_name};

use crate::Segment;

const SEGMENTS: &str = "_segments";

pub fn frame_file(film: &Film, number: u32) -> String {
    numbered(number, film.first().image.format)
}

pub fn numbered(number: u32, format: Format) -> String {
    format!("frame-{number:05}.{}", format.extension())
}

/// Where a still, or this frame of a film, lies within its render's folder.
pub fn picture_name(hash: &str, format: Format, frame: Option<u32>) -> String {
    match frame {
        None => format!("{hash}.{}", format.extension()),
        Some(number) => format!("{hash}/{}", numbered(number, format)),
    }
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
    picture_name(
        &film.hash(),
        film.first().image.format,
        (!film.is_still()).then_some(number),
    )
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

pub fn is_a_hash(text: &str) -> bool {
    text.len() == 16
        && text
            .bytes()
            .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// A key that is just as Quatfarm would have made it.
pub(crate) enum Entry {
    Picture {
        id: ResultId,
        format: Format,
        frame: Option<u32>,
    },
    Usage(Usage),
}

/// A listing alone then tells what was used.
fn usage_name(
    Usage {
        id,
        run,
        ended,
        size: [width, height],
        cost,
    }: &Usage,
) -> String {
    format!(
        "{}.usage.{run:x}.{ended}.{width}x{height}.{:.0}.{:.0}.json",
        id.hash,
        1e3 * cost.cpu,
        1e3 * cost.gpu
    )
}

fn parse_usage(id: ResultId, file: &str) -> Option<Usage> {
    let [_, "usage", run, ended, size, cpu, gpu, "json"] = Vec::from_iter(file.split('.'))[..]
    else {
        return None;
    };
    let ((width, height), seconds) = (size.split_once('x')?, |text: &str| {
        Some(text.parse::<u64>().ok()? as f64 / 1e3)
    });
    Some(Usage {
        id,
        run: u64::from_str_radix(run, 16).ok()?,
        ended: ended.parse().ok()?,
        size: [width.parse().ok()?, height.parse().ok()?],
        cost: Cost {
            cpu: seconds(cpu)?,
            gpu: seconds(gpu)?,
        },
    })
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

    pub fn of_result(&self, id: &ResultId, file: &str) -> Path {
        self.file(&id.namespace, &id.name, file)
    }

    pub fn usage(&self, usage: &Usage) -> Path {
        self.of_result(&usage.id, &usage_name(usage))
    }

    pub fn entry(&self, key: &Path) -> Option<Entry> {
        let within = key
            .as_ref()
            .strip_prefix(self.0.as_ref())?
            .trim_start_matches('/');
        let [namespace, name, file] = Vec::from_iter(within.splitn(3, '/'))[..] else {
            return None;
        };
        let hash = file.get(..16).filter(|hash| {
            is_a_hash(hash) && is_resource_name(namespace) && is_resource_name(name)
        })?;
        let id = ResultId {
            namespace: namespace.into(),
            name: name.into(),
            hash: hash.into(),
        };
        let Some(format) = parse_stored_name(file).1 else {
            return parse_usage(id, file).map(Entry::Usage);
        };
        let frame = file
            .split_once("/frame-")
            .and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
        (picture_name(hash, format, frame) == file).then_some(Entry::Picture { id, format, frame })
    }

    pub fn moves(&self) -> Path {
        self.0.clone().join("_moved")
    }

    pub fn ledger(&self, job: JobId) -> Path {
        self.work(job).join("ledger")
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

/// After the store's URL: the still in this format, or else the folder of a film's frames.
pub(crate) fn output(id: &ResultId, still: Option<Format>) -> String {
    let last = still.map_or(format!("{}/", id.hash), |format| {
        picture_name(&id.hash, format, None)
    });
    format!("{}/{}/{last}", id.namespace, id.name)
}
