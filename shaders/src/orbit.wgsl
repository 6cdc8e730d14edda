// The iteration z^2 + c. Twin of the tracer's cpu/orbit.rs.
// A shader compiler may assume that nothing overflows, so every product here is kept in range.

const TINY = 1e-30;
const LN_2 = 0.693147181;

// The set's constants, doubled like an `Orbit`.
struct Fractal {
    c: vec2f,
    axis: vec2f,
    slice: vec2f,
    iterations: u32,
    trust: f32,
}

fn job_fractal() -> Fractal {
    let axis = 2.0 * jobs[j].axis;
    let slice = jobs[j].slice * vec2(axis.y, -axis.x);
    return Fractal(2.0 * jobs[j].c, axis, slice, jobs[j].iterations, jobs[j].trust);
}

// Twice z: its real part, its part along c's imaginary axis, and the squared length of the rest.
struct Orbit {
    real: f32,
    real_squared: f32,
    along: f32,
    rest: f32,
    length_squared: f32,
    dz_squared: f32,
}

fn orbit_of(real: f32, along: f32, rest: f32, dz_squared: f32) -> Orbit {
    let real_squared = real * real;
    return Orbit(real, real_squared, along, rest, real_squared + (along * along + rest), dz_squared);
}

// Twice the point's parts: real, along c's imaginary axis, and the two across it.
fn parts(fractal: Fractal, point: vec3f) -> vec4f {
    return vec4(2.0 * point.x, point.y * fractal.axis + fractal.slice, 2.0 * point.z);
}

fn next(fractal: Fractal, z: Orbit) -> Orbit {
    return orbit_of(
        z.real_squared + fractal.c.x - 0.5 * z.length_squared,
        z.real * z.along + fractal.c.y,
        z.real_squared * z.rest,
        z.dz_squared * z.length_squared + TINY,
    );
}

struct Estimate {
    distance: f32,
    gain: f32,
    thickness: f32,
}

// For a point within 8 of the origin.
fn estimate(fractal: Fractal, point: vec3f) -> Estimate {
    let start = parts(fractal, point);
    var z = orbit_of(start.x, start.y, dot(start.zw, start.zw), 1.0);
    // The odd iterations come first, so that the rest can go in threes.
    var left = fractal.iterations;
    for (var odd = 0u; odd < 2u; odd++) {
        if left % 3u == 0u || z.length_squared > 256.0 {
            break;
        }
        z = next(fractal, z);
        left--;
    }
    while left > 0u && z.length_squared <= 256.0 {
        z.dz_squared = min(z.dz_squared, 1e22);
        z = next(fractal, next(fractal, next(fractal, z)));
        left -= 3u;
    }
    return estimate_from(z.length_squared, z.dz_squared, exp2(-f32(min(left, 40u))), fractal.trust);
}

// From where an orbit of twice z was left. `level` is what log2 |z| would be there on the surface.
fn estimate_from(length_squared: f32, dz_squared: f32, level: f32, trust: f32) -> Estimate {
    let log_length = 0.5 * log2(max(length_squared, TINY)) - 1.0;
    let scale = min(sqrt(max(length_squared, 16.0)) * inverseSqrt(dz_squared), 1e6) * (LN_2 / 4.0);
    let gain = (GAIN + NEAR_GAIN * level / max(log_length, level)) * trust;
    return Estimate(scale * (log_length - level), gain, 2.0 * scale * level);
}

// The direction in which |z|^2 grows fastest where the orbit ends, or `otherwise` if there is none.
// A thread has no room for the orbit, so the derivatives go forward with it.
fn normal_at(fractal: Fractal, point: vec3f, otherwise: vec3f) -> vec3f {
    let start = parts(fractal, point);
    let rest = sqrt(max(dot(start.zw, start.zw), TINY));
    var z = vec3(start.xy, rest);
    var by_real = vec3(2.0, 0.0, 0.0);
    var by_along = vec3(0.0, fractal.axis.x, 0.0);
    var by_rest = vec3(0.0, start.z * fractal.axis.y, 2.0 * start.w) / rest;
    for (var n = 0u; n < fractal.iterations; n++) {
        let length_squared = dot(z, z);
        if length_squared > 4.0 * ESCAPE {
            break;
        }
        // Only the direction matters, and z at unit length cannot make the derivatives overflow.
        let unit = z * inverseSqrt(length_squared + TINY);
        let real = unit.x * by_real - unit.y * by_along - unit.z * by_rest;
        by_along = unit.x * by_along + unit.y * by_real;
        by_rest = unit.x * by_rest + unit.z * by_real;
        by_real = real;
        z = z.x * z + vec3(fractal.c.x - 0.5 * length_squared, fractal.c.y, 0.0);
    }
    let gradient = z.x * by_real + z.y * by_along + z.z * by_rest;
    let size = dot(abs(gradient), vec3(1.0));
    return select(otherwise, direction_of(gradient / max(size, TINY)), size > TINY);
}
