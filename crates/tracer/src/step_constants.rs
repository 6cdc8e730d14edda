//! How boldly the fast tracers step. The CPU and the shader share these numbers, so that their
//! tiles meet without a seam.
//!
//! A ray claims a ball of empty space around each point it tries. It steps as far as the last two
//! balls suggest that the next will still touch, and goes back if it does not.

use crate::rules::shared;

/// A ray that takes more steps than this fails the render. Real scenes need a few thousand at most.
pub const MOST_STEPS: u32 = 100_000;

shared! {
    /// A ball's radius is the distance estimate times `GAIN + NEAR_GAIN * nearness`, times the
    /// set's trust. The estimate is Koebe's bound for the tip of a spike, and half the linear
    /// distance to a smooth surface.
    GAIN = 1.4;
    NEAR_GAIN = 1.1;

    /// Balls may miss each other by this share of the solid's local thickness, up to `MOST_SLACK`
    /// tolerances, plus one tolerance: no part of the solid fits through such a gap.
    SLACK_PER_THICKNESS = 0.5;
    MOST_SLACK = 20.0;
    /// A shadow ray need not find the surface, only cross it.
    SHADOW_SLACK = 3.0;

    /// The share of the predicted step that is taken. Bolder steps are taken back too often.
    CAUTION = 0.85;
    /// The assumed change of a ball's radius per unit of way, before there are two balls to compare.
    FIRST_SLOPE = -0.4;
    /// The most that balls may grow per unit of way. The estimate soars around every preimage of 0.
    FASTEST_GROWTH = 0.5;
    /// A ray that runs along a surface finds ball after ball of one size, and would crawl. Its steps
    /// lengthen until they change the ball by this share, and at most double.
    STEADY_CHANGE = 0.1;
    /// Nor does such a step, times the last, exceed this many balls. Over a longer way a surface
    /// could bend away and back, and hide a wall between two balls of one size.
    STEADY_WAY = 0.01;
    /// Such a step stands, though the balls do not touch, if it changed the ball by less than this share.
    MOST_CHANGE = 0.2;
    /// A first ball is at most this many times the radius of the cone before it.
    FIRST_BALL = 2.0;
    /// A shadow ray's first ball may always claim this many tolerances.
    FIRST_SHADOW_BALL = 8.0;

    /// A hit is placed where the estimate is this many tolerances, as plain sphere tracing leaves it.
    LANDING = 0.98;
    /// A step aims this many tolerances past the predicted landing, to cross it.
    OVERSHOOT = 0.5;
    /// A point more than this many tolerances inside the solid is too far from the surface to use.
    TOO_DEEP = 2.0;
    /// Unless the step to it was at most this many tolerances: rounding could undo a part of that.
    SHORT_STRIDE = 4.0;
    /// A shadow ray is blocked under this many tolerances. It is less than `LANDING`, or a surface
    /// that the estimate leaves slowly would shade itself.
    BLOCKED = 0.97;

    /// The most that |z| over its derivative is taken to be, which keeps the estimate finite.
    LONGEST_SCALE = 1e6;
    /// A ray nearer than this to parallel with a cut is taken to leave it.
    LEAST_RATE = 1e-20;

    /// A cone stops when its ball exceeds its own radius by less than this share of it.
    CONE_STOP = 0.2;
    /// A cone's balls may miss each other by this share of its radius, which they have given up twice.
    CONE_SLACK = 0.5;
}
