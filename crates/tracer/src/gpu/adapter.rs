//! Finds the adapters that the user asked for, and says what to fix when there are none.

use std::{convert::Infallible, str::FromStr};

use wgpu::{Adapter, Backends, DeviceType, Instance, InstanceDescriptor, InstanceFlags};

const IN_A_CONTAINER: &str = "In a container, request nvidia.com/gpu, include `graphics` in \
    NVIDIA_DRIVER_CAPABILITIES, and install the Vulkan loader, libxext6 and libegl1; on GKE also \
    set LD_LIBRARY_PATH=/usr/local/nvidia/lib64";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GpuChoice {
    /// A discrete GPU before an integrated one.
    #[default]
    Best,
    All,
    /// From 0, best first.
    Index(usize),
    /// All whose name holds this text, in any case.
    Name(String),
}

#[derive(Debug, thiserror::Error)]
pub enum NoGpu {
    #[error("no GPU was found. Install its Vulkan driver, or use --backend cpu. {IN_A_CONTAINER}")]
    NoAdapter,
    #[error(
        "no GPU was found, only the software adapter {0}, which is slower than --backend cpu; \
        --allow-software-gpu takes it all the same. {IN_A_CONTAINER}"
    )]
    OnlySoftware(String),
    #[error("--gpu matches none of this machine's GPUs, which are {0}")]
    NoMatch(String),
    #[error("the GPU {name} cannot be used: {reason}")]
    Unusable { name: String, reason: String },
}

impl FromStr for GpuChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        // A longer number is a model, such as 4090.
        Ok(match (text.trim().to_lowercase(), text.trim().parse()) {
            (_, Ok(index @ ..100)) => Self::Index(index),
            (name, _) if name.is_empty() => Self::Best,
            (name, _) if name == "all" => Self::All,
            (name, _) => Self::Name(name),
        })
    }
}

impl GpuChoice {
    fn takes(&self, index: usize, name: &str) -> bool {
        match self {
            Self::Best => index == 0,
            Self::All => true,
            Self::Index(wanted) => index == *wanted,
            Self::Name(part) => name.to_lowercase().contains(part),
        }
    }
}

/// Whether it is a program on the CPU.
pub fn is_software(adapter: &Adapter) -> bool {
    adapter.get_info().device_type == DeviceType::Cpu
}

/// At least one adapter.
pub fn find(choice: &GpuChoice, allow_software: bool) -> Result<Vec<Adapter>, NoGpu> {
    let instance = Instance::new(InstanceDescriptor {
        // A debug build would otherwise load the driver's validation layers.
        flags: InstanceFlags::empty().with_env(),
        ..InstanceDescriptor::new_without_display_handle_from_env()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::VirtualGpu => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    });
    let best = adapters.first().ok_or(NoGpu::NoAdapter)?.get_info();
    // Windows lists each GPU twice: for Vulkan and for Direct3D.
    adapters.retain(|adapter| {
        adapter.get_info().backend == best.backend && (allow_software || !is_software(adapter))
    });
    let names: Vec<_> = adapters.iter().map(|found| found.get_info().name).collect();
    let chosen = adapters.into_iter().enumerate();
    let chosen = chosen.filter(|(index, _)| choice.takes(*index, &names[*index]));
    let chosen: Vec<_> = chosen.map(|(_, adapter)| adapter).collect();
    if names.is_empty() {
        return Err(NoGpu::OnlySoftware(best.name));
    }
    if chosen.is_empty() {
        let listed = names
            .iter()
            .enumerate()
            .map(|(index, name)| format!("{index}: {name}"));
        return Err(NoGpu::NoMatch(listed.collect::<Vec<_>>().join("; ")));
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_chosen_by_index_or_by_a_part_of_their_name() {
        let names = ["NVIDIA GeForce RTX 4090", "NVIDIA L4", "Intel(R) UHD 770"];
        let chosen = |text: &str| {
            let choice: GpuChoice = text.parse().unwrap();
            Vec::from_iter((0..3).filter(|&index| choice.takes(index, names[index])))
        };
        let expected: [&[usize]; 7] = [&[0], &[0, 1, 2], &[1], &[], &[0, 1], &[0], &[2]];
        assert_eq!(
            ["", "ALL", "1", "3", "nvidia", "4090", " uhd 770"].map(chosen),
            expected
        );
    }
}
