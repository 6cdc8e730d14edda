//! One file's bytes. A connection that breaks goes on from where it was, and for a large file so does a later run.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail};
use futures::StreamExt;
use indicatif::ProgressBar;
use quatfarm_codec::Inspection;
use quatfarm_protocol::ResultId;
use quatfarm_store::Output;
use tokio::time::timeout;

use crate::results::Source;

const LARGE_BYTES: u64 = 16 << 20;
const STALL: Duration = Duration::from_secs(60);
const MOST_BREAKS_IN_A_ROW: u32 = 3;

pub struct Transfer {
    pub inspection: Inspection,
    sink: Sink,
}

enum Sink {
    Small(Output),
    /// It waits under another name until it is whole.
    Large {
        file: File,
        part: PathBuf,
        path: PathBuf,
    },
}

impl Transfer {
    pub async fn run(
        source: &Source,
        id: &ResultId,
        file: &str,
        path: &Path,
        bar: &ProgressBar,
    ) -> anyhow::Result<Self> {
        let real_path = path.canonicalize().unwrap_or(path.into());
        let part = real_path.with_added_extension(format!("{}.part", id.hash));
        let mut received = part.metadata().map_or(0, |found| found.len());
        let (left, mut pieces) = source.read(id, file, received).await?;
        let (length, mut breaks) = (received + left, 0);
        let mut inspection = Inspection::new(length);
        let mut sink = if length < LARGE_BYTES && received == 0 || Output::is_a_stream(path) {
            Sink::Small(Output::create(path)?)
        } else {
            fs::create_dir_all(part.parent().unwrap_or(&part))?;
            let mut file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&part)
                .with_context(|| format!("cannot write {}", part.display()))?;
            file.try_lock()
                .context("another process is downloading it")?;
            io::copy(&mut file, &mut inspection)?;
            Sink::Large {
                file,
                part,
                path: real_path,
            }
        };
        bar.set_length(length);
        while received < length {
            bar.set_position(received);
            match timeout(STALL, pieces.next()).await {
                Ok(Some(Ok(bytes))) => {
                    inspection.feed(&bytes);
                    match &mut sink {
                        Sink::Small(output) => output.write(&bytes)?,
                        Sink::Large { file, .. } => file.write_all(&bytes)?,
                    }
                    (received, breaks) = (received + bytes.len() as u64, 0);
                }
                _ if breaks == MOST_BREAKS_IN_A_ROW => bail!("the download keeps breaking off"),
                _ => (pieces, breaks) = (source.read(id, file, received).await?.1, breaks + 1),
            }
        }
        Ok(Self { inspection, sink })
    }

    pub fn finish(self) -> anyhow::Result<()> {
        match self.sink {
            Sink::Small(output) => output.finish(),
            Sink::Large { file, part, path } => file
                .sync_all()
                .and_then(|()| fs::rename(part, &path))
                .with_context(|| format!("cannot write {}", path.display())),
        }
    }

    pub fn discard(self) {
        if let Sink::Large { part, .. } = self.sink {
            let _ = fs::remove_file(part);
        }
    }
}
