// Marches rays. Twin of the tracer's cpu/march.rs.
//
// A pass gives each ray some steps, and packs the unfinished ones into a queue for the next. So lanes stay busy,
// and a dispatch's work is bounded, under any watchdog's patience and a software driver's cap on loops.

fn queue_place(queue: u32, number: u32) -> u32 {
    return queue % 2u * now.queue_length + number;
}

// The pass that makes a ray takes its first steps, since most need no more.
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
        let ray = load_ray(queue_place(now.queue, thread));
        s = ray.strip;
        count_lanes(0u, 30u);
        advance(ray, now.queue + 1u);
        sign_off();
    }
}

fn advance(waiting: Ray, queue: u32) {
    var ray = waiting;
    let solid = strip_set();
    var goes_on = true;
    for (var steps = 1u; steps <= now.steps && goes_on; steps++) {
        let found = estimate(solid, ray.origin + ray.direction * ray.next);
        goes_on = step_ray(&ray, found);
        count_lanes(steps, instructions_of(found) + 55u);
    }
    if goes_on {
        // With one address for all lanes, a compiler makes one addition of theirs.
        let number = atomicAdd(&tally.counts.waiting[queue], 1u);
        store_ray(queue_place(queue, number), ray);
        if number % GROUP_SIZE == 0u {
            atomicAdd(&groups[queue][0], 1u);
        }
    } else {
        ways[ray.place] = ray.next;
    }
}
