// From the camera to the surface: a cone around each block, one around each pixel, and then the
// samples' rays. Each goes on from where the last stopped. Twin of the tracer's cpu/camera.rs.

// The middle of a square of pixels, from the middle of the picture.
fn middle_of(corner: vec2u, size: u32) -> vec2f {
    return vec2f(vec2i(2u * corner + size) - vec2i(strips[s].size)) * 0.5;
}

fn corner_of(spot: Spot) -> vec2u {
    return blocks[spot.block].corner + member_at(spot.member);
}

// The pinhole's ray through a point of the picture, from the scene's base.
fn camera_ray(point: vec2f, start: f32, widening: f32) -> Ray {
    let aside = point * strips[s].pixel;
    let aside_squared = dot(aside, aside);
    let inverse = inverseSqrt(aside_squared + 1.0);
    // The direction less `forward`, worked out so that a narrow view keeps its digits.
    let shortfall = aside_squared * inverse * inverse / (1.0 + inverse);
    let turn = (strips[s].right * aside.x - strips[s].up * aside.y) * inverse - strips[s].forward * shortfall;
    return new_ray(strips[s].base + turn * strips[s].clear, strips[s].forward + turn, start, strips[s].clear * widening, widening);
}

// The radius at distance 1 that holds all samples of a square.
fn spread(size: u32) -> f32 {
    return (f32(size - 1u) * sqrt(0.5) + strips[s].sample_spread) * strips[s].pixel;
}

// The most that a first ball may claim, per unit of way from the camera, after cones around such squares.
fn first_share(size: u32) -> f32 {
    return min(FIRST_BALL * max(spread(size), 0.5 * strips[s].pixel), 1.0);
}

fn launch_cone(corner: vec2u, size: u32, clear: f32, share: f32) {
    var cone = camera_ray(middle_of(corner, size), clear, spread(size) + strips[s].tolerance_per_distance);
    if strips[s].aperture > 0.0 {
        let cosine = max(dot(cone.direction, strips[s].forward), 1e-15);
        cone.flare = cosine * strips[s].aperture / strips[s].focus;
        cone.waist = strips[s].focus / cosine - strips[s].clear;
    }
    if clear >= BEYOND {
        ways[thread] = MISS;
        return;
    }
    clip_cone(&cone);
    cone.ball = (cone.next + strips[s].clear) * share + abs(cone.next - cone.waist) * cone.flare * FIRST_BALL;
    count_lanes(0u, 110u);
    launch(cone);
}

// Notes a block's strip and corner, and returns the corner. It also sets `s`.
fn place_block(block: u32) -> vec2u {
    s = strip_of(block, 0u);
    let index = block - strips[s].firsts[0];
    let corner = (strips[s].corner / BLOCK + vec2(index % strips[s].blocks_across, index / strips[s].blocks_across)) * BLOCK;
    blocks[block].corner = corner;
    blocks[block].strip = s;
    return corner;
}

@compute @workgroup_size(GROUP_SIZE)
fn block_cones(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        blocks[now.first + thread].taken = 0u;
        launch_cone(place_block(now.first + thread), BLOCK, 0.0, 1.0);
        sign_off();
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn pixel_cones(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = spot_of(thread);
        launch_cone(corner_of(spot), 1u, load_pixel(spot.block, spot.member).clear, first_share(BLOCK));
        sign_off();
    }
}

struct Sight {
    ray: Ray,
    face: vec3f,
}

fn sight_of(spot: Spot) -> Sight {
    let point = middle_of(corner_of(spot), 1u) + sample_offset(spot.sample);
    var ray = camera_ray(point, load_pixel(spot.block, spot.member).clear, strips[s].tolerance_per_distance);
    if strips[s].aperture > 0.0 {
        let on_lens = in_disc(dice_of(spot), spot.sample, LENS) * strips[s].aperture;
        let aside = strips[s].right * on_lens.x + strips[s].up * on_lens.y;
        let closing = dot(ray.direction, strips[s].forward) / strips[s].focus;
        let bent = ray.direction - aside * closing;
        ray.origin += aside * (1.0 - closing * strips[s].clear);
        ray.direction = direction_of(bent);
        ray.next *= length(bent);
    }
    let face = clip(&ray);
    // With one sample, a pixel's cone would be its ray.
    ray.ball = (ray.next + strips[s].clear) * first_share(select(1u, BLOCK, strips[s].samples == 1u));
    return Sight(ray, face);
}

@compute @workgroup_size(GROUP_SIZE)
fn sight(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let ray = sight_of(spot_of(thread)).ray;
        count_lanes(0u, 160u);
        launch(ray);
        sign_off();
    }
}
