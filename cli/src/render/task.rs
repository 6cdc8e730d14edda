//! One manifest, and the files that it is still to become.

use std::{path::PathBuf, time::Instant};

use anyhow::bail;
use indicatif::ProgressBar;
use quatfarm_scene::{Film, Manifest, Revision};
use quatfarm_store::{
    Output,
    frame_folder::{self, FrameFolder},
    room,
};

use crate::{output::Place, progress::progress_bar};

pub struct Task<'a> {
    pub manifest: &'a Manifest,
    place: Place,
    /// In order.
    pub missing: Vec<u32>,
    /// Counts rows.
    pub bar: ProgressBar,
    started: Instant,
    _folder: Option<FrameFolder>,
}

impl<'a> Task<'a> {
    pub fn new(manifest: &'a Manifest, place: Place) -> anyhow::Result<Self> {
        let (film, started) = (&manifest.render.film, Instant::now());
        let folder = (!film.is_still())
            .then(|| FrameFolder::open(&place.path, film))
            .transpose()?;
        let missing = folder
            .as_ref()
            .map_or(vec![0], |folder| folder.missing.clone());
        if let Some(folder) = folder.as_ref().filter(|_| !missing.is_empty()) {
            folder.admit(Revision::NUMBER)?;
        }
        let rows = missing.len() as u32 * film.first().rows().len();
        let free = room::free_bytes(&place.path).filter(|_| !Output::is_a_stream(&place.path));
        if let Some(shortfall) = room::shortfall(room::certain_bytes(film, rows), free) {
            bail!("cannot write {}: {shortfall}", place.path.display());
        }
        Ok(Self {
            manifest,
            place,
            missing,
            bar: progress_bar(&manifest.name, rows.into()),
            started,
            _folder: folder,
        })
    }

    pub fn film(&self) -> &'a Film {
        &self.manifest.render.film
    }

    /// The missing frames' numbers and paths.
    pub fn files(&self) -> impl Iterator<Item = (u32, PathBuf)> + Send {
        self.missing
            .iter()
            .map(|&number| match self.film().is_still() {
                true => (number, self.place.path.clone()),
                false => (
                    number,
                    frame_folder::frame_path(&self.place.path, self.film(), number),
                ),
            })
    }

    pub fn interruption(film: &Film) -> &'static str {
        if film.is_still() {
            "interrupted; no file was written"
        } else {
            "interrupted; run it again to go on from the finished frames"
        }
    }

    /// `hit`: some ray of the frames made now hit the solid.
    pub fn finish(&self, hit: bool, tracer: &str) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        let (name, film, made) = (&self.manifest.name, self.film(), self.missing.len() as u32);
        if !hit && made == film.count() {
            say!("warning: {name}: {}", film.first().why_empty());
        }
        let frames = match film.count() - made {
            _ if film.is_still() => String::new(),
            0 => format!("{} of ", count_of_frames(made)),
            kept => format!("{} kept, and {made} of ", count_of_frames(kept)),
        };
        let precision = match self.manifest.survey.frames_in_f64 {
            0 => String::new(),
            all if all == film.count() => ", in 64 bits on the CPU".into(),
            some => format!(", {} in 64 bits on the CPU", count_of_frames(some)),
        };
        let (image, seconds) = (
            film.first().image.output(),
            self.started.elapsed().as_secs_f64(),
        );
        say!(
            "{name}: {frames}{} x {} in {seconds:.2} s on {tracer}{precision}",
            image.width,
            image.height
        );
        self.place.finish(film)
    }
}

fn count_of_frames(count: u32) -> String {
    format!("{count} frame{}", if count == 1 { "" } else { "s" })
}
