// Marches rays, and keeps the lanes busy. Twin of the tracer's cpu/march.rs.
//
// A pass gives each ray a few steps, and packs the unfinished ones into a queue for the next. So a
// dispatch's work is bounded too, under any watchdog's patience and a software driver's cap on loops.

// Rays whose last orbit was longer than this wait at the queue's far end, so that those with short
// orbits need not wait for them.
const DEEP_ORBIT = 16u;

fn queue_place(queue: u32, number: u32, is_deep: bool) -> u32 {
    return queue % 2u * now.queue_length + select(number, now.queue_length - 1u - number, is_deep);
}

// The pass that makes a ray may take its first steps, since many need no more.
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
    let shallow = atomicLoad(&tally.counts.waiting[now.queue][0]);
    if starts(id, shallow + atomicLoad(&tally.counts.waiting[now.queue][1])) {
        let ray = rays[queue_place(now.queue, select(thread, thread - shallow, thread >= shallow), thread >= shallow)];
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
    var is_deep = false;
    for (var steps = 1u; steps <= now.steps && goes_on; steps++) {
        let found = estimate(solid, ray.origin + ray.direction * ray.next);
        goes_on = step_ray(&ray, found);
        is_deep = found.iterations > DEEP_ORBIT;
        count_lanes(steps, instructions_of(found) + 55u);
    }
    if goes_on {
        let number = atomicAdd(&tally.counts.waiting[queue][u32(is_deep)], 1u);
        rays[queue_place(queue, number, is_deep)] = ray;
        if number % GROUP_SIZE == 0u {
            atomicAdd(&groups[queue][0], 1u);
        }
    } else {
        ways[ray.place] = ray.next;
    }
}
