//! What `-o` names.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use quatfarm_scene::{Film, Format};
use quatfarm_store::Output;

use crate::{flags::wrong_call, video::Video};

/// Leaves room for the hash within a file system's 255 bytes.
const NAME_CHARS: usize = 200;
const KNOWN_EXTENSIONS: &str = "png exr \
    apng avif bmp dds dng dpx eps gif hdr heic heif ico j2k jp2 jpe jpeg jpg jxl pam pbm pdf pfm pgm pnm ppm ps psd qoi \
    raw svg tga tif tiff webp xcf \
    avi flv m4v mkv mov mp4 mpeg mpg ogv webm wmv \
    3ds 3mf abc blend dae fbx glb gltf obj ply pov stl usd usda usdz vdb \
    csv gz htm html json md tar toml txt xml yaml yml zip";

fn extension_of(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The format that a file's name asks for.
pub fn format_named_by(path: &Path) -> Option<Format> {
    Format::of_extension(&extension_of(path)).filter(|_| !names_a_folder(path))
}

/// Where a render's files are written, and what becomes of them.
pub struct Place {
    /// A still's file or a film's folder.
    pub path: PathBuf,
    video: Option<Video>,
}

impl Place {
    /// `alone`: no other render shares `-o`.
    pub fn new(
        requested: Option<&Path>,
        name: &str,
        hash: &str,
        film: &Film,
        alone: bool,
    ) -> anyhow::Result<Self> {
        let is_a_video =
            |path: &&Path| !film.is_still() && extension_of(path) == "mp4" && !names_a_folder(path);
        let video = requested
            .filter(is_a_video)
            .map(|path| Video::new(path, film))
            .transpose()?;
        let path = match &video {
            Some(video) => video.frames.clone(),
            None => path_for(
                requested,
                format!("{name:.NAME_CHARS$}-{hash}"),
                film,
                alone,
            )?,
        };
        Ok(Self { path, video })
    }

    pub fn is_a_video(&self) -> bool {
        self.video.is_some()
    }

    /// Once every file is there. It prints the result's path, for scripts, unless standard output carries the picture itself.
    pub fn finish(&self, film: &Film) -> anyhow::Result<()> {
        let path = self
            .video
            .as_ref()
            .map_or(Ok(&*self.path), |video| video.encode(film))?;
        if !Output::is_a_stream(path) {
            writeln!(io::stdout(), "{}", path.display())?;
        }
        Ok(())
    }
}

/// Unless `-o` names it, it is named by the resource and the hash.
fn path_for(
    requested: Option<&Path>,
    stem: String,
    film: &Film,
    alone: bool,
) -> anyhow::Result<PathBuf> {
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
    let extension = extension_of(path);
    let is_taken =
        KNOWN_EXTENSIONS.split(' ').any(|known| known == extension) && !names_a_folder(path);
    let own = film.first().image.extension();
    match film.is_still() {
        true if is_taken && extension != own => Err(wrong_call(format!(
            "-o {}: the picture is a .{own} file",
            path.display()
        ))),
        false if is_taken || path == Path::new("-") => Err(wrong_call(format!(
            "-o {}: a film is a folder of .{own} frames, or an .mp4 file",
            path.display()
        ))),
        _ => Ok(()),
    }
}

pub fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}
