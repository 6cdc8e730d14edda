// The sky and the emitters. Twin of the tracer's cpu/lights.rs, and of its reference/lights.rs, which explains it.

// Over this, a ratio's square would overflow.
const LONGEST_ODDS = 1e15;

// A ray that leaves a vertex, and what it is worth. One that is not sent has a reach of 0.
struct Aim {
    direction: vec3f,
    reach: f32,
    reward: vec3f,
    density: f32,
}

struct Facing {
    axis: vec3f,
    distance: f32,
    sides: mat2x3f,
    half: vec2f,
    area: f32,
}

fn facing_of(emitter: Emitter, point: vec3f) -> Facing {
    let distance = max(length(emitter.position - point), 1e-15);
    let axis = (emitter.position - point) / distance;
    let across = direction_of(cross(axis, strips[s].lighting.emitter_up));
    let half = min(emitter.half / distance, vec2(1e4));
    return Facing(axis, distance, mat2x3(across, cross(across, axis)), half, half.x * half.y * select(PI, 4.0, emitter.is_box != 0u));
}

fn flux(emitter: Emitter, facing: Facing, spot: vec2f) -> vec3f {
    let squares = min(spot * spot, vec2(2.0));
    let falloff = max(1.0 - squares * squares * squares * squares, vec2(0.0));
    let profile = select(f32(squares.x + squares.y <= 1.0), BOX_GAIN * falloff.x * falloff.y, emitter.is_box != 0u);
    return emitter.color * profile * PI * (1.0 + facing.half.x * facing.half.y);
}

// There is an emitter.
fn aim(point: vec3f, material: Material, numbers: vec2f) -> Aim {
    var index = 0u;
    for (var other = 1u; other < strips[s].lighting.emitter_count; other++) {
        index += u32(numbers.x >= strips[s].lighting.emitters[other].first);
    }
    let emitter = strips[s].lighting.emitters[index];
    let facing = facing_of(emitter, point);
    let within = min((numbers.x - emitter.first) / emitter.chance, 1.0);
    let in_box = vec2(abs(4.0 * numbers.y - 2.0), 2.0 * within) - 1.0;
    let spot = select(circle_at(numbers.y) * sqrt(0.999 * within), in_box, emitter.is_box != 0u);
    let way = facing.axis + facing.sides * (spot * facing.half);
    let stretch = max(length(way), 1.0);
    let reflected = reflect_light(material, way / stretch);
    let per_area = emitter.chance * stretch * stretch * stretch;
    let odds = min(reflected.w * facing.area / per_area, LONGEST_ODDS);
    return Aim(way / stretch, facing.distance * stretch, reflected.rgb * flux(emitter, facing, spot) / (per_area * (1.0 + odds * odds)), 0.0);
}

fn eighth(value: f32) -> f32 {
    return squared(squared(squared(value)));
}

fn emitted(origin: vec3f, direction: vec3f, way: f32, density: f32, is_the_camera: bool) -> vec3f {
    let dome = strips[s].lighting.dome;
    let rise = dot(direction, strips[s].lighting.zenith);
    let lowness = 1.0 - saturate(rise);
    let nearness = 0.5 + 0.5 * dot(direction, strips[s].lighting.glow_axis);
    let glow = squared(eighth(nearness));
    let above = dome[0] + dome[1] * lowness + dome[2] * eighth(lowness) + dome[3] * (glow + CORE_GLOW * squared(eighth(glow)));
    var light = mix(above, dome[4], saturate(-rise / GROUND_BAND)).rgb * f32(way >= MISS);
    for (var index = 0u; index < strips[s].lighting.emitter_count; index++) {
        let emitter = strips[s].lighting.emitters[index];
        let facing = facing_of(emitter, origin);
        let cosine = dot(facing.axis, direction);
        if cosine > 1e-6 && facing.distance < way * cosine && facing.area > 1e-20 && (emitter.is_in_the_sky != 0u || !is_the_camera) {
            let odds = squared(min(density * facing.area * cosine * cosine * cosine / emitter.chance, LONGEST_ODDS));
            light += flux(emitter, facing, direction * facing.sides / (facing.half * cosine)) * (odds / (1.0 + odds) / facing.area);
        }
    }
    return light;
}

// What a catcher would show at this point with no solid.
fn open_light(point: vec3f) -> f32 {
    var light = strips[s].lighting.dome_light;
    for (var index = 0u; index < strips[s].lighting.emitter_count; index++) {
        let emitter = strips[s].lighting.emitters[index];
        light += mean(emitter.color) * max(dot(direction_of(emitter.position - point), strips[s].lighting.floor_normal), 0.0);
    }
    return max(light, 1e-20);
}
