//! What the host and the shader share: structs, whose WGSL is generated from the Rust, and constants.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, UVec4, Vec2, Vec3, Vec4};
use quatfarm_scene::{Channel, Cut, Fractal, GradientShape, Light, Palette, ToneCurve, Trap};

use crate::{film, lighting, rules, sampling, step_constants};

pub const GROUP_SIZE: u32 = 128;
/// One thread in this many says that it has finished.
pub const SIGNING: u32 = 32;
/// In one batch. A power of two.
pub const MOST_STRIPS: usize = 64;
/// The marching passes of one submission. It is even, so unfinished rays end where the next one starts.
pub const PASSES: usize = 4;
pub const NO_GRADIENT: u32 = u32::MAX;

/// The records that are stored side by side. See records.wgsl.
pub const BUNDLE: u32 = 32;
/// Of the records that only the shader reads.
pub const RAY_BYTES: u64 = 64;
pub const SAMPLE_BYTES: u64 = 64;
pub const BLOCK_BYTES: u64 = 1056;
pub const PATH_BYTES: u64 = 96;

trait Wgsl {
    fn wgsl() -> String;
}

impl<T: Wgsl, const N: usize> Wgsl for [T; N] {
    fn wgsl() -> String {
        format!("array<{}, {N}>", T::wgsl())
    }
}

macro_rules! named {
    ($($rust:ty => $wgsl:expr),*) => {
        $(impl Wgsl for $rust {
            fn wgsl() -> String {
                $wgsl.into()
            }
        })*
    };
}
named!(u32 => "u32", f32 => "f32", UVec2 => "vec2u", UVec4 => "vec4u", Vec2 => "vec2f", Vec3 => "vec3f", Vec4 => "vec4f");

/// WGSL aligns a vector of three as one of four, so a number follows each. A test compares the offsets.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$note])* pub $field: $type,)* }
            named!($name => stringify!($name));
        )*

        fn declarations() -> impl Iterator<Item = String> {
            [$({
                let fields = [$(format!("{}: {}", stringify!($field), <$type>::wgsl())),*];
                format!("struct {} {{ {} }}\n", stringify!($name), fields.join(", "))
            }),*].into_iter()
        }

        #[cfg(test)]
        const OFFSETS: &[(&str, usize, &[usize])] =
            &[$((stringify!($name), size_of::<$name>(), &[$(std::mem::offset_of!($name, $field)),*])),*];
    };
}

structs! {
    /// What one dispatch works on.
    Pass {
        /// As `sampling::vertex_lattice`, after `depth` bounces.
        lattice: [UVec4; sampling::VERTEX_DIMENSIONS],
        depth: u32,
        /// That leave each vertex: 2 if there is an emitter.
        path_rays: u32,
        /// Its number in a blend.
        exposure: u32,
        strips: u32,
        /// Its first block, or that block's place in the lists.
        first: u32,
        threads: u32,
        /// For each pixel in this round, and the number of the first.
        samples: u32,
        first_sample: u32,
        /// Of all its blocks together.
        all_samples: u32,
        lamps: u32,
        /// Of the shadow rays that a sample may send, which go by number and then by lamp.
        first_ray: u32,
        /// The index in `Counts::waiting` of the rays that it marches, and the steps that each may take.
        queue: u32,
        steps: u32,
        queue_length: u32,
        /// Where the list of blocks for the next round starts.
        next_list: u32,
        error_per_variance: f32,
    }

    /// What the shader tells the host. Each number is atomic there.
    Counts {
        /// It only ever grows, so the counts of an earlier submission cannot pass for this one's.
        signatures: u32,
        /// The blocks listed for the next round.
        open: u32,
        /// The paths that go on.
        paths: u32,
        /// See count_lanes.wgsl.
        needed: u32,
        issued: u32,
        /// The rays before each marching pass, and after the last.
        waiting: [u32; PASSES + 1],
        hits: [u32; MOST_STRIPS],
    }

    Lamp {
        position: Vec3,
        radius: f32,
        diffuse: Vec3,
        shadow_rays: u32,
        specular: Vec3,
        unused: u32,
    }

    Ramp {
        change: Vec3,
        start: f32,
        steepness: f32,
        unused: [u32; 3],
    }

    Finish {
        color: Vec3,
        metallic: f32,
        roughness: f32,
        specular: f32,
        coat: f32,
        takes_palette: u32,
    }

    Emitter {
        position: Vec3,
        first: f32,
        color: Vec3,
        chance: f32,
        half: Vec2,
        is_box: u32,
        is_in_the_sky: u32,
    }

    /// As [`crate::lighting::Lighting`]. With no floor, its normal is zero.
    Lighting {
        finishes: [Finish; lighting::MOST_FINISHES],
        emitters: [Emitter; lighting::MOST_EMITTERS],
        dome: [Vec4; 5],
        zenith: Vec3,
        bounces: u32,
        glow_axis: Vec3,
        emitter_count: u32,
        emitter_up: Vec3,
        brightest_bounce: f32,
        floor_normal: Vec3,
        floor_height: f32,
        floor_fading: f32,
        floor_seen_as: u32,
        floor_tolerance: f32,
        dome_light: f32,
        widening: f32,
        shows_sky: u32,
        has_backdrop: u32,
        unused: u32,
    }

    /// Some rows of a frame. [`crate::prepared`] and [`crate::film`] explain most of it.
    Strip {
        /// Doubled, as `c` is.
        parts: [Vec4; 3],
        to_world: [Vec4; 3],
        cuts: [Vec4; Cut::MOST],
        roots: [Vec4; 2],
        lamps: [Lamp; Light::MOST],
        ramps: [Ramp; Palette::MOST_STOPS],
        lighting: Lighting,
        base: Vec3,
        clear: f32,
        forward: Vec3,
        pixel: f32,
        right: Vec3,
        aperture: f32,
        up: Vec3,
        focus: f32,
        disc_up: Vec3,
        tolerance_per_distance: f32,
        first_color: Vec3,
        ambient: f32,
        c: Vec2,
        /// The rectangle to trace, and the whole picture's size.
        corner: UVec2,
        extent: UVec2,
        size: UVec2,
        /// Its first block, and the first word of its rows in the output.
        firsts: [u32; 2],
        first_developed: u32,
        blocks_across: u32,
        line_bytes: u32,
        channel_count: u32,
        channels: [u32; Channel::COUNT],
        flat_background: [u32; Channel::COUNT],
        /// The depth's place among the channels, or past them.
        depth_plane: u32,
        iterations: u32,
        trust: f32,
        gap_iterations: u32,
        least_stretch_squared: f32,
        radius: f32,
        cut_count: u32,
        samples: u32,
        cells: u32,
        lead: u32,
        filter_radius: f32,
        is_smooth: u32,
        noise: f32,
        sample_spread: f32,
        ramp_count: u32,
        trap: u32,
        first_iteration: u32,
        palette_scale: f32,
        palette_offset: f32,
        shininess: f32,
        occlusion: f32,
        reach_per_tolerance: f32,
        lines: u32,
        gain: f32,
        curve: u32,
        gradient: u32,
        has_alpha: u32,
        is_linear: u32,
        white: f32,
        blur: f32,
        is_streaked: u32,
        /// As an exposure of a blend.
        weight: f32,
        salt: u32,
        unused: [u32; 3],
    }
}

