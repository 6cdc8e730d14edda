//! Packs rows of frames into batches, and has a batch done again if the driver cut it short.

use std::time::{Duration, Instant};

use quatfarm_scene::{Frame, Rows};

use super::{
    Gpu, Shader, catching,
    kernel::{Kernel, Paces},
    layout::{BLOCK_BYTES, MOST_STRIPS, Strip},
    pace::Pace,
    session::{COUNTS_BYTES, Memory, Session, Stop},
    strip::{Kind, blocks_of},
};
use crate::{TraceError, Traced, sampling::BLOCK_PIXELS};

/// Far under any watchdog's patience, and short enough that a desktop stays usable.
pub const SUBMISSION_TIME: Duration = Duration::from_millis(30);
/// A batch's rows all come back at its end. It should take about this many submissions' time.
const BATCH_SUBMISSIONS: u32 = 8;
/// Any GPU runs this many threads at once, so fewer would end no sooner.
const LEAST_THREADS: u32 = 1 << 12;
/// These keep every buffer within 128 MiB, and every dispatch within 65,535 groups, which all adapters allow.
const MOST_THREADS: u32 = 1 << 20;
const MOST_BLOCKS: u32 = 120_000;
const MOST_BYTES: u64 = 24 << 20;
/// For a very fast GPU. It is still within 65,535 groups.
const MOST_QUICK_THREADS: u32 = 8_000_000;
/// In any one buffer.
const MOST_BYTES_PER_THREAD: u64 = 128;
/// The simulation's sums must fit in 32 bits.
const MOST_COUNTED_THREADS: u32 = 1 << 16;
const MOST_CUTS_IN_A_ROW: u32 = 5;

/// One host thread's way to a GPU. Two keep it busy: one waits for counts while the other's work runs.
pub struct Batches<'a> {
    session: Session<'a>,
    /// The paces were learnt on this kind.
    kind: Option<Kind>,
    paces: Paces,
    blocks: Pace,
}

