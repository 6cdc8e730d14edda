//! Rows of a frame, laid out as the shader reads them.

use bytemuck::{Pod, Zeroable};
use glam::DVec3;
use quatfarm_scene::{Cut, Frame, Rows};

use super::looks::{self, JobLooks, MOST_RAMPS};
use crate::{looks::Looks, rules, stage::Stage};

pub const GROUP_SIZE: u32 = 64;
pub const MOST_LIGHTS: usize = 8;
/// As many as fit the 64 KiB that a uniform buffer may always have, and a round number.
pub const MOST_JOBS: usize = 64;
/// Steps that neighbouring threads take together before finished ones turn to their next ray.
pub const STEPS_PER_ROUND: u32 = 24;
/// Loop iterations that one thread may spend in one dispatch. Mesa's software driver silently
/// ends all of a shader's loops after 65,535 between them.
const LOOP_BUDGET: u32 = 60_000;
const MOST_CONE_STEPS: u32 = 128;

/// The most pixels with looks in one submission: each takes more work and more room. It still
/// holds one row of the widest image.
pub fn most_gathered(most_pixels: u32) -> u32 {
    (most_pixels / 4).max(1 << 17)
}

/// Twin of `Lamp` in job.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Lamp {
    position: [f32; 4],
    diffuse: [f32; 4],
    specular: [f32; 4],
}

/// Twin of `Job` in job.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Job {
    base: [f32; 3],
    clear: f32,
    forward: [f32; 3],
    pixel: f32,
    right: [f32; 3],
    tolerance_per_distance: f32,
    up: [f32; 3],
    radius: f32,
    ambient: [f32; 3],
    shininess: f32,
    background: [f32; 3],
    slice: f32,
    c: [f32; 2],
    axis: [f32; 2],
    pub width: u32,
    height: u32,
    top: u32,
    pub rows: u32,
    iterations: u32,
    pub samples: u32,
    lights: u32,
    shadows: u32,
    pub first_pixel: u32,
    pub first_sample: u32,
    group_shift: u32,
    sample_spread: f32,
    rounds: u32,
    cone_steps: u32,
    pub resumed: u32,
    pub serial: u32,
    background_bytes: u32,
    trust: f32,
    left: u32,
    picture_width: u32,
    lamps: [Lamp; MOST_LIGHTS],
    looks: JobLooks,
}

const _: () = assert!(MOST_JOBS * size_of::<Job>() <= 64 << 10);

/// Twin of `Report` in job.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Report {
    pub serial: u32,
    pub hit: u32,
    pub unfinished: u32,
}

impl Job {
    /// The job and its sample offsets. Its places in the buffers are left for its batch to fill in.
    pub fn new(frame: &Frame, rows: Rows) -> (Job, Vec<[f32; 2]>) {
        if frame.is_plain() {
            let stage = Stage::new(frame);
            let offsets = stage
                .samples
                .iter()
                .map(|offset| offset.map(|part| part as f32));
            return (Job::plain(frame, &stage, rows), offsets.collect());
        }
        let looks = Looks::new(frame);
        let iterations = looks.stage.iterations;
        let (step_loops, cut_loops) = (iterations / 2 + 3, Cut::MOST as u32 + 1);
        let probe_loops = (rules::PROBES + 1) * (step_loops + cut_loops);
        let turn_loops = iterations + (MOST_RAMPS + MOST_LIGHTS) as u32 + 2 * cut_loops + 6;
        let job = Job {
            rounds: LOOP_BUDGET / ((STEPS_PER_ROUND + 1) * step_loops + probe_loops + turn_loops),
            looks: JobLooks::new(&looks),
            ..Job::plain(frame, &looks.stage, rows)
        };
        (job, looks.samples.iter().flat_map(looks::entries).collect())
    }

