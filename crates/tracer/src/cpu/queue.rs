//! Rays that are on their way, as columns of floats that together fit the first-level cache.

use fearless_simd::prelude::*;

use super::lanes::{Float, Lanes, Machine, Mask};

/// A multiple of the most rays that are followed side by side.
pub const CAPACITY: usize = 384;

/// Three columns, and three for the direction after them.
pub const ORIGIN: usize = 0;
/// Then the width.
pub const END: usize = 6;
/// Where the ray's result goes.
pub const PLACE: usize = 8;
/// Then the rest of the ray's progress.
pub const NEXT: usize = 9;
/// Then the waist. Only flared cones have them.
pub const FLARE: usize = 12;
/// Three columns in which one stage of a pass leaves its findings for the next.
pub const FOUND: usize = 14;
const COLUMNS: usize = 17;

#[repr(C, align(64))]
pub struct Queue<F> {
    pub columns: [[F; CAPACITY]; COLUMNS],
    /// For each vector, the lanes that go on and the lanes that stopped. It has two lanes at least.
    pub verdicts: [[u16; 2]; CAPACITY / 2],
}

/// How many rays a pass has packed so far.
#[derive(Default)]
pub struct Packed {
    pub going_on: usize,
    pub stopped: usize,
}

impl<F: Float> Queue<F> {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            columns: [[F::default(); CAPACITY]; COLUMNS],
            verdicts: [[0; 2]; CAPACITY / 2],
        })
    }

    /// One vector from each of `N` columns.
    #[inline(always)]
    pub fn load<M: Machine<Float = F>, const N: usize>(
        &self,
        machine: M,
        first: usize,
        at: usize,
    ) -> [Lanes<M>; N] {
        let mut values = [machine.splat(0.0); N];
        for k in 0..N {
            values[k] = machine.load(&self.columns[first + k][at..]);
        }
        values
    }

    #[inline(always)]
    pub fn store<M: Machine<Float = F>, const N: usize>(
        &mut self,
        first: usize,
        at: usize,
        values: [Lanes<M>; N],
    ) {
        for k in 0..N {
            values[k].store(&mut self.columns[first + k][at..]);
        }
    }

    /// Moves up the first `columns` of a vector's rays that go on. Those that stopped leave their results and places at
    /// the head of the [`FOUND`] columns.
    #[inline(always)]
    pub fn pack<M: Machine<Float = F>>(
        &mut self,
        machine: M,
        vector: usize,
        columns: usize,
        present: Mask<M>,
        packed: &mut Packed,
    ) {
        let ([goes_on, stops], present) = (self.verdicts[vector], present.to_bitmask());
        let (goes_on, stops) = (u64::from(goes_on) & present, u64::from(stops) & present);
        let at = vector * M::LANES;
        let ([stopped_at], [place]) =
            (self.load(machine, FOUND, at), self.load(machine, PLACE, at));
        self.store_packed(
            FOUND,
            packed.stopped,
            machine.mask(stops),
            [stopped_at, place],
        );
        packed.stopped += stops.count_ones() as usize;
        for column in 0..columns {
            let values: [_; 1] = self.load(machine, column, at);
            self.store_packed(column, packed.going_on, machine.mask(goes_on), values);
        }
        packed.going_on += goes_on.count_ones() as usize;
    }

    /// Stores the lanes of `mask` side by side, and rubbish in the rest of one vector's room.
    #[inline(always)]
    pub fn store_packed<M: Machine<Float = F>, const N: usize>(
        &mut self,
        first: usize,
        at: usize,
        mask: Mask<M>,
        values: [Lanes<M>; N],
    ) {
        for k in 0..N {
            values[k]
                .packed(mask)
                .store(&mut self.columns[first + k][at..]);
        }
    }
}