/// What stands in front of the shader's own source.
pub fn prelude() -> String {
    let counts = [
        ("GROUP_SIZE", GROUP_SIZE),
        ("SIGNING", SIGNING),
        ("BUNDLE", BUNDLE),
        ("MOST_STRIPS", MOST_STRIPS as u32),
        ("BLOCK", sampling::BLOCK),
        ("BLOCK_PIXELS", sampling::BLOCK_PIXELS as u32),
        ("GRAINS", sampling::GRAINS),
        ("PATH_GRAINS", sampling::PATH_GRAINS),
        ("TO_BOUNCE", sampling::TO_BOUNCE as u32),
        ("TO_LIGHT", sampling::TO_LIGHT as u32),
        ("TO_SURVIVE", sampling::TO_SURVIVE as u32),
        ("SOLID", lighting::SOLID as u32),
        ("FLOOR", lighting::FLOOR as u32),
        ("CATCHER", lighting::CATCHER as u32),
        ("FIRST_FACE", lighting::FIRST_FACE as u32),
        ("CHANNELS", Channel::COUNT as u32),
        ("PROBES", rules::PROBES),
        ("ORIGIN_TRAP", Trap::Origin as u32),
        ("AXIS_TRAP", Trap::Axis as u32),
        ("PLANE_TRAP", Trap::Plane as u32),
        ("SOFT_CURVE", ToneCurve::Soft as u32),
        ("FILMIC_CURVE", ToneCurve::Filmic as u32),
        ("NO_GRADIENT", NO_GRADIENT),
        ("RADIAL_GRADIENT", GradientShape::Radial as u32),
        ("DEPTH_CHANNEL", Channel::Depth as u32),
    ];
    let of_the_scene = [
        ("ESCAPE", Fractal::ESCAPE),
        ("LONGEST_STEP", Fractal::LONGEST_STEP),
        ("FARTHEST_FROM_TRAP", Palette::FARTHEST),
    ];
    let numbers = (of_the_scene.iter().chain(rules::ALL)).chain(step_constants::ALL);
    let lattice = sampling::LATTICE.map(|[a, b, c]| format!("vec3u({a}, {b}, {c})"));
    let [across, down] = film::DITHER;
    let constants = (counts
        .map(|(name, value)| (name, format!("{value}u")))
        .into_iter())
    .chain(numbers.map(|&(name, value)| (name, format!("{value:e}f"))))
    .chain([
        ("LATTICE", format!("array({})", lattice.join(", "))),
        ("DITHER", format!("vec2f({across}, {down})")),
    ]);
    let atomic = |text: String| match text.starts_with("struct Counts") {
        true => text.replace("u32", "atomic<u32>"),
        false => text,
    };
    (constants.map(|(name, value)| format!("const {name} = {value};\n")))
        .chain(declarations().map(atomic))
        .collect()
}

#[cfg(test)]
mod tests {
    use naga::{TypeInner, front::wgsl};

    use super::*;
    use crate::gpu::Shader;

    #[test]
    fn the_shader_lays_out_every_struct_as_the_host_does() {
        let module = wgsl::parse_str(&Shader::Tuned.source()).unwrap();
        let layout = |name| {
            let mut types = module.types.iter().map(|(_, found)| found);
            let found = types.find(|found| found.name.as_deref() == Some(name));
            let TypeInner::Struct { members, span } = &found.unwrap().inner else {
                panic!("{name} is no struct")
            };
            let offsets = members.iter().map(|member| member.offset as usize);
            (*span as usize, offsets.collect::<Vec<_>>())
        };
        for &(name, size, offsets) in OFFSETS {
            assert_eq!(layout(name), (size, offsets.to_vec()), "{name}");
        }
        let sizes = ["RayBundle", "SampleBundle", "PathBundle"].map(|name| layout(name).0 as u64);
        assert_eq!(
            sizes,
            [RAY_BYTES, SAMPLE_BYTES, PATH_BYTES].map(|bytes| bytes * u64::from(BUNDLE))
        );
        assert_eq!(layout("Block").0 as u64, BLOCK_BYTES);
    }
}
