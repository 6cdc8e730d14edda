//! Blocks of pixels, one in each lane: their samples' sums, and whether those are good enough.
//! Twin of blocks.wgsl.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::{
    Kernel,
    camera::Squares,
    lanes::{Lanes, Machine, Mask, vectorized},
    ray::MISS,
    shade::Shaded,
    surface::Surface,
    triple::Triple,
};
use crate::{
    rules::{BEYOND, DARK, LEVELS, SUSPECT_GAP, SUSPECT_LEVELS, WITHIN_PAIRS},
    sampling::{self, BLOCK, BLOCK_PIXELS, Sampling},
};

#[derive(Clone, Copy)]
pub struct Pixel<M: Machine> {
    /// As in [`Squares`].
    pub clear: Lanes<M>,
    pub hits: Lanes<M>,
    /// Of the nearest hit, along the view from the scene's base.
    pub depth: Lanes<M>,
    /// Sums over the samples that hit.
    pub color: Triple<M>,
    /// Less the squared mean, it is the variance that judges the pixel.
    squares: Triple<M>,
    pub normal: Triple<M>,
    pub albedo: Triple<M>,
    /// What a fading floor takes off the variance of `hits`, whose samples are not just 0 or 1 there.
    fading: Lanes<M>,
}

#[derive(Clone, Copy)]
pub struct Blocks<M: Machine> {
    /// As in [`Squares`].
    x: Lanes<M>,
    y: Lanes<M>,
    seed: Lanes<M>,
    pub pixels: [Pixel<M>; BLOCK_PIXELS],
}

/// Some samples of some blocks. Its vectors of rays go by blocks, then by pixel, then by sample.
pub struct Batch<'a, M: Machine> {
    pub blocks: &'a [Blocks<M>],
    pub samples: Range<u32>,
}

/// As [`sampling::Dice`], for one pixel of each block.
#[derive(Clone, Copy)]
pub struct Dice<M: Machine> {
    pub seed: Lanes<M>,
    pub member: usize,
}

impl<M: Machine> Pixel<M> {
    #[inline(always)]
    pub fn new(clear: Lanes<M>) -> Self {
        let zero = clear.like(0.0);
        Self {
            clear,
            hits: zero,
            depth: clear.like(MISS),
            color: Triple(zero, zero, zero),
            squares: Triple(zero, zero, zero),
            normal: Triple(zero, zero, zero),
            albedo: Triple(zero, zero, zero),
            fading: zero,
        }
    }

    fn copy_lane(&mut self, to: usize, other: &Self, from: usize, has_layers: bool) {
        self.fading.set(to, other.fading.get(from));
        self.clear.set(to, other.clear.get(from));
        self.hits.set(to, other.hits.get(from));
        self.depth.set(to, other.depth.get(from));
        self.color.copy_lane(to, &other.color, from);
        self.squares.copy_lane(to, &other.squares, from);
        if has_layers {
            self.normal.copy_lane(to, &other.normal, from);
            self.albedo.copy_lane(to, &other.albedo, from);
        }
    }
}

impl<M: Machine> Blocks<M> {
    #[inline(always)]
    pub fn middle_of(&self, member: usize) -> [Lanes<M>; 2] {
        let [x, y] = sampling::member_at(member);
        let to_first = 0.5 - f64::from(BLOCK) / 2.0;
        [
            self.x + (f64::from(x) + to_first),
            self.y + (f64::from(y) + to_first),
        ]
    }

    #[inline(always)]
    pub fn dice(&self, member: usize) -> Dice<M> {
        let seed = self.seed;
        Dice { seed, member }
    }
}

impl<M: Machine> Batch<'_, M> {
    pub fn len(&self) -> usize {
        self.blocks.len() * BLOCK_PIXELS * self.samples.len()
    }

    #[inline(always)]
    pub fn pixel(&self, index: usize) -> &Pixel<M> {
        let pixel = (index as u32 / self.samples.len() as u32) as usize;
        &self.blocks[pixel / BLOCK_PIXELS].pixels[pixel % BLOCK_PIXELS]
    }

    /// A vector's dice, and the number of its sample.
    #[inline(always)]
    pub fn dice(&self, index: usize) -> (Dice<M>, u32) {
        let (index, samples) = (index as u32, self.samples.len() as u32);
        let pixel = (index / samples) as usize;
        let dice = self.blocks[pixel / BLOCK_PIXELS].dice(pixel % BLOCK_PIXELS);
        (dice, self.samples.start + index % samples)
    }
}

