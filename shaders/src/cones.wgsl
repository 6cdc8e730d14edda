// Cones around squares of 16, 4 and then 1 pixel, each going on from where the last stopped.
// The squares lie on the image's grid, so a pixel does not depend on its job's rows.

override LEVEL: u32;

fn square_size(level: u32) -> u32 {
    return 16u >> (2u * level);
}

// With one sample, the ray itself does the last level's work.
fn last_level() -> u32 {
    return select(1u, 2u, jobs[j].samples > 1u);
}

// How many squares of 2^shift pixels a row of the job touches.
fn squares_across(shift: u32) -> u32 {
    return ((jobs[j].left + jobs[j].width - 1u) >> shift) - (jobs[j].left >> shift) + 1u;
}

// Where the depth of the square that holds this pixel of the image is kept.
fn cone_index(level: u32, pixel: vec2u) -> u32 {
    let shift = 4u - 2u * level;
    let square = (pixel >> vec2(shift)) - (first_place() >> vec2(shift));
    return level * MOST_PIXELS + jobs[j].first_pixel + square.y * squares_across(shift) + square.x;
}

// The radius at distance 1 that holds all samples of a square.
fn spread_of(size: u32) -> f32 {
    return (f32(size - 1u) * sqrt(0.5) + jobs[j].sample_spread) * jobs[j].pixel;
}

// The most that a first ball at `start` may claim after the cone of this level.
fn first_ball_after(level: u32, start: f32) -> f32 {
    return (jobs[j].clear + start) * min(FIRST_BALL * spread_of(square_size(level)), 1.0);
}

@compute @workgroup_size(GROUP_SIZE)
fn cones(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) member: u32) {
    j = group.y;
    let size = square_size(LEVEL);
    let place = place_in_grid(group.x, member, squares_across(firstTrailingBit(size)));
    let corner = (place + first_place() / size) * size;
    if any(corner >= first_place() + vec2(jobs[j].width, jobs[j].rows)) || LEVEL > last_level() {
        return;
    }
    var clear = 0.0;
    if LEVEL > 0u {
        clear = cone_depths[cone_index(max(LEVEL, 1u) - 1u, corner)];
    }
    if clear < MISS {
        clear = march_cone(middle_of(corner, size), size, clear);
    }
    cone_depths[cone_index(LEVEL, corner)] = clear;
}

fn march_cone(spot: vec2f, size: u32, clear: f32) -> f32 {
    let spread = spread_of(size);
    let widening = spread + jobs[j].tolerance_per_distance;
    let base_radius = jobs[j].clear * widening;
    if base_radius + clear * widening >= LONGEST_STEP {
        return clear;
    }
    let line = camera_ray(spot);
    let stretch = chord(line, jobs[j].radius + spread * (jobs[j].clear + 4.0));
    let fractal = job_fractal();
    let start = max(stretch.x, clear);
    let first_ball = select(first_ball_after(max(LEVEL, 1u) - 1u, start), jobs[j].clear + start, LEVEL == 0u);
    var progress = starting_at(start, stretch.y, first_ball);
    // Running out of steps is harmless: the rays then start further back.
    for (var steps = jobs[j].cone_steps; steps > 0u && progress.outcome == GOING_ON; steps--) {
        let found = estimate(fractal, line.origin + line.direction * progress.next);
        progress = step_cone(progress, stretch.y, base_radius + progress.next * widening, found);
    }
    return select(progress.kept, MISS, progress.outcome == THROUGH);
}
