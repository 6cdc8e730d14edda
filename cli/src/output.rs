//! Where a picture goes on this machine. A file appears whole or not at all.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;

/// Leaves room for the hash within a file system's 255 bytes.
const NAME_CHARS: usize = 200;

/// `-o` names a file, or a folder in which the file is named by the resource and the scene's hash.
pub fn path_for(requested: Option<&Path>, name: &str, hash: &str) -> PathBuf {
    let own_name = format!(
        "{}-{hash}.png",
        &name[..name.floor_char_boundary(NAME_CHARS)]
    );
    match requested {
        Some(path) if names_a_folder(path) => path.join(own_name),
        Some(path) => path.to_owned(),
        None => own_name.into(),
    }
}

pub fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

pub enum Output {
    /// It takes its place in `finish`. Dropping it leaves nothing.
    Draft(AtomicWriteFile),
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
        AtomicWriteFile::open(path).map(Self::Draft)
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Draft(draft) => draft.commit(),
            Self::Stream(mut stream) => stream.flush(),
        }
    }

    fn sink(&mut self) -> &mut dyn Write {
        match self {
            Self::Draft(draft) => draft,
            Self::Stream(stream) => stream,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink().flush()
    }
}

/// Prints a finished file's path, for scripts, unless standard output carries the picture itself.
pub fn announce(path: &Path) -> anyhow::Result<()> {
    if path.is_file() && !path.starts_with("/dev") {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}
