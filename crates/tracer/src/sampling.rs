//! Where a pixel's samples lie in the pixel, on the lens, on the lights and around the surface.
//! Twin of sampling.wgsl.
//!
//! Every number is computed from the pixel, the sample and the dimension, and none depends on a
//! tile, a thread or a frame's number. Any first few samples are spread evenly too, so a pixel can
//! stop early.

use std::{f64::consts::TAU, ops::Range};

use glam::DVec2;
use quatfarm_scene::{Filter, Frame, Moment};

/// The side of a *block*: the pixels that share their cones and stop sampling together.
pub const BLOCK: u32 = quatfarm_scene::BLOCK_ROWS;
pub const BLOCK_PIXELS: usize = (BLOCK * BLOCK) as usize;

/// A block's round must fit in one short dispatch of a GPU.
const LONGEST_ROUND: u32 = 1024;

/// Dimensions. A disc takes two: the angle, then the area within. The lean takes a third, for the probes' heights.
pub const LENS: usize = 0;
pub const LIGHT: usize = 2;
pub const LEAN: usize = 4;

/// A pixel's numbers form a lattice that stays whole at every power of two, shifted by a random
/// amount. For each dimension, this holds the lattice's generator, the shift in grains from pixel to
/// pixel in a block, and the factor on the block's seed. A search chose them for the least
/// discrepancy: within a pixel, against [`Sampling::offset`], and over a block.
pub const LATTICE: [[u32; 3]; 7] = [
    [1785, 2879, 1],
    [4227, 1731, 659],
    [7803, 386, 755],
    [6753, 2942, 437],
    [5609, 1716, 1003],
    [4589, 1125, 475],
    [7087, 4039, 101],
];
/// Seeds and numbers have this many values, so that 32-bit floats compute them exactly.
pub const GRAINS: u32 = 1 << 12;

/// The dimensions of each vertex of a path: two for the bounce, two for the light, and one for going on.
pub const VERTEX_DIMENSIONS: usize = 5;
pub const TO_BOUNCE: usize = 0;
pub const TO_LIGHT: usize = 2;
pub const TO_SURVIVE: usize = 4;
/// A path's numbers have this many values, one for each of the most samples.
pub const PATH_GRAINS: u32 = 1 << 14;
/// The lattice's generators for the first vertices, chosen one by one for the least discrepancy with those before.
const PATH_GENERATORS: [u32; 20] = [
    10391, 4335, 1051, 6483, 13511, 9597, 11595, 6307, 3481, 4529, 13525, 12429, 9673, 11431, 2241,
    3137, 7289, 6495, 9403, 6421,
];

/// As [`LATTICE`], for the vertex that follows `depth` bounces.
pub fn vertex_lattice(depth: u32) -> [[u32; 3]; VERTEX_DIMENSIONS] {
    std::array::from_fn(|within| {
        let dimension = depth as usize * VERTEX_DIMENSIONS + within;
        let [generator, per_member, factor] =
            [1, 2, 3].map(|salt| mix(4 * dimension as u32 + salt) >> 18 | 1);
        [
            *PATH_GENERATORS.get(dimension).unwrap_or(&generator),
            per_member % GRAINS,
            factor % GRAINS,
        ]
    })
}

/// A pixel's place within its block. Each four members form a square.
pub const fn member_at(member: usize) -> [u32; 2] {
    let member = member as u32;
    [
        (member & 1) | (member >> 1 & 2),
        (member >> 1 & 1) | (member >> 2 & 2),
    ]
}

/// Of the block that holds this pixel, below [`GRAINS`].
pub fn seed([x, y]: [u32; 2], of_the_frame: u32) -> u32 {
    mix(((x / BLOCK) << 16 | (y / BLOCK)) ^ salt(of_the_frame)) / (u32::MAX / GRAINS + 1)
}

/// Of the number of [`Frame::moment`]. It is 0 for 0.
pub fn salt(seed: u32) -> u32 {
    mix(seed)
}

