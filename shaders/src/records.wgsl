// What threads leave for later passes, and how it lies in memory.
//
// Records are stored in bundles, each of their vectors beside those of their neighbours. A GPU stores a
// struct one number at a time, and each number would then cost a whole memory transaction.

// A ray or a cone on its way. See `Rays` in the tracer's cpu/ray.rs.
struct Ray {
    origin: vec3f,
    end: f32,
    direction: vec3f,
    width: f32,
    // The point to try next, the last one that was kept, and the radius of its ball.
    next: f32,
    kept: f32,
    ball: f32,
    widening: f32,
    flare: f32,
    waist: f32,
    strip: u32,
    // Its result's index in `ways`.
    place: u32,
}

struct RayBundle {
    vectors: array<array<vec4f, BUNDLE>, 3>,
    rest: array<vec4u, BUNDLE>,
}

fn load_ray(index: u32) -> Ray {
    let bundle = &rays[index / BUNDLE];
    let a = bundle.vectors[0][index % BUNDLE];
    let b = bundle.vectors[1][index % BUNDLE];
    let c = bundle.vectors[2][index % BUNDLE];
    let d = bundle.rest[index % BUNDLE];
    return Ray(a.xyz, a.w, b.xyz, b.w, c.x, c.y, c.z, c.w, bitcast<f32>(d.x), bitcast<f32>(d.y), d.z, d.w);
}

fn store_ray(index: u32, ray: Ray) {
    let bundle = &rays[index / BUNDLE];
    bundle.vectors[0][index % BUNDLE] = vec4(ray.origin, ray.end);
    bundle.vectors[1][index % BUNDLE] = vec4(ray.direction, ray.width);
    bundle.vectors[2][index % BUNDLE] = vec4(ray.next, ray.kept, ray.ball, ray.widening);
    bundle.rest[index % BUNDLE] = vec4(bitcast<vec2u>(vec2(ray.flare, ray.waist)), ray.strip, ray.place);
}

struct Sample {
    point: vec3f,
    // Zero if the ray hit nothing.
    tolerance: f32,
    // Of the ray, and once it is shaded the albedo.
    direction: vec3f,
    openness: f32,
    normal: vec3f,
    doubt: f32,
    // The surface's colour, and after `shade` the light that it sends back.
    color: vec3f,
    // How much of the background it hides.
    coverage: f32,
}

struct SampleBundle {
    vectors: array<array<vec4f, BUNDLE>, 4>,
}

fn load_sample(index: u32) -> Sample {
    let bundle = &samples[index / BUNDLE];
    let a = bundle.vectors[0][index % BUNDLE];
    let b = bundle.vectors[1][index % BUNDLE];
    let c = bundle.vectors[2][index % BUNDLE];
    let d = bundle.vectors[3][index % BUNDLE];
    return Sample(a.xyz, a.w, b.xyz, b.w, c.xyz, c.w, d.xyz, d.w);
}

fn store_sample(index: u32, found: Sample) {
    let bundle = &samples[index / BUNDLE];
    bundle.vectors[0][index % BUNDLE] = vec4(found.point, found.tolerance);
    bundle.vectors[1][index % BUNDLE] = vec4(found.direction, found.openness);
    bundle.vectors[2][index % BUNDLE] = vec4(found.normal, found.doubt);
    store_light(index, found.color, found.coverage);
}

fn store_light(index: u32, color: vec3f, coverage: f32) {
    samples[index / BUNDLE].vectors[3][index % BUNDLE] = vec4(color, coverage);
}

struct Path {
    // Of both rays. After `arrive`, it is the next vertex.
    origin: vec3f,
    tolerance: f32,
    to_light: Aim,
    // Its reach ends on the floor, and its reward is the path's throughput.
    bounce: Aim,
    least_alpha: f32,
    // `SOLID` also stands for a face, until `scatter` has looked.
    finish: u32,
}

struct PathBundle {
    vectors: array<array<vec4f, BUNDLE>, 5>,
    rest: array<vec2u, BUNDLE>,
    // Not of these paths: entries in two lists, of those at this bounce and those at the next.
    listed: array<array<u32, BUNDLE>, 2>,
}

fn load_path(index: u32) -> Path {
    let bundle = &paths[index / BUNDLE];
    let a = bundle.vectors[0][index % BUNDLE];
    let b = bundle.vectors[1][index % BUNDLE];
    let c = bundle.vectors[2][index % BUNDLE];
    let d = bundle.vectors[3][index % BUNDLE];
    let e = bundle.vectors[4][index % BUNDLE];
    let f = bundle.rest[index % BUNDLE];
    return Path(a.xyz, a.w, Aim(b.xyz, b.w, c.xyz, c.w), Aim(d.xyz, d.w, e.xyz, e.w), bitcast<f32>(f.x), f.y);
}

// The light is aimed at anew from each vertex, so `store_aim` stands apart.
fn store_path(index: u32, path: Path) {
    let bundle = &paths[index / BUNDLE];
    bundle.vectors[0][index % BUNDLE] = vec4(path.origin, path.tolerance);
    bundle.vectors[3][index % BUNDLE] = vec4(path.bounce.direction, path.bounce.reach);
    bundle.vectors[4][index % BUNDLE] = vec4(path.bounce.reward, path.bounce.density);
    bundle.rest[index % BUNDLE] = vec2(bitcast<u32>(path.least_alpha), path.finish);
}

fn store_aim(index: u32, to_light: Aim) {
    let bundle = &paths[index / BUNDLE];
    bundle.vectors[1][index % BUNDLE] = vec4(to_light.direction, to_light.reach);
    bundle.vectors[2][index % BUNDLE] = vec4(to_light.reward, to_light.density);
}

// See `Pixel` in the tracer's cpu/blocks.rs.
struct Pixel {
    color: vec3f,
    hits: f32,
    squares: vec3f,
    depth: f32,
    normal: vec3f,
    clear: f32,
    albedo: vec3f,
    fading: f32,
}

fn new_pixel(clear: f32) -> Pixel {
    return Pixel(vec3(0.0), 0.0, vec3(0.0), MISS, vec3(0.0), clear, vec3(0.0), 0.0);
}

fn load_pixel(block: u32, member: u32) -> Pixel {
    let sums = &blocks[block].sums;
    let a = sums[0][member];
    let b = sums[1][member];
    let c = sums[2][member];
    let d = sums[3][member];
    return Pixel(a.xyz, a.w, b.xyz, b.w, c.xyz, c.w, d.xyz, d.w);
}

fn store_pixel(block: u32, member: u32, pixel: Pixel) {
    let sums = &blocks[block].sums;
    sums[0][member] = vec4(pixel.color, pixel.hits);
    sums[1][member] = vec4(pixel.squares, pixel.depth);
    sums[2][member] = vec4(pixel.normal, pixel.clear);
    sums[3][member] = vec4(pixel.albedo, pixel.fading);
}

// Before the pixel's first sample.
fn store_clear(block: u32, member: u32, clear: f32) {
    blocks[block].sums[2][member] = vec4(vec3(0.0), clear);
}
