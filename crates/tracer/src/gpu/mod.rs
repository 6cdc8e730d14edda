//! The GPU tracer, in 32-bit floats. It hands back the file's own rows, ready to compress.
//!
//! Any error of the device, and any panic in wgpu, ends the tracer for good: every later batch
//! fails with the first reason, and none gets pixels.

mod adapter;
mod batches;
mod kernel;
mod layout;
mod pace;
mod program;
mod session;
mod strip;

use std::{
    fmt::Display,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

pub use adapter::{GpuChoice, NoGpu, find, is_software};
pub use batches::Batches;
pub use program::Shader;
pub use wgpu::Adapter;
use wgpu::{Device, DeviceDescriptor, Queue};

use self::{layout::Counts, program::Program};
use crate::TraceError;

pub struct Gpu {
    name: String,
    software: bool,
    device: Device,
    queue: Queue,
    program: Program,
    /// What submissions are steered to.
    pub submission_time: Duration,
    /// The first thing that went wrong.
    failure: Arc<OnceLock<String>>,
    /// With the time at which the last submission ended.
    log: Mutex<(Submissions, Instant)>,
}

/// What a GPU has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Submissions {
    pub count: u32,
    pub cut_short: u32,
    pub total_time: Duration,
    pub longest_time: Duration,
    /// The host's, before it submits.
    pub recording_time: Duration,
    /// In one dispatch.
    pub most_threads: u32,
    /// Under [`Shader::Counting`]: the instructions that threads needed, and those that their groups of 32 issued.
    needed: u64,
    issued: u64,
}

impl Submissions {
    /// The simulated share of lanes that were busy.
    pub fn busy_lanes(&self) -> f64 {
        self.needed as f64 / (32 * self.issued) as f64
    }
}

impl Gpu {
    pub fn open(adapter: &Adapter, shader: Shader) -> Result<Gpu, NoGpu> {
        let info = adapter.get_info();
        let unusable = |reason| NoGpu::Unusable {
            name: info.name.clone(),
            reason,
        };
        let (offered, mut wanted) = (adapter.limits(), DeviceDescriptor::default());
        let limits = &mut wanted.required_limits;
        // An adapter that has less than the defaults is still refused.
        limits.max_buffer_size = offered.max_buffer_size.max(limits.max_buffer_size);
        limits.max_storage_buffer_binding_size =
            (offered.max_storage_buffer_binding_size).max(limits.max_storage_buffer_binding_size);
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))
            .map_err(|error| unusable(error.to_string()))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |reason, message| {
            let text = format!("the device was lost ({reason:?}) {message}");
            drop(on_loss.set(text.trim_end().into()));
        });
        Ok(Gpu {
            program: catching(|| Program::new(&device, shader)).map_err(unusable)?,
            name: info.name,
            software: is_software(adapter),
            device,
            queue,
            submission_time: batches::SUBMISSION_TIME,
            failure,
            log: Mutex::new((Submissions::default(), Instant::now())),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the adapter is a program on the CPU.
    pub fn is_software(&self) -> bool {
        self.software
    }

    /// Since the last call.
    pub fn take_submissions(&self) -> Submissions {
        mem::take(&mut self.log.lock().expect("it cannot panic").0)
    }

    /// Destroys the device under the tracer, as a driver's reset would.
    pub fn destroy_device(&self) {
        self.device.destroy();
    }

    fn check(&self) -> Result<(), TraceError> {
        match self.failure.get() {
            Some(reason) => Err(TraceError::DeviceLost(reason.clone())),
            None => Ok(()),
        }
    }

    /// The value, unless this or anything before it has failed.
    fn sound<T>(&self, result: Result<T, impl Display>) -> Result<T, TraceError> {
        let record = |error: &dyn Display| self.failure.get_or_init(|| error.to_string()).clone();
        let value = result.map_err(|error| TraceError::DeviceLost(record(&error)))?;
        self.check().map(|()| value)
    }

    /// Notes a submission that has just ended. Returns its time, less the wait for those before it.
    fn account(
        &self,
        [begun, submitted]: [Instant; 2],
        threads: u32,
        counts: &Counts,
        is_whole: bool,
    ) -> Duration {
        let (log, last_end) = &mut *self.log.lock().expect("it cannot panic");
        let start = submitted.max(mem::replace(last_end, Instant::now()));
        let time = *last_end - start;
        log.count += 1;
        log.recording_time += submitted - begun;
        log.cut_short += u32::from(!is_whole);
        log.total_time += time;
        log.longest_time = log.longest_time.max(time);
        log.most_threads = log.most_threads.max(threads);
        log.needed += u64::from(counts.needed);
        log.issued += u64::from(counts.issued);
        time
    }
}

/// Turns a panic into an error. wgpu panics when it polls a lost device.
fn catching<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref().copied());
        text.unwrap_or("its driver panicked").into()
    })
}
