//! A frame's looks and samples, laid out as the general kernel reads them.

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, DVec3};
use quatfarm_scene::{Cut, Palette, Trap};

use crate::{looks::Looks, sampling::Sample};

pub const MOST_RAMPS: usize = Palette::MOST_STOPS;

/// Twin of `Looks` in job.wgsl. It is all zeros for a plain frame.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct JobLooks {
    parts: [[f32; 4]; 4],
    cuts: [[f32; 4]; Cut::MOST],
    ramps: [[f32; 4]; MOST_RAMPS],
    first_color: [f32; 3],
    scale: f32,
    offset: f32,
    aperture: f32,
    focus: f32,
    occlusion: f32,
    reach_per_tolerance: f32,
    pub power: u32,
    cut_count: u32,
    ramp_count: u32,
    trap: u32,
    first_iteration: u32,
    sample_entries: u32,
    padding: u32,
}

impl JobLooks {
    pub fn new(looks: &Looks) -> Self {
        let joined = |vector: DVec3, last: f64| vector.extend(last).as_vec4().to_array();
        let mut laid_out = Self {
            parts: looks.parts.map(|part| part.as_vec4().to_array()),
            first_color: [1.0; 3],
            aperture: looks.aperture as f32,
            focus: looks.focus as f32,
            power: looks.power,
            cut_count: looks.cuts.len() as u32,
            sample_entries: entries(&looks.samples[0]).count() as u32,
            ..Self::zeroed()
        };
        for (index, &(normal, offset)) in looks.cuts.iter().enumerate() {
            laid_out.cuts[index] = joined(normal, offset);
        }
        if let Some(occlusion) = looks.occlusion {
            laid_out.occlusion = occlusion.strength as f32;
            laid_out.reach_per_tolerance = looks.reach_per_tolerance(occlusion) as f32;
        }
        if let Some(coloring) = &looks.coloring {
            laid_out.first_color = coloring.first.as_vec3().to_array();
            (laid_out.scale, laid_out.offset) = (coloring.scale as f32, coloring.offset as f32);
            laid_out.first_iteration = coloring.first_iteration;
            laid_out.trap = match coloring.trap {
                Trap::Origin => 0,
                Trap::Axis => 1,
                Trap::Plane => 2,
                Trap::Sphere => 3,
            };
            laid_out.ramp_count = coloring.ramps.len() as u32;
            for (index, ramp) in coloring.ramps.iter().enumerate() {
                laid_out.ramps[index] = joined(ramp.change, ramp.start);
                laid_out.ramps[index + 1][3] = ramp.end as f32;
            }
        }
        laid_out
    }
}

/// A sample, in the order of `OFFSET` and the rest in general.wgsl.
pub fn entries(sample: &Sample) -> impl Iterator<Item = [f32; 2]> {
    let own = [
        sample.offset - 0.5,
        sample.on_lens,
        sample.lean.truncate(),
        DVec2::new(sample.lean.z, sample.stagger),
    ];
    let all = own.into_iter().chain(sample.on_light.iter().copied());
    all.map(|entry| entry.as_vec2().to_array())
}
