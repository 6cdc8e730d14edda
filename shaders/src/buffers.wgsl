// What the passes share. `Strip`, `Pass` and `Counts` are generated from the tracer's gpu/layout.rs,
// which also has the sizes of the structs here.

struct Block {
    corner: vec2u,
    strip: u32,
    // Samples so far. Without any, a pixel holds only how far its rays are clear.
    taken: u32,
    // For each lamp, a bit that says that a ray was blocked, and 8 higher, that one got through.
    shadows: atomic<u32>,
    sums: array<array<vec4f, BLOCK_PIXELS>, 4>,
}

struct Tally {
    counts: Counts,
    // Two lists of blocks: those in this round, and those that go on to the next.
    lists: array<u32>,
}

@group(0) @binding(0) var<uniform> now: Pass;
@group(0) @binding(1) var<storage, read> strips: array<Strip>;
@group(0) @binding(2) var<storage, read_write> tally: Tally;
@group(0) @binding(3) var<storage, read_write> blocks: array<Block>;
// Two queues of `now.queue_length`, which marching passes read and write in turn.
@group(0) @binding(4) var<storage, read_write> rays: array<RayBundle>;
// Where each ray stopped, or `MISS`.
@group(0) @binding(5) var<storage, read_write> ways: array<f32>;
@group(0) @binding(6) var<storage, read_write> samples: array<SampleBundle>;
// The files' rows, and after them each developed pixel's channels, one to a word.
@group(0) @binding(7) var<storage, read_write> output: array<u32>;
// The files' rows come only after the last path has ended, so they share a buffer.
@group(0) @binding(7) var<storage, read_write> paths: array<PathBundle>;
// The size of the dispatch that marches each queue. No pass may write to the buffer that holds its
// own size, so the even queues have one and the odd ones another.
@group(0) @binding(8) var<storage, read_write> groups: array<array<atomic<u32>, 3>>;

const MISS = 1e30;
const TINY = 1e-30;

// This thread's strip, and its index in the dispatch.
var<private> s: u32;
var<private> thread: u32;

// Whether the thread has work, if `threads` have.
fn starts(id: vec3u, threads: u32) -> bool {
    thread = id.x;
    return thread < threads;
}

// The last act of every thread that has work. The host knows the sum, and so notices a dispatch that was cut short.
fn sign_off() {
    if thread % SIGNING == 0u {
        atomicAdd(&tally.counts.signatures, 1u);
    }
}

// The last strip whose first block (0) or first word (1) is at most `index`.
fn strip_of(index: u32, first: u32) -> u32 {
    var strip = 0u;
    for (var leap = MOST_STRIPS / 2u; leap > 0u; leap /= 2u) {
        if strip + leap < now.strips && strips[strip + leap].firsts[first] <= index {
            strip += leap;
        }
    }
    return strip;
}

// One sample of one pixel.
struct Spot {
    block: u32,
    member: u32,
    sample: u32,
}

// A round's samples go by block, then by pixel, so that neighbouring threads do much the same. It also sets `s`.
fn spot_of(index: u32) -> Spot {
    let pixel = index / now.samples;
    let block = tally.lists[now.first + pixel / BLOCK_PIXELS];
    s = blocks[block].strip;
    return Spot(block, pixel % BLOCK_PIXELS, now.first_sample + index % now.samples);
}

fn direction_of(v: vec3f) -> vec3f {
    return v * inverseSqrt(max(dot(v, v), TINY));
}

// A point of the plane across a unit vector.
fn around(axis: vec3f, point: vec2f) -> vec3f {
    let across = direction_of(cross(axis, strips[s].disc_up));
    return across * point.x + cross(across, axis) * point.y;
}
