// The benchmark's baseline: the paper's scenes by the usual recipe. One thread per pixel, whole
// quaternions, plain sphere tracing and finite-difference normals. It never renders for a user.

const TEXTBOOK_STEPS = 4096u;

// The distance estimate, and the logarithm of the potential.
fn textbook_orbit(solid: Set, point: vec3f) -> vec2f {
    var z = 0.5 * parts_of(solid, point);
    var dz = 1.0;
    var left = solid.iterations;
    while left > 0u && dot(z, z) <= ESCAPE {
        dz *= 2.0 * length(z);
        z = vec4(z.x * z.x - dot(z.yzw, z.yzw), 2.0 * z.x * z.yzw) + vec4(0.5 * solid.c, 0.0, 0.0);
        left--;
    }
    let size = max(length(z), 1e-15);
    let level = exp2(-f32(left));
    return vec2(0.5 * size * (log(size) - level * LN_2) / max(dz, 1e-15), log(size) / level);
}

// Where the ray hits, or `MISS`.
fn textbook_march(solid: Set, whole: Ray) -> f32 {
    var ray = whole;
    keep_within(&ray, strips[s].radius);
    for (var steps = 0u; steps < TEXTBOOK_STEPS && ray.next < ray.end; steps++) {
        let distance = textbook_orbit(solid, ray.origin + ray.direction * ray.next).x;
        if distance < radius_at(ray, ray.next) {
            break;
        }
        ray.next += min(distance, LONGEST_STEP);
    }
    return select(MISS, ray.next, ray.next < ray.end);
}

fn textbook_rise(solid: Set, point: vec3f, half: vec3f) -> f32 {
    return textbook_orbit(solid, point + half).y - textbook_orbit(solid, point - half).y;
}

// It stands in for all passes before `develop`.
@compute @workgroup_size(GROUP_SIZE)
fn textbook(@builtin(global_invocation_id) id: vec3u) {
    if !starts(id, now.threads) {
        return;
    }
    let spot = Spot(now.first + thread / BLOCK_PIXELS, thread % BLOCK_PIXELS, 0u);
    let corner = place_block(spot.block) + member_at(spot.member);
    let solid = strip_set();
    var pixel: Pixel;
    for (var sample = 0u; sample < strips[s].samples; sample++) {
        let ray = camera_ray(middle_of(corner, 1u) + sample_offset(sample), 0.0, strips[s].tolerance_per_distance);
        let way = textbook_march(solid, ray);
        if way >= MISS {
            continue;
        }
        let point = ray.origin + ray.direction * way;
        let h = vec2(0.5 * radius_at(ray, way), 0.0);
        let gradient = vec3(textbook_rise(solid, point, h.xyy), textbook_rise(solid, point, h.yxy), textbook_rise(solid, point, h.yyx));
        let found = Sample(point, 2.0 * h.x, ray.direction, 1.0, direction_of(gradient), 0.0, strips[s].first_color, 1.0);
        let origin = point + found.normal * (LIFT * found.tolerance);
        pixel.hits += 1.0;
        pixel.color += found.color * strips[s].ambient;
        for (var lamp = 0u; lamp < now.lamps; lamp++) {
            let to_light = direction_of(strips[s].lamps[lamp].position - origin);
            if faces(found, lamp) && textbook_march(solid, new_ray(origin, to_light, 0.0, found.tolerance, 0.0)) >= MISS {
                pixel.color += phong(found, lamp).rgb;
            }
        }
    }
    store_pixel(spot.block, spot.member, pixel);
    blocks[spot.block].taken = strips[s].samples;
    sign_off();
}