impl<M: Machine> Dice<M> {
    #[inline(always)]
    pub fn number(self, index: u32, dimension: usize) -> Lanes<M> {
        let [factor, term] = sampling::factor_and_term(self.member, index, dimension);
        self.seed.mul_add(factor, term).fract()
    }

    #[inline(always)]
    pub fn on_circle(self, index: u32, dimension: usize) -> [Lanes<M>; 2] {
        (self.number(index, dimension) - 0.5).cosine_and_sine()
    }

    #[inline(always)]
    pub fn in_disc(self, index: u32, dimension: usize) -> [Lanes<M>; 2] {
        let [x, y] = self.on_circle(index, dimension);
        let radius = self.number(index, dimension + 1).sqrt();
        [x * radius, y * radius]
    }
}

/// Blocks that go on sampling, packed into whole vectors.
pub struct OpenBlocks<M: Machine> {
    pub vectors: Vec<Blocks<M>>,
    count: usize,
}

impl<M: Machine> OpenBlocks<M> {
    pub fn new() -> Self {
        let (vectors, count) = (Vec::new(), 0);
        Self { vectors, count }
    }

    pub fn add(&mut self, blocks: &Blocks<M>, lanes: Mask<M>, has_layers: bool) {
        for from in (0..M::LANES).filter(|&lane| lanes.test(lane)) {
            let to = self.count % M::LANES;
            if to == 0 {
                let pixels = [Pixel::new(blocks.x.like(MISS)); BLOCK_PIXELS];
                self.vectors.push(Blocks { pixels, ..*blocks });
            }
            let last = &mut self.vectors[self.count / M::LANES];
            last.x.set(to, blocks.x.get(from));
            last.y.set(to, blocks.y.get(from));
            last.seed.set(to, blocks.seed.get(from));
            for (pixel, other) in last.pixels.iter_mut().zip(&blocks.pixels) {
                pixel.copy_lane(to, other, from, has_layers);
            }
            self.count += 1;
        }
    }
}

