//! From the camera to the surface. Cones around ever smaller squares of pixels each go on from
//! where the last stopped, so a ray only takes the last few steps, and the background takes none.
//! Twin of camera.wgsl.

use std::f64::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;
use glam::DVec2;

use super::{
    Kernel,
    blocks::Batch,
    lanes::{Lanes, Machine, vectorized},
    ray::{MISS, Rays},
    step::Kind,
    surface::Surface,
    triple::Triple,
};
use crate::{
    TraceError, prepared::PreparedScene, rules::BEYOND, sampling, step_constants::FIRST_BALL,
};

/// Squares of pixels: their middles, in pixels right of and below the picture's middle, and how far
/// past the scene's base they are clear.
#[derive(Clone, Copy)]
pub struct Squares<M: Machine> {
    pub x: Lanes<M>,
    pub y: Lanes<M>,
    pub clear: Lanes<M>,
}

/// The scene's camera, in every lane.
pub struct Camera<M: Machine> {
    pub base: Triple<M>,
    pub forward: Triple<M>,
    right: Triple<M>,
    up: Triple<M>,
    clear: Lanes<M>,
    pixel: Lanes<M>,
}

impl<M: Machine> Camera<M> {
    pub fn new(machine: M, scene: &PreparedScene) -> Self {
        Self {
            base: machine.splat3(scene.base),
            forward: machine.splat3(scene.forward),
            right: machine.splat3(scene.right),
            up: machine.splat3(scene.up),
            clear: machine.splat(scene.clear),
            pixel: machine.splat(scene.pixel),
        }
    }

    /// The origin on the scene's base, and the direction, of the pinhole's ray through each spot.
    #[inline(always)]
    pub fn ray(&self, x: Lanes<M>, y: Lanes<M>) -> (Triple<M>, Triple<M>) {
        let (right, up) = (x * self.pixel, -y * self.pixel);
        let aside_squared = right.mul_add(right, up * up);
        let length = (aside_squared + 1.0).sqrt();
        // The direction less `forward`, worked out so that a narrow view keeps its digits.
        let excess = aside_squared / (length + 1.0);
        let aside = self.right.mul_add(right, self.up * up);
        let turn = self.forward.mul_add(-excess, aside) * length.recip();
        (turn.mul_add(self.clear, self.base), self.forward + turn)
    }
}

