//! A batch of rows, through the chain of stages. Twin of cpu/kernel.rs; the stages are the shader's.

use std::{ops::Range, time::Duration};

use bytemuck::Zeroable;
use glam::UVec3;

use super::{
    layout::{BUNDLE, PASSES, PATH_BYTES, Pass, RAY_BYTES, SAMPLE_BYTES, Strip},
    pace::Pace,
    program::{Entry, MARCH, Marched, Shader},
    session::{Memory, Session, Stop},
    strip::Kind,
};
use crate::{
    TraceError,
    sampling::{self, Sampling},
    step_constants::MOST_STEPS,
};

const BLOCK_PIXELS: u32 = sampling::BLOCK_PIXELS as u32;

/// The steps that a ray takes in the pass that makes it, and in each marching pass. Shorter passes keep more lanes
/// busy, but on a real GPU the trips through memory cost more than that gains.
const FIRST_STEPS: u32 = 8;
const FIRST_STEPS_FROM_A_SURFACE: u32 = 16;
const STEPS: [u32; PASSES] = [8, 16, 48, LONGEST_PASS];
const LONGEST_PASS: u32 = 256;
/// Mesa's software driver ends a thread's loops after 65,535 turns in all, and says nothing.
const MOST_TURNS: u32 = 60_000;

/// In threads of one dispatch.
#[derive(Clone, Copy)]
pub struct Paces {
    pub cones: Pace,
    pub samples: Pace,
}

pub struct Kernel<'a, 'gpu> {
    session: &'a mut Session<'gpu>,
    paces: &'a mut Paces,
    is_wanted: &'a dyn Fn() -> bool,
    kind: Kind,
    /// Of all strips together.
    blocks: u32,
    pass: Pass,
    /// The GPU's, so far.
    pub time: Duration,
}

impl<'a, 'gpu> Kernel<'a, 'gpu> {
    pub fn new(
        session: &'a mut Session<'gpu>,
        paces: &'a mut Paces,
        is_wanted: &'a dyn Fn() -> bool,
        kind: Kind,
        [strips, blocks]: [u32; 2],
    ) -> Self {
        Self {
            session,
            paces,
            is_wanted,
            kind,
            blocks,
            pass: first_pass(kind, strips),
            time: Duration::ZERO,
        }
    }

    pub fn trace(&mut self) -> Result<(), Stop> {
        match self.session.gpu.program.shader {
            Shader::Textbook => self.textbook(),
            _ => self.sample_all_blocks(),
        }
    }

    /// Traces one exposure of each of the blends, and adds it to their sums.
    pub fn expose(&mut self, number: u32, kind: Kind, strips: &[Strip]) -> Result<(), Stop> {
        self.kind = kind;
        self.pass = first_pass(kind, self.pass.strips);
        self.session.set_strips(strips);
        self.trace()?;
        (self.pass.first, self.pass.exposure) = (self.blocks, number);
        self.record("expose", self.blocks * BLOCK_PIXELS);
        self.submit().map(drop)
    }

    /// Gives `read` the files' rows, which take `words`. `blends` are the strips whose exposures were added.
    pub fn develop(
        &mut self,
        blends: Option<&[Strip]>,
        words: u32,
        read: impl FnOnce(&[u8]),
    ) -> Result<(), Stop> {
        self.pass.first = blends.map_or(0, |strips| {
            self.session.set_strips(strips);
            self.blocks
        });
        self.record("develop", self.blocks * BLOCK_PIXELS);
        self.record("encode", words);
        self.time += self.session.submit(words, read)?;
        Ok(())
    }

    fn sample_all_blocks(&mut self) -> Result<(), Stop> {
        self.in_pieces(
            0..self.blocks,
            1,
            |paces| &mut paces.cones,
            |kernel, blocks| {
                let time = kernel.march("block_cones", Marched::Cones, blocks)?;
                kernel.record("open_blocks", blocks);
                Ok(time)
            },
        )?;
        let mut round = self.kind.sampling.round_after(0);
        while !round.is_empty() {
            self.submit()?;
            let (list, open) = (
                self.pass.next_list,
                std::mem::take(&mut self.session.counts.open),
            );
            if open == 0 {
                break;
            }
            self.pass.next_list = self.blocks - list;
            if round.start == 0 && self.kind.sampling.samples > 1 {
                self.pixel_cones(list..list + open)?;
            }
            self.take_round(list..list + open, &round)?;
            round = self.kind.sampling.round_after(round.end);
        }
        Ok(())
    }

