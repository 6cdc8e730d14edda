// One thread per pixel follows its samples' rays, one after another.
//
// A dispatch does a bounded amount of work, under any watchdog's patience and the software
// driver's cap on loops. A pixel that needs more saves its path, and the next dispatch goes on.

// How far a pixel has come. Its size is `PATH_BYTES` in the tracer's gpu/slot.rs.
struct Path {
    progress: Progress,
    normal: vec3f,
    // Of the current sample's hit.
    depth: f32,
    light: vec3f,
    hits: u32,
    sample: u32,
    // The lamp whose shadow ray is on its way, or `SIGHT`.
    lamp: u32,
    started: u32,
}

const SIGHT = 0xffffffffu;

// The current ray of a path.
struct Leg {
    line: Line,
    start: f32,
    end: f32,
    tolerance: f32,
    widening: f32,
}

fn leg_of(path: Path, view: Line, clear: f32) -> Leg {
    if path.lamp == SIGHT {
        let stretch = chord(view, jobs[j].radius);
        return Leg(view, max(stretch.x, clear), stretch.y, tolerance_at(0.0), jobs[j].tolerance_per_distance);
    }
    let tolerance = tolerance_at(path.depth);
    let origin = view.origin + view.direction * path.depth + path.normal * (SHADOW_OFFSET * tolerance);
    let way = jobs[j].lamps[path.lamp].position.xyz - origin;
    let line = Line(origin, direction_of(way));
    let stretch = chord(line, jobs[j].radius);
    let end = select(0.0, min(stretch.y, dot(way, line.direction)), jobs[j].shadows != 0u);
    // The origin is known to be clear, and its ball is too small to be worth a step.
    return Leg(line, max(stretch.x, tolerance), end, tolerance, 0.0);
}

// Takes in how the current ray ended, and turns to the next.
fn turn(ended: Path, view: Line, fractal: Fractal) -> Path {
    var path = ended;
    var lamp = jobs[j].lights;
    let stopped = path.progress.outcome == STOPPED;
    if path.lamp == SIGHT && stopped {
        path.depth = path.progress.next;
    }
    let point = view.origin + view.direction * path.depth;
    if path.lamp != SIGHT {
        if !stopped {
            path.light += phong(path.lamp, point, path.normal, view.direction);
        }
        lamp = path.lamp + 1u;
    } else if stopped {
        path.normal = normal_at(fractal, point, -view.direction);
        path.hits++;
        lamp = 0u;
    }
    lamp = facing_lamp(lamp, point, path.normal);
    let lit = lamp < jobs[j].lights;
    path.lamp = select(SIGHT, lamp, lit);
    path.sample += select(1u, 0u, lit);
    path.started = 0u;
    return path;
}

@compute @workgroup_size(GROUP_SIZE)
fn trace(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) member: u32) {
    j = group.y;
    let place = place_in_grid(group.x, member, jobs[j].width);
    if place.x >= jobs[j].width || place.y >= jobs[j].rows {
        return;
    }
    let index = pixel_index(place);
    let pixel = place + first_place();
    let clear = cone_depths[cone_index(last_level(), pixel)];
    if clear >= MISS {
        pixels[index] = jobs[j].background_bytes;
        return;
    }
    var path: Path;
    path.lamp = SIGHT;
    if jobs[j].resumed != 0u {
        if (pixels[index] & UNFINISHED) == 0u {
            return;
        }
        path = paths[index];
    }

    let fractal = job_fractal();
    let samples = jobs[j].samples;
    for (var rounds = jobs[j].rounds; rounds > 0u && path.sample < samples; rounds--) {
        let view = camera_ray(middle_of(pixel, 1u) + sample_offsets[jobs[j].first_sample + path.sample]);
        let leg = leg_of(path, view, clear);
        let shadow = path.lamp != SIGHT;
        var progress = path.progress;
        if path.started == 0u {
            let first_ball = select(first_ball_after(last_level(), leg.start), FIRST_SHADOW_BALL * leg.tolerance, shadow);
            progress = starting_at(leg.start, leg.end, first_ball);
            path.started = 1u;
        }
        for (var steps = 0u; steps < STEPS_PER_ROUND && progress.outcome == GOING_ON; steps++) {
            let found = estimate(fractal, leg.line.origin + leg.line.direction * progress.next);
            progress = step_ray(progress, leg.end, leg.tolerance + leg.widening * progress.next, found, shadow);
        }
        path.progress = progress;
        if progress.outcome != GOING_ON {
            path = turn(path, view, fractal);
        }
    }

    if path.sample < samples {
        paths[index] = path;
        pixels[index] = UNFINISHED;
    } else {
        pixels[index] = develop(path.light, path.hits);
    }
}
