//! What `-o` names.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use quatfarm_scene::Film;

use crate::flags::wrong_call;

/// Leaves room for the hash within a file system's 255 bytes.
const NAME_CHARS: usize = 200;
const KNOWN_EXTENSIONS: [&str; 16] = [
    "bmp", "exr", "gif", "jpeg", "jpg", "json", "mkv", "mov", "mp4", "png", "tif", "tiff", "webm",
    "webp", "yaml", "yml",
];

/// A still's file or a film's folder. Unless `-o` names it, it is named by the resource and the hash.
/// `alone`: no other render shares `-o`.
pub fn place_for(
    requested: Option<&Path>,
    name: &str,
    film: &Film,
    alone: bool,
) -> anyhow::Result<PathBuf> {
    let stem = format!("{name:.NAME_CHARS$}-{}", film.hash());
    let own_name = if film.is_still() {
        format!("{stem}.{}", film.first().image.extension())
    } else {
        stem
    };
    match requested {
        Some(path) if alone && !(film.is_still() && names_a_folder(path)) => {
            check_name(path, film).map(|()| path.to_owned())
        }
        Some(folder) => Ok(folder.join(own_name)),
        None => Ok(own_name.into()),
    }
}

/// A name that promises another format is a mistake, and may be the manifest's own.
fn check_name(path: &Path, film: &Film) -> anyhow::Result<()> {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_taken = KNOWN_EXTENSIONS.contains(&extension.as_str()) && !path.is_dir();
    let own = film.first().image.extension();
    match film.is_still() {
        true if is_taken && extension != own => Err(wrong_call(format!(
            "-o {}: the picture is a .{own} file",
            path.display()
        ))),
        false if is_taken || path == Path::new("-") => Err(wrong_call(format!(
            "-o {}: a film is a folder of .{own} frames, from which ffmpeg makes a video",
            path.display()
        ))),
        _ => Ok(()),
    }
}

pub fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Prints a finished file's or folder's path, for scripts, unless standard output carries the picture itself.
pub fn announce(path: &Path) -> anyhow::Result<()> {
    if path != Path::new("-") && !path.starts_with("/dev") {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}
