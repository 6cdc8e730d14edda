// What the host hands over, and what every entry point needs of it.
// One dispatch serves many jobs: a workgroup's y is its job.

// Twin of `Lamp` in the tracer's gpu/job.rs.
struct Lamp {
    // Then its radius.
    position: vec4f,
    diffuse: vec4f,
    specular: vec4f,
}

// Twin of `JobLooks` in the tracer's gpu/looks.rs; see its `Looks` for the meanings.
struct Looks {
    parts: mat4x4f,
    // A normal and an offset.
    cuts: array<vec4f, MOST_CUTS>,
    // A change of colour and its start. It ends at the next one's start.
    ramps: array<vec4f, MOST_RAMPS>,
    first_color: vec3f,
    scale: f32,
    offset: f32,
    aperture: f32,
    focus: f32,
    // Its strength.
    occlusion: f32,
    reach_per_tolerance: f32,
    power: u32,
    cut_count: u32,
    ramp_count: u32,
    trap: u32,
    first_iteration: u32,
    // How many entries of `sample_offsets` each sample has.
    sample_entries: u32,
}

// Some rows of a frame. Twin of `Job` in the tracer's gpu/job.rs; see `Stage` for the meanings.
struct Job {
    base: vec3f,
    clear: f32,
    forward: vec3f,
    pixel: f32,
    right: vec3f,
    tolerance_per_distance: f32,
    up: vec3f,
    radius: f32,
    ambient: vec3f,
    shininess: f32,
    background: vec3f,
    slice: f32,
    c: vec2f,
    axis: vec2f,
    // Of the job's rows.
    width: u32,
    // Of the whole picture.
    height: u32,
    top: u32,
    // Zero for a job that needs no more work.
    rows: u32,
    iterations: u32,
    samples: u32,
    lights: u32,
    shadows: u32,
    first_pixel: u32,
    first_sample: u32,
    // Log2 of a workgroup's width in pixels.
    group_shift: u32,
    sample_spread: f32,
    // How often a dispatch may take `STEPS_PER_ROUND` steps.
    rounds: u32,
    cone_steps: u32,
    resumed: u32,
    serial: u32,
    background_bytes: u32,
    trust: f32,
    left: u32,
    picture_width: u32,
    lamps: array<Lamp, MOST_LIGHTS>,
    looks: Looks,
}

// Twin of `Report` in the tracer's gpu/job.rs.
struct Report {
    // Proves that this submission ran.
    serial: atomic<u32>,
    hit: atomic<u32>,
    unfinished: atomic<u32>,
}

struct Output {
    reports: array<Report, MOST_JOBS>,
    // Filtered rows, each padded to whole words, without their filter's number.
    words: array<u32>,
}

@group(0) @binding(0) var<uniform> jobs: array<Job, MOST_JOBS>;
// From a pixel's middle.
@group(0) @binding(1) var<storage, read> sample_offsets: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> cone_depths: array<f32>;
@group(0) @binding(3) var<storage, read_write> paths: array<Path>;
// Red, green, blue and the flags below, from the lowest byte up.
@group(0) @binding(4) var<storage, read_write> pixels: array<u32>;
@group(0) @binding(5) var<storage, read_write> output: Output;

const HIT = 1u << 24u;
const UNFINISHED = 1u << 25u;
const MISS = 1e30;

// The index of this invocation's job.
var<private> j: u32;

// This invocation's place in a grid that is `columns` wide.
fn place_in_grid(group: u32, member: u32, columns: u32) -> vec2u {
    let shift = jobs[j].group_shift;
    let across = (columns + (1u << shift) - 1u) >> shift;
    let corner = vec2((group % across) << shift, (group / across) * (GROUP_SIZE >> shift));
    return corner + vec2(member & ((1u << shift) - 1u), member >> shift);
}

fn quads_per_row() -> u32 {
    return (jobs[j].width + 3u) / 4u;
}

