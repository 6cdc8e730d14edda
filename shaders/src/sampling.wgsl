// Twin of the tracer's sampling.rs.

const LENS = 0u;
const LIGHT = 2u;
const LEANING = 4u;

struct Dice {
    seed: u32,
    member: u32,
}

fn member_at(member: u32) -> vec2u {
    return (vec2(member, member >> 1u) & vec2(1u)) | (vec2(member >> 1u, member >> 2u) & vec2(2u));
}

fn dice_of(spot: Spot) -> Dice {
    let block = blocks[spot.block].corner / BLOCK;
    var mixed = (((block.x << 16u) | block.y) ^ strips[s].salt) * 0x9e3779b1u;
    mixed = (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
    return Dice((mixed ^ (mixed >> 13u)) * 0xc2b2ae35u / (0xffffffffu / GRAINS + 1u), spot.member);
}

fn number(dice: Dice, index: u32, dimension: u32) -> f32 {
    let lattice = LATTICE[dimension];
    let on_lattice = reverseBits(index) * lattice.x / (0xffffffffu / GRAINS + 1u);
    return (f32((on_lattice + lattice.y * dice.member + lattice.z * dice.seed) % GRAINS) + 0.5) / f32(GRAINS);
}

fn on_circle(dice: Dice, index: u32, dimension: u32) -> vec2f {
    let angle = (number(dice, index, dimension) - 0.5) * radians(360.0);
    return vec2(cos(angle), sin(angle));
}

fn in_disc(dice: Dice, index: u32, dimension: u32) -> vec2f {
    return on_circle(dice, index, dimension) * sqrt(number(dice, index, dimension + 1u));
}

fn sample_offset(sample: u32) -> vec2f {
    var digits = vec2(reverseBits(strips[s].lead + sample) >> 16u);
    digits.y ^= (digits.y & 0x5555u) << 1u;
    digits.y ^= (digits.y & 0x3333u) << 2u;
    digits.y ^= (digits.y & 0x0f0fu) << 4u;
    digits.y ^= (digits.y & 0x00ffu) << 8u;
    digits ^= digits >> vec2(1u);
    digits ^= digits >> vec2(2u);
    digits ^= digits >> vec2(4u);
    digits ^= digits >> vec2(8u);
    let cell = ((digits ^ vec2(0x1400u, 0x7c00u)) * strips[s].cells) >> vec2(16u);
    let even = vec2f(2u * cell + 1u) / f32(strips[s].cells) - 1.0;
    let tent = sign(even) * (1.0 - sqrt(1.0 - abs(even)));
    return strips[s].filter_radius * select(even, tent, strips[s].is_smooth != 0u);
}
