// Surfaces to light in the physical model. Twin of the tracer's cpu/paths.rs, and of its reference/paths.rs, which explains it.
//
// Each bounce is `scatter`, `path_rays` and a march. `arrive` then lists the paths that go on, so that lanes stay full.

// The path of this place in the list. It also sets `s`.
fn path_at(place: u32) -> u32 {
    let index = select(paths[place / BUNDLE].listed[now.depth % 2u][place % BUNDLE], place, now.depth == 0u);
    spot_of(index);
    return index;
}

// The host learns how many paths went on only with their rays' ends.
fn live_paths() -> u32 {
    return select(atomicLoad(&tally.counts.paths), now.all_samples, now.depth == 0u);
}

fn path_number(spot: Spot, dimension: u32) -> f32 {
    let dice = dice_of(spot);
    let lattice = now.lattice[dimension];
    let shift = (lattice.y * dice.member + lattice.z * dice.seed) * (PATH_GRAINS / GRAINS);
    let phase = reverseBits(spot.sample) / (0xffffffffu / PATH_GRAINS + 1u);
    return (f32((phase * lattice.x + shift) % PATH_GRAINS) + 0.5) / f32(PATH_GRAINS);
}

fn path_pair(spot: Spot, first: u32) -> vec2f {
    return vec2(abs(2.0 * path_number(spot, first) - 1.0), path_number(spot, first + 1u));
}

// To the floor, or `MISS`. It is negative from under the floor.
fn floor_way(origin: vec3f, direction: vec3f) -> f32 {
    let rate = dot(strips[s].lighting.floor_normal, direction);
    let drop = strips[s].lighting.floor_height - dot(strips[s].lighting.floor_normal, origin);
    return select(MISS, drop / min(rate, -1e-20), abs(drop) < -rate * HORIZON);
}

// After `sight`.
@compute @workgroup_size(GROUP_SIZE)
fn first_vertices(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = spot_of(thread);
        let ray = sight_of(spot).ray;
        let to_floor = floor_way(ray.origin, ray.direction);
        let way = min(ways[thread], to_floor);
        var path: Path;
        var found: Sample;
        if way < MISS {
            path.origin = ray.origin + ray.direction * way;
            path.tolerance = radius_at(ray, way);
            found.coverage = 1.0;
            if to_floor < ways[thread] {
                let aside = cross(path.origin, strips[s].lighting.floor_normal);
                let left = max(1.0 - dot(aside, aside) * strips[s].lighting.floor_fading, 0.0);
                found.coverage = left * left * left;
                path.tolerance = strips[s].lighting.floor_tolerance * f32(found.coverage > 0.0);
                path.finish = strips[s].lighting.floor_seen_as;
            }
        }
        path.bounce = Aim(ray.direction, 0.0, vec3(found.coverage), 0.0);
        if strips[s].lighting.shows_sky != 0u {
            found.color = emitted(vec3(0.0), ray.direction, MISS, CERTAIN, true) * (1.0 - found.coverage);
            found.coverage = 1.0;
        }
        store_path(thread, path);
        store_sample(thread, found);
        count_lanes(0u, 220u);
        sign_off();
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        if thread < live_paths() {
            let index = path_at(thread);
            if load_path(index).tolerance > 0.0 {
                leave(index);
            }
        }
        sign_off();
    }
}