impl<M: Machine> Kernel<'_, M> {
    /// The radius at distance 1 that holds all samples of a square of `size` pixels.
    fn spread(&self, size: u32) -> f64 {
        (f64::from(size - 1) * FRAC_1_SQRT_2 + self.scene.sample_spread) * self.scene.pixel
    }

    /// The most that a first ball may claim, per unit of way from the camera, after cones around such squares.
    fn first_share(&self, size: u32) -> f64 {
        (FIRST_BALL * self.spread(size).max(self.scene.pixel / 2.0)).min(1.0)
    }

    /// Cuts each parent into squares of `size` pixels, row by row. Those that reach into the
    /// rectangle `within` keep their parent's `clear`, and the rest miss.
    #[inline(never)]
    pub(super) fn split(
        &self,
        parents: &[Squares<M>],
        [parent_size, size]: [u32; 2],
        within: [DVec2; 2],
    ) -> Vec<Squares<M>> {
        let (side, half) = (parent_size / size, f64::from(size) / 2.0);
        let middle = |index: u32| f64::from(index * size) + half - f64::from(parent_size) / 2.0;
        let [least, most] = [within[0] - half, within[1] + half];
        vectorized!(self.machine, {
            let mut children = Vec::with_capacity(parents.len() * (side * side) as usize);
            for parent in parents {
                for row in 0..side {
                    for column in 0..side {
                        let (x, y) = (parent.x + middle(column), parent.y + middle(row));
                        let inside = x.gt(least.x) & x.lt(most.x) & y.gt(least.y) & y.lt(most.y);
                        let clear = parent.clear.when(inside, MISS);
                        children.push(Squares { x, y, clear });
                    }
                }
            }
            children
        })
    }

    /// Marches a cone around each square of `size` pixels, from where one of `parent_size` stopped.
    #[inline(never)]
    pub(super) fn cones(
        &mut self,
        squares: &mut [Squares<M>],
        [parent_size, size]: [u32; 2],
    ) -> Result<(), TraceError> {
        let (machine, scene, camera) = (self.machine, self.scene, &self.camera);
        let widening = self.spread(size) + scene.tolerance_per_distance;
        // No ball is wider than the way from the camera, which is all that the first cones know.
        let first_share = match parent_size == size {
            true => 1.0,
            false => self.first_share(parent_size),
        };
        let (has_lens, marcher) = (scene.aperture > 0.0, &mut self.marcher);
        let kind = if has_lens { Kind::Flared } else { Kind::Cone };
        vectorized!(machine, {
            marcher.begin(kind, widening, squares.len(), MISS);
            for (place, square) in squares.iter().enumerate() {
                let wanted = square.clear.lt(BEYOND);
                if wanted.all_false() {
                    continue;
                }
                let (origin, direction) = camera.ray(square.x, square.y);
                let width = machine.splat(scene.clear * widening);
                let mut cones = Rays::new(origin, direction, square.clear, width);
                if has_lens {
                    let cosine = direction.dot(camera.forward);
                    cones.flare = cosine * (scene.aperture / scene.focus);
                    cones.waist = cosine.recip() * scene.focus - scene.clear;
                }
                cones.clip_cones(machine, scene, widening);
                let blur = (cones.start - cones.waist).abs() * cones.flare;
                cones.first_ball =
                    (cones.start + scene.clear).mul_add(first_share, blur * FIRST_BALL);
                marcher.add(place, wanted, cones)?;
            }
            let missed = if scene.has_backdrop() { BEYOND } else { MISS };
            for (square, clear) in squares.iter_mut().zip(marcher.finish()?) {
                square.clear = clear.min(missed).when(square.clear.lt(MISS), MISS);
            }
            Ok(())
        })
    }

    /// Marches the batch's sight rays from their cones, which went around squares of `cone_size`
    /// pixels. The surfaces are still without colour and, but for a cut's face, without a normal.
    #[inline(never)]
    pub(super) fn sight(
        &mut self,
        batch: &Batch<M>,
        cone_size: u32,
    ) -> Result<Vec<Surface<M>>, TraceError> {
        let first_share = self.first_share(cone_size);
        let (machine, scene) = (self.machine, self.scene);
        let (camera, marcher) = (&self.camera, &mut self.marcher);
        let offsets = batch.samples.clone().map(|s| scene.sampling.offset(s));
        let offsets: Vec<_> = batch.samples.clone().zip(offsets).collect();
        let widening = scene.tolerance_per_distance;
        vectorized!(machine, {
            let (zero, width) = (machine.splat(0.0), machine.splat(scene.clear * widening));
            let mut surfaces = Vec::with_capacity(batch.len());
            marcher.begin(Kind::Sight, widening, batch.len(), MISS);
            for blocks in batch.blocks {
                for (member, pixel) in blocks.pixels.iter().enumerate() {
                    let ([x, y], wanted) = (blocks.middle_of(member), pixel.clear.lt(BEYOND));
                    for &(sample, offset) in &offsets {
                        let (mut origin, mut direction) = camera.ray(x + offset.x, y + offset.y);
                        let mut start = pixel.clear;
                        if scene.aperture > 0.0 {
                            let [right, up] = blocks.dice(member).in_disc(sample, sampling::LENS);
                            let aside =
                                camera.right.mul_add(right, camera.up * up) * scene.aperture;
                            let closing = direction.dot(camera.forward) * -scene.focus.recip();
                            origin = aside.mul_add(closing.mul_add(scene.clear, 1.0), origin);
                            let length;
                            (direction, length) =
                                aside.mul_add(closing, direction).direction_and_length();
                            start = start * length;
                        }
                        if wanted.all_false() {
                            surfaces.push(Surface::new(
                                origin,
                                direction,
                                direction,
                                zero.like(-MISS),
                            ));
                            continue;
                        }
                        let mut rays = Rays::new(origin, direction, start, width);
                        let (on_cut, face) = rays.clip(machine, scene);
                        rays.first_ball = (rays.start + scene.clear) * first_share;
                        marcher.add(surfaces.len(), wanted, rays)?;
                        let tolerance = rays.start.when(on_cut, -MISS);
                        surfaces.push(Surface::new(origin, direction, face, tolerance));
                    }
                }
            }
            for (surface, way) in surfaces.iter_mut().zip(marcher.finish()?) {
                let (hit, on_face) = (way.lt(MISS), way.le(surface.tolerance));
                let way = way.when(hit, zero);
                surface.point = surface.direction.mul_add(way, surface.point);
                surface.normal = surface.normal.when(on_face, Triple(zero, zero, zero));
                surface.tolerance = way.mul_add(widening, width).when(hit, zero);
            }
            Ok(surfaces)
        })
    }
}
