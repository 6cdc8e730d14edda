//! The shader, compiled once into its pipelines.

use std::sync::LazyLock;

use quatfarm_scene::{Cut, Fractal, Palette};
use wgpu::{
    BindGroupLayout, BindGroupLayoutDescriptor, BindGroupLayoutEntry, BindingType,
    BufferBindingType, CompilationMessageType, ComputePass, ComputePipeline,
    ComputePipelineDescriptor, Device, PipelineCompilationOptions, PipelineLayoutDescriptor,
    ShaderModuleDescriptor, ShaderRuntimeChecks, ShaderSource, ShaderStages,
};

use super::{
    job::{GROUP_SIZE, Job, MOST_JOBS, MOST_LIGHTS, STEPS_PER_ROUND},
    looks::MOST_RAMPS,
};
use crate::{
    looks::NARROWEST_RAMP,
    rules::{self, SHADOW_OFFSET},
    sampling, stride,
};

/// The sides of the squares that cones go around, as `square_size` in cones.wgsl.
pub const CONE_SIZES: [u32; 3] = [16, 4, 1];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shader {
    #[default]
    Tuned,
    /// The same with wgpu's run-time checks left in, to measure what they cost.
    Checked,
    /// The benchmark's baseline, for light scenes only.
    Textbook,
}

pub struct Program {
    pub layout: BindGroupLayout,
    cones: Vec<ComputePipeline>,
    trace: ComputePipeline,
    filter: ComputePipeline,
    /// Compiled when the first frame with looks comes.
    gather: LazyLock<ComputePipeline, Box<dyn FnOnce() -> ComputePipeline + Send>>,
}

impl Program {
    pub fn new(device: &Device, shader: Shader, most_pixels: u32) -> Result<Self, String> {
        let source = constants(most_pixels) + quatfarm_shaders::SOURCE;
        let descriptor = ShaderModuleDescriptor {
            label: None,
            source: ShaderSource::Wgsl(source.into()),
        };
        let checks = ShaderRuntimeChecks::all(shader == Shader::Checked);
        // SAFETY: every loop in the shader counts to a bound. No divisor is zero, since a checked
        // frame has a width. `Slot::accepts` keeps each job's pixels and samples within the
        // buffers, and a checked frame has at most `MOST_LIGHTS` lights, and no more cuts or
        // stops than `JobLooks` has room for.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        // The device's own error does not say what the compiler found.
        let messages = pollster::block_on(module.get_compilation_info()).messages;
        if let Some(error) = messages
            .into_iter()
            .find(|found| found.message_type == CompilationMessageType::Error)
        {
            return Err(error.message);
        }

        let storage = |read_only| BufferBindingType::Storage { read_only };
        let kinds = [BufferBindingType::Uniform, storage(true)]
            .into_iter()
            .chain([storage(false); 4]);
        let entries: Vec<_> = (0..)
            .zip(kinds)
            .map(|(binding, ty)| BindGroupLayoutEntry {
                binding,
                visibility: ShaderStages::COMPUTE,
                ty: BindingType::Buffer {
                    ty,
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            })
            .collect();
        let layout = device.create_bind_group_layout(&BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let pipeline_layout = device.create_pipeline_layout(&PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let device = device.clone();
        let pipeline = move |entry, level: u32| {
            device.create_compute_pipeline(&ComputePipelineDescriptor {
                label: Some(entry),
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some(entry),
                compilation_options: PipelineCompilationOptions {
                    constants: &[("LEVEL", level.into())],
                    ..Default::default()
                },
                cache: None,
            })
        };
        let (levels, trace) = match shader {
            Shader::Textbook => (0, "textbook"),
            _ => (CONE_SIZES.len() as u32, "trace"),
        };
        Ok(Self {
            cones: (0..levels).map(|level| pipeline("cones", level)).collect(),
            trace: pipeline(trace, 0),
            filter: pipeline("filter_rows", 0),
            gather: LazyLock::new(Box::new(move || pipeline("gather", 0))),
            layout,
        })
    }

    /// Records one bounded stretch of work on all `jobs`, which are all plain or all not.
    pub fn dispatch(&self, pass: &mut ComputePass, jobs: &[Job]) {
        let mut run = |pipeline, groups: &dyn Fn(&Job) -> u32| {
            if let Some(most @ 1..) = jobs.iter().map(groups).max() {
                pass.set_pipeline(pipeline);
                pass.dispatch_workgroups(most, jobs.len() as u32, 1);
            }
        };
        if !jobs[0].is_plain() {
            return run(&self.gather, &|job| job.groups(1));
        }
        for (pipeline, size) in self.cones.iter().zip(CONE_SIZES) {
            let wanted = |job: &Job| job.resumed == 0 && (size > 1 || job.samples > 1);
            run(pipeline, &|job| {
                if wanted(job) { job.groups(size) } else { 0 }
            });
        }
        run(&self.trace, &|job| job.groups(1));
        run(&self.filter, &|job| (job.pixels() / 4).div_ceil(GROUP_SIZE));
    }
}

/// The numbers that the shader shares with the Rust code, as WGSL.
fn constants(most_pixels: u32) -> String {
    let counts = [
        ("GROUP_SIZE", GROUP_SIZE),
        ("MOST_CUTS", Cut::MOST as u32),
        ("MOST_JOBS", MOST_JOBS as u32),
        ("MOST_LIGHTS", MOST_LIGHTS as u32),
        ("MOST_PIXELS", most_pixels),
        ("MOST_RAMPS", MOST_RAMPS as u32),
        ("PROBES", rules::PROBES),
        ("STEPS_PER_ROUND", STEPS_PER_ROUND),
        ("TURNS", sampling::TURNS),
    ];
    let rules = [
        ("ESCAPE", Fractal::ESCAPE),
        ("LONGEST_STEP", Fractal::LONGEST_STEP),
        ("FARTHEST_FROM_TRAP", Palette::FARTHEST),
        ("LONGEST_REACH", rules::LONGEST_REACH),
        ("NARROWEST_RAMP", NARROWEST_RAMP),
        ("OPEN_SLOPE", rules::OPEN_SLOPE),
        ("SHADOW_OFFSET", SHADOW_OFFSET),
    ];
    let counts = counts
        .iter()
        .map(|(name, value)| format!("const {name} = {value}u;\n"));
    let numbers = rules.iter().chain(stride::ALL);
    let [x, y, z] = rules::LIGHT_UP.to_array();
    counts
        .chain([format!("const LIGHT_UP = vec3f({x}, {y}, {z});\n")])
        .chain(numbers.map(|(name, value)| format!("const {name} = {value}f;\n")))
        .collect()
}
