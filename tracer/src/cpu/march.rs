//! Marches many rays at once, and keeps every lane busy.
//!
//! Rays wait in a queue that fits the first-level cache. A pass gives each one step and packs the
//! unfinished ones together again. A ray's result depends on that ray alone, never on its company.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Lanes, Machine, Mask, Triple, vectorized},
    orbit::{Estimate, Field, OrbitEnd, Set},
    queue::*,
    step::{Kind, Progress, step},
};
use crate::Cancelled;

/// Vectors join the queue this many at a time, so that setting up one need not wait for the last.
const ARRIVALS: usize = 8;
/// How many vectors each stage of a step runs behind the one before, so that it need not wait for it.
const LAG: usize = 2;

/// How many vectors' orbits fit the registers. AVX-512 has the most.
pub const fn side_by_side<M: Machine>() -> usize {
    if size_of::<Lanes<M>>() == 64 { 4 } else { 2 }
}

/// Rays or cones, over the stretch from `start` to `end`.
#[derive(Clone, Copy)]
pub struct Rays<M: Machine> {
    pub origin: Triple<M>,
    pub direction: Triple<M>,
    pub start: Lanes<M>,
    /// The most that the first ball may claim.
    pub first_ball: Lanes<M>,
    pub end: Lanes<M>,
    /// A cone's radius, or a ray's tolerance, at the origin.
    pub width: Lanes<M>,
}

pub struct Marcher<'a, M: Machine, F = Set<M>> {
    pub machine: M,
    pub set: F,
    cancel: &'a AtomicBool,
    queue: Box<Queue<M::Float>>,
    waiting: usize,
    /// For each vector of the queue.
    ends: Vec<OrbitEnd<M>>,
    arrivals: Vec<(usize, Mask<M>, Rays<M>)>,
    kind: Kind,
    /// How much `width` grows per unit of way.
    widening: f64,
    results: Vec<Lanes<M>>,
}

impl<'a, M: Machine, F: Field<M>> Marcher<'a, M, F> {
    pub fn new(machine: M, set: F, cancel: &'a AtomicBool) -> Self {
        Self {
            machine,
            set,
            cancel,
            queue: Queue::new(),
            waiting: 0,
            ends: vec![[machine.splat(1.0); 3]; CAPACITY / M::LANES],
            arrivals: Vec::with_capacity(ARRIVALS),
            kind: Kind::Cone,
            widening: 0.0,
            results: Vec::new(),
        }
    }

    /// Starts a march of `vectors` vectors. Lanes that never stop get the result `otherwise`.
    #[inline(always)]
    pub fn begin(&mut self, kind: Kind, widening: f64, vectors: usize, otherwise: f64) {
        (self.kind, self.widening) = (kind, widening);
        self.results = vec![self.machine.splat(otherwise); vectors];
    }