impl<'a> Batches<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let (paces, blocks) = first_paces(gpu);
        Self {
            session: Session::new(gpu),
            kind: None,
            paces,
            blocks,
        }
    }

    /// How many of the first of `pieces` make the next batch: at least one, if there is any.
    pub fn takes<'b>(&self, pieces: impl Iterator<Item = (&'b Frame, Rows)>) -> usize {
        let (mut first_kinds, mut blocks, mut bytes) = (None, 0, 0);
        let room = largest_buffer(self.session.gpu) / BLOCK_BYTES;
        let fits = |&(frame, rows): &(&Frame, Rows)| {
            blocks += blocks_of(frame, rows).element_product();
            bytes += frame.image.line_bytes() * u64::from(rows.len());
            let kinds = (
                frame.blend().is_some(),
                Vec::from_iter(frame.sharp_frames().map(Kind::of)),
            );
            let Some(first) = &first_kinds else {
                first_kinds = Some(kinds);
                return true;
            };
            *first == kinds
                && self.kind == Some(kinds.1[0])
                && blocks <= self.blocks.size()
                && stored_blocks(frame, blocks) <= room
                && bytes <= MOST_BYTES
        };
        pieces.take(MOST_STRIPS).take_while(fits).count()
    }

    /// `pieces` are as many as [`Batches::takes`] allows, each of at most 4 rows or half a million pixels.
    /// It stops soon after `is_wanted` turns false.
    pub fn trace(
        &mut self,
        pieces: &[(&Frame, Rows)],
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Vec<Traced>, TraceError> {
        let (gpu, kind) = (self.session.gpu, Kind::of(pieces[0].0.first_sharp()));
        if self.kind.replace(kind) != Some(kind) {
            (self.paces, self.blocks) = first_paces(gpu);
        }
        for _ in 0..MOST_CUTS_IN_A_ROW {
            gpu.check()?;
            match gpu.sound(catching(|| self.attempt(kind, pieces, is_wanted)))? {
                Ok(traced) => return Ok(traced),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::CutShort) => {
                    tracing::warn!(
                        "{} cut a dispatch short; it is done again, smaller",
                        gpu.name()
                    );
                    for pace in [
                        &mut self.paces.cones,
                        &mut self.paces.samples,
                        &mut self.blocks,
                    ] {
                        pace.retreat();
                    }
                }
            }
        }
        gpu.sound(Err(
            "it keeps reporting work as done that it did not finish",
        ))
    }

    fn attempt(
        &mut self,
        kind: Kind,
        pieces: &[(&Frame, Rows)],
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Vec<Traced>, Stop> {
        let mut strips: Vec<_> = pieces
            .iter()
            .map(|&(frame, rows)| Strip::new(frame, rows))
            .collect();
        let (mut blocks, mut words) = (0, 0);
        for (strip, &(frame, rows)) in strips.iter_mut().zip(pieces) {
            strip.firsts = [blocks, words];
            blocks += blocks_of(frame, rows).element_product();
            words += (strip.line_bytes * rows.len()).div_ceil(4);
        }
        let mut developed = words;
        for strip in &mut strips {
            strip.first_developed = developed;
            developed += strip.extent.element_product() * strip.channel_count;
        }
        let session = &mut self.session;
        session.reserve(Memory::Tally, COUNTS_BYTES + 8 * u64::from(blocks));
        session.reserve(
            Memory::Blocks,
            BLOCK_BYTES * stored_blocks(pieces[0].0, blocks),
        );
        session.reserve(Memory::Output, 4 * u64::from(developed));
        session.begin(&strips, words);

        let mut kernel = Kernel::new(
            session,
            &mut self.paces,
            is_wanted,
            kind,
            [strips.len() as u32, blocks],
        );
        let exposures = pieces[0].0.exposures();
        if exposures.is_empty() {
            kernel.trace()?;
        }
        for (number, first) in exposures.iter().enumerate() {
            let of_each = pieces.iter().zip(&strips).map(|(&(frame, rows), blend)| {
                let exposure = &frame.exposures()[number];
                Strip {
                    firsts: blend.firsts,
                    weight: exposure.weight as f32,
                    ..Strip::new(&exposure.frame, rows)
                }
            });
            kernel.expose(
                number as u32,
                Kind::of(&first.frame),
                &Vec::from_iter(of_each),
            )?;
        }
        let (mut traced, blends) = (Vec::new(), exposures.first().map(|_| &strips[..]));
        kernel.develop(blends, words, |output| {
            traced.extend(strips.iter().map(|strip| {
                let (start, length) = (Instant::now(), strip.line_bytes * strip.extent.y);
                let bytes = output[4 * strip.firsts[1] as usize..][..length as usize].to_vec();
                Traced {
                    bytes,
                    read_back: start.elapsed(),
                    ..Traced::default()
                }
            }));
        })?;
        let time = kernel.time;
        self.blocks.note(blocks, time);
        for ((traced, strip), hits) in traced.iter_mut().zip(&strips).zip(session.counts.hits) {
            let pixels = f64::from(strip.extent.element_product());
            traced.time = time.mul_f64(pixels / f64::from(blocks) / BLOCK_PIXELS as f64);
            traced.hit = hits != 0;
        }
        Ok(traced)
    }
}

/// A blend's sums take as many again.
fn stored_blocks(frame: &Frame, blocks: u32) -> u64 {
    u64::from(blocks) << u32::from(frame.blend().is_some())
}

/// Buffers grow in powers of two.
fn largest_buffer(gpu: &Gpu) -> u64 {
    let limits = gpu.device.limits();
    1 << (limits
        .max_buffer_size
        .min(limits.max_storage_buffer_binding_size))
    .ilog2()
}

fn first_paces(gpu: &Gpu) -> (Paces, Pace) {
    let fitting = largest_buffer(gpu) / MOST_BYTES_PER_THREAD;
    let pace = |most| Pace::new(LEAST_THREADS, most, gpu.submission_time);
    let threads = match gpu.program.shader {
        Shader::Counting => pace(MOST_COUNTED_THREADS),
        _ => pace(MOST_THREADS).up_to(fitting.min(MOST_QUICK_THREADS.into()) as u32),
    };
    let blocks = Pace::new(
        LEAST_THREADS / BLOCK_PIXELS as u32,
        MOST_BLOCKS,
        BATCH_SUBMISSIONS * gpu.submission_time,
    );
    (
        Paces {
            cones: threads,
            samples: threads,
        },
        blocks,
    )
}