    fn pixel_cones(&mut self, listed: Range<u32>) -> Result<(), Stop> {
        self.pass.samples = 1;
        self.in_pieces(
            listed,
            BLOCK_PIXELS,
            |paces| &mut paces.cones,
            |kernel, blocks| {
                let time = kernel.march("pixel_cones", Marched::Cones, blocks * BLOCK_PIXELS)?;
                kernel.record("open_pixels", blocks * BLOCK_PIXELS);
                Ok(time)
            },
        )
    }

    fn take_round(&mut self, listed: Range<u32>, round: &Range<u32>) -> Result<(), Stop> {
        (self.pass.first_sample, self.pass.samples) = (round.start, round.len() as u32);
        self.pass.error_per_variance = Sampling::error_per_variance(round.end) as f32;
        let block_samples = BLOCK_PIXELS * self.pass.samples;
        self.in_pieces(
            listed,
            block_samples,
            |paces| &mut paces.samples,
            |kernel, blocks| {
                let samples = blocks * block_samples;
                kernel.pass.all_samples = samples;
                let mut longest = kernel.march("sight", Marched::Sight, samples)?;
                if let Some(bounces) = kernel.kind.bounces {
                    longest = longest.max(kernel.follow_paths(bounces)?);
                } else {
                    kernel.record("surface", samples);
                    longest = longest.max(kernel.shadows()?);
                    kernel.record("shade", samples);
                }
                kernel.record("gather", blocks * BLOCK_PIXELS);
                kernel.record("judge", blocks);
                Ok(longest)
            },
        )
    }

    /// Returns the longest submission's time.
    fn follow_paths(&mut self, bounces: u32) -> Result<Duration, Stop> {
        let (mut live, mut longest) = (self.pass.all_samples, Duration::ZERO);
        self.record("first_vertices", live);
        for depth in 0..=bounces {
            self.pass.depth = depth;
            self.pass.lattice =
                sampling::vertex_lattice(depth).map(|numbers| UVec3::from(numbers).extend(0));
            self.record("scatter", live);
            longest =
                longest.max(self.march("path_rays", Marched::Sight, live * self.kind.path_rays)?);
            if depth > 0 {
                live = std::mem::take(&mut self.session.counts.paths);
            }
            if live == 0 {
                break;
            }
            self.record("arrive", live);
        }
        Ok(longest)
    }

    /// Returns the longest submission's time.
    fn shadows(&mut self) -> Result<Duration, Stop> {
        let (lamps, samples) = (self.kind.lamps, self.pass.all_samples);
        if self.kind.shadow_rays == 0 {
            return self.submit();
        }
        let mut longest = Duration::ZERO;
        let at_once = self.pass.queue_length / samples;
        for rays in [0..lamps, lamps..lamps * self.kind.shadow_rays] {
            if rays.start > 0 && !rays.is_empty() {
                self.record("find_penumbrae", samples);
            }
            for first in rays.clone().step_by(at_once as usize) {
                self.pass.first_ray = first;
                let threads = at_once.min(rays.end - first) * samples;
                longest = longest.max(self.march("shadow", Marched::Shadow, threads)?);
            }
        }
        Ok(longest)
    }

    fn textbook(&mut self) -> Result<(), Stop> {
        self.in_pieces(
            0..self.blocks,
            BLOCK_PIXELS,
            |paces| &mut paces.samples,
            |kernel, blocks| {
                kernel.record("textbook", blocks * BLOCK_PIXELS);
                kernel.submit()
            },
        )
    }

