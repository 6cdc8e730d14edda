// Surfaces to light, by Phong's model. Twin of the tracer's cpu/shade.rs.

// Keeps the squares of light in range.
const BRIGHTEST = 1e15;

// What an unhidden lamp adds, and the logarithm of its highlight.
fn phong(found: Sample, lamp: u32) -> vec4f {
    let to_light = direction_of(strips[s].lamps[lamp].position - found.point);
    let alignment = min(dot(to_light, reflect(found.direction, found.normal)), 1.0);
    let power = select(-1000.0, max(log2(max(alignment, TINY)) * strips[s].shininess, -1000.0), alignment > 0.0);
    let diffuse = strips[s].lamps[lamp].diffuse * found.color * max(dot(to_light, found.normal), 0.0);
    return vec4(diffuse + strips[s].lamps[lamp].specular * exp2(max(power, -100.0)), power);
}

@compute @workgroup_size(GROUP_SIZE)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, now.threads) {
        let spot = spot_of(thread);
        var found = load_sample(thread);
        var light = found.color * strips[s].ambient;
        var missed = 0.0;
        for (var lamp = 0u; lamp < now.lamps; lamp++) {
            if faces(found, lamp) {
                let seen = share_seen(spot, lamp);
                let reflected = phong(found, lamp);
                light += reflected.rgb * seen;
                let hidden = min(reflected.rgb, vec3(BRIGHTEST)) * f32(strips[s].lamps[lamp].radius > 0.0);
                let specular = min(strips[s].lamps[lamp].specular, vec3(BRIGHTEST));
                missed += mix(dot(hidden, hidden), dot(specular, specular) * exp2(reflected.w * HALO), seen);
                count_lanes(lamp, 80u);
            }
        }
        found.direction = found.color;
        found.color = light * found.openness;
        found.doubt = missed * DOUBT * found.openness;
        store_sample(thread, found);
        sign_off();
    }
}
