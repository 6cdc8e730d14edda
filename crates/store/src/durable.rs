//! The one way to write a file: it appears whole or not at all, also after a kill or a power failure.

#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;

const WRITE_BACK_BYTES: u64 = 256 << 10;
const UNCACHE_BYTES: u64 = 16 << 20;

/// Dropping it leaves nothing. Its calls block.
pub struct DurableFile {
    file: AtomicWriteFile,
    draft: PathBuf,
    path: PathBuf,
    written: u64,
}

impl DurableFile {
    /// Where a file system has no files without a name, a kill leaves one beside `draft`, which may be `path` itself.
    pub fn create(draft: PathBuf, path: PathBuf) -> io::Result<Self> {
        let file = with_parents(&draft, || AtomicWriteFile::open(&draft))?;
        Ok(Self {
            file,
            draft,
            path,
            written: 0,
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.commit()?;
        if self.draft != self.path {
            with_parents(&self.path, || fs::rename(&self.draft, &self.path))?;
        }
        Ok(())
    }

    /// With one sync and not three, where it can. A power failure may then take the name away,
    /// until [`sync_folders`].
    pub fn finish_quickly(self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{AtFlags, CWD, linkat};
            self.file.sync_data()?;
            let unnamed = format!("/proc/self/fd/{}", self.file.as_raw_fd());
            let link = || {
                Ok(linkat(
                    CWD,
                    &unnamed,
                    CWD,
                    &self.path,
                    AtFlags::SYMLINK_FOLLOW,
                )?)
            };
            // It fails where the name is taken, or the file system has no links.
            if with_parents(&self.path, link).is_ok() {
                return Ok(());
            }
        }
        self.finish()
    }
}

impl Write for DurableFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (length, before) = (self.file.write(bytes)?, self.written);
        self.written += length as u64;
        let passed = |step| before / step < self.written / step;
        if passed(WRITE_BACK_BYTES) {
            start_write_back(&self.file, passed(UNCACHE_BYTES));
        }
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Only hints, which leave little for the last sync to wait for. A failure shows there. Reusing the
/// cached pages that are on the disk is far quicker than growing the cache by a whole image.
fn start_write_back(_file: &File, _uncache: bool) {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: it takes plain integers, and the descriptor is open.
        unsafe { libc::sync_file_range(_file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
        if _uncache {
            let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
        }
    }
}

/// Syncs each folder from the one that holds `file` up to `root`.
pub fn sync_folders(file: &Path, root: &Path) -> io::Result<()> {
    // Windows neither needs it nor opens a folder as a file.
    let folders =
        (file.ancestors().skip(1)).take_while(|folder| cfg!(unix) && folder.starts_with(root));
    folders
        .map(File::open)
        .try_for_each(|folder| folder?.sync_all())
}

fn with_parents<T>(path: &Path, action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    action().or_else(|_| fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| action()))
}
