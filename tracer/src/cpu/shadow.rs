//! From a light to the surface. As with sight, neighbours share the way: one cone is marched for
//! each bundle of rays, and each ray goes on from where its cone stopped.
//!
//! Lengths along a ray are negative, and end at 0 on the surface, where precision matters.

use fearless_simd::prelude::*;
use glam::DVec3;

use super::{
    lanes::{Lanes, Machine, Triple, vectorized},
    march::{Marcher, Rays, chord},
    sight::MISS,
    step::Kind,
};
use crate::{
    Cancelled,
    stage::Stage,
    stride::{FIRST_BALL, FIRST_SHADOW_BALL},
};

/// Where shadow rays end, or the middles of bundles of them.
#[derive(Clone, Copy)]
pub struct Targets<M: Machine> {
    pub point: Triple<M>,
    /// A ray's tolerance, or the radius that holds a bundle. Zero where there is no ray.
    pub width: Lanes<M>,
}

/// For each target, a length under [`MISS`] if the solid hides `light` from it.
///
/// `bundles` holds how many vectors of bundles there are at each level, from the smallest bundles
/// up. The members of bundle `i` of `n` are `i`, `i + n`, `i + 2n` and so on.
pub fn cast<M: Machine>(
    machine: M,
    stage: &Stage,
    marcher: &mut Marcher<M>,
    light: DVec3,
    targets: &[Targets<M>],
    bundles: &[usize],
) -> Result<Vec<Lanes<M>>, Cancelled> {
    let mut levels: Vec<Vec<Targets<M>>> = Vec::new();
    for &count in bundles {
        let members = levels.last().map_or(targets, Vec::as_slice);
        levels.push(enclose(machine, light, members, count));
    }
    let (mut cones, mut clear): (&[_], _) = (&[], Vec::new());
    for level in levels.iter().rev() {
        marcher.begin(Kind::Cone, 0.0, level.len(), 0.0);
        clear = march(machine, stage, marcher, light, level, cones, &clear)?;
        cones = level;
    }
    marcher.begin(Kind::Shadow, 0.0, targets.len(), MISS);
    march(machine, stage, marcher, light, targets, cones, &clear)
}

/// The `count` vectors of bundles that hold `members`, as seen from the light.
#[inline(never)]
fn enclose<M: Machine>(
    machine: M,
    light: DVec3,
    members: &[Targets<M>],
    count: usize,
) -> Vec<Targets<M>> {
    vectorized!(machine, {
        let zero = machine.splat(0.0);
        let mut bundles = Vec::with_capacity(count);
        for first in 0..count {
            let (mut sum, mut present) = (Triple(zero, zero, zero), zero);
            for member in members[first..].iter().step_by(count) {
                sum = (sum + member.point).when(member.width.gt(0.0), sum);
                present = (present + 1.0).when(member.width.gt(0.0), present);
            }
            let point = sum * present.max(1.0).recip();
            let (axis, _) = (point - machine.splat3(light)).direction_and_length();
            let mut width = zero;
            for member in members[first..].iter().step_by(count) {
                let offset = member.point - point;
                let aside = axis.mul_add(-offset.dot(axis), offset);
                let reach = aside.dot(aside).sqrt() + member.width;
                width = reach.max(width).when(member.width.gt(0.0), width);
            }
            bundles.push(Targets { point, width });
        }
        bundles
    })
}

/// Marches to each target from where its cone, if there are any, is `clear` to.
#[inline(never)]
fn march<M: Machine>(
    machine: M,
    stage: &Stage,
    marcher: &mut Marcher<M>,
    light: DVec3,
    targets: &[Targets<M>],
    cones: &[Targets<M>],
    clear: &[Lanes<M>],
) -> Result<Vec<Lanes<M>>, Cancelled> {
    let radius = stage.radius;
    vectorized!(machine, {
        let (light, end) = (machine.splat3(light), machine.splat(0.0));
        let mut cones = cones.iter().zip(clear).cycle();
        for (
            place,
            &Targets {
                point: origin,
                width,
            },
        ) in targets.iter().enumerate()
        {
            let (cone, wanted) = (cones.next(), width.gt(0.0));
            if wanted.all_false() {
                continue;
            }
            let (direction, length) = (origin - light).direction_and_length();
            let (entry, _) = chord(origin, direction, (width + radius) * (width + radius));
            let mut start = entry.max(-length);
            let mut first_ball = (width * FIRST_SHADOW_BALL).max(start + length);
            if let Some((cone, &clear)) = cone {
                // Where the ray crosses the plane at which the cone stopped.
                let (axis, _) = (cone.point - light).direction_and_length();
                let cosine = direction.dot(axis);
                let crossing = (clear - (origin - cone.point).dot(axis)) / cosine;
                start = crossing.max(start).when(cosine.gt(0.5), start);
                first_ball = first_ball.min(cone.width * FIRST_BALL);
            }
            marcher.add(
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
            )?;
        }
        marcher.finish()
    })
}
