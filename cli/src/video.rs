//! Makes an MP4 of a film's frames, through the user's ffmpeg.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use quatfarm_scene::{Film, Format};
use quatfarm_store::{Output, frame_folder::frame_path};

use crate::flags::wrong_call;

/// The frames' colours are sRGB. Untagged, ffmpeg would use BT.601's matrix, and players assume BT.709's.
const ENCODING: &str = "-c:v libx264 -crf 16 -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 \
    -color_range tv -movflags +faststart";
const TO_VIDEO_COLORS: &str =
    "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_int,format=yuv420p";
/// libx264 refuses more.
const LONGEST_SIDE: u32 = 16_384;
const DRAFT: &str = "draft.mp4";

pub struct Video {
    path: PathBuf,
    /// Beside it, and kept until the video is whole, so that a second run resumes.
    pub frames: PathBuf,
}

fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error"]).stdin(Stdio::null());
    command
}

impl Video {
    /// Whatever would stop it is found now, before any frame is made.
    pub fn new(path: &Path, film: &Film) -> anyhow::Result<Self> {
        let (image, output) = (&film.first().image, film.first().image.output());
        if image.format != Format::Png
            || image.alpha
            || output.width.max(output.height) > LONGEST_SIDE
        {
            return Err(wrong_call(format!(
                "-o {}: a video takes PNG frames with no alpha, of up to {LONGEST_SIDE} pixels a side; name a folder for these",
                path.display()
            )));
        }
        let encoders = ffmpeg().arg("-encoders").output().context(
            "a video needs ffmpeg on the path; install it, or name a folder for the frames",
        )?;
        ensure!(
            String::from_utf8_lossy(&encoders.stdout).contains("libx264"),
            "this ffmpeg has no libx264; install one that has, or name a folder for the frames"
        );
        Ok(Self {
            path: path.into(),
            frames: path.with_extension(format!("{}.frames", film.hash())),
        })
    }

    /// Returns its path, once the frames are gone.
    pub fn encode(&self, film: &Film) -> anyhow::Result<&Path> {
        // Players need even sides, so an odd one gets its last row or column twice.
        let output = film.first().image.output();
        let [right, bottom] = [output.width % 2, output.height % 2];
        let filters = format!(
            "pad=iw+{right}:ih+{bottom},fillborders=right={right}:bottom={bottom}:mode=smear,{TO_VIDEO_COLORS}"
        );
        let (fps, first, count) = (film.fps(), film.numbers().start().to_owned(), film.count());
        let arguments = format!(
            "-y -framerate {fps} -start_number {first} -i frame-%05d.png -frames:v {count} -vf {filters} {ENCODING} {DRAFT}"
        );
        // From within the folder, since ffmpeg would read a % or a : in its name as its own.
        let ended = ffmpeg()
            .current_dir(&self.frames)
            .args(arguments.split_whitespace())
            .output()?;
        ensure!(
            ended.status.success(),
            "ffmpeg did not finish, and the frames wait in {} for another run: {}",
            self.frames.display(),
            String::from_utf8_lossy(&ended.stderr).trim()
        );

        let (mut draft, mut video) = (
            BufReader::new(File::open(self.frames.join(DRAFT))?),
            Output::create(&self.path)?,
        );
        while let bytes @ [_, ..] = draft.fill_buf()? {
            video.write(bytes)?;
            let length = bytes.len();
            draft.consume(length);
        }
        video.finish()?;
        let frames = film
            .numbers()
            .map(|number| frame_path(&self.frames, film, number));
        frames
            .chain([self.frames.join(DRAFT)])
            .try_for_each(fs::remove_file)?;
        // It stays if it holds anything else.
        let _ = fs::remove_dir(&self.frames);
        Ok(&self.path)
    }
}
