//! Cuts rows into rectangles, and traces them on the current thread pool.

use std::time::Instant;

use quatfarm_scene::{Frame, Rows};
use rayon::prelude::*;

use crate::{Cancelled, Traced};

/// A rectangle of the image. Its left edge is a multiple of the patch width.
pub struct Patch<'a> {
    pub left: u32,
    pub top: u32,
    /// Three bytes per pixel, from the top row down.
    pub lines: Vec<&'a mut [u8]>,
}

impl Patch<'_> {
    pub fn right(&self) -> u32 {
        self.left + self.lines[0].len() as u32 / 3
    }

    pub fn bottom(&self) -> u32 {
        self.top + self.lines.len() as u32
    }

    pub fn fill(&mut self, color: [u8; 3]) {
        let (first, rest) = self.lines.split_first_mut().expect("a patch has a line");
        first.as_chunks_mut().0.fill(color);
        for line in rest {
            line.copy_from_slice(first);
        }
    }
}

/// Fills `rgb` with `rows`. `trace` fills one patch and says whether a ray hit.
pub fn trace_all(
    frame: &Frame,
    rows: Rows,
    [patch_width, patch_height]: [u32; 2],
    rgb: &mut [u8],
    trace: impl Fn(Patch) -> Result<bool, Cancelled> + Sync,
) -> Result<Traced, Cancelled> {
    let width = frame.image.width;
    assert_eq!(rgb.len(), 3 * width as usize * rows.len() as usize);
    let mut lines = rgb.chunks_mut(3 * width as usize);
    let mut patches = Vec::new();
    let strips: Vec<Rows> = match rows.len() <= patch_height {
        true => vec![rows],
        false => rows.tiles(patch_height).collect(),
    };
    for strip in strips {
        let first = patches.len();
        patches.extend((0..width).step_by(patch_width as usize).map(|left| Patch {
            left,
            top: strip.start,
            lines: Vec::with_capacity(strip.len() as usize),
        }));
        for line in lines.by_ref().take(strip.len() as usize) {
            let parts = line.chunks_mut(3 * patch_width as usize);
            for (patch, part) in patches[first..].iter_mut().zip(parts) {
                patch.lines.push(part);
            }
        }
    }
    patches
        .into_par_iter()
        .with_max_len(1)
        .map(|patch| {
            let start = Instant::now();
            let hit = trace(patch)?;
            let time = start.elapsed();
            Ok(Traced { hit, time })
        })
        .try_reduce(Traced::default, |a, b| {
            Ok(Traced {
                hit: a.hit || b.hit,
                time: a.time + b.time,
            })
        })
}
