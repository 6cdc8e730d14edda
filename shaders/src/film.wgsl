// Sums to the file's numbers. Twin of the tracer's film.rs, which explains it.

// Where a pixel's first channel is in `output`. `place` counts from the strip's corner.
fn developed_at(place: vec2u) -> u32 {
    return strips[s].first_developed + (place.y * strips[s].extent.x + place.x) * strips[s].channel_count;
}

@compute @workgroup_size(GROUP_SIZE)
fn develop(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = Spot(thread / BLOCK_PIXELS, thread % BLOCK_PIXELS, 0u);
        s = blocks[spot.block].strip;
        // Left of or above the strip's corner, it wraps around.
        let place = corner_of(spot) - strips[s].corner;
        if all(place < strips[s].extent) {
            develop_pixel(spot, developed_at(place));
        }
        sign_off();
    }
}

fn develop_pixel(spot: Spot, first: u32) {
    // A blend's sums lie after the blocks.
    let sums = now.first + spot.block;
    let taken = blocks[sums].taken;
    let channel_count = strips[s].channel_count;
    var pixel = new_pixel(MISS);
    if taken > 0u && load_pixel(sums, spot.member).hits > 0.0 {
        pixel = load_pixel(sums, spot.member);
        if atomicLoad(&tally.counts.hits[s]) == 0u {
            atomicStore(&tally.counts.hits[s], 1u);
        }
    } else if strips[s].gradient == NO_GRADIENT {
        for (var index = 0u; index < channel_count; index++) {
            output[first + index] = strips[s].flat_background[index];
        }
        return;
    }
    var values = values_of(vec2f(corner_of(spot)), pixel, f32(max(taken, 1u)));
    for (var index = 0u; index < channel_count; index++) {
        let channel = strips[s].channels[index];
        output[first + index] = number_format(values[channel], channel);
    }
    count_lanes(0u, 200u);
}

// The file's first byte is the word's lowest.
fn number_format(value: f32, channel: u32) -> u32 {
    if strips[s].is_linear != 0u {
        return select(pack2x16float(vec2(min(value, 65504.0), 0.0)), bitcast<u32>(value), channel == DEPTH_CHANNEL);
    }
    let level = u32(min(value, strips[s].white));
    return select(level, (level >> 8u) | ((level & 0xffu) << 8u), strips[s].white > 255.0);
}

fn values_of(place: vec2f, pixel: Pixel, taken: f32) -> array<f32, CHANNELS> {
    let coverage = min(pixel.hits / taken, 1.0);
    let solid = pixel.color * (strips[s].gain / max(pixel.hits, LEAST_HITS));
    let behind = background(place);
    let mixed = solid * coverage + behind * (max(taken - pixel.hits, 0.0) / taken);
    let depth = min(pixel.depth + strips[s].clear, NO_DEPTH);
    if strips[s].is_linear != 0u {
        let normal = mat3x3(strips[s].to_world[0].xyz, strips[s].to_world[1].xyz, strips[s].to_world[2].xyz) * direction_of(pixel.normal);
        let albedo = pixel.albedo / taken;
        return array(mixed.r, mixed.g, mixed.b, coverage, depth, normal.x, normal.y, normal.z, albedo.r, albedo.g, albedo.b);
    }
    var toned = tone(select(mixed, solid, strips[s].has_alpha != 0u));
    if strips[s].has_alpha == 0u && strips[s].is_streaked == 0u && pixel.hits > 0.0 && pixel.hits < taken {
        let blur = strips[s].blur * abs(1.0 / max(depth, 1e-15) - 1.0 / strips[s].focus) * f32(depth < NO_DEPTH);
        toned = mix(mix(tone(behind), tone(solid), coverage), toned, min(blur, 1.0));
    }
    let dither = fract(dot(fract(place * DITHER), vec2(1.0))) + 1.0 / 256.0;
    let curve = 1.055 * pow(max(toned, vec3(1e-3)), vec3(1.0 / 2.4)) - 0.055;
    let levels = select(12.92 * toned, curve, toned > vec3(0.0031308)) * strips[s].white
        + select(dither, 0.5, strips[s].gradient == NO_GRADIENT);
    return array(levels.r, levels.g, levels.b, coverage * strips[s].white + 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
}

fn background(place: vec2f) -> vec3f {
    let size = vec2f(strips[s].size);
    let out = length(2.0 * place + 1.0 - size) / length(size);
    let share = select((place.y + 0.5) / size.y, out * out * (3.0 - 2.0 * out), strips[s].gradient == RADIAL_GRADIENT);
    let root = mix(strips[s].roots[0].xyz, strips[s].roots[1].xyz, share);
    return root * root;
}

fn tone(light: vec3f) -> vec3f {
    switch strips[s].curve {
        case SOFT_CURVE: { return select(light, 1.0 - 0.25 / max(light, vec3(0.5)), light > vec3(0.5)); }
        case FILMIC_CURVE: {
            let response = pow(clamp(light, vec3(1e-15), vec3(1e9)) / MIDDLE_GREY, vec3(FILMIC_CONTRAST));
            return response / (response + (1.0 - MIDDLE_GREY) / MIDDLE_GREY);
        }
        default: { return min(light, vec3(1.0)); }
    }
}