    fn plain(frame: &Frame, stage: &Stage, rows: Rows) -> Job {
        let output = frame.image.output();
        let single = |v: DVec3| v.as_vec3().to_array();
        let padded = |v: DVec3| v.as_vec3().extend(0.0).to_array();
        let mut lamps = [Lamp::zeroed(); MOST_LIGHTS];
        for (index, lamp) in stage.lights.iter().enumerate() {
            lamps[index] = Lamp {
                position: lamp.position.extend(lamp.radius).as_vec4().to_array(),
                diffuse: padded(lamp.diffuse),
                specular: padded(lamp.specular),
            };
        }
        // A loop's last test counts too, and threads in a group spend the cap together. So these
        // count every loop as running to its end.
        let step_loops = stage.iterations / 3 + 5;
        let turn_loops = stage.iterations + MOST_LIGHTS as u32 + 4;
        let [red, green, blue] = stage.background.to_array().map(rules::srgb_byte);
        Job {
            base: single(stage.base),
            clear: stage.clear as f32,
            forward: single(stage.forward),
            pixel: stage.pixel as f32,
            right: single(stage.right),
            tolerance_per_distance: stage.tolerance_per_distance as f32,
            up: single(stage.up),
            radius: stage.radius as f32,
            ambient: single(stage.ambient),
            shininess: stage.shininess as f32,
            background: single(stage.background),
            slice: stage.slice as f32,
            trust: stage.trust as f32,
            c: stage.c.map(|part| part as f32),
            axis: stage.axis.map(|part| part as f32),
            left: output.left,
            width: output.width,
            picture_width: frame.image.width,
            height: frame.image.height,
            top: output.top + rows.start,
            rows: rows.len(),
            iterations: stage.iterations,
            samples: frame.sight_rays(),
            lights: stage.lights.len() as u32,
            shadows: stage.shadows.into(),
            // Square groups keep neighbouring rays together, unless there are too few rows.
            group_shift: GROUP_SIZE.ilog2() - rows.len().clamp(1, 8).ilog2(),
            sample_spread: stage.sample_spread as f32,
            rounds: LOOP_BUDGET / ((STEPS_PER_ROUND + 1) * step_loops + turn_loops),
            cone_steps: (LOOP_BUDGET / step_loops - 1).min(MOST_CONE_STEPS),
            background_bytes: u32::from_le_bytes([red, green, blue, 0]),
            lamps,
            ..Job::zeroed()
        }
    }

    pub fn is_plain(&self) -> bool {
        self.looks.power == 0
    }

    /// The room that the job takes, with each row padded to whole words of output.
    pub fn pixels(&self) -> u32 {
        self.width.next_multiple_of(4) * self.rows
    }

    /// The workgroups that give each square of `size` pixels a thread.
    pub fn groups(&self, size: u32) -> u32 {
        let rows = (self.top + self.rows).div_ceil(size) - self.top / size;
        let columns = (self.left + self.width).div_ceil(size) - self.left / size;
        let across = columns.div_ceil(1 << self.group_shift);
        across * rows.div_ceil(GROUP_SIZE >> self.group_shift)
    }
}

#[cfg(test)]
mod tests {
    use quatfarm_scene::Scene;

    use super::*;

    /// Reaching the cap spoils one ray in thousands, too few for a comparison of pictures to see.
    #[test]
    fn a_dispatch_gets_work_done_and_stays_under_the_software_drivers_cap() {
        for iterations in 1..=1000 {
            let mut scene = Scene::new([0.0; 4]);
            scene.fractal.iterations = iterations;
            let (job, _) = Job::new(&Frame::new(scene).unwrap(), Rows::new(0, 1));
            // The shader's loops, each with the round in which it ends.
            let estimate = (2 + 1) + (iterations / 3 + 1);
            let march = |steps: u32| steps * estimate + (steps + 1);
            let turn = (iterations + 1) + (MOST_LIGHTS as u32 + 1);
            let trace = job.rounds * (march(STEPS_PER_ROUND) + turn) + (job.rounds + 1);
            assert!(job.rounds > 0 && trace < 65_535, "{iterations}: {trace}");
            assert!(job.cone_steps > 0 && march(job.cone_steps) < 65_535);
        }
    }
}
