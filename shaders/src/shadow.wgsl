// From a lamp to the surface. Twin of the tracer's cpu/shadow.rs, without its cones.
//
// Threads and `ways` go by ray, then by lamp, then by sample. Every sample sends its first ray, and
// only a block whose first rays disagree lies in a penumbra, and sends the rest.

fn faces(found: Sample, lamp: u32) -> bool {
    return found.tolerance > 0.0 && dot(strips[s].lamps[lamp].position - found.point, found.normal) > 0.0;
}

// How many rays each of the block's samples sends to the lamp.
fn rays_sent(spot: Spot, lamp: u32) -> u32 {
    let in_penumbra = ((atomicLoad(&blocks[spot.block].shadows) >> lamp) & 0x101u) == 0x101u;
    let most = strips[s].lamps[lamp].shadow_rays;
    return select(min(most, 1u), most, in_penumbra || strips[s].noise == 0.0);
}

fn shadow_place(number: u32, lamp: u32, sample: u32) -> u32 {
    return (number * now.lamps + lamp) * now.all_samples + sample;
}

@compute @workgroup_size(GROUP_SIZE)
fn shadow(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let index = thread % now.all_samples;
        let lamp = (now.first_ray + thread / now.all_samples) % now.lamps;
        let number = (now.first_ray + thread / now.all_samples) / now.lamps;
        let spot = spot_of(index);
        if number < rays_sent(spot, lamp) && faces(load_sample(index), lamp) {
            launch_shadow(load_sample(index), spot, lamp, number, shadow_place(number, lamp, index));
        }
        sign_off();
    }
}

// Lengths along the ray are negative, and end at 0 on the surface, where precision matters.
fn launch_shadow(found: Sample, spot: Spot, lamp: u32, number: u32, place: u32) {
    let origin = found.point + found.normal * (LIFT * found.tolerance);
    var way = strips[s].lamps[lamp].position - origin;
    if strips[s].lamps[lamp].radius > 0.0 {
        let on_lamp = in_disc(dice_of(spot), spot.sample + number * strips[s].samples, LIGHT);
        way += around(direction_of(way), on_lamp * strips[s].lamps[lamp].radius);
    }
    var ray = new_ray(origin, -direction_of(way), -length(way), found.tolerance, -strips[s].tolerance_per_distance);
    ray.end = 0.0;
    ray.place = place;
    clip(&ray);
    count_lanes(0u, 150u);
    if dot(way, found.normal) > 0.0 {
        launch(ray);
    } else {
        ways[place] = 0.0;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn find_penumbrae(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let block = spot_of(thread).block;
        var verdicts = 0u;
        for (var lamp = 0u; lamp < now.lamps; lamp++) {
            if faces(load_sample(thread), lamp) {
                verdicts |= select(1u, 0x100u, ways[shadow_place(0u, lamp, thread)] >= MISS) << lamp;
            }
        }
        if (verdicts & ~atomicLoad(&blocks[block].shadows)) != 0u {
            atomicOr(&blocks[block].shadows, verdicts);
        }
        sign_off();
    }
}

// For a sample that faces the lamp.
fn share_seen(spot: Spot, lamp: u32) -> f32 {
    let sent = rays_sent(spot, lamp);
    var blocked = 0.0;
    for (var number = 0u; number < sent; number++) {
        blocked += f32(ways[shadow_place(number, lamp, thread)] < MISS);
    }
    return 1.0 - blocked / f32(max(sent, 1u));
}
