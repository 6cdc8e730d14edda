// The stretch of a ray or a cone that may meet the solid. Twin of the tracer's cpu/ray.rs.
// Until a ray is launched, `next` is its start and `ball` the most that its first ball may claim.

fn new_ray(origin: vec3f, direction: vec3f, start: f32, width: f32, widening: f32) -> Ray {
    return Ray(origin, MISS, direction, width, start, 0.0, LONGEST_STEP, widening, 0.0, 0.0, s, thread);
}

fn radius_at(ray: Ray, way: f32) -> f32 {
    return abs(ray.width + ray.widening * way) + ray.flare * abs(way - ray.waist);
}

fn keep_within(ray: ptr<function, Ray>, radius: f32) {
    let middle = -dot((*ray).origin, (*ray).direction);
    let closest = (*ray).origin + (*ray).direction * middle;
    let half = sqrt(max(radius * radius - dot(closest, closest), 0.0));
    (*ray).next = max((*ray).next, middle - half);
    (*ray).end = min((*ray).end, middle + half);
}

// Returns the normal of the cut that the ray then starts on, or zero.
fn clip(ray: ptr<function, Ray>) -> vec3f {
    keep_within(ray, strips[s].radius);
    var face = vec3(0.0);
    for (var index = 0u; index < strips[s].cut_count; index++) {
        let cut = strips[s].cuts[index];
        let rate = dot(cut.xyz, (*ray).direction);
        let gap = cut.w - dot(cut.xyz, (*ray).origin);
        if rate >= -LEAST_RATE {
            (*ray).end = min((*ray).end, gap / max(rate, LEAST_RATE));
        } else if gap / rate > (*ray).next {
            (*ray).next = gap / rate;
            face = cut.xyz;
        }
    }
    return face;
}

fn clip_cone(cone: ptr<function, Ray>) {
    let slope = (*cone).flare + (*cone).widening;
    let at_the_middle = radius_at(*cone, -dot((*cone).origin, (*cone).direction));
    keep_within(cone, min((1.0 + slope) * strips[s].radius + at_the_middle, 1e15));
    for (var index = 0u; index < strips[s].cut_count; index++) {
        let cut = strips[s].cuts[index];
        let rate = dot(cut.xyz, (*cone).direction);
        if abs(rate) - slope > 1e-6 {
            let crossing = (cut.w - dot(cut.xyz, (*cone).origin)) / rate;
            let lead = radius_at(*cone, crossing) / (abs(rate) - slope);
            (*cone).next = select((*cone).next, max((*cone).next, crossing - lead), rate < 0.0);
            (*cone).end = select((*cone).end, min((*cone).end, crossing + lead), rate > 0.0);
        }
    }
}