impl<M: Machine> Kernel<'_, M> {
    /// Blocks without samples, from their own squares and those of their pixels.
    #[inline(never)]
    pub(super) fn open(&self, squares: &[Squares<M>], pixels: &[Squares<M>]) -> Vec<Blocks<M>> {
        let middle = self.scene.film.size / 2.0;
        vectorized!(self.machine, {
            let mut vectors = Vec::with_capacity(squares.len());
            for (square, members) in squares.iter().zip(pixels.chunks(BLOCK_PIXELS)) {
                let mut seed = square.x;
                for lane in 0..M::LANES {
                    let place = [square.x.get(lane) + middle.x, square.y.get(lane) + middle.y];
                    seed.set(
                        lane,
                        sampling::seed([place[0] as u32, place[1] as u32], self.scene.seed).into(),
                    );
                }
                let (x, y) = (square.x, square.y);
                let pixels = [Pixel::new(x); BLOCK_PIXELS];
                let blocks = vectors.push_mut(Blocks { x, y, seed, pixels });
                for (pixel, member) in blocks.pixels.iter_mut().zip(members) {
                    pixel.clear = member.clear;
                }
            }
            vectors
        })
    }

    /// Adds a batch's samples to their pixels.
    #[inline(never)]
    pub(super) fn gather(
        &self,
        blocks: &mut [Blocks<M>],
        surfaces: &[Surface<M>],
        shaded: &Shaded<M>,
    ) {
        let (camera, samples) = (&self.camera, surfaces.len() / (blocks.len() * BLOCK_PIXELS));
        let (scene, may_stop_early) = (self.scene, self.scene.sampling.may_stop_early());
        vectorized!(self.machine, {
            let mut found = surfaces.iter().zip(&shaded.lights).enumerate();
            let zero = self.machine.splat3(glam::DVec3::ZERO);
            for pixel in blocks.iter_mut().flat_map(|blocks| &mut blocks.pixels) {
                let mut twin = zero;
                for (number, (index, (surface, light))) in found.by_ref().take(samples).enumerate()
                {
                    let (hit, mut color) = (surface.hit(), light.color);
                    if let Some(&coverage) = shaded.coverages.get(index) {
                        pixel.hits = pixel.hits + coverage;
                        pixel.fading =
                            pixel.fading + coverage.mul_add(-coverage, coverage).when(hit, 0.0);
                    } else {
                        (pixel.hits, color) = (
                            (pixel.hits + 1.0).when(hit, pixel.hits),
                            color.when(hit, zero),
                        );
                    }
                    pixel.color = pixel.color + color;
                    let depth = (surface.point - camera.base).dot(camera.forward);
                    pixel.depth = pixel.depth.min(depth).when(hit, pixel.depth);
                    if scene.film.linear {
                        pixel.normal = (pixel.normal + surface.normal).when(hit, pixel.normal);
                        pixel.albedo =
                            (pixel.albedo + shaded.albedos[index]).when(hit, pixel.albedo);
                    }
                    if may_stop_early {
                        let doubt = (light.doubt * (1.0 / 3.0)).when(hit, 0.0);
                        pixel.squares = pixel.squares + Triple(doubt, doubt, doubt);
                        if number % 2 == 1 {
                            let (sum, gap) = (color + twin, color - twin);
                            pixel.squares = pixel.squares
                                + (sum.times(sum) + gap.times(gap) * WITHIN_PAIRS) * 0.5;
                        }
                        twin = color;
                    }
                }
            }
        });
    }

    /// The blocks whose error, as a root mean square over their pixels, is still above `image.noise`.
    #[inline(never)]
    pub(super) fn too_noisy(&self, blocks: &Blocks<M>, taken: u32) -> Mask<M> {
        let (scene, camera, per_sample) = (self.scene, &self.camera, f64::from(taken).recip());
        let gain = scene.film.gain;
        vectorized!(self.machine, {
            let (mut variance, mut suspects) = (self.machine.splat(0.0), self.machine.splat(0.0));
            for (member, pixel) in blocks.pixels.iter().enumerate() {
                let (mean, squares) = (pixel.color * per_sample, pixel.squares * per_sample);
                for (mean, squares) in [
                    (mean.0, squares.0),
                    (mean.1, squares.1),
                    (mean.2, squares.2),
                ] {
                    let relative =
                        mean.mul_add(-mean, squares) * (mean + DARK / gain).rough_recip();
                    variance = relative.mul_add(gain / 3.0, variance);
                }
                let coverage = pixel.hits * per_sample;
                variance = variance
                    + pixel
                        .fading
                        .mul_add(-per_sample, coverage.mul_add(-coverage, coverage))
                        .max(0.0);

                let [x, y] = blocks.middle_of(member);
                let (origin, direction) = camera.ray(x, y);
                let reach =
                    (pixel.clear + scene.clear).mul_add(SUSPECT_GAP * scene.pixel, pixel.clear);
                let expected = (direction.mul_add(reach, origin) - camera.base).dot(camera.forward);
                let is_suspect = pixel.clear.lt(BEYOND) & pixel.depth.gt(expected);
                suspects = (suspects + 1.0).when(is_suspect, suspects);
            }
            let error = variance.mul_add(
                LEVELS * LEVELS * Sampling::error_per_variance(taken),
                suspects * (SUSPECT_LEVELS * per_sample).powi(2),
            );
            match scene.sampling.may_stop_early() {
                true => !error.le(scene.sampling.noise.powi(2) * BLOCK_PIXELS as f64),
                false => blocks
                    .pixels
                    .iter()
                    .fold(error.lt(-MISS), |any, pixel| any | pixel.clear.lt(MISS)),
            }
        })
    }
}
