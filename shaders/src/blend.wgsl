// The sum of a blend's exposures. Twin of `Sums::expose` in the tracer's film.rs.

// Each block's sum is a block too, `now.first` places after it.
@compute @workgroup_size(GROUP_SIZE)
fn expose(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = Spot(thread / BLOCK_PIXELS, thread % BLOCK_PIXELS, 0u);
        let total = now.first + spot.block;
        let taken = blocks[spot.block].taken;
        s = blocks[spot.block].strip;
        if taken > 0u || now.exposure == 0u {
            var sum = new_pixel(MISS);
            if now.exposure > 0u {
                sum = load_pixel(total, spot.member);
            }
            if taken > 0u && load_pixel(spot.block, spot.member).hits > 0.0 {
                let values = values_of(vec2f(corner_of(spot)), load_pixel(spot.block, spot.member), f32(taken));
                let weight = strips[s].weight;
                sum.color += weight * vec3(values[0], values[1], values[2]);
                sum.hits += weight * values[3];
                sum.depth = min(sum.depth, values[DEPTH_CHANNEL]);
                sum.normal += weight * vec3(values[5], values[6], values[7]);
                sum.albedo += weight * vec3(values[8], values[9], values[10]);
            }
            store_pixel(total, spot.member, sum);
            blocks[total].taken = 1u;
        }
        sign_off();
    }
}
