// Squares or cubes, from any slice. Twin of the tracer's cpu/general/orbit.rs.

// The values of `Looks.trap`. Any other is the sphere.
const ORIGIN_TRAP = 0u;
const AXIS_TRAP = 1u;
const PLANE_TRAP = 2u;

fn general_parts(point: vec3f) -> vec4f {
    return vec4(point, 1.0) * jobs[j].looks.parts;
}

fn is_cubic() -> bool {
    return jobs[j].looks.power == 3u;
}

// The power's real part, and the factor on z's imaginary ones. Both follow from z's real part and
// the squared length of the others.
fn raise(real: f32, imaginary: f32) -> vec2f {
    let real_squared = real * real;
    let cube = vec2((real_squared - 3.0 * imaginary) * real, 3.0 * real_squared - imaginary);
    return select(vec2(real_squared - imaginary, 2.0 * real), cube, is_cubic());
}

// The real part, the part along c's imaginary axis, the squared rest, and the squared derivative.
fn general_next(z: vec4f) -> vec4f {
    let imaginary = z.y * z.y + z.z;
    let length_squared = z.x * z.x + imaginary;
    let raised = raise(z.x, imaginary);
    let stretch = length_squared * select(4.0, 9.0 * length_squared, is_cubic());
    return vec4(vec2(raised.x, raised.y * z.y) + jobs[j].c, raised.y * raised.y * z.z, z.w * stretch + TINY);
}

// For a point within 8 of the origin.
fn general_estimate(point: vec3f) -> Estimate {
    let start = general_parts(point);
    var z = vec4(start.xy, dot(start.zw, start.zw), 1.0);
    var left = jobs[j].iterations;
    if left % 2u == 1u {
        z = general_next(z);
        left--;
    }
    while left > 0u && dot(z.xy, z.xy) + z.z <= 64.0 {
        z.w = min(z.w, 1e21);
        z = general_next(general_next(z));
        left -= 2u;
    }
    let level = exp2(max(-f32(left) * log2(f32(jobs[j].looks.power)), -40.0));
    return estimate_from(4.0 * (dot(z.xy, z.xy) + z.z), z.w, level, jobs[j].trust);
}

fn distance_to_trap(z: vec3f) -> f32 {
    switch jobs[j].looks.trap {
        case ORIGIN_TRAP: { return length(z); }
        case AXIS_TRAP: { return length(z.yz); }
        case PLANE_TRAP: { return abs(z.x); }
        default: { return abs(length(z) - 1.0); }
    }
}

// The gradient of |z|^2 where the orbit ends, at any length, and the orbit's least distance from the trap.
fn inspect(point: vec3f) -> vec4f {
    let start = general_parts(point);
    let rest = sqrt(max(dot(start.zw, start.zw), TINY));
    var z = vec3(start.xy, rest);
    var by_real = jobs[j].looks.parts[0].xyz;
    var by_along = jobs[j].looks.parts[1].xyz;
    var by_rest = (jobs[j].looks.parts[2].xyz * start.z + jobs[j].looks.parts[3].xyz * start.w) / rest;
    var nearest = distance_to_trap(z);
    for (var n = 1u; n <= jobs[j].iterations && dot(z, z) <= ESCAPE; n++) {
        let imaginary = dot(z.yz, z.yz);
        let raised = raise(z.x, imaginary);
        // Half the gradient of `imaginary`.
        let by_imaginary = by_along * z.y + by_rest * z.z;
        let by_factor = select(2.0 * by_real, 6.0 * z.x * by_real - 2.0 * by_imaginary, is_cubic());
        let of_cube = 3.0 * (z.x * z.x - imaginary) * by_real - 6.0 * z.x * by_imaginary;
        by_real = select(raised.y * by_real - 2.0 * by_imaginary, of_cube, is_cubic());
        by_along = by_along * raised.y + by_factor * z.y;
        by_rest = by_rest * raised.y + by_factor * z.z;
        // Only the direction matters, and a thousand factors would leave the range of a float.
        let shrink = inverseSqrt(max(dot(by_real, by_real) + dot(by_along, by_along) + dot(by_rest, by_rest), TINY));
        by_real *= shrink;
        by_along *= shrink;
        by_rest *= shrink;
        z = vec3(vec2(raised.x, raised.y * z.y) + jobs[j].c, raised.y * z.z);
        let distance = distance_to_trap(z);
        nearest = select(min(nearest, distance), distance, n <= jobs[j].looks.first_iteration);
    }
    return vec4(by_real * z.x + by_along * z.y + by_rest * z.z, nearest);
}