    /// Adds the lanes of `wanted`, whose results go to vector `place`.
    #[inline(always)]
    pub fn add(&mut self, place: usize, wanted: Mask<M>, rays: Rays<M>) -> Result<(), Cancelled> {
        self.arrivals
            .push((place, wanted & rays.start.lt(rays.end), rays));
        if self.arrivals.len() == ARRIVALS {
            self.admit()
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn admit(&mut self) -> Result<(), Cancelled> {
        vectorized!(self.machine, {
            for index in 0..self.arrivals.len() {
                let (
                    place,
                    wanted,
                    Rays {
                        origin,
                        direction,
                        start,
                        first_ball,
                        end,
                        width,
                    },
                ) = self.arrivals[index];
                let (Triple(x, y, z), Triple(dx, dy, dz)) = (origin, direction);
                let place = self.machine.indices(place * M::LANES);
                let values = [
                    x, y, z, dx, dy, dz, end, width, place, start, start, first_ball,
                ];
                self.queue
                    .store_packed(ORIGIN, self.waiting, wanted, values);
                self.waiting += wanted.to_bitmask().count_ones() as usize;
                while self.waiting > CAPACITY - M::LANES {
                    self.pass()?;
                }
            }
            self.arrivals.clear();
            Ok(())
        })
    }

    /// Where each lane stopped.
    pub fn finish(&mut self) -> Result<Vec<Lanes<M>>, Cancelled> {
        self.admit()?;
        while self.waiting > 0 {
            self.pass()?;
        }
        Ok(std::mem::take(&mut self.results))
    }

    pub fn check_cancel(&self) -> Result<(), Cancelled> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn pass(&mut self) -> Result<(), Cancelled> {
        self.check_cancel()?;
        if self.waiting <= M::LANES {
            vectorized!(self.machine, self.follow_orbits::<1>());
        } else if const { side_by_side::<M>() == 4 } {
            vectorized!(self.machine, self.follow_orbits::<4>());
        } else {
            vectorized!(self.machine, self.follow_orbits::<2>());
        }
        match self.kind {
            Kind::Cone => vectorized!(self.machine, self.advance(Kind::Cone)),
            Kind::Sight => vectorized!(self.machine, self.advance(Kind::Sight)),
            Kind::Shadow => vectorized!(self.machine, self.advance(Kind::Shadow)),
        }
        Ok(())
    }

    #[inline(always)]
    fn follow_orbits<const N: usize>(&mut self) {
        let (machine, set, queue) = (self.machine, self.set, &mut *self.queue);
        for first in (0..self.waiting).step_by(N * M::LANES) {
            let first = first.min(CAPACITY - N * M::LANES);
            let zero = machine.splat(0.0);
            let mut points = [Triple(zero, zero, zero); N];
            let mut present = [machine.first(0); N];
            for k in 0..N {
                let at = first + k * M::LANES;
                let [x, y, z, dx, dy, dz] = queue.load(machine, ORIGIN, at);
                let [next] = queue.load(machine, NEXT, at);
                points[k] = Triple(dx, dy, dz).mul_add(next, Triple(x, y, z));
                present[k] = machine.first(self.waiting.saturating_sub(at));
            }
            let ends = self.ends[first / M::LANES..].first_chunk_mut();
            set.follow(points, present, ends.expect("each vector has one"));
        }
    }

    /// Estimating and stepping wait on divisions, and packing on stores, so they share one loop.
    #[inline(always)]
    fn advance(&mut self, kind: Kind) {
        let (machine, set, queue) = (self.machine, self.set, &mut *self.queue);
        let (widening, waiting) = (machine.splat(self.widening), self.waiting.min(CAPACITY));
        let ends = &self.ends[..waiting.div_ceil(M::LANES)];
        let mut packed = Packed::default();
        for round in 0..ends.len() + 2 * LAG {
            let behind = |stages| {
                round
                    .checked_sub(stages * LAG)
                    .filter(|at| *at < ends.len())
            };
            if let Some(vector) = behind(0) {
                let Estimate {
                    distance,
                    gain,
                    thickness,
                } = set.estimate(ends[vector]);
                queue.store(FOUND, vector * M::LANES, [distance, gain, thickness]);
            }
            if let Some(vector) = behind(1) {
                take_step(machine, queue, vector, kind, widening);
            }
            if let Some(vector) = behind(2) {
                let present = machine.first(waiting - vector * M::LANES);
                queue.pack(machine, vector, present, &mut packed);
            }
        }
        self.waiting = packed.going_on;
        let [stops, places] =
            [FOUND, FOUND + 1].map(|column| &queue.columns[column][..packed.stopped]);
        for (at, place) in stops.iter().zip(places) {
            let place = place.to_index();
            self.results[place / M::LANES].as_mut_slice()[place % M::LANES] = *at;
        }
    }
}

/// Turns a vector's estimates into its next points and its verdict.
#[inline(always)]
fn take_step<M: Machine>(
    machine: M,
    queue: &mut Queue<M::Float>,
    vector: usize,
    kind: Kind,
    widening: Lanes<M>,
) {
    let at = vector * M::LANES;
    let [end, width, _, next, kept, ball, distance, gain, thickness] = queue.load(machine, END, at);
    let estimate = Estimate {
        distance,
        gain,
        thickness,
    };
    let width = next.mul_add(widening, width);
    let outcome = step(kind, Progress { next, kept, ball }, end, width, estimate);
    let Progress { next, kept, ball } = outcome.progress;
    queue.store(NEXT, at, [next, kept, ball, outcome.stopped_at]);
    queue.verdicts[vector] = [
        outcome.going_on.to_bitmask() as u16,
        outcome.stopped.to_bitmask() as u16,
    ];
}

/// Where a line is within `radius_squared` of the origin. The stretch is empty if it never is.
#[inline(always)]
pub fn chord<M: Machine>(
    origin: Triple<M>,
    direction: Triple<M>,
    radius_squared: Lanes<M>,
) -> (Lanes<M>, Lanes<M>) {
    let middle = -origin.dot(direction);
    let closest = direction.mul_add(middle, origin);
    let half = (radius_squared - closest.dot(closest)).max(0.0).sqrt();
    (middle - half, middle + half)
}
