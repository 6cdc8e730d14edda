//! Writes an image into a folder. object_store would sync five times for each frame, and leave all of a
//! large image to be synced at the end.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};

use crate::{StoreError, patience::Patience};

const SYNC_EVERY_BYTES: usize = 16 << 20;

/// Writes `chunks` to `draft`, and then moves it to `path`.
pub async fn write_file(
    draft: PathBuf,
    path: PathBuf,
    mut chunks: impl Stream<Item = Result<Vec<Bytes>, StoreError>> + Unpin,
    patience: &Patience,
) -> Result<(), StoreError> {
    // `None` says that the file is whole. Without it, the draft is dropped.
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<Option<Vec<Bytes>>>(1);
    let writing = tokio::task::spawn_blocking(move || {
        let mut draft = Draft::create(draft)?;
        loop {
            match receiver.blocking_recv() {
                Some(Some(chunks)) => draft.append(&chunks)?,
                Some(None) => return draft.commit(&path),
                None => return Ok(()),
            }
        }
    });
    loop {
        let more = chunks.try_next().await?;
        let is_last = more.is_none();
        if patience.watch(sender.send(more)).await.is_err() || is_last {
            break;
        }
    }
    Ok(patience.watch(writing).await.map_err(io::Error::from)??)
}

/// A file beside the segments, so that a kill leaves nothing among the images. Its calls block.
struct Draft {
    file: Arc<File>,
    path: PathBuf,
    unsynced_bytes: usize,
    syncer: Option<Syncer>,
}

/// Syncs on a thread of its own while the rest is written.
struct Syncer {
    wake: mpsc::SyncSender<()>,
    thread: std::thread::JoinHandle<io::Result<()>>,
}

impl Draft {
    fn create(path: PathBuf) -> io::Result<Self> {
        let file = with_parents(&path, || File::create(&path))?;
        Ok(Self {
            file: Arc::new(file),
            path,
            unsynced_bytes: 0,
            syncer: None,
        })
    }

    fn append(&mut self, chunks: &[Bytes]) -> io::Result<()> {
        for chunk in chunks {
            (&*self.file).write_all(chunk)?;
            self.unsynced_bytes += chunk.len();
        }
        if self.unsynced_bytes >= SYNC_EVERY_BYTES {
            self.unsynced_bytes = 0;
            let syncer = self.syncer.get_or_insert_with(|| {
                let ((wake, wakes), file) = (mpsc::sync_channel(1), self.file.clone());
                Syncer {
                    wake,
                    thread: std::thread::spawn(move || {
                        wakes
                            .iter()
                            .try_for_each(|()| file.sync_data().map(|()| uncache(&file)))
                    }),
                }
            });
            // If it is busy or has failed, `commit` makes up for it.
            let _ = syncer.wake.try_send(());
        }
        Ok(())
    }

    /// The new name outlasts a power failure only after [`sync_folders`].
    fn commit(mut self, to: &Path) -> io::Result<()> {
        // A failed sync is reported only once, so the thread's word counts.
        if let Some(Syncer { wake, thread }) = self.syncer.take() {
            drop(wake);
            thread.join().expect("syncing does not panic")?;
        }
        self.file.sync_data()?;
        with_parents(to, || fs::rename(&self.path, to))
    }
}

impl Drop for Draft {
    /// A draft that has filled the disk must not keep it full.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Frees the cached pages that are on the disk. Reusing them is far quicker than growing the cache
/// by a second copy of the image, and leaves the segments in it.
fn uncache(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

/// Syncs each folder from the one that holds `file` up to `root`.
pub fn sync_folders(file: &Path, root: &Path) -> io::Result<()> {
    // Windows neither needs it nor opens a folder as a file.
    let folders = file
        .ancestors()
        .skip(1)
        .take_while(|folder| cfg!(unix) && folder.starts_with(root));
    folders
        .map(File::open)
        .try_for_each(|folder| folder?.sync_all())
}

fn with_parents<T>(path: &Path, action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    action().or_else(|_| fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| action()))
}
