//! A folder of a film's frames on this machine, from which a render or a download resumes.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use quatfarm_codec::{Inspection, Verdict};
use quatfarm_scene::{Film, OtherRevision, short_digest};
use rayon::prelude::*;

use crate::keys;

const READ_BYTES: usize = 256 << 10;

/// While it lives, no process can open the folder for another film.
pub struct FrameFolder {
    folder: PathBuf,
    /// The whole frames that were there, in order, each with its tracers' revision.
    finished: Vec<(u32, u32)>,
    /// The frames of the film's range that were not, in order.
    pub missing: Vec<u32>,
    _claim: Option<File>,
}

impl FrameFolder {
    /// A folder with any other film's frames is refused.
    pub fn open(folder: &Path, film: &Film) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use {} as a folder of frames", folder.display());
        fs::create_dir_all(folder).with_context(unusable)?;
        let _claim = claim(folder, film)?;
        let mut numbers = Vec::new();
        for entry in fs::read_dir(folder).with_context(unusable)? {
            numbers.extend(
                entry?
                    .file_name()
                    .to_str()
                    .and_then(|name| keys::number_of_file(film, name)),
            );
        }
        numbers.sort_unstable();
        let check = |number: u32| {
            let path = frame_path(folder, film, number);
            let revision = revision_if_whole(&path, film, number).with_context(|| {
                format!(
                    "{} is not a frame of this film; use an empty folder, or remove it",
                    path.display()
                )
            });
            revision
                .map(|revision| Some((number, revision?)))
                .transpose()
        };
        // A pool of threads costs more than an empty folder does.
        let finished: Vec<(u32, u32)> = match numbers.is_empty() {
            true => Vec::new(),
            false => numbers
                .into_par_iter()
                .filter_map(check)
                .collect::<anyhow::Result<_>>()?,
        };
        let is_missing = |number: &u32| {
            finished
                .binary_search_by_key(number, |frame| frame.0)
                .is_err()
        };
        Ok(Self {
            folder: folder.into(),
            missing: film.numbers().filter(is_missing).collect(),
            finished,
            _claim,
        })
    }

    /// Fails if frames of this revision of the tracers would join those of another.
    pub fn admit(&self, revision: u32) -> anyhow::Result<()> {
        if let Some((_, other)) = self.finished.iter().find(|(_, other)| *other != revision) {
            bail!(
                "the frames in {} are by {}, so the film would flicker where they meet; use an empty folder, or remove them",
                self.folder.display(),
                OtherRevision {
                    found: *other,
                    own: revision
                }
            );
        }
        Ok(())
    }
}

pub fn frame_path(folder: &Path, film: &Film, number: u32) -> PathBuf {
    folder.join(keys::frame_file(film, number))
}

/// `None` for this film's own frame, damaged by a power failure or a copy.
fn revision_if_whole(path: &Path, film: &Film, number: u32) -> anyhow::Result<Option<u32>> {
    let wanted = film
        .frame(number)
        .map_err(|_| anyhow!("the film has no frame {number}"))?;
    let file = File::open(path)?;
    let mut inspection = Inspection::new(file.metadata()?.len());
    io::copy(
        &mut BufReader::with_capacity(READ_BYTES, file),
        &mut inspection,
    )?;
    match inspection.verdict(&wanted) {
        Verdict::Whole { revision } => Ok(Some(revision)),
        Verdict::Damaged => Ok(None),
        Verdict::Foreign(cause) => bail!(cause),
    }
}

/// Locks the byte of the folder that the film's hash names, and looks for locks on any other. So parts of one
/// film share a folder, and not even a kill leaves a lock file.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn claim(folder: &Path, film: &Film) -> anyhow::Result<Option<File>> {
    use std::os::fd::AsRawFd;

    let file = File::open(folder)?;
    let own = 1 + i64::from_str_radix(&short_digest(&film.hash())[..15], 16)?;
    let call = |command, kind, start, length| {
        // SAFETY: zeros are a valid `flock`, and it outlives the call.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, start, length);
        let worked = unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } == 0;
        worked && lock.l_type != libc::F_UNLCK as libc::c_short
    };
    let is_held = |start, length| call(libc::F_OFD_GETLK, libc::F_WRLCK, start, length);
    // Of two that start together, one gets here first. Some network file systems have no locks at all.
    let _ = file.lock();
    ensure!(
        !is_held(0, own) && !is_held(own + 1, 0),
        "another film is being written to {}; use a folder for each",
        folder.display()
    );
    call(libc::F_OFD_SETLK, libc::F_RDLCK, own, 1);
    let _ = file.unlock();
    Ok(Some(file))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn claim(_: &Path, _: &Film) -> anyhow::Result<Option<File>> {
    Ok(None)
}