// The job's top left pixel in the whole picture.
fn first_place() -> vec2u {
    return vec2(jobs[j].left, jobs[j].top);
}

// `place` counts from the job's first.
fn pixel_index(place: vec2u) -> u32 {
    return jobs[j].first_pixel + place.y * 4u * quads_per_row() + place.x;
}

// The middle of a square of pixels, from the middle of the image.
fn middle_of(corner: vec2u, size: u32) -> vec2f {
    return vec2f(vec2i(2u * corner + size) - vec2i(vec2(jobs[j].picture_width, jobs[j].height))) * 0.5;
}

struct Line {
    origin: vec3f,
    direction: vec3f,
}

fn camera_ray(spot: vec2f) -> Line {
    let aside = spot * jobs[j].pixel;
    let aside_squared = dot(aside, aside);
    let inverse = inverseSqrt(aside_squared + 1.0);
    // The direction less `forward`, worked out so that a narrow view keeps its digits.
    let shortfall = aside_squared * inverse * inverse / (1.0 + inverse);
    let turn = (jobs[j].right * aside.x - jobs[j].up * aside.y) * inverse - jobs[j].forward * shortfall;
    return Line(jobs[j].base + turn * jobs[j].clear, jobs[j].forward + turn);
}

// Where a line is within `radius` of the origin. The stretch is empty if it never is.
fn chord(line: Line, radius: f32) -> vec2f {
    let middle = -dot(line.origin, line.direction);
    let closest = line.origin + line.direction * middle;
    let half = sqrt(max(radius * radius - dot(closest, closest), 0.0));
    return vec2(middle - half, middle + half);
}

fn tolerance_at(depth: f32) -> f32 {
    return (jobs[j].clear + depth) * jobs[j].tolerance_per_distance;
}

fn direction_of(v: vec3f) -> vec3f {
    return v * inverseSqrt(max(dot(v, v), 1e-30));
}

// What an unhidden lamp adds to a point that a ray met along `direction`.
fn phong(lamp: u32, point: vec3f, normal: vec3f, direction: vec3f) -> vec3f {
    return tinted_phong(lamp, point, normal, direction, vec3(1.0));
}

fn tinted_phong(lamp: u32, point: vec3f, normal: vec3f, direction: vec3f, tint: vec3f) -> vec3f {
    let to_light = direction_of(jobs[j].lamps[lamp].position.xyz - point);
    let alignment = min(dot(to_light, reflect(direction, normal)), 1.0);
    let highlight = exp2(max(log2(max(alignment, 1e-30)) * jobs[j].shininess, -60.0));
    return jobs[j].lamps[lamp].diffuse.xyz * tint * max(dot(to_light, normal), 0.0)
        + jobs[j].lamps[lamp].specular.xyz * select(0.0, highlight, alignment > 0.0);
}

// A finished pixel, from the lamps' light on the samples that hit.
fn develop(light: vec3f, hits: u32) -> u32 {
    let misses = jobs[j].samples - hits;
    let sum = light + jobs[j].ambient * f32(hits);
    let linear = min((sum + jobs[j].background * f32(misses)) / f32(jobs[j].samples), vec3(1.0));
    let curve = 1.055 * pow(max(linear, vec3(1e-3)), vec3(1.0 / 2.4)) - 0.055;
    let bytes = vec3u(select(12.92 * linear, curve, linear > vec3(0.0031308)) * 255.0 + 0.5);
    // The host works out the background's bytes, so that they are the CPU tracer's exactly.
    return select(jobs[j].background_bytes, bytes.r | (bytes.g << 8u) | (bytes.b << 16u) | HIT, hits > 0u);
}

// The first lamp from `first` on that the surface faces, or the number of lamps.
fn facing_lamp(first: u32, point: vec3f, normal: vec3f) -> u32 {
    var lamp = first;
    while lamp < jobs[j].lights && dot(jobs[j].lamps[lamp].position.xyz - point, normal) <= 0.0 {
        lamp++;
    }
    return lamp;
}
