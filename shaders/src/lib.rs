//! The WGSL of the GPU tracer. It expects the constants that `quatfarm-tracer` puts in front.

/// Entry points `cones`, `trace` and `filter_rows`, to be run in that order, and `textbook`, a
/// baseline that can stand in for the first two. `gather` alone serves frames with looks.
pub const SOURCE: &str = concat!(
    include_str!("job.wgsl"),
    include_str!("orbit.wgsl"),
    include_str!("step.wgsl"),
    include_str!("cones.wgsl"),
    include_str!("trace.wgsl"),
    include_str!("filter.wgsl"),
    include_str!("general_orbit.wgsl"),
    include_str!("general.wgsl"),
    include_str!("textbook.wgsl"),
);
