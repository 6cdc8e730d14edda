// The formulas z^2 + c and z^3 + c, on twice z. Twin of the tracer's cpu/formula.rs.

override POWER: u32 = 2u;

struct Orbit {
    real: f32,
    // The part along c's imaginary axis, and the squared length of the other two.
    along: f32,
    rest: f32,
    dz_squared: f32,
}

fn imaginary_squared(z: Orbit) -> f32 {
    return z.along * z.along + z.rest;
}

fn length_squared(z: Orbit) -> f32 {
    return z.real * z.real + imaginary_squared(z);
}

// What the imaginary parts are multiplied by.
fn factor(z: Orbit) -> f32 {
    return select(z.real * z.real - 0.25 * length_squared(z), z.real, POWER == 2u);
}

fn next(z: Orbit, c: vec2f, least: f32) -> Orbit {
    let size = length_squared(z);
    let real = select(z.real * (z.real * z.real - 0.75 * size), z.real * z.real - 0.5 * size, POWER == 2u);
    let stretch = max(select(0.5625 * size * size, size, POWER == 2u), least);
    return Orbit(real + c.x, factor(z) * z.along + c.y, factor(z) * factor(z) * z.rest, z.dz_squared * stretch + TINY);
}

// How the real part, the part along and the rest's length of the point after `z` change with those of `z`.
fn jacobian(z: Orbit) -> mat3x3f {
    let imaginary = vec2(z.along, sqrt(z.rest));
    if POWER == 2u {
        return mat3x3(vec3(z.real, imaginary), vec3(-imaginary.x, z.real, 0.0), vec3(-imaginary.y, 0.0, z.real));
    }
    let by_imaginary = vec3(-1.5 * z.real, -0.5 * imaginary);
    return mat3x3(
        vec3(0.75 * (z.real * z.real - imaginary_squared(z)), 1.5 * z.real * imaginary),
        by_imaginary * imaginary.x + vec3(0.0, factor(z), 0.0),
        by_imaginary * imaginary.y + vec3(0.0, 0.0, factor(z)),
    );
}
