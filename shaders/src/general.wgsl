// The kernel for frames with looks. As in trace.wgsl, one thread follows one pixel's rays, and saves
// its place when a dispatch's work is spent. The host develops what it gathers.

// How far a pixel has come. It takes the room of a `Path`.
struct Trail {
    progress: Progress,
    normal: vec3f,
    // From the sight ray's origin to its hit.
    way: f32,
    // The palette's colour, and the share of light that occlusion leaves.
    tint: vec3f,
    openness: f32,
    sample: u32,
    // The lamp whose shadow ray is on its way, or `SIGHT`, and which of its rays that is.
    lamp: u32,
    ray: u32,
    started: u32,
}

// Twin of `Gathered` in the tracer's develop.rs.
struct Gathered {
    color: vec3f,
    hits: f32,
    normal: vec3f,
    depth: f32,
}

struct GatheredOutput {
    reports: array<Report, MOST_JOBS>,
    pixels: array<Gathered>,
}

@group(0) @binding(3) var<storage, read_write> trails: array<Trail>;
@group(0) @binding(5) var<storage, read_write> gathered: GatheredOutput;

// A sample's entries in `sample_offsets`, as the tracer's gpu/looks.rs lays them out.
const OFFSET = 0u;
const ON_LENS = 1u;
const LEAN = 2u;
const LEAN_AND_STAGGER = 3u;
const ON_LIGHT = 4u;

// The cosine and sine of this pixel's turn.
var<private> pixel_turn: vec2f;

fn sample_entry(sample: u32, entry: u32) -> vec2f {
    return sample_offsets[jobs[j].first_sample + sample * jobs[j].looks.sample_entries + entry];
}

// Twin of `turn_at` in the tracer's sampling.rs. A GPU's sine is exact only within pi of 0.
fn turn_at(pixel: vec2u) -> vec2f {
    let scatter = pixel.x * 0xc13fa9a9u + pixel.y * 0x91e10da5u;
    let angle = (f32(scatter / (0xffffffffu / TURNS + 1u)) / f32(TURNS) - 0.5) * radians(360.0);
    return -vec2(cos(angle), sin(angle));
}

fn turned(point: vec2f) -> vec2f {
    return pixel_turn * point.x + vec2(-pixel_turn.y, pixel_turn.x) * point.y;
}

struct Sight {
    line: Line,
    // Of its origin, along the view.
    depth: f32,
}

fn sight_of(pixel: vec2u, sample: u32) -> Sight {
    var line = camera_ray(middle_of(pixel, 1u) + sample_entry(sample, OFFSET));
    let cosine = dot(line.direction, jobs[j].forward);
    if jobs[j].looks.aperture > 0.0 {
        let on_lens = turned(sample_entry(sample, ON_LENS)) * jobs[j].looks.aperture;
        let aside = jobs[j].right * on_lens.x + jobs[j].up * on_lens.y;
        let closing = cosine / jobs[j].looks.focus;
        line.origin += aside * (1.0 - closing * jobs[j].clear);
        line.direction = direction_of(line.direction - aside * closing);
    }
    return Sight(line, cosine * jobs[j].clear);
}

// The part of a line that may hit.
struct Stretch {
    line: Line,
    start: f32,
    end: f32,
    // The normal of the cut that it starts on, or zero.
    face: vec3f,
}

// Between `start` and `end`, within the bounding sphere and what the cuts keep.
fn stretch_of(line: Line, start: f32, end: f32) -> Stretch {
    let inside = chord(line, jobs[j].radius);
    var stretch = Stretch(line, max(inside.x, start), min(inside.y, end), vec3(0.0));
    for (var index = 0u; index < jobs[j].looks.cut_count; index++) {
        let cut = jobs[j].looks.cuts[index];
        let rate = dot(cut.xyz, line.direction);
        let way = cut.w - dot(cut.xyz, line.origin);
        if rate >= -1e-20 {
            stretch.end = min(stretch.end, way / max(rate, 1e-20));
        } else if way / rate > stretch.start {
            stretch.start = way / rate;
            stretch.face = cut.xyz;
        }
    }
    return stretch;
}

fn lifted(trail: Trail, sight: Line) -> vec3f {
    return sight.origin + sight.direction * trail.way + trail.normal * (SHADOW_OFFSET * tolerance_at(trail.way));
}

// A lamp is a disc that faces the surface.
fn shadow_line(trail: Trail, sight: Line) -> Stretch {
    let origin = lifted(trail, sight);
    let lamp = jobs[j].lamps[trail.lamp].position;
    let to_middle = lamp.xyz - origin;
    let across = direction_of(cross(to_middle, LIGHT_UP));
    let spot = turned(sample_entry(trail.sample, ON_LIGHT + trail.ray)) * lamp.w;
    let way = to_middle + across * spot.x + cross(across, direction_of(to_middle)) * spot.y;
    let direction = direction_of(way);
    let traced = jobs[j].shadows != 0u && dot(direction, trail.normal) > 0.0;
    return stretch_of(Line(origin, direction), tolerance_at(trail.way), select(0.0, dot(way, direction), traced));
}

fn tint_of(nearest: f32) -> vec3f {
    let cycles = 0.5 * (jobs[j].looks.offset + jobs[j].looks.scale * min(nearest, FARTHEST_FROM_TRAP));
    let place = 2.0 * abs(cycles - round(cycles));
    var color = jobs[j].looks.first_color;
    for (var index = 0u; index < jobs[j].looks.ramp_count; index++) {
        let ramp = jobs[j].looks.ramps[index];
        let width = max(jobs[j].looks.ramps[index + 1u].w - ramp.w, NARROWEST_RAMP);
        color += ramp.xyz * saturate((place - ramp.w) / width);
    }
    return color;
}

