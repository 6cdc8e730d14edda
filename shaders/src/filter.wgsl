// Packs four pixels into three words of PNG residuals, and reports on the job.
// The filter is Paeth's. A job's first row takes the row above as black, which makes it Sub.

fn channels(pixel: u32) -> vec3i {
    return vec3i((vec3(pixel) >> vec3(0u, 8u, 16u)) & vec3(255u));
}

fn residual(pixel: u32, left_pixel: u32, above_pixel: u32, corner_pixel: u32) -> u32 {
    let left = channels(left_pixel);
    let above = channels(above_pixel);
    let corner = channels(corner_pixel);
    let to_left = abs(above - corner);
    let to_above = abs(left - corner);
    let nearer = select(above, left, to_left <= to_above);
    let guess = select(corner, nearer, min(to_left, to_above) <= abs(left + above - 2 * corner));
    let bytes = vec3u((channels(pixel) - guess) & vec3(255));
    return bytes.r | (bytes.g << 8u) | (bytes.b << 16u);
}

fn quad_at(index: u32) -> vec4u {
    return vec4(pixels[index], pixels[index + 1u], pixels[index + 2u], pixels[index + 3u]);
}

@compute @workgroup_size(GROUP_SIZE)
fn filter_rows(@builtin(global_invocation_id) id: vec3u) {
    j = id.y;
    let quads = quads_per_row();
    let place = vec2(4u * (id.x % quads), id.x / quads);
    if place.y >= jobs[j].rows {
        return;
    }
    let index = pixel_index(place);
    let here = quad_at(index);
    var above = vec4(0u);
    var left = 0u;
    var corner = 0u;
    if place.x > 0u {
        left = pixels[index - 1u];
    }
    if place.y > 0u {
        above = quad_at(index - 4u * quads);
        if place.x > 0u {
            corner = pixels[index - 4u * quads - 1u];
        }
    }
    let a = residual(here.x, left, above.x, corner);
    let b = residual(here.y, here.x, above.y, above.x);
    let c = residual(here.z, here.y, above.z, above.y);
    let d = residual(here.w, here.z, above.w, above.z);
    let first = index / 4u * 3u;
    output.words[first] = a | (b << 24u);
    output.words[first + 1u] = (b >> 8u) | (c << 16u);
    output.words[first + 2u] = (c >> 16u) | (d << 8u);

    // The padding after a row holds whatever an earlier job left there.
    let real = select(vec4(0u), here, place.x + vec4(0u, 1u, 2u, 3u) < vec4(jobs[j].width));
    let flags = real.x | real.y | real.z | real.w;
    if (flags & HIT) != 0u {
        atomicStore(&output.reports[j].hit, 1u);
    }
    if (flags & UNFINISHED) != 0u {
        atomicStore(&output.reports[j].unfinished, 1u);
    }
    if id.x == 0u {
        atomicStore(&output.reports[j].serial, jobs[j].serial);
    }
}
