// Blocks of pixels: their samples' sums, and whether those are good enough. Twin of the tracer's cpu/blocks.rs.

fn keep_open(block: u32) {
    tally.lists[now.next_list + atomicAdd(&tally.counts.open, 1u)] = block;
}

// Of this thread's cone.
fn clear_way() -> f32 {
    return min(ways[thread], select(MISS, BEYOND, strips[s].lighting.has_backdrop != 0u));
}

// After `block_cones`.
@compute @workgroup_size(GROUP_SIZE)
fn open_blocks(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let block = now.first + thread;
        s = blocks[block].strip;
        if clear_way() < MISS {
            for (var member = 0u; member < BLOCK_PIXELS; member++) {
                let inside = all(blocks[block].corner + member_at(member) < strips[s].size);
                store_clear(block, member, select(MISS, clear_way(), inside));
            }
            atomicStore(&blocks[block].shadows, 0u);
            keep_open(block);
        }
        sign_off();
    }
}

// After `pixel_cones`.
@compute @workgroup_size(GROUP_SIZE)
fn open_pixels(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = spot_of(thread);
        store_clear(spot.block, spot.member, clear_way());
        sign_off();
    }
}

// Adds a round's samples to their pixel, in a fixed order.
@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = spot_of(thread * now.samples);
        var pixel = load_pixel(spot.block, spot.member);
        if now.first_sample == 0u {
            pixel = new_pixel(pixel.clear);
        }
        var twin = vec3(0.0);
        for (var number = 0u; number < now.samples; number++) {
            let found = load_sample(thread * now.samples + number);
            if found.tolerance > 0.0 {
                pixel.fading += found.coverage * (1.0 - found.coverage);
                pixel.depth = min(pixel.depth, dot(found.point - strips[s].base, strips[s].forward));
            }
            pixel.hits += found.coverage;
            pixel.color += found.color;
            pixel.albedo += found.direction;
            pixel.normal += found.normal;
            pixel.squares += found.doubt / 3.0;
            let color = min(found.color, vec3(BRIGHTEST));
            if number % 2u == 1u {
                pixel.squares += 0.5 * ((color + twin) * (color + twin) + WITHIN_PAIRS * (color - twin) * (color - twin));
            }
            twin = color;
        }
        store_pixel(spot.block, spot.member, pixel);
        count_lanes(0u, 30u * now.samples);
        sign_off();
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn judge(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let block = spot_of(thread * BLOCK_PIXELS * now.samples).block;
        let taken = now.first_sample + now.samples;
        blocks[block].taken = taken;
        if taken < strips[s].samples && (strips[s].noise == 0.0 || too_noisy(block, f32(taken))) {
            keep_open(block);
        }
        sign_off();
    }
}

fn too_noisy(block: u32, taken: f32) -> bool {
    var variance = 0.0;
    var suspects = 0.0;
    for (var member = 0u; member < BLOCK_PIXELS; member++) {
        let pixel = load_pixel(block, member);
        let mean = min(pixel.color / taken, vec3(BRIGHTEST));
        let relative = min((pixel.squares / taken - mean * mean) / (mean + DARK / strips[s].gain), vec3(BRIGHTEST));
        let coverage = pixel.hits / taken;
        variance += dot(relative, vec3(strips[s].gain / 3.0)) + max(coverage * (1.0 - coverage) - pixel.fading / taken, 0.0);
        if pixel.clear < BEYOND {
            let ray = camera_ray(middle_of(corner_of(Spot(block, member, 0u)), 1u), 0.0, 0.0);
            let reach = pixel.clear + (pixel.clear + strips[s].clear) * SUSPECT_GAP * strips[s].pixel;
            suspects += f32(pixel.depth > dot(ray.origin + ray.direction * reach - strips[s].base, strips[s].forward));
        }
    }
    let error = variance * LEVELS * LEVELS * now.error_per_variance + suspects * pow(SUSPECT_LEVELS / taken, 2.0);
    return error > strips[s].noise * strips[s].noise * f32(BLOCK_PIXELS);
}
