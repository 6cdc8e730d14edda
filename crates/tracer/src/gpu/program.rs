//! The shader, and its pipelines. Each is compiled when a frame first needs it.

use std::{collections::HashMap, sync::Mutex};

use wgpu::{
    BindGroupLayout, BindGroupLayoutDescriptor, BindGroupLayoutEntry, BindingType,
    BufferBindingType, ComputePipeline, ComputePipelineDescriptor, Device,
    PipelineCompilationOptions, PipelineLayout, PipelineLayoutDescriptor, ShaderModule,
    ShaderModuleDescriptor, ShaderRuntimeChecks, ShaderSource, ShaderStages,
};

use super::layout;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shader {
    #[default]
    Tuned,
    /// The same with wgpu's run-time checks left in, to measure what they cost.
    Checked,
    /// The same, simulating how many lanes of a GPU are busy.
    Counting,
    /// The benchmark's baseline, for the paper's scenes only.
    Textbook,
}

/// What a pass marches, as `KIND` in step.wgsl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Marched {
    #[default]
    Cones,
    Sight,
    Shadow,
}

/// The entry point whose dispatches the shader sizes itself.
pub const MARCH: &str = "march";

/// An entry point, with the values of its overrides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub name: &'static str,
    pub power: u32,
    pub marched: Marched,
}

pub struct Program {
    pub shader: Shader,
    pub bindings: BindGroupLayout,
    layout: PipelineLayout,
    module: ShaderModule,
    pipelines: Mutex<HashMap<Entry, ComputePipeline>>,
}

impl Shader {
    pub(super) fn source(self) -> String {
        let counter = match self {
            Self::Counting => quatfarm_shaders::COUNT_LANES,
            _ => quatfarm_shaders::COUNT_NOTHING,
        };
        layout::prelude() + quatfarm_shaders::SOURCE + counter
    }
}

impl Program {
    pub fn new(device: &Device, shader: Shader) -> Self {
        let descriptor = ShaderModuleDescriptor {
            label: None,
            source: ShaderSource::Wgsl(shader.source().into()),
        };
        let checks = ShaderRuntimeChecks::all(shader == Shader::Checked);
        // SAFETY: every loop in the shader counts to a bound, and a checked frame has no size of zero
        // to divide by. Buffers grow to hold a dispatch before it is recorded, and never shrink. So
        // even the stale indices that a cut dispatch leaves behind are in range.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let storage = |read_only| BufferBindingType::Storage { read_only };
        let kinds = [BufferBindingType::Uniform, storage(true)].into_iter();
        let entries: Vec<_> = (0..)
            .zip(kinds.chain([storage(false); 7]))
            .map(|(binding, ty)| BindGroupLayoutEntry {
                binding,
                visibility: ShaderStages::COMPUTE,
                ty: BindingType::Buffer {
                    ty,
                    has_dynamic_offset: ty == BufferBindingType::Uniform,
                    min_binding_size: None,
                },
                count: None,
            })
            .collect();
        let bindings = device.create_bind_group_layout(&BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let layout = device.create_pipeline_layout(&PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: 0,
        });
        Self {
            shader,
            bindings,
            layout,
            module,
            pipelines: Mutex::default(),
        }
    }

    pub fn pipeline(&self, device: &Device, entry: Entry) -> ComputePipeline {
        let compile = || {
            device.create_compute_pipeline(&ComputePipelineDescriptor {
                label: Some(entry.name),
                layout: Some(&self.layout),
                module: &self.module,
                entry_point: Some(entry.name),
                compilation_options: PipelineCompilationOptions {
                    constants: &entry.overrides(),
                    ..Default::default()
                },
                cache: None,
            })
        };
        let mut pipelines = self.pipelines.lock().expect("no compiler has panicked");
        pipelines.entry(entry).or_insert_with(compile).clone()
    }
}

impl Entry {
    fn overrides(self) -> [(&'static str, f64); 2] {
        [
            ("POWER", self.power.into()),
            ("KIND", (self.marched as u32).into()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use naga::{
        back::{hlsl, msl, pipeline_constants::process_overrides},
        front::wgsl,
        valid::{Capabilities, ValidationFlags, Validator},
    };

    use super::*;

    #[test]
    fn every_entry_point_translates_for_metal_and_direct3d() {
        let source = Shader::Counting.source();
        let module = wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default());
        let info = validator
            .validate(&module)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
        for (power, marched) in [
            (2, Marched::Cones),
            (3, Marched::Sight),
            (2, Marched::Shadow),
        ] {
            let overrides = Entry {
                name: "",
                power,
                marched,
            }
            .overrides();
            let overrides = overrides
                .map(|(name, value)| (name.into(), value))
                .into_iter()
                .collect();
            let (module, info) = process_overrides(&module, &info, None, &overrides).unwrap();
            let options = msl::Options {
                lang_version: (2, 1),
                ..Default::default()
            };
            let (_, metal) =
                msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            let (mut text, options) = (String::new(), Default::default());
            let direct3d = hlsl::Writer::new(&mut text, &options, &Default::default())
                .write(&module, &info, None)
                .unwrap();
            assert_eq!(
                metal.entry_point_names.into_iter().flatten().count(),
                module.entry_points.len()
            );
            assert_eq!(
                direct3d.entry_point_names.into_iter().flatten().count(),
                module.entry_points.len()
            );
        }
    }
}
