// How far the solid is from a point. Twin of the tracer's cpu/orbit.rs.
// A shader compiler may assume that nothing overflows, so every product here is kept in range.

const LN_2 = 0.693147181;

// The strip's constants, in registers. `c` and `parts` are doubled, like an `Orbit`.
struct Set {
    c: vec2f,
    parts: mat3x3f,
    iterations: u32,
    trust: f32,
    gap_iterations: u32,
    least_stretch_squared: f32,
}

fn strip_set() -> Set {
    let parts = mat3x3(strips[s].parts[0].xyz, strips[s].parts[1].xyz, strips[s].parts[2].xyz);
    return Set(strips[s].c, parts, strips[s].iterations, strips[s].trust, strips[s].gap_iterations, strips[s].least_stretch_squared);
}

// Twice the point's parts: real, along c's imaginary axis, and the two across it.
fn parts_of(solid: Set, point: vec3f) -> vec4f {
    return vec4(vec3(point.xy, 1.0) * solid.parts, 2.0 * point.z);
}

fn start(solid: Set, point: vec3f) -> Orbit {
    let parts = parts_of(solid, point);
    return Orbit(parts.x, parts.y, dot(parts.zw, parts.zw), 1.0);
}

struct Estimate {
    distance: f32,
    gain: f32,
    thickness: f32,
    iterations: u32,
}

// Roughly, for `count_lanes`.
fn instructions_of(found: Estimate) -> u32 {
    return 35u + 5u * POWER * found.iterations;
}

fn estimate(solid: Set, point: vec3f) -> Estimate {
    // So many iterations stay in range. The odd ones come first, so that the rest can go in runs.
    let run = 5u - POWER;
    var z = start(solid, point);
    var left = solid.iterations;
    while left % run != 0u && length_squared(z) <= 256.0 {
        z = next(z, solid.c, select(0.0, solid.least_stretch_squared, left >= solid.gap_iterations));
        left--;
    }
    while left > 0u && length_squared(z) <= 256.0 {
        let least = select(0.0, solid.least_stretch_squared, left >= solid.gap_iterations);
        z.dz_squared = min(z.dz_squared, 1e21);
        z = next(next(z, solid.c, least), solid.c, least);
        if run == 3u {
            z = next(z, solid.c, least);
        }
        left -= run;
    }
    let level = exp2(max(-f32(left) * log2(f32(POWER)), -40.0));
    let log_length = 0.5 * log2(max(length_squared(z), TINY)) - 1.0;
    let scale = min(sqrt(max(length_squared(z), 16.0)) * inverseSqrt(z.dz_squared), LONGEST_SCALE) * (LN_2 / 4.0);
    let gain = (GAIN + NEAR_GAIN * level / max(log_length, level)) * solid.trust;
    return Estimate(scale * (log_length - level), gain, 2.0 * scale * level, solid.iterations - left);
}
