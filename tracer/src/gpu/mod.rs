//! The GPU tracer, in 32-bit floats. It hands back a plain frame's rows already filtered for PNG.
//!
//! Any error of the device, and any panic in wgpu, ends the tracer for good: every order that is
//! waiting, and every later one, fails with the first reason. None gets pixels.

mod adapter;
mod driver;
mod job;
mod looks;
mod program;
mod slot;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

pub use adapter::NoGpu;
pub use program::Shader;
use quatfarm_scene::{Frame, Rows};
use wgpu::{DeviceDescriptor, DeviceType, Features};

use self::{driver::Driver, job::Job, program::Program};
use crate::develop::Gathered;

/// How often a waiting caller looks at its flag.
const CANCEL_CHECK: Duration = Duration::from_millis(20);

pub enum Pixels {
    /// Rows of PNG: each is its filter's number and its residuals. The first needs no row above it.
    Filtered(Vec<u8>),
    /// Of a frame with looks.
    Gathered(Vec<Gathered>),
}

pub struct Answer {
    pub pixels: Pixels,
    /// Whether some ray hit the solid.
    pub hit: bool,
    /// These rows' share, by rays, of their submissions' time on the GPU's own clock.
    pub tracing: Duration,
    pub read_back: Duration,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    #[error("cancelled")]
    Cancelled,
    #[error("{0}")]
    Lost(String),
}

pub struct Gpu {
    name: String,
    software: bool,
    most_pixels: u32,
    failure: Failure,
    /// Taken when the tracer is dropped.
    driver: Option<(Sender<Message>, JoinHandle<()>)>,
}

/// Rows on their way. Dropping it stops the work on them.
pub struct Ticket {
    answer: Receiver<Answer>,
    failure: Failure,
    _wanted: Arc<()>,
}

enum Message {
    Trace(Box<Order>),
    Destroy,
}

struct Order {
    job: Job,
    samples: Vec<[f32; 2]>,
    answer: Sender<Answer>,
    wanted: Weak<()>,
}

/// The first thing that went wrong with the device.
#[derive(Clone, Default)]
struct Failure(Arc<OnceLock<String>>);

impl Gpu {
    pub fn open(allow_software: bool, shader: Shader) -> Result<Gpu, NoGpu> {
        let adapter = adapter::find(allow_software)?;
        let info = adapter.get_info();
        let unusable = |reason| NoGpu::Unusable {
            name: info.name.clone(),
            reason,
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&DeviceDescriptor {
            required_features: adapter.features() & Features::TIMESTAMP_QUERY,
            ..Default::default()
        }))
        .map_err(|error| unusable(error.to_string()))?;

        let failure = Failure::default();
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| on_error.record(error.to_string())));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.record(
                format!("the device was lost ({reason:?}) {message}")
                    .trim_end()
                    .into(),
            );
        });

        // Slower devices get smaller dispatches. The smallest holds one row of the widest image.
        let most_pixels = match info.device_type {
            DeviceType::DiscreteGpu | DeviceType::VirtualGpu => 1 << 20,
            _ => 1 << 17,
        };
        let build = || {
            let program = Program::new(&device, shader, most_pixels)?;
            Ok(Driver::new(
                device,
                queue,
                program,
                most_pixels,
                failure.clone(),
            ))
        };
        let mut driver = catching(build).map_err(unusable)?;
        failure.check().map_err(unusable)?;
        let (sender, inbox) = mpsc::channel();
        let on_exit = failure.clone();
        // The reason goes on record before the driver, and the orders it holds, are dropped.
        let serve =
            move || catching(|| driver.run(&inbox)).unwrap_or_else(|why| on_exit.record(why));
        let thread = thread::Builder::new().name("gpu".into()).spawn(serve);
        Ok(Gpu {
            driver: Some((sender, thread.map_err(|error| unusable(error.to_string()))?)),
            name: info.name,
            software: info.device_type == DeviceType::Cpu,
            most_pixels,
            failure,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the adapter is a program on the CPU.
    pub fn is_software(&self) -> bool {
        self.software
    }

    /// The most rows of `frame` that one order may ask for.
    pub fn most_rows(&self, frame: &Frame) -> u32 {
        let most_pixels = match frame.is_plain() {
            true => self.most_pixels,
            false => job::most_gathered(self.most_pixels),
        };
        most_pixels / frame.image.output().width.next_multiple_of(4)
    }

    /// Queues `rows`. Orders that wait at the same time share a submission.
    pub fn order(&self, frame: &Frame, rows: Rows) -> Ticket {
        assert!((1..=self.most_rows(frame)).contains(&rows.len()) && frame.rows().covers(rows));
        let (job, samples) = Job::new(frame, rows);
        let (sender, answer) = mpsc::channel();
        let wanted = Arc::new(());
        let order = Order {
            job,
            samples,
            answer: sender,
            wanted: Arc::downgrade(&wanted),
        };
        self.send(Message::Trace(Box::new(order)));
        Ticket {
            answer,
            failure: self.failure.clone(),
            _wanted: wanted,
        }
    }

    /// Destroys the device under the tracer, as a driver's reset would.
    pub fn destroy_device(&self) {
        self.send(Message::Destroy);
    }

    fn send(&self, message: Message) {
        if let Some((sender, _)) = &self.driver {
            // If the driver has ended, an order is dropped, and its ticket reports why.
            let _ = sender.send(message);
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // Vulkan drivers may crash if the process exits while a thread is inside them. After a
        // failure, though, the thread may be stuck there.
        if let Some((sender, thread)) = self.driver.take() {
            drop(sender);
            if self.failure.check().is_ok() {
                let _ = thread.join();
            }
        }
    }
}

impl Ticket {
    pub fn wait(self, cancel: &AtomicBool) -> Result<Answer, GpuError> {
        while !cancel.load(Ordering::Relaxed) {
            let answer = self.answer.recv_timeout(CANCEL_CHECK);
            self.failure.check().map_err(GpuError::Lost)?;
            match answer {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(GpuError::Lost("it was closed".into()));
                }
            }
        }
        Err(GpuError::Cancelled)
    }
}

impl Order {
    fn is_abandoned(&self) -> bool {
        self.wanted.strong_count() == 0
    }

    fn answer(self, answer: Answer) {
        // The ticket may be gone by now.
        let _ = self.answer.send(answer);
    }
}

impl Failure {
    fn record(&self, reason: String) {
        self.0.get_or_init(|| reason);
    }

    fn check(&self) -> Result<(), String> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

/// Turns a panic into an error. wgpu panics when it polls a lost device.
fn catching<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(text
            .or(panic.downcast_ref().copied())
            .unwrap_or("its driver panicked")
            .into())
    })
}