fn leave(index: u32) {
    let spot = spot_of(index);
    let path = load_path(index);
    var normal = strips[s].lighting.floor_normal;
    var finish = strips[s].lighting.finishes[path.finish];
    if path.finish == SOLID {
        let orbit = inspect(strip_set(), path.origin, -path.bounce.direction);
        normal = orbit.xyz;
        for (var cut = 0u; cut < strips[s].cut_count; cut++) {
            if abs(dot(strips[s].cuts[cut], vec4(path.origin, -1.0))) <= ON_FACE * path.tolerance {
                normal = strips[s].cuts[cut].xyz;
                finish = strips[s].lighting.finishes[FIRST_FACE + cut];
            }
        }
        finish.color = select(finish.color, color_at(orbit.w), finish.takes_palette != 0u);
    }
    let throughput = path.bounce.reward;
    if now.depth == 0u && path.finish != CATCHER {
        let first = load_sample(index);
        store_sample(index, Sample(path.origin, path.tolerance, finish.color * throughput, 0.0, normal, 0.0, first.color, first.coverage));
    }
    let material = new_material(finish, normal, path.bounce.direction, path.least_alpha);
    let origin = path.origin + normal * (LIFT * path.tolerance);
    var to_light: Aim;
    if strips[s].lighting.emitter_count > 0u {
        to_light = aim(origin, material, path_pair(spot, TO_LIGHT));
        let is_sent = largest(to_light.reward) > 0.0 && floor_way(origin, to_light.direction) >= to_light.reach;
        to_light.reach *= f32(is_sent);
        to_light.reward *= throughput * f32(is_sent);
    }
    let direction = bounce(material, path_pair(spot, TO_BOUNCE));
    let reflected = reflect_light(material, direction);
    let reward = throughput * reflected.rgb / max(reflected.w, 1e-20);
    let bounced = Aim(direction, max(floor_way(origin, direction), 0.0) * f32(largest(reward) > 0.0), reward, reflected.w);
    store_path(index, Path(origin, path.tolerance, to_light, bounced, path.least_alpha, path.finish));
    store_aim(index, to_light);
    count_lanes(1u, 600u);
}

// Threads and `ways` go by ray, the bounce first, and then by path. Both are marched as sight rays are.
@compute @workgroup_size(GROUP_SIZE)
fn path_rays(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let live = live_paths();
        if thread < live * now.path_rays {
            let index = path_at(thread % live);
            var sent = load_path(index).bounce;
            if thread >= live {
                sent = load_path(index).to_light;
            }
            let path = load_path(index);
            var ray = new_ray(path.origin, sent.direction, 0.0, RELAXED * path.tolerance, strips[s].lighting.widening);
            // A path that met nothing was never aimed.
            ray.end = select(0.0, sent.reach, path.tolerance > 0.0);
            clip(&ray);
            count_lanes(0u, 90u);
            launch(ray);
        }
        sign_off();
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn arrive(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let index = path_at(thread);
        if load_path(index).tolerance > 0.0 {
            arrive_on(index);
        }
        sign_off();
    }
}

fn arrive_on(index: u32) {
    var path = load_path(index);
    let found = load_sample(index);
    let bounced = path.bounce;
    let way = min(ways[thread], bounced.reach);
    let is_hidden = now.path_rays > 1u && ways[now.threads + thread] < MISS;
    let gained = path.to_light.reward * f32(!is_hidden) + bounced.reward * emitted(path.origin, bounced.direction, way, bounced.density, false);
    count_lanes(0u, 200u);
    if path.finish == CATCHER {
        let possible = path.to_light.reward + bounced.reward * emitted(path.origin, bounced.direction, MISS, bounced.density, false);
        store_light(index, found.color, mean(possible - gained) / open_light(path.origin));
        return;
    }
    let kept = select(min(strips[s].lighting.brightest_bounce / max(largest(gained), 1e-20), 1.0), 1.0, now.depth == 0u);
    store_light(index, found.color + gained * kept, found.coverage);

    let survival = min(SURVIVAL * largest(bounced.reward), 1.0);
    if now.depth < strips[s].lighting.bounces && way < MISS && path_number(spot_of(index), TO_SURVIVE) < survival {
        let on_floor = bounced.reach < ways[thread];
        let tolerance = max(RELAXED * path.tolerance + strips[s].lighting.widening * way, path.tolerance);
        path.origin += bounced.direction * way;
        path.tolerance = select(tolerance, strips[s].lighting.floor_tolerance, on_floor);
        path.finish = select(SOLID, FLOOR, on_floor);
        path.bounce.reward = bounced.reward / survival;
        path.least_alpha = max(path.least_alpha, BLURRED_ALPHA * inverseSqrt(max(bounced.density, 1.0)));
        store_path(index, path);
        let place = atomicAdd(&tally.counts.paths, 1u);
        paths[place / BUNDLE].listed[(now.depth + 1u) % 2u][place % BUNDLE] = index;
    }
}
