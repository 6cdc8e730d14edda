//! Dims folds and hollows. Twin of occlusion.wgsl; the reference tracer's `openness` explains it.

use fearless_simd::prelude::*;
use quatfarm_scene::Gap;

use super::{
    Kernel,
    blocks::Batch,
    lanes::{Lanes, Machine, vectorized},
    orbit::{FAR, MOST_SIDE_BY_SIDE, Set},
    shade::Light,
    surface::Surface,
    triple::Triple,
};
use crate::{
    TraceError,
    prepared::Probing,
    rules::{FOOT, HIT_HEIGHT, LEAN, LONGEST_REACH, OPEN_SLOPE, PROBE_SPACING, PROBES},
    sampling,
};

/// Lines are probed this many vectors at a time. Their probes of one height go side by side, since
/// those orbits end alike.
const TOGETHER: usize = MOST_SIDE_BY_SIDE;

#[derive(Clone, Copy)]
struct Lines<M: Machine> {
    /// Which of the batch's surfaces.
    surface: usize,
    origin: Triple<M>,
    /// To the end of the reach.
    span: Triple<M>,
    stagger: Lanes<M>,
    /// What the estimate is over open ground: at the origin, and its rise along the span.
    open_ground: [Lanes<M>; 2],
}

impl<M: Machine> Lines<M> {
    /// The probe's share of the span, and its point.
    #[inline(always)]
    fn probe(&self, probe: u32) -> (Lanes<M>, Triple<M>) {
        let root = self
            .stagger
            .mul_add(PROBE_SPACING, f64::from(probe) * PROBE_SPACING);
        (root * root, self.span.mul_add(root * root, self.origin))
    }
}

impl<M: Machine> Kernel<'_, M> {
    #[inline(never)]
    pub(super) fn occlude(
        &self,
        probing: Probing,
        batch: &Batch<M>,
        surfaces: &[Surface<M>],
        lights: &mut [Light<M>],
    ) -> Result<(), TraceError> {
        let (machine, set) = (self.machine, Set::new(self.machine, self.scene, Gap::NONE));
        vectorized!(machine, {
            let mut blocked = vec![machine.splat(0.0); surfaces.len()];
            let mut waiting = Vec::with_capacity(TOGETHER);
            for (index, surface) in surfaces.iter().enumerate() {
                let (mut hit, normal, tolerance) =
                    (surface.hit(), surface.normal, surface.tolerance);
                // Nothing stands above a cut's face.
                for &(face, offset) in &self.scene.cuts {
                    let depth = -machine.splat3(face).dot(surface.point) + offset;
                    hit &= depth.gt(tolerance) | machine.splat3(face).dot(normal).lt(0.9999);
                }
                if hit.all_false() {
                    continue;
                }
                let reach = (tolerance * probing.reach_per_tolerance).min(LONGEST_REACH);
                let height = (reach * FOOT).max(tolerance * (HIT_HEIGHT + 1.0));
                let mut origin =
                    normal.mul_add(tolerance.mul_add(-HIT_HEIGHT, height), surface.point);
                origin.0 = origin.0.when(hit, FAR);
                let [across, upward] = normal.basis(machine.splat3(self.scene.disc_up));
                let (dice, sample) = batch.dice(index);
                for line in sample * probing.lines..(sample + 1) * probing.lines {
                    let rise = dice
                        .number(line, sampling::LEAN + 1)
                        .mul_add(2.0 * LEAN, -LEAN);
                    let aside = rise.mul_add(-rise, LEAN * LEAN).sqrt();
                    let [x, y] = dice.on_circle(line, sampling::LEAN);
                    let scale = reach * rise.mul_add(2.0, 1.0 + LEAN * LEAN).rough_inverse_root();
                    let (rise, aside) = ((rise + 1.0) * scale, aside * scale);
                    waiting.push(Lines {
                        surface: index,
                        origin,
                        span: normal.mul_add(rise, across.mul_add(x * aside, upward * (y * aside))),
                        stagger: dice.number(line, sampling::LEAN + 2),
                        open_ground: [reach.mul_add(-FOOT, height) * OPEN_SLOPE, rise * OPEN_SLOPE],
                    });
                    if waiting.len() == TOGETHER {
                        self.probe(&set, &mut waiting, &mut blocked)?;
                    }
                }
            }
            self.probe(&set, &mut waiting, &mut blocked)?;
            let dimming = -probing.strength / f64::from(probing.lines);
            for (light, blocked) in lights.iter_mut().zip(blocked) {
                let openness = blocked.mul_add(dimming, 1.0);
                (light.color, light.doubt) = (light.color * openness, light.doubt * openness);
            }
            Ok(())
        })
    }

    /// Adds the worst answer along each waiting line to its surface's sum.
    #[inline(never)]
    fn probe(
        &self,
        set: &Set<M>,
        waiting: &mut Vec<Lines<M>>,
        blocked: &mut [Lanes<M>],
    ) -> Result<(), TraceError> {
        self.marcher.check_cancel()?;
        let (machine, lines) = (self.machine, waiting.as_slice());
        vectorized!(machine, {
            let zero = machine.splat(0.0);
            let (mut ends, mut worst) = ([[zero + 1.0; 3]; TOGETHER], [zero; TOGETHER]);
            for probe in 0..PROBES {
                set.follow_all(
                    lines.len(),
                    #[inline(always)]
                    |index| lines[index.min(lines.len() - 1)].probe(probe).1,
                    &mut ends,
                );
                for (index, lines) in lines.iter().enumerate() {
                    let (share, point) = lines.probe(probe);
                    let mut room = set.estimate(ends[index]).distance;
                    for &(normal, offset) in &self.scene.cuts {
                        room = room.max(machine.splat3(normal).dot(point) - offset);
                    }
                    let open_ground = lines.open_ground[1].mul_add(share, lines.open_ground[0]);
                    let weight = share.mul_add(-share, 1.0);
                    let open = (room / open_ground).max(0.0);
                    worst[index] = open.mul_add(-weight, weight).max(worst[index]);
                }
            }
            for (lines, worst) in lines.iter().zip(worst) {
                blocked[lines.surface] = blocked[lines.surface] + worst;
            }
        });
        waiting.clear();
        Ok(())
    }
}
