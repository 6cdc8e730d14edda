//! Where a picture goes on this machine. A file appears whole or not at all.

#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;
use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;
use quatfarm_scene::Film;

use crate::flags::wrong_call;

/// Leaves room for the hash within a file system's 255 bytes.
const NAME_CHARS: usize = 200;
const WRITE_BACK_BYTES: usize = 256 << 10;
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

pub enum Output {
    /// It takes its place in `finish`. Dropping it leaves nothing.
    Draft {
        file: AtomicWriteFile,
        cached_bytes: usize,
    },
    /// Standard output, a pipe or a device, which a rename would replace.
    Stream(Box<dyn Write + Send>),
}

impl Output {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(Self::Stream(Box::new(
                File::options().write(true).open(path)?,
            )));
        }
        // Through a symbolic link, as a plain write would go.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        AtomicWriteFile::open(path).map(|file| Self::Draft {
            file,
            cached_bytes: 0,
        })
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Draft { file, .. } => file.commit(),
            Self::Stream(mut stream) => stream.flush(),
        }
    }

    /// For a frame that more will follow. A new one gets its name in one step, with one sync and
    /// not three. A power failure may take the name away, and resuming then makes the frame again.
    pub fn finish_frame(self, _path: &Path) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if let Self::Draft { file, .. } = &self {
            use rustix::fs::{AtFlags, CWD, linkat};
            file.sync_data()?;
            let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
            // It fails where the name is taken, or the file system has no links.
            if linkat(CWD, unnamed, CWD, _path, AtFlags::SYMLINK_FOLLOW).is_ok() {
                return Ok(());
            }
        }
        self.finish()
    }

    fn sink(&mut self) -> &mut dyn Write {
        match self {
            Self::Draft { file, .. } => file,
            Self::Stream(stream) => stream,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.sink().write(bytes)?;
        if let Self::Draft { file, cached_bytes } = self {
            *cached_bytes += written;
            if *cached_bytes >= WRITE_BACK_BYTES {
                *cached_bytes = 0;
                start_write_back(file);
            }
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink().flush()
    }
}

/// Only a hint, which leaves little for `finish` to wait for. A failure shows there.
fn start_write_back(_file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes plain integers, and the descriptor is open.
    unsafe {
        libc::sync_file_range(_file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Prints a finished file's or folder's path, for scripts, unless standard output carries the picture itself.
pub fn announce(path: &Path) -> anyhow::Result<()> {
    if path != Path::new("-") && !path.starts_with("/dev") {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}
