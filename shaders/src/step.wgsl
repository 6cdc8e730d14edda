// One step of a ray or a cone. Twin of the tracer's cpu/step.rs; its stride.rs explains the constants.

const GOING_ON = 0u;
const STOPPED = 1u;
const THROUGH = 2u;

struct Progress {
    // The point to try next, or where the march stopped.
    next: f32,
    // The last point that was kept, and the radius of its ball.
    kept: f32,
    ball: f32,
    outcome: u32,
}

fn starting_at(start: f32, end: f32, first_ball: f32) -> Progress {
    return Progress(start, start, first_ball, select(THROUGH, GOING_ON, start < end));
}

fn largest_ball(last: Progress) -> f32 {
    return min(last.ball + FASTEST_GROWTH * (last.next - last.kept), LONGEST_STEP);
}

fn slope_since(last: Progress, ball: f32) -> f32 {
    let stride = last.next - last.kept;
    return select(FIRST_SLOPE, (ball - last.ball) / max(stride, 1e-20), stride > 0.0);
}

fn step_cone(last: Progress, end: f32, radius: f32, found: Estimate) -> Progress {
    let ball = min(min(found.distance * found.gain, LONGEST_STEP) - radius, largest_ball(last));
    let stride = last.next - last.kept;
    let slack = radius * CONE_SLACK;
    if stride > last.ball + max(ball, 0.0) + slack {
        return Progress(last.kept + 0.5 * stride, last.kept, last.ball, GOING_ON);
    }
    let reach = last.next + ball;
    if reach >= end && ball > 0.0 {
        return Progress(end, end, 0.0, THROUGH);
    }
    if ball < radius * CONE_STOP {
        return Progress(0.0, max(reach, last.kept), 0.0, STOPPED);
    }
    let bold = (2.0 * ball + slack) * CAUTION / (1.0 - slope_since(last, ball));
    return Progress(last.next + max(ball, bold), last.next, ball, GOING_ON);
}

// Sight and shadow rays share one function, so that neighbouring threads stay in step.
fn step_ray(last: Progress, end: f32, tolerance: f32, found: Estimate, shadow: bool) -> Progress {
    let here = last.next;
    let ball = min((found.distance - LANDING * tolerance) * found.gain, largest_ball(last));
    let slack = (min(found.thickness * SLACK_PER_THICKNESS, tolerance * MOST_SLACK) + tolerance)
        * select(1.0, SHADOW_SLACK, shadow);
    let stride = here - last.kept;
    let slope = slope_since(last, ball);
    let to_landing = ball / max(-slope, 1e-9);

    let too_deep = found.distance < -TOO_DEEP * tolerance && stride > SHORT_STRIDE * tolerance;
    let sound = stride <= last.ball + max(ball, 0.0) + slack && !too_deep;
    let landed = sound && found.distance < tolerance;
    let stopped = select(landed, found.distance < BLOCKED * tolerance, shadow);
    // A shadow ray that ends just short of being blocked has a ball below zero, and must still end.
    let through = sound && here + max(ball, 0.0) >= end;

    let landing = here + max(min(to_landing, tolerance), -stride);
    let bold = min((2.0 * ball + slack) * CAUTION / (1.0 - slope), select(to_landing + OVERSHOOT * tolerance, MISS, shadow));
    let onward = min(here + max(bold, max(ball, 0.5 * tolerance)), end);
    let crossing = here + clamp(to_landing, -0.9 * stride, -0.1 * stride);
    let back = select(last.kept + 0.5 * stride, crossing, too_deep && to_landing < 0.0);
    return Progress(
        select(select(back, onward, sound), landing, stopped),
        select(last.kept, here, sound),
        select(last.ball, ball, sound),
        select(select(GOING_ON, THROUGH, through), STOPPED, stopped),
    );
}
