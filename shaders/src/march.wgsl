// Marches rays, and keeps the lanes busy. Twin of the tracer's cpu/march.rs.
//
// A pass gives each ray a few steps, and packs the unfinished ones into a queue for the next. So a
// dispatch's work is bounded too, under any watchdog's patience and a software driver's cap on loops.

// The pass that makes a ray takes its first steps, since many need no more.
fn launch(made: Ray) {
    var ray = made;
    ray.kept = ray.next;
    if ray.next < ray.end {
        advance(ray, 0u);
    } else {
        ways[ray.place] = MISS;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn march(@builtin(global_invocation_id) id: vec3u) {
    if starts(id, atomicLoad(&tally.counts.waiting[now.queue])) {
        let ray = rays[now.queue % 2u * now.queue_length + thread];
        j = ray.job;
        count_lanes(0u, 30u);
        advance(ray, now.queue + 1u);
        sign_off();
    }
}

fn advance(waiting: Ray, queue: u32) {
    var ray = waiting;
    let solid = job_set();
    var goes_on = true;
    for (var steps = 1u; steps <= now.steps && goes_on; steps++) {
        let found = estimate(solid, ray.origin + ray.direction * ray.next);
        goes_on = step_ray(&ray, found);
        count_lanes(steps, found.instructions + 55u);
    }
    if goes_on {
        rays[queue % 2u * now.queue_length + atomicAdd(&tally.counts.waiting[queue], 1u)] = ray;
    } else {
        ways[ray.place] = ray.next;
    }
}
