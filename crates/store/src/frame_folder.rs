//! A folder of a film's frames on this machine, from which a render or a download resumes.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use quatfarm_codec::{HEADER_BYTES, carried, other_revision};
use quatfarm_scene::Film;

use crate::keys;

const END_BYTES: u64 = 16;

/// The frames of the film's range that are not there yet. A folder with any other frames is refused.
pub fn missing(folder: &Path, film: &Film) -> anyhow::Result<Vec<u32>> {
    Ok(not_among(&finished(folder, film)?, film))
}

/// The same, but it is also refused if new frames would join those of another revision of the tracers.
pub fn missing_to_render(folder: &Path, film: &Film) -> anyhow::Result<Vec<u32>> {
    let finished = finished(folder, film)?;
    let missing = not_among(&finished, film);
    if let Some(&number) = finished.first().filter(|_| !missing.is_empty())
        && let Some(other) = other_revision(&ends_of(&frame_path(folder, film, number))?.0)
    {
        bail!(
            "the frames in {} are by {other}, so the film would flicker where they meet; use an empty folder, or remove them",
            folder.display()
        );
    }
    Ok(missing)
}

fn not_among(finished: &[u32], film: &Film) -> Vec<u32> {
    (film
        .numbers()
        .filter(|number| finished.binary_search(number).is_err()))
    .collect()
}

/// In order.
fn finished(folder: &Path, film: &Film) -> anyhow::Result<Vec<u32>> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    let mut finished = Vec::new();
    for entry in
        entries.with_context(|| format!("cannot use {} as a folder of frames", folder.display()))?
    {
        let path = entry?.path();
        let Some(number) = path
            .file_name()
            .and_then(|name| keys::number_of_file(film, name.to_str()?))
        else {
            continue;
        };
        let refusal = || {
            format!(
                "{} is not a frame of this film; use an empty folder, or remove it",
                path.display()
            )
        };
        if is_finished(&path, film, number).with_context(refusal)? {
            finished.push(number);
        }
    }
    finished.sort_unstable();
    Ok(finished)
}

pub fn frame_path(folder: &Path, film: &Film, number: u32) -> PathBuf {
    folder.join(keys::frame_file(film, number))
}

/// False for this film's own frame, cut short by a power failure or a copy.
fn is_finished(path: &Path, film: &Film, number: u32) -> anyhow::Result<bool> {
    let Ok(wanted) = film.frame(number) else {
        bail!("the film has no frame {number}");
    };
    let (start, end) = ends_of(path)?;
    if start.is_empty() || carried::ends_before_its_manifest(&start, &end) {
        return Ok(false);
    }
    ensure!(carried::frame(&start)? == wanted, "it shows another scene");
    let length = path.metadata()?.len();
    Ok(carried::is_whole(&wanted.image, &start, &end, length))
}

fn ends_of(path: &Path) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let (mut file, mut start, mut end) = (File::open(path)?, Vec::new(), Vec::new());
    (&file).take(HEADER_BYTES).read_to_end(&mut start)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(END_BYTES),
    ))?;
    file.read_to_end(&mut end)?;
    Ok((start, end))
}
