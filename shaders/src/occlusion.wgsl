// Dims folds and hollows. Twin of the reference tracer's `openness`, which explains it.

fn openness(found: Sample, spot: Spot) -> f32 {
    var solid = strip_set();
    solid.least_stretch_squared = 0.0;
    let dice = dice_of(spot);
    let reach = min(found.tolerance * strips[s].reach_per_tolerance, LONGEST_REACH);
    let height = max(FOOT * reach, (HIT_HEIGHT + 1.0) * found.tolerance);
    let origin = found.point + found.normal * (height - HIT_HEIGHT * found.tolerance);
    var blocked = 0.0;
    for (var line = 0u; line < strips[s].lines; line++) {
        let index = spot.sample * strips[s].lines + line;
        let rise = 2.0 * number(dice, index, LEANING + 1u) - 1.0;
        let aside = around(found.normal, on_circle(dice, index, LEANING) * sqrt(1.0 - rise * rise));
        let span = normalize(found.normal + (found.normal * rise + aside) * LEAN) * reach;
        let stagger = number(dice, index, LEANING + 2u);
        var worst = 0.0;
        for (var probe = 0u; probe < PROBES; probe++) {
            let root = (f32(probe) + stagger) * PROBE_SPACING;
            let share = root * root;
            let point = origin + span * share;
            let probed = estimate(solid, point);
            var room = probed.distance;
            for (var cut = 0u; cut < strips[s].cut_count; cut++) {
                room = max(room, dot(strips[s].cuts[cut], vec4(point, -1.0)));
            }
            let above_foot = share * dot(span, found.normal) + height - FOOT * reach;
            worst = max(worst, (1.0 - saturate(room / max(OPEN_SLOPE * above_foot, 1e-20))) * (1.0 - share * share));
            count_lanes(1u + line * PROBES + probe, instructions_of(probed) + 30u);
        }
        blocked += worst;
    }
    return 1.0 - strips[s].occlusion * blocked / f32(strips[s].lines);
}
