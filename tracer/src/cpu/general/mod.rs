//! The kernel for frames with looks. It shares the plain kernel's marcher, but no work between pixels.

mod light;
mod orbit;
mod sight;

use std::sync::atomic::AtomicBool;

use self::orbit::GeneralSet;
use super::{
    lanes::{Float, Lanes, Machine, Mask, Triple, vectorized},
    march::Marcher,
    sight::{MISS, Spots},
};
use crate::{Cancelled, develop::Gathered, looks::Looks, sampling};

/// The rays that are marched and shaded together, and the most samples of one pixel among them.
pub const BATCH_RAYS: usize = 8192;
pub const BATCH_SAMPLES: usize = 8;

struct Kernel<'a, M: Machine> {
    machine: M,
    looks: &'a Looks,
    marcher: Marcher<'a, M, GeneralSet<M>>,
}

/// One pixel in each lane. Lanes without one have the depth [`MISS`].
#[derive(Clone, Copy)]
struct Pixels<M: Machine> {
    spots: Spots<M>,
    /// As [`sampling::turn_at`].
    turn: [Lanes<M>; 2],
}

/// Where one sample of each of some [`Pixels`] met the solid.
#[derive(Clone, Copy)]
struct Surface<M: Machine> {
    /// Which of the batch's vectors of pixels, and which of the frame's samples.
    pixels: usize,
    sample: usize,
    hit: Mask<M>,
    point: Triple<M>,
    normal: Triple<M>,
    /// Of the ray.
    direction: Triple<M>,
    tolerance: Lanes<M>,
    depth: Lanes<M>,
    /// The palette's colour, or white.
    tint: Triple<M>,
    light: Triple<M>,
}

/// As [`Gathered`].
#[derive(Clone, Copy)]
struct Sums<M: Machine> {
    color: Triple<M>,
    hits: Lanes<M>,
    normal: Triple<M>,
    depth: Lanes<M>,
}

/// Fills `gathered` with the pixels at `places`. `blur` is as for [`Kernel::clear_depths`].
pub fn gather<M: Machine>(
    machine: M,
    looks: &Looks,
    blur: f64,
    places: &[[u32; 2]],
    cancel: &AtomicBool,
    gathered: &mut [Gathered],
) -> Result<(), Cancelled> {
    let mut kernel = Kernel {
        machine,
        looks,
        marcher: Marcher::new(machine, GeneralSet::new(machine, looks), cancel),
    };
    gathered.fill(Gathered::default());
    let middle = |[x, y]: [u32; 2]| {
        let [width, height] = looks.stage.size;
        [(x, width), (y, height)].map(|(at, size)| f64::from(at) + 0.5 - f64::from(size) / 2.0)
    };
    let depths = kernel.clear_depths(places.iter().copied().map(middle), blur)?;
    let depth_of = |index: usize| depths[index / M::LANES].as_slice()[index % M::LANES].to_f64();
    let near: Vec<usize> = (0..places.len())
        .filter(|&index| depth_of(index) < MISS)
        .collect();

    let pack = |indices: &[usize]| {
        let mut columns = [0.0, 0.0, MISS, 0.0, 0.0].map(|value| machine.splat(value));
        for (lane, &index) in indices.iter().enumerate() {
            let [x, y] = places[index];
            let (turn, [x, y]) = (sampling::turn_at(x, y), middle([x, y]));
            for (column, value) in columns
                .iter_mut()
                .zip([x, y, depth_of(index), turn.x, turn.y])
            {
                column.as_mut_slice()[lane] = M::Float::of(value);
            }
        }
        let [x, y, depth, cosine, sine] = columns;
        Pixels {
            spots: Spots { x, y, depth },
            turn: [cosine, sine],
        }
    };
    let pixels: Vec<_> = near.chunks(M::LANES).map(pack).collect();

    for (indices, sums) in near.chunks(M::LANES).zip(kernel.sum_samples(&pixels)?) {
        for (lane, &index) in indices.iter().enumerate() {
            let one = |lanes: Lanes<M>| lanes.as_slice()[lane].to_f64() as f32;
            let three = |Triple(x, y, z)| [x, y, z].map(one);
            gathered[index] = Gathered {
                color: three(sums.color),
                hits: one(sums.hits),
                normal: three(sums.normal),
                depth: one(sums.depth),
            };
        }
    }
    Ok(())
}

impl<M: Machine> Kernel<'_, M> {
    fn sum_samples(&mut self, pixels: &[Pixels<M>]) -> Result<Vec<Sums<M>>, Cancelled> {
        let (machine, looks) = (self.machine, self.looks);
        let (hits, depth) = (machine.splat(0.0), machine.splat(MISS));
        let zero = Triple(hits, hits, hits);
        let dark = Sums {
            color: zero,
            hits,
            normal: zero,
            depth,
        };
        let mut sums = vec![dark; pixels.len()];
        for first in (0..looks.samples.len()).step_by(BATCH_SAMPLES) {
            let samples = first..looks.samples.len().min(first + BATCH_SAMPLES);
            let mut surfaces = self.surfaces(pixels, samples)?;
            for lamp in &looks.stage.lights {
                self.add_lamp(lamp, pixels, &mut surfaces)?;
            }
            if let Some(occlusion) = looks.occlusion {
                self.occlude(occlusion, &mut surfaces)?;
            }
            vectorized!(machine, {
                for surface in &surfaces {
                    let (sums, hit) = (&mut sums[surface.pixels], surface.hit);
                    sums.color = (sums.color + surface.light).when(hit, sums.color);
                    sums.hits = (sums.hits + 1.0).when(hit, sums.hits);
                    sums.normal = (sums.normal + surface.normal).when(hit, sums.normal);
                    sums.depth = sums.depth.min(surface.depth).when(hit, sums.depth);
                }
            });
        }
        Ok(sums)
    }
}

impl<M: Machine> Pixels<M> {
    /// A point of a disc, after each pixel's turn.
    #[inline(always)]
    fn turned(&self, point: glam::DVec2) -> [Lanes<M>; 2] {
        let [cosine, sine] = self.turn;
        [
            cosine.mul_add(point.x, sine * -point.y),
            sine.mul_add(point.x, cosine * point.y),
        ]
    }
}
