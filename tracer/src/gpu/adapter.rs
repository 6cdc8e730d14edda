//! Finds the best adapter, and says what to fix when there is none.

use wgpu::{Adapter, Backends, DeviceType, Instance, InstanceDescriptor, InstanceFlags};

const IN_A_CONTAINER: &str = "In a container, request nvidia.com/gpu, include `graphics` in \
    NVIDIA_DRIVER_CAPABILITIES, and install the Vulkan loader, libxext6 and libegl1; on GKE also \
    set LD_LIBRARY_PATH=/usr/local/nvidia/lib64";

#[derive(Debug, thiserror::Error)]
pub enum NoGpu {
    #[error("no GPU was found. Install its Vulkan driver, or use --backend cpu. {IN_A_CONTAINER}")]
    NoAdapter,
    #[error(
        "no GPU was found, only the software adapter {0}, which is slower than --backend cpu; \
        --allow-software-gpu takes it all the same. {IN_A_CONTAINER}"
    )]
    OnlySoftware(String),
    #[error("the GPU {name} cannot be used: {reason}")]
    Unusable { name: String, reason: String },
}

pub fn find(allow_software: bool) -> Result<Adapter, NoGpu> {
    let instance = Instance::new(InstanceDescriptor {
        // A debug build would otherwise load the driver's validation layers.
        flags: InstanceFlags::empty().with_env(),
        ..InstanceDescriptor::new_without_display_handle_from_env()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(Backends::all()));
    let rank = |adapter: &Adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::VirtualGpu => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    };
    let best = adapters
        .into_iter()
        .min_by_key(rank)
        .ok_or(NoGpu::NoAdapter)?;
    let info = best.get_info();
    if info.device_type == DeviceType::Cpu && !allow_software {
        return Err(NoGpu::OnlySoftware(info.name));
    }
    Ok(best)
}