fn mix(bits: u32) -> u32 {
    let mixed = bits.wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35)
}

/// A number is the fraction of `seed * factor + term`. This gives the factor and the term.
#[inline]
pub fn factor_and_term(member: usize, index: u32, dimension: usize) -> [f64; 2] {
    let [generator, per_member, factor] = LATTICE[dimension];
    let on_lattice = index.reverse_bits().wrapping_mul(generator) / (u32::MAX / GRAINS + 1);
    let term = f64::from((on_lattice + per_member * member as u32) % GRAINS) + 0.5;
    [f64::from(factor), term].map(|value| value / f64::from(GRAINS))
}

pub fn path_phase(sample: u32) -> u32 {
    sample.reverse_bits() / (u32::MAX / PATH_GRAINS + 1)
}

/// One pixel's numbers, each between 0 and 1.
#[derive(Clone, Copy)]
pub struct Dice {
    seed: u32,
    member: usize,
}

impl Dice {
    pub fn at(pixel: [u32; 2], frame_seed: u32) -> Self {
        let is_here = |&member: &usize| member_at(member) == pixel.map(|at| at % BLOCK);
        Self {
            seed: seed(pixel, frame_seed),
            member: (0..BLOCK_PIXELS).find(is_here).expect("it is in a block"),
        }
    }

    pub fn number(self, index: u32, dimension: usize) -> f64 {
        let [factor, term] = factor_and_term(self.member, index, dimension);
        (f64::from(self.seed) * factor + term).fract()
    }

    /// For one dimension of a [`vertex_lattice`].
    pub fn path_number(self, sample: u32, [generator, per_member, factor]: [u32; 3]) -> f64 {
        let shift = (per_member * self.member as u32 + factor * self.seed) * (PATH_GRAINS / GRAINS);
        let grain = (path_phase(sample) * generator + shift) % PATH_GRAINS;
        (f64::from(grain) + 0.5) / f64::from(PATH_GRAINS)
    }

    pub fn on_circle(self, index: u32, dimension: usize) -> DVec2 {
        DVec2::from_angle(TAU * (self.number(index, dimension) - 0.5))
    }

    pub fn in_disc(self, index: u32, dimension: usize) -> DVec2 {
        self.on_circle(index, dimension) * self.number(index, dimension + 1).sqrt()
    }
}

/// How a frame's pixels are sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// The most sight rays of a pixel.
    pub samples: u32,
    pub filter: Filter,
    /// As `image.noise`.
    pub noise: f64,
    /// The fewest before a block may stop.
    pub first: u32,
    /// The places in a pixel, for all moments together, and how many of them earlier moments take.
    pub cells: u32,
    pub lead: u32,
}

impl Sampling {
    pub fn new(frame: &Frame) -> Self {
        let samples = frame.sight_rays();
        // A lone sample stays in the middle.
        let moment = if samples > 1 {
            frame.moment()
        } else {
            Moment::ONLY
        };
        Self {
            samples,
            cells: (samples.next_power_of_two() * moment.count).next_power_of_two(),
            lead: samples.next_power_of_two() * moment.number,
            filter: frame.image.filter,
            noise: frame.image.noise,
            first: frame.first_samples(),
        }
    }

    /// Right of and below the pixel's middle. These are Sobol's points, scrambled so that each pair
    /// mirrors about the middle. One sample is the middle, and four are the rotated grid.
    pub fn offset(self, sample: u32) -> DVec2 {
        let first = (self.lead + sample).reverse_bits() >> 16;
        let pascal = [(0x5555, 1), (0x3333, 2), (0x0f0f, 4), (0x00ff, 8)];
        let second = (pascal.iter()).fold(first, |bits, (mask, by)| bits ^ (bits & mask) << by);
        let cells = self.cells;
        let place = |digits: u32, shift: u32| {
            let digits = [1, 2, 4, 8]
                .iter()
                .fold(digits, |bits, by| bits ^ bits >> by);
            let cell = ((digits ^ shift) * cells) >> 16;
            let even = f64::from(2 * cell + 1) / f64::from(cells) - 1.0;
            self.filter.radius()
                * match self.filter {
                    Filter::Box => even,
                    // As dense as a tent is high.
                    Filter::Smooth => (1.0 - (1.0 - even.abs()).sqrt()).copysign(even),
                }
        };
        DVec2::new(place(first, 0x1400), place(second, 0x7c00))
    }

