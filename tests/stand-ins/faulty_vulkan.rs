//! Stands in for the Vulkan loader, and misbehaves as real drivers have. The tests link it as
//! libvulkan.so.1, and set these variables:
//!
//! - `REAL_VULKAN`: the path of the real loader.
//! - `CUT_PASS`: which pipeline of the second batch has its first dispatch cut short, from
//!   0. The first batch is the start-up check. With `all`, every dispatch is cut.
//! - `WRONG_SHADERS`: if set, the shader compiler gets one constant of sRGB wrong.

use std::{
    collections::HashSet,
    env,
    ffi::{CStr, CString, c_char, c_void},
    mem, slice,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

type Handle = *mut c_void;
type Lookup = unsafe extern "system" fn(Handle, *const c_char) -> Handle;
type Bind = unsafe extern "system" fn(Handle, u32, u64);
type Dispatch = unsafe extern "system" fn(Handle, u32, u32, u32);
type DispatchIndirect = unsafe extern "system" fn(Handle, u64, u64);
type CreateShader = unsafe extern "system" fn(Handle, &ShaderInfo, Handle, Handle) -> i32;

/// VkShaderModuleCreateInfo.
#[repr(C)]
struct ShaderInfo {
    kind: u32,
    next: Handle,
    flags: u32,
    bytes: usize,
    code: *const u32,
}

static DEVICE_LOOKUP: OnceLock<Lookup> = OnceLock::new();
static BIND: OnceLock<Bind> = OnceLock::new();
static PIPELINE: AtomicU64 = AtomicU64::new(0);
/// The pipeline of every dispatch so far.
static USED: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static DISPATCH: OnceLock<Dispatch> = OnceLock::new();
static DISPATCH_INDIRECT: OnceLock<DispatchIndirect> = OnceLock::new();
static CREATE_SHADER: OnceLock<CreateShader> = OnceLock::new();

/// Keeps the real function, and gives ours.
unsafe fn swap<F>(real: Handle, kept: &OnceLock<F>, ours: F) -> Handle {
    kept.get_or_init(|| unsafe { mem::transmute_copy(&real) });
    unsafe { mem::transmute_copy(&ours) }
}

#[unsafe(export_name = "vkGetInstanceProcAddr")]
unsafe extern "system" fn instance_lookup(instance: Handle, name: *const c_char) -> Handle {
    let path = CString::new(env::var("REAL_VULKAN").unwrap()).unwrap();
    unsafe {
        let loader = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let lookup: Lookup = mem::transmute(libc::dlsym(loader, c"vkGetInstanceProcAddr".as_ptr()));
        let real = lookup(instance, name);
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => swap(real, &DEVICE_LOOKUP, device_lookup),
            _ => real,
        }
    }
}

unsafe extern "system" fn device_lookup(device: Handle, name: *const c_char) -> Handle {
    unsafe {
        let real = DEVICE_LOOKUP.wait()(device, name);
        match CStr::from_ptr(name).to_bytes() {
            b"vkCmdBindPipeline" => swap(real, &BIND, bind),
            b"vkCmdDispatch" => swap(real, &DISPATCH, dispatch),
            b"vkCmdDispatchIndirect" => swap(real, &DISPATCH_INDIRECT, dispatch_indirect),
            b"vkCreateShaderModule" if env::var_os("WRONG_SHADERS").is_some() => {
                swap(real, &CREATE_SHADER, create_shader)
            }
            _ => real,
        }
    }
}

unsafe extern "system" fn bind(commands: Handle, point: u32, pipeline: u64) {
    PIPELINE.store(pipeline, Ordering::Relaxed);
    unsafe { BIND.wait()(commands, point, pipeline) }
}

unsafe extern "system" fn dispatch(commands: Handle, x: u32, y: u32, z: u32) {
    unsafe { DISPATCH.wait()(commands, if is_cut() { x / 2 } else { x }, y, z) }
}

unsafe extern "system" fn dispatch_indirect(commands: Handle, buffer: u64, offset: u64) {
    if !is_cut() {
        unsafe { DISPATCH_INDIRECT.wait()(commands, buffer, offset) }
    }
}

fn is_cut() -> bool {
    let mut bound = USED.lock().unwrap();
    bound.push(PIPELINE.load(Ordering::Relaxed));
    // Every batch starts with the same pipeline.
    let batches: Vec<_> = bound.chunk_by(|_, next| *next != bound[0]).collect();
    let (now, before) = batches[batches.len() - 1].split_last().unwrap();
    let before: HashSet<_> = before.iter().collect();
    let wanted = env::var("CUT_PASS").unwrap_or_default();
    let is_cut = wanted == "all"
        || batches.len() == 2 && !before.contains(now) && wanted == before.len().to_string();
    if is_cut {
        eprintln!("the driver gives up");
    }
    is_cut
}

unsafe extern "system" fn create_shader(
    device: Handle,
    info: &ShaderInfo,
    allocator: Handle,
    module: Handle,
) -> i32 {
    let words = unsafe { slice::from_raw_parts(info.code, info.bytes / 4) };
    let spoil = |&word: &u32| {
        if word == 1.055f32.to_bits() {
            1.2f32.to_bits()
        } else {
            word
        }
    };
    let code: Vec<u32> = words.iter().map(spoil).collect();
    let info = ShaderInfo {
        code: code.as_ptr(),
        ..*info
    };
    unsafe { CREATE_SHADER.wait()(device, &info, allocator, module) }
}
