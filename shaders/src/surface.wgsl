// What a hit's orbit says of its normal and its colour. Twin of the tracer's cpu/surface.rs.

@compute @workgroup_size(GROUP_SIZE)
fn surface(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        var found: Sample;
        let way = ways[thread];
        if way < MISS {
            let spot = spot_of(thread);
            let seen = sight_of(spot);
            found.direction = seen.ray.direction;
            found.point = seen.ray.origin + found.direction * way;
            found.tolerance = radius_at(seen.ray, way);
            let orbit = inspect(strip_set(), found.point, -found.direction);
            // The start is worked out again here, and a compiler may round it differently.
            let on_face = way <= seen.ray.next + 0.25 * found.tolerance && any(seen.face != vec3(0.0));
            found.normal = select(orbit.xyz, seen.face, on_face);
            found.color = color_at(orbit.w);
            found.openness = 1.0;
            found.coverage = 1.0;
            if strips[s].lines > 0u && !on_face {
                found.openness = openness(found, spot);
            }
        }
        store_sample(thread, found);
        sign_off();
    }
}

// Of twice z.
fn distance_to_trap(z: Orbit) -> f32 {
    switch strips[s].trap {
        case ORIGIN_TRAP: { return sqrt(length_squared(z)); }
        case AXIS_TRAP: { return sqrt(imaginary_squared(z)); }
        case PLANE_TRAP: { return abs(z.real); }
        default: { return abs(sqrt(length_squared(z)) - 2.0); }
    }
}

// The direction in which |z|^2 grows fastest where the orbit ends, and the orbit's least distance
// from the trap. A thread has no room for the orbit, so the derivatives go forward with it.
fn inspect(solid: Set, point: vec3f, otherwise: vec3f) -> vec4f {
    var z = start(solid, point);
    let across = parts_of(solid, point).zw * inverseSqrt(max(z.rest, TINY));
    // Its columns are by x, y and z.
    var change = transpose(mat3x3(vec3(solid.parts[0].xy, 0.0), vec3(solid.parts[1].xy, 0.0), vec3(solid.parts[2].xy * across.x, 2.0 * across.y)));
    var nearest = distance_to_trap(z);
    var n = 1u;
    for (; n <= solid.iterations && length_squared(z) <= 4.0 * ESCAPE; n++) {
        change = jacobian(z) * change;
        // Only the direction matters, and a thousand factors would leave the range of a float.
        change *= inverseSqrt(max(dot(change[0], change[0]) + dot(change[1], change[1]) + dot(change[2], change[2]), TINY));
        // The rest's length keeps no sign, so its derivative must not either.
        let sign = vec3(1.0, 1.0, select(1.0, -1.0, factor(z) < 0.0));
        change = mat3x3(change[0] * sign, change[1] * sign, change[2] * sign);
        z = next(Orbit(z.real, z.along, z.rest, 0.0), solid.c, 0.0);
        if strips[s].ramp_count > 0u {
            let distance = distance_to_trap(z);
            nearest = select(min(nearest, distance), distance, n <= strips[s].first_iteration);
        }
    }
    count_lanes(0u, 250u + 55u * n);
    let gradient = vec3(z.real, z.along, sqrt(z.rest)) * change;
    return vec4(select(otherwise, direction_of(gradient), length(gradient) > 1e-12), 0.5 * nearest);
}

fn color_at(nearest: f32) -> vec3f {
    let cycles = 0.5 * (strips[s].palette_offset + strips[s].palette_scale * min(nearest, FARTHEST_FROM_TRAP));
    let place = 2.0 * abs(cycles - round(cycles));
    var color = strips[s].first_color;
    for (var index = 0u; index < strips[s].ramp_count; index++) {
        let ramp = strips[s].ramps[index];
        color += ramp.change * saturate((place - ramp.start) * ramp.steepness);
    }
    return color;
}
