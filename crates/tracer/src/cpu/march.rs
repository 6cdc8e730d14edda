//! Marches many rays at once, and keeps every lane busy.
//!
//! Rays wait in a queue that fits the first-level cache. A pass gives each one step and packs the
//! unfinished ones together again. A ray's result depends on that ray alone, never on its company.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Lanes, Machine, Mask, vectorized},
    orbit::{Estimate, FAR, OrbitEnd, Set},
    queue::*,
    ray::Rays,
    step::{Kind, Progress, step},
    triple::Triple,
};
use crate::{TraceError, step_constants::MOST_STEPS};

/// Vectors join the queue this many at a time, so that setting up one need not wait for the last.
const ARRIVALS: usize = 8;
/// How many vectors each stage of a step runs behind the one before, so that it need not wait for it.
const LAG: usize = 2;

pub struct Marcher<'a, M: Machine> {
    machine: M,
    pub set: Set<M>,
    cancel: &'a AtomicBool,
    queue: Box<Queue<M::Float>>,
    waiting: usize,
    /// The steps that the newest ray in the queue has taken.
    steps: u32,
    /// For each vector of the queue.
    ends: Vec<OrbitEnd<M>>,
    arrivals: Vec<(usize, Mask<M>, Rays<M>)>,
    kind: Kind,
    /// How much a ray's width grows per unit of way.
    widening: f64,
    results: Vec<Lanes<M>>,
}

impl<'a, M: Machine> Marcher<'a, M> {
    pub fn new(machine: M, set: Set<M>, cancel: &'a AtomicBool) -> Self {
        Self {
            machine,
            set,
            cancel,
            queue: Queue::new(),
            waiting: 0,
            steps: 0,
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
    pub fn add(&mut self, place: usize, wanted: Mask<M>, rays: Rays<M>) -> Result<(), TraceError> {
        self.arrivals.push((place, wanted, rays));
        match self.arrivals.len() {
            ARRIVALS => self.admit(),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn admit(&mut self) -> Result<(), TraceError> {
        vectorized!(self.machine, {
            for index in 0..self.arrivals.len() {
                let (place, wanted, ref rays) = self.arrivals[index];
                // Asked only now, so that no branch waits for the rays to be worked out.
                let wanted = wanted & rays.start.lt(rays.end);
                if wanted.all_false() {
                    continue;
                }
                let (Triple(x, y, z), Triple(dx, dy, dz)) = (rays.origin, rays.direction);
                let (place, at) = (self.machine.indices(place * M::LANES), self.waiting);
                let queue = &mut *self.queue;
                queue.store_packed(ORIGIN, at, wanted, [x, y, z, dx, dy, dz]);
                queue.store_packed(END, at, wanted, [rays.end, rays.width, place]);
                queue.store_packed(NEXT, at, wanted, [rays.start, rays.start, rays.first_ball]);
                if self.kind == Kind::Flared {
                    queue.store_packed(FLARE, at, wanted, [rays.flare, rays.waist]);
                }
                self.waiting += wanted.to_bitmask().count_ones() as usize;
                self.steps = 0;
                while self.waiting > CAPACITY - M::LANES {
                    self.pass()?;
                }
            }
            self.arrivals.clear();
            Ok(())
        })
    }

    /// Where each lane stopped.
    pub fn finish(&mut self) -> Result<Vec<Lanes<M>>, TraceError> {
        self.admit()?;
        while self.waiting > 0 {
            self.pass()?;
        }
        Ok(std::mem::take(&mut self.results))
    }

    pub fn check_cancel(&self) -> Result<(), TraceError> {
        match self.cancel.load(Ordering::Relaxed) {
            true => Err(TraceError::Cancelled),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn pass(&mut self) -> Result<(), TraceError> {
        self.check_cancel()?;
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(TraceError::TooManySteps(MOST_STEPS));
        }
        let (machine, waiting) = (self.machine, self.waiting);
        let unused = waiting..(waiting + 4 * M::LANES).min(CAPACITY);
        self.queue.columns[ORIGIN][unused].fill(M::float(FAR));
        let queue = &*self.queue;
        self.set.follow_all(
            waiting.div_ceil(M::LANES),
            #[inline(always)]
            |vector| {
                let at = (vector * M::LANES).min(CAPACITY - M::LANES);
                let [x, y, z, dx, dy, dz] = queue.load(machine, ORIGIN, at);
                let [next] = queue.load(machine, NEXT, at);
                Triple(dx, dy, dz).mul_add(next, Triple(x, y, z))
            },
            &mut self.ends,
        );
        match self.kind {
            Kind::Cone => vectorized!(machine, self.advance(Kind::Cone)),
            Kind::Flared => vectorized!(machine, self.advance(Kind::Flared)),
            Kind::Sight => vectorized!(machine, self.advance(Kind::Sight)),
            Kind::Shadow => vectorized!(machine, self.advance(Kind::Shadow)),
        }
        Ok(())
    }

    /// Estimating and stepping wait on divisions, and packing on stores, so they share one loop.
    #[inline(always)]
    fn advance(&mut self, kind: Kind) {
        let (machine, set, queue) = (self.machine, &self.set, &mut *self.queue);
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
                let found = set.estimate(ends[vector]);
                let found = [found.distance, found.gain, found.thickness];
                queue.store(FOUND, vector * M::LANES, found);
            }
            if let Some(vector) = behind(1) {
                take_step(machine, queue, vector, kind, widening);
            }
            if let Some(vector) = behind(2) {
                let present = machine.first(waiting - vector * M::LANES);
                let columns = if kind == Kind::Flared { FOUND } else { FLARE };
                queue.pack(machine, vector, columns, present, &mut packed);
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
    let [end, width, _, next, kept, ball] = queue.load(machine, END, at);
    let [distance, gain, thickness] = queue.load(machine, FOUND, at);
    let estimate = Estimate {
        distance,
        gain,
        thickness,
    };
    let mut width = next.mul_add(widening, width);
    if kind == Kind::Flared {
        let [flare, waist] = queue.load(machine, FLARE, at);
        width = (next - waist).abs().mul_add(flare, width);
    }
    let outcome = step(kind, Progress { next, kept, ball }, end, width, estimate);
    let Progress { next, kept, ball } = outcome.progress;
    queue.store(NEXT, at, [next, kept, ball]);
    queue.store(FOUND, at, [outcome.stopped_at]);
    queue.verdicts[vector] = [
        outcome.going_on.to_bitmask() as u16,
        outcome.stopped.to_bitmask() as u16,
    ];
}
