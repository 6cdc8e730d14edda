//! What a hit's orbit says of its normal and its colour. Twin of surface.wgsl.

use fearless_simd::prelude::*;
use quatfarm_scene::{Palette, Trap};

use super::{
    Kernel,
    formula::{Formula, with_formula},
    lanes::{Float, Lanes, Machine, Mask, vectorized},
    orbit::Footstep,
    triple::Triple,
};
use crate::{TraceError, prepared::Coloring};

/// Vectors whose orbits are followed side by side.
const TOGETHER: usize = 4;

/// Where rays met the solid.
#[derive(Clone, Copy)]
pub struct Surface<M: Machine> {
    pub point: Triple<M>,
    /// Of the ray.
    pub direction: Triple<M>,
    pub normal: Triple<M>,
    /// Zero where the ray hit nothing.
    pub tolerance: Lanes<M>,
}

impl<M: Machine> Surface<M> {
    #[inline(always)]
    pub fn new(
        point: Triple<M>,
        direction: Triple<M>,
        normal: Triple<M>,
        tolerance: Lanes<M>,
    ) -> Self {
        Self {
            point,
            direction,
            normal,
            tolerance,
        }
    }

    #[inline(always)]
    pub fn hit(&self) -> Mask<M> {
        self.tolerance.gt(0.0)
    }
}

impl<M: Machine> Kernel<'_, M> {
    /// Fills in the normals that are still zero, and returns each surface's colour.
    pub(super) fn inspect(
        &self,
        surfaces: &mut [Surface<M>],
    ) -> Result<Vec<Triple<M>>, TraceError> {
        with_formula!(self.scene.power, F => self.inspect_with::<F>(surfaces))
    }

    #[inline(never)]
    fn inspect_with<F: Formula>(
        &self,
        surfaces: &mut [Surface<M>],
    ) -> Result<Vec<Triple<M>>, TraceError> {
        let (machine, set, coloring) = (self.machine, &self.marcher.set, &self.scene.coloring);
        vectorized!(machine, {
            let (none, mut trail) = (machine.first(0), set.trail());
            let mut colors = vec![machine.splat3(coloring.first); surfaces.len()];
            let runs = surfaces.as_chunks_mut::<TOGETHER>().0;
            for (run, colors) in runs.iter_mut().zip(colors.as_chunks_mut::<TOGETHER>().0) {
                self.marcher.check_cancel()?;
                let mut points = [run[0].point; TOGETHER];
                let (mut hits, mut curved, mut any_curved) =
                    ([none; TOGETHER], [none; TOGETHER], none);
                for k in 0..TOGETHER {
                    (points[k], hits[k]) = (run[k].point, run[k].hit());
                    curved[k] = hits[k] & run[k].normal.dot(run[k].normal).le(0.0);
                    any_curved |= curved[k];
                }
                let trail = set.walk::<F, TOGETHER>(points, hits, &mut trail);
                if !coloring.ramps.is_empty() {
                    let nearest = nearest_to_trap(coloring, trail);
                    for k in 0..TOGETHER {
                        colors[k] = color_at(machine, coloring, nearest[k]);
                    }
                }
                if any_curved.any_true() {
                    let gradients = set.gradients::<F, TOGETHER>(points, curved, trail);
                    for k in 0..TOGETHER {
                        let normal = unit(gradients[k], run[k].direction * -1.0);
                        run[k].normal = normal.when(curved[k], run[k].normal);
                    }
                }
            }
            Ok(colors)
        })
    }
}

#[inline(always)]
fn unit<M: Machine>(gradient: Triple<M>, otherwise: Triple<M>) -> Triple<M> {
    // The gradient's own square could overflow.
    let size = gradient.0.abs() + gradient.1.abs() + gradient.2.abs();
    let (normal, _) = (gradient * size.rough_recip()).direction_and_length();
    normal.when(size.gt(M::Float::TINY) & size.lt(1e37), otherwise)
}

/// An orbit that ends before the first iteration that counts is judged by its end.
#[inline(always)]
fn nearest_to_trap<M: Machine>(
    coloring: &Coloring,
    trail: &[[Footstep<M>; TOGETHER]],
) -> [Lanes<M>; TOGETHER] {
    // Of twice z, and squared.
    let mut nearest = [trail[0][0].z().rest; TOGETHER];
    for (n, footsteps) in trail.iter().enumerate() {
        for k in 0..TOGETHER {
            let (z, reached) = (footsteps[k].z(), footsteps[k].reached);
            let mut distance = match coloring.trap {
                Trap::Origin => z.length_squared(),
                Trap::Axis => z.imaginary_squared(),
                Trap::Plane => z.real * z.real,
                Trap::Sphere => {
                    let gap = z.length_squared().sqrt() - 2.0;
                    gap * gap
                }
            };
            if n > coloring.first_iteration as usize {
                distance = distance.min(nearest[k]);
            }
            nearest[k] = distance.when(reached, nearest[k]);
        }
    }
    for k in 0..TOGETHER {
        nearest[k] = (nearest[k].sqrt() * 0.5).min(Palette::FARTHEST);
    }
    nearest
}

#[inline(always)]
fn color_at<M: Machine>(machine: M, coloring: &Coloring, nearest: Lanes<M>) -> Triple<M> {
    let cycles = nearest.mul_add(coloring.scale / 2.0, coloring.offset / 2.0);
    let place = (cycles - cycles.round()).abs() * 2.0;
    let mut color = machine.splat3(coloring.first);
    for ramp in &coloring.ramps {
        let share = ((place - ramp.start) * ramp.steepness).saturate();
        color = machine.splat3(ramp.change).mul_add(share, color);
    }
    color
}
