//! The WGSL of the GPU tracer, one file for each stage. It expects the constants and the structs
//! that `quatfarm-tracer` puts in front, and one of the two definitions of `count_lanes`.

pub const SOURCE: &str = concat!(
    include_str!("buffers.wgsl"),
    include_str!("records.wgsl"),
    include_str!("sampling.wgsl"),
    include_str!("formula.wgsl"),
    include_str!("orbit.wgsl"),
    include_str!("ray.wgsl"),
    include_str!("step.wgsl"),
    include_str!("march.wgsl"),
    include_str!("camera.wgsl"),
    include_str!("surface.wgsl"),
    include_str!("occlusion.wgsl"),
    include_str!("shadow.wgsl"),
    include_str!("shade.wgsl"),
    include_str!("material.wgsl"),
    include_str!("lights.wgsl"),
    include_str!("paths.wgsl"),
    include_str!("blocks.wgsl"),
    include_str!("film.wgsl"),
    include_str!("blend.wgsl"),
    include_str!("encode.wgsl"),
    include_str!("textbook.wgsl"),
);

/// Simulates how many lanes of a GPU would be busy, for the benchmark.
pub const COUNT_LANES: &str = include_str!("count_lanes.wgsl");
pub const COUNT_NOTHING: &str = "fn count_lanes(site: u32, instructions: u32) {}";
