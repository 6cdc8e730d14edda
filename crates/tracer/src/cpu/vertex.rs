//! Paths at one of their vertices, one in each lane, and how those that go on are packed together.

use fearless_simd::prelude::*;

use super::{
    lanes::{Lanes, Machine, Mask},
    ray::MISS,
    surface::Surface,
    triple::Triple,
};
use crate::{
    lighting::{FIRST_FACE, FLOOR, Lighting},
    prepared::PreparedScene,
    rules::{HORIZON, ON_FACE},
    sampling::{GRAINS, PATH_GRAINS},
};

#[derive(Clone, Copy)]
pub struct Paths<M: Machine> {
    pub throughput: Triple<M>,
    pub least_alpha: Lanes<M>,
    /// The surface's place in [`Lighting::finishes`].
    pub finish: Lanes<M>,
    /// Zero where there is no path.
    pub tolerance: Lanes<M>,
    /// The block's seed, the pixel's place in it, and the sample's phase as a fraction.
    pub dice: [Lanes<M>; 3],
    /// Of its sample, as by [`Machine::indices`].
    pub place: Lanes<M>,
}

impl<M: Machine> Paths<M> {
    /// As [`crate::sampling::Dice::path_number`]. The generator is split, so that 32-bit floats are exact.
    #[inline(always)]
    pub fn number(&self, [generator, per_member, factor]: [u32; 3]) -> Lanes<M> {
        const SPLIT: u32 = PATH_GRAINS.isqrt();
        let ([seed, member, phase], grains) = (self.dice, f64::from(GRAINS));
        let shift = (seed * (f64::from(factor) / grains)).fract() + 0.5 / f64::from(PATH_GRAINS);
        let low = phase.mul_add(
            f64::from(generator % SPLIT),
            member.mul_add(f64::from(per_member) / grains, shift),
        );
        (phase * f64::from(SPLIT))
            .fract()
            .mul_add(f64::from(generator / SPLIT), low)
            .fract()
    }

    /// Moves `surface` to the floor in those lanes, and finds the faces of cuts. Only the solid is left as a hit.
    #[inline(always)]
    pub fn meet(
        &mut self,
        machine: M,
        (scene, lighting): (&PreparedScene, &Lighting),
        surface: &mut Surface<M>,
        (on_floor, floor_point): (Mask<M>, Triple<M>),
    ) {
        let zero = machine.splat(0.0);
        (self.finish, surface.normal) = (zero, Triple::grey(zero));
        for (index, &(normal, offset)) in scene.cuts.iter().enumerate() {
            let normal = machine.splat3(normal);
            let on_face = (normal.dot(surface.point) - offset)
                .abs()
                .le(surface.tolerance * ON_FACE);
            surface.normal = normal.when(on_face, surface.normal);
            self.finish = machine
                .splat((FIRST_FACE + index) as f64)
                .when(on_face, self.finish);
        }
        self.tolerance = surface.tolerance;
        if let Some(floor) = lighting.floor {
            surface.point = floor_point.when(on_floor, surface.point);
            surface.normal = machine.splat3(floor.normal).when(on_floor, surface.normal);
            surface.tolerance = zero.when(on_floor, surface.tolerance);
            self.tolerance = machine
                .splat(floor.tolerance)
                .when(on_floor, self.tolerance);
            self.finish = machine.splat(FLOOR as f64).when(on_floor, self.finish);
        }
    }
}

/// From `origin` to the floor, or `MISS`. It is negative from under the floor.
#[inline(always)]
pub fn floor_way<M: Machine>(
    machine: M,
    lighting: &Lighting,
    [origin, direction]: [Triple<M>; 2],
) -> Lanes<M> {
    let Some(floor) = lighting.floor else {
        return machine.splat(MISS);
    };
    let normal = machine.splat3(floor.normal);
    let (rate, way) = (
        normal.dot(direction),
        (-normal.dot(origin) + floor.height) / normal.dot(direction),
    );
    way.when(rate.lt(0.0) & way.abs().lt(HORIZON), MISS)
}

const COLUMNS: usize = 20;
/// Surfaces are inspected this many vectors at a time.
const RUN: usize = 4;

/// The paths that go on, side by side in columns. It is kept from batch to batch for its memory.
pub struct Packer<M: Machine> {
    columns: Vec<M::Float>,
    length: usize,
    count: usize,
}

impl<M: Machine> Packer<M> {
    pub fn new() -> Self {
        Self {
            columns: Vec::new(),
            length: 0,
            count: 0,
        }
    }

    pub fn begin(&mut self, vectors: usize) {
        // An odd number of vectors keeps the columns from sharing cache sets.
        (self.length, self.count) = (((vectors + RUN) | 1) * M::LANES, 0);
        self.columns
            .resize(self.columns.len().max(COLUMNS * self.length), M::float(0.0));
    }

    #[inline(always)]
    pub fn add(&mut self, lanes: Mask<M>, surface: &Surface<M>, paths: &Paths<M>) {
        let (Triple(a, b, c), Triple(d, e, f), Triple(g, h, i)) =
            (surface.point, surface.direction, surface.normal);
        let (Triple(j, k, l), [m, n, o]) = (paths.throughput, paths.dice);
        let values = [
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            h,
            i,
            j,
            k,
            l,
            m,
            n,
            o,
            surface.tolerance,
            paths.least_alpha,
            paths.finish,
            paths.tolerance,
            paths.place,
        ];
        for column in 0..COLUMNS {
            values[column]
                .packed(lanes)
                .store(&mut self.columns[column * self.length + self.count..]);
        }
        self.count += lanes.to_bitmask().count_ones() as usize;
    }

    #[inline(always)]
    pub fn finish(&self, machine: M) -> (Vec<Surface<M>>, Vec<Paths<M>>) {
        let vectors = self.count.div_ceil(M::LANES).next_multiple_of(RUN);
        let (mut surfaces, mut all_paths) =
            (Vec::with_capacity(vectors), Vec::with_capacity(vectors));
        for at in (0..vectors).map(|vector| vector * M::LANES) {
            let (present, mut values) = (
                machine.first(self.count.saturating_sub(at)),
                [machine.splat(0.0); COLUMNS],
            );
            for column in 0..COLUMNS {
                values[column] = machine
                    .load(&self.columns[column * self.length + at..])
                    .when(present, 0.0);
            }
            let [
                a,
                b,
                c,
                d,
                e,
                f,
                g,
                h,
                i,
                j,
                k,
                l,
                m,
                n,
                o,
                on_solid,
                least_alpha,
                finish,
                tolerance,
                place,
            ] = values;
            surfaces.push(Surface::new(
                Triple(a, b, c),
                Triple(d, e, f),
                Triple(g, h, i),
                on_solid,
            ));
            all_paths.push(Paths {
                throughput: Triple(j, k, l),
                least_alpha,
                finish,
                tolerance,
                dice: [m, n, o],
                place,
            });
        }
        (surfaces, all_paths)
    }
}
