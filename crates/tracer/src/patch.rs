//! Cuts rows into rectangles, and traces them on the current thread pool.

use std::time::{Duration, Instant};

use quatfarm_scene::{Frame, Region, Rows};
use rayon::prelude::*;

use crate::{TraceError, Traced};

/// A rectangle of the picture.
pub struct Patch<'a> {
    pub left: u32,
    pub right: u32,
    pub top: u32,
    /// From the top row down.
    pub lines: Vec<&'a mut [u8]>,
}

impl Patch<'_> {
    pub fn bottom(&self) -> u32 {
        self.top + self.lines.len() as u32
    }

    pub fn fill(&mut self, pixel: &[u8]) {
        let line = pixel.repeat((self.right - self.left) as usize);
        for part in &mut self.lines {
            part.copy_from_slice(&line);
        }
    }
}

/// Traces `rows` of the file. `trace` fills one patch and says whether a ray hit.
pub fn trace_all(
    frame: &Frame,
    rows: Rows,
    [patch_width, patch_height]: [u32; 2],
    trace: impl Fn(Patch) -> Result<bool, TraceError> + Sync,
) -> Result<Traced, TraceError> {
    let Region {
        left, top, width, ..
    } = frame.image.output();
    let (rows, row_bytes) = (rows.shifted_down(top), frame.image.row_bytes() as usize);
    let mut bytes = vec![0; row_bytes * rows.len() as usize];
    let mut lines = bytes.chunks_mut(row_bytes);
    let mut patches = Vec::new();
    let strips: Vec<Rows> = match rows.len() <= patch_height {
        true => vec![rows],
        false => rows.tiles(patch_height).collect(),
    };
    for strip in strips {
        let first = patches.len();
        // Columns are cut as rows are, on the picture's own grid.
        let columns = Rows::new(left, left + width).tiles(patch_width);
        patches.extend(columns.map(|columns| Patch {
            left: columns.start,
            right: columns.end,
            top: strip.start,
            lines: Vec::with_capacity(strip.len() as usize),
        }));
        for mut line in lines.by_ref().take(strip.len() as usize) {
            for patch in &mut patches[first..] {
                let length = (patch.right - patch.left) * frame.image.pixel_bytes();
                patch.lines.extend(line.split_off_mut(..length as usize));
            }
        }
    }
    let timed = |patch| {
        let start = Instant::now();
        Ok((trace(patch)?, start.elapsed()))
    };
    let (hit, time) = (patches.into_par_iter().with_max_len(1).map(timed)).try_reduce(
        || (false, Duration::ZERO),
        |a, b| Ok((a.0 || b.0, a.1 + b.1)),
    )?;
    Ok(Traced {
        bytes,
        hit,
        time,
        read_back: Duration::ZERO,
    })
}