    /// Gives `work` as many of the blocks at a time as the pace allows. It returns its longest submission's time.
    fn in_pieces(
        &mut self,
        mut blocks: Range<u32>,
        threads_each: u32,
        pace: fn(&mut Paces) -> &mut Pace,
        work: impl Fn(&mut Self, u32) -> Result<Duration, Stop>,
    ) -> Result<(), Stop> {
        while !blocks.is_empty() {
            // A path's rays are all marched at once.
            let at_once = self.kind.bounces.map_or(1, |_| self.kind.path_rays);
            let most = (pace(self.paces).size() / at_once).max(threads_each);
            let left = blocks.end - blocks.start;
            let count = left.div_ceil(left.div_ceil(most / threads_each));
            let threads = count * threads_each;
            let rays = (self.kind.lamps * self.kind.shadow_rays).max(at_once);
            self.make_room(threads, (most * at_once).min(threads * rays), rays)?;
            self.pass.first = blocks.start;
            let time = work(self, count)?;
            pace(self.paces).note(threads * at_once, time);
            blocks.start += count;
        }
        Ok(())
    }

    fn make_room(&mut self, samples: u32, queue_length: u32, rays_each: u32) -> Result<(), Stop> {
        self.pass.queue_length = queue_length;
        let bundled = |records: u32| u64::from(records.next_multiple_of(BUNDLE));
        let paths = self.kind.bounces.map_or(0, |_| samples);
        let sizes = [
            (Memory::Rays, RAY_BYTES * bundled(2 * queue_length)),
            (Memory::Ways, 4 * u64::from(samples) * u64::from(rays_each)),
            (Memory::Samples, SAMPLE_BYTES * bundled(samples)),
            (Memory::Output, PATH_BYTES * bundled(paths)),
        ];
        for (memory, bytes) in sizes {
            if self.session.capacity(memory) < bytes {
                // What is recorded still needs the old buffer.
                self.submit()?;
                self.session.reserve(memory, bytes);
            }
        }
        Ok(())
    }

    /// Launches rays from the entry point `name`, and marches them to their ends. Returns the first submission's time.
    fn march(
        &mut self,
        name: &'static str,
        marched: Marched,
        mut threads: u32,
    ) -> Result<Duration, Stop> {
        let entry = |name| Entry {
            name,
            power: self.kind.power,
            marched,
        };
        let (launch, march) = (entry(name), entry(MARCH));
        self.session.record(
            launch,
            Pass {
                threads,
                steps: match name {
                    "shadow" | "path_rays" => FIRST_STEPS_FROM_A_SURFACE,
                    _ => FIRST_STEPS,
                },
                ..self.pass
            },
        );
        let longest_pass = MOST_TURNS / (self.kind.iterations / 2 + 4);
        let (mut schedule, mut taken, mut first_time) = (STEPS, 0, None);
        while threads > 0 {
            if taken > MOST_STEPS {
                return Err(TraceError::TooManySteps(MOST_STEPS).into());
            }
            for (queue, steps) in (0..).zip(schedule.map(|steps| steps.min(longest_pass))) {
                self.session.record(
                    march,
                    Pass {
                        threads,
                        queue,
                        steps,
                        ..self.pass
                    },
                );
                taken += steps;
            }
            let time = self.submit()?;
            first_time.get_or_insert(time);
            // The fewer rays are left, the more steps fit in the same time.
            let before = std::mem::replace(&mut threads, self.session.carry_over_rays());
            let steps = schedule[PASSES / 2].saturating_mul(before / threads.max(1));
            schedule = [steps.min(LONGEST_PASS); PASSES];
        }
        Ok(first_time.unwrap_or_default())
    }

    fn record(&mut self, name: &'static str, threads: u32) {
        let has_orbits = matches!(name, "surface" | "scatter" | "textbook");
        let power = if has_orbits { self.kind.power } else { 2 };
        let entry = Entry {
            name,
            power,
            marched: Marched::default(),
        };
        self.session.record(
            entry,
            Pass {
                threads,
                ..self.pass
            },
        );
    }

    fn submit(&mut self) -> Result<Duration, Stop> {
        if !(self.is_wanted)() {
            return Err(TraceError::Cancelled.into());
        }
        let time = self.session.submit(0, |_| {})?;
        self.time += time;
        Ok(time)
    }
}

fn first_pass(kind: Kind, strips: u32) -> Pass {
    Pass {
        strips,
        lamps: kind.lamps,
        path_rays: kind.path_rays,
        ..Pass::zeroed()
    }
}
