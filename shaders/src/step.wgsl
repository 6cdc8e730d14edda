// One step of a ray or a cone. Twin of the tracer's cpu/step.rs; its step_constants.rs explains the constants.

const CONE = 0u;
const SIGHT = 1u;
const SHADOW = 2u;
override KIND: u32 = CONE;

// Says whether the ray goes on. If not, `next` is where it stopped, or `MISS`.
fn step_ray(ray: ptr<function, Ray>, found: Estimate) -> bool {
    let last = *ray;
    let here = last.next;
    let width = radius_at(last, here);
    let stride = here - last.kept;
    let most = min(last.ball + FASTEST_GROWTH * stride, LONGEST_STEP);
    var ball = min((found.distance - LANDING * width) * found.gain, most);
    var slack = min(found.thickness * SLACK_PER_THICKNESS, width * MOST_SLACK) + width;
    if KIND == CONE {
        ball = min(min(found.distance * found.gain, LONGEST_STEP) - width, most);
        slack = width * CONE_SLACK;
    } else if KIND == SHADOW {
        slack *= SHADOW_SLACK;
    }
    let slope = select(FIRST_SLOPE, (ball - last.ball) / max(stride, 1e-20), stride > 0.0);
    let change = abs(ball - last.ball);
    let growth = 2.0 - change / (STEADY_CHANGE * max(ball, 1e-20));
    var least = max(min(stride * growth, ball * STEADY_WAY / max(stride, 1e-20)), ball);
    var bold = (2.0 * ball + slack) * CAUTION / (1.0 - slope);

    // A sound point is kept, and the ray goes on unless it has stopped or is through. Any other goes back.
    var sound = stride <= last.ball + max(ball, 0.0) + slack || change < last.ball * MOST_CHANGE;
    var back = last.kept + 0.5 * stride;
    var through = here + ball >= last.end;
    var stopped = false;
    var stopped_at = here;
    if KIND == CONE {
        through &= ball > 0.0;
        stopped = sound && !through && ball < width * CONE_STOP;
        stopped_at = max(here + ball, last.kept);
    } else if KIND == SHADOW {
        through = here + ball + slack >= last.end;
        stopped = found.distance < width * BLOCKED;
    } else {
        let to_landing = ball / max(-slope, 1e-9);
        let too_deep = found.distance < -TOO_DEEP * width && stride > SHORT_STRIDE * width;
        sound &= !too_deep;
        stopped = sound && found.distance < width;
        stopped_at = here + max(min(to_landing, width), -stride);
        bold = min(bold, to_landing + OVERSHOOT * width);
        least = max(least, 0.5 * width);
        back = select(back, here + clamp(to_landing, -0.9 * stride, -0.1 * stride), too_deep && to_landing < 0.0);
    }
    let onward = select(min(here + max(bold, least), last.end), MISS, through);
    (*ray).next = select(select(back, onward, sound), stopped_at, stopped);
    (*ray).kept = select(last.kept, here, sound);
    (*ray).ball = select(last.ball, ball, sound);
    return !stopped && !(sound && through);
}
