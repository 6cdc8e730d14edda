//! Cuts rows into rectangles or runs, and traces them on the current thread pool.

use std::time::Instant;

use quatfarm_scene::{Frame, Region, Rows};
use rayon::prelude::*;

use crate::{Cancelled, Traced, develop::Gathered};

/// A rectangle of the image.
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

/// Fills `rgb` with `rows` of the file. `trace` fills one patch and says whether a ray hit.
pub fn trace_all(
    frame: &Frame,
    rows: Rows,
    [patch_width, patch_height]: [u32; 2],
    rgb: &mut [u8],
    trace: impl Fn(Patch) -> Result<bool, Cancelled> + Sync,
) -> Result<Traced, Cancelled> {
    let Region {
        left, top, width, ..
    } = frame.image.output();
    let rows = rows.shifted_down(top);
    assert_eq!(rgb.len(), 3 * width as usize * rows.len() as usize);
    let mut lines = rgb.chunks_mut(3 * width as usize);
    let mut patches = Vec::new();
    let strips: Vec<Rows> = match rows.len() <= patch_height {
        true => vec![rows],
        false => rows.tiles(patch_height).collect(),
    };
    for strip in strips {
        let first = patches.len();
        patches.extend(
            (left..left + width)
                .step_by(patch_width as usize)
                .map(|left| Patch {
                    left,
                    top: strip.start,
                    lines: Vec::with_capacity(strip.len() as usize),
                }),
        );
        for line in lines.by_ref().take(strip.len() as usize) {
            let parts = line.chunks_mut(3 * patch_width as usize);
            for (patch, part) in patches[first..].iter_mut().zip(parts) {
                patch.lines.push(part);
            }
        }
    }
    in_parallel(patches, trace)
}

/// Fills `gathered` with `rows` of the file. `gather` fills one run of pixels, given their places in the picture.
pub fn gather_all(
    frame: &Frame,
    rows: Rows,
    run_length: usize,
    gathered: &mut [Gathered],
    gather: impl Fn(&[[u32; 2]], &mut [Gathered]) -> Result<(), Cancelled> + Sync,
) -> Result<Traced, Cancelled> {
    let Region {
        left, top, width, ..
    } = frame.image.output();
    let width = width as usize;
    assert_eq!(gathered.len(), width * rows.len() as usize);
    let place = |index: usize| {
        [
            left + (index % width) as u32,
            top + rows.start + (index / width) as u32,
        ]
    };
    let runs = gathered.chunks_mut(run_length).enumerate().collect();
    in_parallel(runs, |(number, run): (usize, &mut [Gathered])| {
        let places: Vec<_> = (number * run_length..).take(run.len()).map(place).collect();
        gather(&places, run)?;
        Ok(run.iter().any(|pixel| pixel.hits > 0.0))
    })
}

fn in_parallel<Part: Send>(
    parts: Vec<Part>,
    trace: impl Fn(Part) -> Result<bool, Cancelled> + Sync,
) -> Result<Traced, Cancelled> {
    parts
        .into_par_iter()
        .with_max_len(1)
        .map(|part| {
            let start = Instant::now();
            let hit = trace(part)?;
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