    /// How far the farthest sample is from its pixel's middle.
    pub fn spread(self) -> f64 {
        let lengths = (0..self.samples).map(|sample| self.offset(sample).length_squared());
        lengths.fold(0.0, f64::max).sqrt()
    }

    /// The samples that a block takes next, having taken `taken`, before it asks whether it may stop.
    pub fn round_after(self, taken: u32) -> Range<u32> {
        let end = match taken {
            _ if self.noise == 0.0 => self.samples,
            0 => (self.samples.next_power_of_two() / 16).max(self.first),
            _ => 2 * taken,
        };
        taken..end.min(self.samples).min(taken + LONGEST_ROUND)
    }

    pub fn may_stop_early(self) -> bool {
        self.noise > 0.0 && self.round_after(0).end < self.samples
    }

    /// Times a pixel's variance, the square of its error. Random samples would gain with
    /// their number, and evenly spread ones on an edge with its power 1.5. Pictures lie in between.
    pub fn error_per_variance(taken: u32) -> f64 {
        0.7 / (f64::from(taken) * f64::from(taken).sqrt().sqrt())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn sampling(samples: u32) -> Sampling {
        Sampling {
            samples,
            filter: Filter::Box,
            noise: 1.0,
            first: 4,
            cells: samples.next_power_of_two(),
            lead: 0,
        }
    }

    #[test]
    fn every_power_of_two_of_first_samples_is_centred_and_has_a_row_and_column_each() {
        assert_eq!(sampling(1).offset(0), DVec2::ZERO);
        for (samples, first) in [
            (4, 4),
            (16, 4),
            (16, 16),
            (192, 64),
            (1024, 2),
            (1024, 1024),
        ] {
            let offsets: Vec<_> = (0..first).map(|s| sampling(samples).offset(s)).collect();
            assert_eq!(offsets.iter().sum::<DVec2>(), DVec2::ZERO);
            for axis in 0..2 {
                let cell = |offset: &DVec2| ((offset[axis] + 0.5) * f64::from(first)) as u32;
                let cells: HashSet<_> = offsets.iter().map(cell).collect();
                assert_eq!(cells, (0..first).collect());
            }
        }
    }

    #[test]
    fn rounds_take_every_sample_once() {
        for samples in (1..=1024).chain([5000, 16_384]) {
            let mut taken = 0;
            while taken < samples {
                let round = sampling(samples).round_after(taken);
                assert!(round.start == taken && (taken + 1..=samples).contains(&round.end));
                taken = round.end;
            }
        }
    }

    /// Or an error would stay however many samples a pixel took.
    #[test]
    fn no_two_dimensions_go_together() {
        let (dice, sampling) = (Dice::at([77, 1234], 0), sampling(1024));
        let value = |sample, dimension| match dimension {
            7 | 8 => sampling.offset(sample)[dimension - 7] + 0.5,
            _ => dice.number(sample, dimension),
        };
        for (a, b) in (0..9).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let mut counts = [[0; 4]; 4];
            for sample in 0..1024 {
                counts[(4.0 * value(sample, a)) as usize][(4.0 * value(sample, b)) as usize] += 1;
            }
            let is_fair = |count: &i32| (48..=80).contains(count);
            assert!(
                counts.as_flattened().iter().all(is_fair),
                "{a} {b}: {counts:?}"
            );
        }
    }
}
