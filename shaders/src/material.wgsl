// How a surface scatters light. Twin of the tracer's cpu/material.rs, and of its reference/material.rs, which explains it.

const PI = radians(180.0);

struct Lobe {
    head_on: vec3f,
    grazing: f32,
    alpha: f32,
    chance: f32,
}

struct Material {
    normal: vec3f,
    view: vec3f,
    diffuse: vec3f,
    gloss: Lobe,
    coat: Lobe,
}

fn mean(color: vec3f) -> f32 {
    return dot(color, vec3(1.0 / 3.0));
}

fn largest(color: vec3f) -> f32 {
    return max(max(color.r, color.g), color.b);
}

fn squared(x: f32) -> f32 {
    return x * x;
}

fn schlick_bound(facing: f32, alpha: f32) -> f32 {
    let slant = 1.0 - facing;
    return min(slant * (squared(squared(slant)) + 0.11 * min(15.0 * alpha, 1.0)) / (1.0 + 3.5 * alpha), 1.0);
}

fn new_material(finish: Finish, normal: vec3f, direction: vec3f, least_alpha: f32) -> Material {
    let view = direction_of(normal * max(LEAST_FACING + dot(normal, direction), 0.0) - direction);
    let facing = min(dot(normal, view), 1.0);
    let coat_alpha = max(least_alpha, LEAST_ALPHA);
    let alpha = max(squared(finish.roughness), coat_alpha);
    let slant = schlick_bound(facing, alpha);
    let by_coat = finish.coat * mix(COAT_REFLECTANCE, 1.0, schlick_bound(facing, coat_alpha));
    let plain = SPECULAR_REFLECTANCE * finish.specular;
    let plain_grazing = min(GRAZING * plain, 1.0);
    let diffuse = finish.color * (1.0 - finish.metallic) * (1.0 - mix(plain, plain_grazing, slant)) * (1.0 - by_coat);
    let head_on = mix(vec3(plain), finish.color, finish.metallic) * (1.0 - by_coat);
    let grazing = mix(plain_grazing, 1.0, finish.metallic) * (1.0 - by_coat);
    let by_gloss = mix(mean(head_on), grazing, slant);
    let favour = 1.0 / max(by_gloss + by_coat + mean(diffuse) / GLOSS_FAVOUR, 1e-20);
    let coat = Lobe(vec3(COAT_REFLECTANCE * finish.coat), finish.coat, coat_alpha, by_coat * favour);
    return Material(normal, view, diffuse, Lobe(head_on, grazing, alpha, by_gloss * favour), coat);
}

fn matte_chance(material: Material) -> f32 {
    return max(1.0 - material.gloss.chance - material.coat.chance, 0.0);
}

// The share of the light from there that goes to the view, and the density with which `bounce` picks that direction.
fn reflect_light(material: Material, to_light: vec3f) -> vec4f {
    let rise = dot(material.normal, to_light);
    if rise <= 0.0 {
        return vec4(0.0);
    }
    let matte = vec4(material.diffuse, matte_chance(material)) * (rise / PI);
    return matte + reflect_lobe(material, material.gloss, to_light) + reflect_lobe(material, material.coat, to_light);
}

fn reflect_lobe(material: Material, lobe: Lobe, to_light: vec3f) -> vec4f {
    if lobe.chance <= 0.0 {
        return vec4(0.0);
    }
    let half = direction_of(material.view + to_light);
    let aside = cross(half, material.normal);
    let slant = max(1.0 - dot(half, material.view), 0.0);
    let spread = squared(lobe.alpha);
    let off_peak = dot(aside, aside) + spread * squared(dot(half, material.normal));
    let cosines = vec2(dot(material.normal, material.view), dot(material.normal, to_light));
    let masked = cosines + sqrt(spread + (1.0 - spread) * cosines * cosines);
    let visible = spread / max(PI * squared(off_peak) * masked.x, TINY);
    let fresnel = mix(lobe.head_on, vec3(lobe.grazing), slant * squared(squared(slant)));
    return vec4(fresnel * cosines.y / masked.y, 0.5 * lobe.chance) * visible;
}

fn circle_at(turn: f32) -> vec2f {
    let angle = (turn - 0.5) * 2.0 * PI;
    return vec2(cos(angle), sin(angle));
}

fn bounce(material: Material, numbers: vec2f) -> vec3f {
    let normal = material.normal;
    let aside = around(normal, circle_at(numbers.y));
    let past_gloss = numbers.x - material.gloss.chance;
    if past_gloss >= material.coat.chance {
        let spread = min((past_gloss - material.coat.chance) / max(matte_chance(material), 1e-9), 1.0);
        return direction_of(normal * sqrt(1.0 - spread) + aside * sqrt(spread));
    }
    let is_gloss = past_gloss < 0.0;
    let alpha = select(material.coat.alpha, material.gloss.alpha, is_gloss);
    let within = select(past_gloss, numbers.x, is_gloss) / max(select(material.coat.chance, material.gloss.chance, is_gloss), 1e-9);
    let view = direction_of(mix(normal * dot(normal, material.view), material.view, alpha));
    let rise = 1.0 - within * (1.0 + dot(view, normal));
    let stretched = normal * rise + aside * sqrt(max(1.0 - rise * rise, 0.0)) + view;
    let half = direction_of(mix(normal * dot(normal, stretched), stretched, alpha));
    return direction_of(reflect(-material.view, half));
}
