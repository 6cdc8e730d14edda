// The benchmark's baseline: the same picture by the usual recipe. One thread per pixel, whole
// quaternions, plain sphere tracing and finite-difference normals. It never renders for a user:
// on a heavy scene its loops could outlast a watchdog.

const TEXTBOOK_STEPS = 4096u;

fn textbook_c() -> vec4f {
    return vec4(jobs[j].c.x, jobs[j].c.y * jobs[j].axis.x, 0.0, jobs[j].c.y * jobs[j].axis.y);
}

fn textbook_square(z: vec4f) -> vec4f {
    return vec4(z.x * z.x - dot(z.yzw, z.yzw), 2.0 * z.x * z.yzw);
}

// The distance estimate, and the logarithm of the potential.
fn textbook_orbit(point: vec3f, c: vec4f, slice: f32, iterations: u32) -> vec2f {
    var z = vec4(point, slice);
    var dz = 1.0;
    var left = iterations;
    while left > 0u && dot(z, z) <= ESCAPE {
        dz *= 2.0 * length(z);
        z = textbook_square(z) + c;
        left--;
    }
    let size = max(length(z), 1e-15);
    let level = exp2(-f32(left));
    return vec2(0.5 * size * (log(size) - level * LN_2) / max(dz, 1e-15), log(size) / level);
}

// Where the ray hits, or `MISS`.
fn textbook_march(line: Line, reach: f32, tolerance: f32, widening: f32) -> f32 {
    let stretch = chord(line, jobs[j].radius);
    let end = min(stretch.y, reach);
    let c = textbook_c();
    let slice = jobs[j].slice;
    let iterations = jobs[j].iterations;
    var t = max(stretch.x, 0.0);
    for (var steps = 0u; steps < TEXTBOOK_STEPS && t < end; steps++) {
        let distance = textbook_orbit(line.origin + line.direction * t, c, slice, iterations).x;
        if distance < tolerance + widening * t {
            break;
        }
        t += min(distance, LONGEST_STEP);
    }
    return select(MISS, t, t < end);
}

fn textbook_rise(point: vec3f, half: vec3f) -> f32 {
    let c = textbook_c();
    return textbook_orbit(point + half, c, jobs[j].slice, jobs[j].iterations).y
        - textbook_orbit(point - half, c, jobs[j].slice, jobs[j].iterations).y;
}

@compute @workgroup_size(GROUP_SIZE)
fn textbook(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) member: u32) {
    j = group.y;
    let place = place_in_grid(group.x, member, jobs[j].width);
    if place.x >= jobs[j].width || place.y >= jobs[j].rows {
        return;
    }
    var light = vec3(0.0);
    var hits = 0u;
    for (var sample = 0u; sample < jobs[j].samples; sample++) {
        let spot = middle_of(place + first_place(), 1u);
        let view = camera_ray(spot + sample_offsets[jobs[j].first_sample + sample]);
        let depth = textbook_march(view, MISS, tolerance_at(0.0), jobs[j].tolerance_per_distance);
        if depth >= MISS {
            continue;
        }
        hits++;
        let point = view.origin + view.direction * depth;
        let tolerance = tolerance_at(depth);
        let h = vec2(0.5 * tolerance, 0.0);
        let normal = direction_of(
            vec3(textbook_rise(point, h.xyy), textbook_rise(point, h.yxy), textbook_rise(point, h.yyx)),
        );
        let origin = point + normal * (SHADOW_OFFSET * tolerance);
        for (var lamp = 0u; lamp < jobs[j].lights; lamp++) {
            let way = jobs[j].lamps[lamp].position.xyz - origin;
            let reach = select(0.0, length(way), jobs[j].shadows != 0u);
            if dot(way, normal) > 0.0 && textbook_march(Line(origin, direction_of(way)), reach, tolerance, 0.0) >= MISS {
                light += phong(lamp, point, normal, view.direction);
            }
        }
    }
    pixels[pixel_index(place)] = develop(light, hits);
}