// Twin of the reference tracer's `openness`.
fn openness_of(trail: Trail, sight: Line) -> f32 {
    let origin = lifted(trail, sight);
    let reach = min(tolerance_at(trail.way) * jobs[j].looks.reach_per_tolerance, LONGEST_REACH);
    let lean_and_stagger = vec4(sample_entry(trail.sample, LEAN), sample_entry(trail.sample, LEAN_AND_STAGGER));
    let line = direction_of(trail.normal + lean_and_stagger.xyz);
    var blocked = 0.0;
    for (var probe = 0u; probe < PROBES && jobs[j].looks.occlusion > 0.0; probe++) {
        let root = (f32(probe) + lean_and_stagger.w) / f32(PROBES);
        let share = root * root;
        let point = origin + line * (share * reach);
        var room = general_estimate(point).distance;
        for (var index = 0u; index < jobs[j].looks.cut_count; index++) {
            room = max(room, dot(jobs[j].looks.cuts[index], vec4(point, -1.0)));
        }
        let open_ground = OPEN_SLOPE * share * reach * dot(line, trail.normal);
        blocked = max(blocked, (1.0 - saturate(room / open_ground)) * (1.0 - share * share));
    }
    return 1.0 - jobs[j].looks.occlusion * blocked;
}

// Adds what the current ray found to `sums`, and turns to the next.
fn take_in(ended: Trail, sight: Sight, stretch: Stretch, sums: ptr<function, Gathered>) -> Trail {
    var trail = ended;
    var lamp = jobs[j].lights;
    let stopped = trail.progress.outcome == STOPPED;
    if trail.lamp == SIGHT && stopped {
        trail.way = trail.progress.next;
    }
    let direction = sight.line.direction;
    let point = sight.line.origin + direction * trail.way;
    if trail.lamp != SIGHT {
        let rays = select(1u, jobs[j].looks.sample_entries - ON_LIGHT, jobs[j].lamps[trail.lamp].position.w > 0.0);
        if !stopped && (jobs[j].shadows == 0u || dot(stretch.line.direction, trail.normal) > 0.0) {
            let light = tinted_phong(trail.lamp, point, trail.normal, direction, trail.tint);
            (*sums).color += light * (trail.openness / f32(rays));
        }
        trail.ray = (trail.ray + 1u) % rays;
        lamp = trail.lamp + select(0u, 1u, trail.ray == 0u);
    } else if stopped {
        let found = inspect(point);
        trail.normal = select(-direction, direction_of(found.xyz), length(found.xyz) > 1e-12);
        if trail.way <= stretch.start && any(stretch.face != vec3(0.0)) {
            trail.normal = stretch.face;
        }
        trail.tint = tint_of(found.w);
        trail.openness = openness_of(trail, sight.line);
        (*sums).color += jobs[j].ambient * trail.tint * trail.openness;
        (*sums).hits += 1.0;
        (*sums).normal += trail.normal;
        (*sums).depth = min((*sums).depth, sight.depth + trail.way * dot(direction, jobs[j].forward));
        lamp = 0u;
    }
    lamp = facing_lamp(lamp, point, trail.normal);
    let lit = lamp < jobs[j].lights;
    trail.lamp = select(SIGHT, lamp, lit);
    trail.sample += select(1u, 0u, lit);
    trail.started = 0u;
    return trail;
}

@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) member: u32) {
    j = group.y;
    let place = place_in_grid(group.x, member, jobs[j].width);
    if place.x >= jobs[j].width || place.y >= jobs[j].rows {
        return;
    }
    if all(place == vec2(0u)) {
        atomicStore(&gathered.reports[j].serial, jobs[j].serial);
    }
    let index = pixel_index(place);
    let pixel = place + first_place();
    pixel_turn = turn_at(pixel);
    var trail: Trail;
    trail.lamp = SIGHT;
    var sums = Gathered(vec3(0.0), 0.0, vec3(0.0), MISS);
    if jobs[j].resumed != 0u {
        trail = trails[index];
        sums = gathered.pixels[index];
    }

    for (var rounds = jobs[j].rounds; rounds > 0u && trail.sample < jobs[j].samples; rounds--) {
        let sight = sight_of(pixel, trail.sample);
        let shadow = trail.lamp != SIGHT;
        var stretch: Stretch;
        if shadow {
            stretch = shadow_line(trail, sight.line);
        } else {
            stretch = stretch_of(sight.line, 0.0, MISS);
        }
        var progress = trail.progress;
        if trail.started == 0u {
            let share = select(1.0, min(FIRST_BALL * jobs[j].pixel, 1.0), any(stretch.face != vec3(0.0)));
            let first_ball = select((jobs[j].clear + stretch.start) * share, FIRST_SHADOW_BALL * tolerance_at(trail.way), shadow);
            progress = starting_at(stretch.start, stretch.end, first_ball);
            trail.started = 1u;
        }
        for (var steps = 0u; steps < STEPS_PER_ROUND && progress.outcome == GOING_ON; steps++) {
            let found = general_estimate(stretch.line.origin + stretch.line.direction * progress.next);
            let tolerance = tolerance_at(select(progress.next, trail.way, shadow));
            progress = step_ray(progress, stretch.end, tolerance, found, shadow);
        }
        trail.progress = progress;
        if progress.outcome != GOING_ON {
            trail = take_in(trail, sight, stretch, &sums);
        }
    }

    trails[index] = trail;
    gathered.pixels[index] = sums;
    if trail.sample < jobs[j].samples {
        atomicStore(&gathered.reports[j].unfinished, 1u);
    }
}
