//! One step of a ray or a cone: what the estimate at its newest point means. See [`crate::step_constants`].
//! Twin of step.wgsl.

use quatfarm_scene::Fractal;

use super::{
    lanes::{Lanes, Machine, Mask},
    orbit::Estimate,
};
use crate::step_constants::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Finds how far a bundle of rays is surely clear.
    Cone,
    /// A cone that also widens on both sides of a waist.
    Flared,
    /// Finds the surface.
    Sight,
    /// Finds whether anything is in the way.
    Shadow,
}

/// How far a march has come. All are lengths along the ray.
#[derive(Clone, Copy)]
pub struct Progress<M: Machine> {
    /// The point to try next.
    pub next: Lanes<M>,
    /// The last point that was kept, and the radius of its ball.
    pub kept: Lanes<M>,
    pub ball: Lanes<M>,
}

pub struct Outcome<M: Machine> {
    pub going_on: Mask<M>,
    pub progress: Progress<M>,
    pub stopped: Mask<M>,
    pub stopped_at: Lanes<M>,
}

/// `width` is a cone's radius, or a ray's tolerance, at the point tried.
#[inline(always)]
pub fn step<M: Machine>(
    kind: Kind,
    progress: Progress<M>,
    end: Lanes<M>,
    width: Lanes<M>,
    estimate: Estimate<M>,
) -> Outcome<M> {
    let Progress {
        next: here,
        kept,
        ball: last_ball,
    } = progress;
    let Estimate {
        distance,
        gain,
        thickness,
    } = estimate;
    let stride = here - kept;
    let most = stride
        .mul_add(FASTEST_GROWTH, last_ball)
        .min(Fractal::LONGEST_STEP);
    let ball = match kind {
        Kind::Cone | Kind::Flared => {
            ((distance * gain).min(Fractal::LONGEST_STEP) - width).min(most)
        }
        _ => (width.mul_add(-LANDING, distance) * gain).min(most),
    };
    let slack = (thickness * SLACK_PER_THICKNESS).min(width * MOST_SLACK) + width;
    let has_slope = stride.gt(0.0);
    let per_stride = stride.max(1e-30).rough_recip();
    let slope = ((ball - last_ball) * per_stride).when(has_slope, FIRST_SLOPE);
    let touching = last_ball + ball.max(0.0);
    let halfway = stride.mul_add(0.5, kept);
    let reach = here + ball;
    // The next ball touches this one if stride = ball + (ball + slope * stride) + slack.
    let per_length = (slope.mul_add(-1.0 / CAUTION, 1.0 / CAUTION)).rough_recip();
    let change = (ball - last_ball).abs();
    let steady = change.lt(last_ball * MOST_CHANGE);
    let growth = (change * ball.max(1e-30).rough_recip()).mul_add(-1.0 / STEADY_CHANGE, 2.0);
    let least = (stride * growth)
        .min(ball * STEADY_WAY * per_stride)
        .max(ball);

    // `sound` lanes keep this point, and go on unless `stopped` or `through`. The rest go back.
    let (sound, stopped, stopped_at, through, onward, back);
    match kind {
        Kind::Cone | Kind::Flared => {
            let slack = width * CONE_SLACK;
            sound = stride.le(touching + slack) | steady;
            through = reach.ge(end) & ball.gt(0.0);
            stopped = sound & !through & !ball.ge(width * CONE_STOP);
            stopped_at = reach.when(reach.gt(kept), kept);
            onward = here + least.max(ball.mul_add(2.0, slack) * per_length);
            back = halfway;
        }
        Kind::Shadow => {
            let slack = slack * SHADOW_SLACK;
            sound = stride.le(touching + slack) | steady;
            through = !(reach + slack).lt(end);
            stopped = distance.lt(width * BLOCKED);
            stopped_at = here;
            onward = (here + least.max(ball.mul_add(2.0, slack) * per_length)).min(end);
            back = halfway;
        }
        Kind::Sight => {
            let to_landing = ball * (-slope).max(1e-9).rough_recip();
            let too_deep = distance.lt(width * -TOO_DEEP) & stride.gt(width * SHORT_STRIDE);
            sound = (stride.le(touching + slack) | steady) & !too_deep;
            through = !reach.lt(end);
            stopped = sound & distance.lt(width);
            let landing = to_landing.min(width);
            stopped_at = here + landing.when(landing.gt(-stride), -stride);
            let bold =
                (ball.mul_add(2.0, slack) * per_length).min(width.mul_add(OVERSHOOT, to_landing));
            onward = (here + bold.max(least.max(width * 0.5))).min(end);
            let crossing = (here + to_landing.max(stride * -0.9)).min(stride.mul_add(0.9, kept));
            back = crossing.when(too_deep & to_landing.lt(0.0), halfway);
        }
    }
    Outcome {
        // A lane that has gone wrong, with a stride that is no number, ends rather than loops.
        going_on: !stopped & ((sound & !through) | (!sound & has_slope)),
        progress: Progress {
            next: onward.when(sound, back),
            kept: here.when(sound, kept),
            ball: ball.when(sound, last_ball),
        },
        stopped,
        stopped_at,
    }
}
