// Developed pixels to the file's own rows, a word for each thread. Twin of the codec's filter.rs and exr.rs.

const SUB = 1u;
const PAETH = 4u;

@compute @workgroup_size(GROUP_SIZE)
fn encode(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        s = strip_of(thread, 1u);
        var word = 0u;
        for (var byte = 0u; byte < 4u; byte++) {
            let index = 4u * (thread - strips[s].firsts[1]) + byte;
            // The last word may reach past the last row.
            let row = min(index / strips[s].line_bytes, strips[s].extent.y - 1u);
            if strips[s].is_linear != 0u {
                word |= (exr_byte(row, index % strips[s].line_bytes) & 0xffu) << (8u * byte);
            } else {
                word |= (png_byte(row, index % strips[s].line_bytes) & 0xffu) << (8u * byte);
            }
        }
        output[thread] = word;
        count_lanes(0u, 250u);
        sign_off();
    }
}

// A line has its row's number and its size, and then one channel after another. Only the depth is a float.
fn exr_byte(row: u32, index: u32) -> u32 {
    if index < 8u {
        return select(strips[s].corner.y + row, strips[s].line_bytes - 8u, index >= 4u) >> (8u * (index % 4u));
    }
    let halves = (index - 8u) / (2u * strips[s].extent.x);
    let plane = halves - u32(halves > strips[s].depth_plane);
    let within = index - 8u - (plane + u32(plane > strips[s].depth_plane)) * 2u * strips[s].extent.x;
    let size = select(2u, 4u, strips[s].channels[plane] == DEPTH_CHANNEL);
    return output[developed_at(vec2(within / size, row)) + plane] >> (8u * (within % size));
}

// A strip's first row takes the row above as black, which makes Paeth's filter Sub.
fn png_byte(row: u32, index: u32) -> u32 {
    if index == 0u {
        return select(PAETH, SUB, row == 0u);
    }
    let is_deep = u32(strips[s].white > 255.0);
    let channel = (index - 1u) >> is_deep;
    let here = developed_at(vec2(0u, row)) + channel;
    let back = vec2(1u, strips[s].extent.x) * strips[s].channel_count;
    let has_left = channel >= back.x;
    let words = vec4(output[here], word_before(here, back.x, has_left), word_before(here, back.y, row > 0u), word_before(here, back.x + back.y, has_left && row > 0u));
    let bytes = vec4i((words >> vec4(8u * ((index - 1u) & is_deep))) & vec4(0xffu));
    // From the guess, left + above - corner, to each of those.
    let errors = abs(bytes.y + bytes.z - bytes.w - bytes.yzw);
    let nearer = select(bytes.z, bytes.y, errors.x <= errors.y);
    return u32(bytes.x - select(bytes.w, nearer, min(errors.x, errors.y) <= errors.z));
}

fn word_before(index: u32, back: u32, is_there: bool) -> u32 {
    return select(0u, output[index - select(0u, back, is_there)], is_there);
}
