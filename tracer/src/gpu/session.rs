//! One host thread's buffers and submissions. Dispatches are recorded until the host needs their
//! counts, and no submission is believed until all its threads have signed off.

use std::{
    mem,
    sync::mpsc,
    time::{Duration, Instant},
};

use bytemuck::Zeroable;
use wgpu::{
    BindGroup, BindGroupDescriptor, BindGroupEntry, BindingResource, Buffer, BufferBinding,
    BufferDescriptor, BufferSize, BufferUsages, MapMode, PollType,
};

use super::{
    Gpu,
    layout::{Counts, GROUP_SIZE, Job, MOST_JOBS, PASSES, Pass, SIGNING},
    program::Entry,
};
use crate::TraceError;

/// The most that any adapter demands between two uniforms.
const PASS_STRIDE: usize = 256;
const MOST_DISPATCHES: usize = 64;
pub const COUNTS_BYTES: u64 = size_of::<Counts>() as u64;
/// A submission's work is bounded, so one that takes this long will never end.
const HUNG: Duration = Duration::from_secs(120);

/// In the order of their bindings in buffers.wgsl.
#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Passes,
    Jobs,
    Tally,
    Blocks,
    Rays,
    Ways,
    Samples,
    Output,
    /// The shader does not see it.
    ReadBack,
}

pub enum Stop {
    /// The driver reported as done what it did not finish.
    CutShort,
    Failed(TraceError),
}

pub struct Session<'a> {
    pub gpu: &'a Gpu,
    buffers: [Option<Buffer>; 9],
    bindings: Option<BindGroup>,
    recorded: Vec<(Entry, Pass)>,
    /// As the last submission left them, and as the next will find them.
    pub counts: Counts,
}

impl From<TraceError> for Stop {
    fn from(error: TraceError) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Session<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            buffers: Default::default(),
            bindings: None,
            recorded: Vec::new(),
            counts: Counts::zeroed(),
        }
    }

    /// A buffer that grows loses what it held.
    pub fn reserve(&mut self, memory: Memory, bytes: u64) {
        if self.capacity(memory) < bytes {
            let usage = match memory {
                Memory::Passes => BufferUsages::UNIFORM,
                Memory::ReadBack => BufferUsages::MAP_READ,
                _ => BufferUsages::STORAGE | BufferUsages::COPY_SRC,
            };
            self.buffers[memory as usize] =
                Some(self.gpu.device.create_buffer(&BufferDescriptor {
                    label: None,
                    size: bytes.next_power_of_two().max(1024),
                    usage: usage | BufferUsages::COPY_DST,
                    mapped_at_creation: false,
                }));
            self.bindings = None;
        }
    }

    pub fn capacity(&self, memory: Memory) -> u64 {
        self.buffers[memory as usize]
            .as_ref()
            .map_or(0, Buffer::size)
    }

    fn buffer(&self, memory: Memory) -> &Buffer {
        (self.buffers[memory as usize].as_ref()).expect("it was reserved")
    }

    /// Starts a batch, whose rows take `words`.
    pub fn begin(&mut self, jobs: &[Job], words: u32) {
        self.recorded.clear();
        self.counts = Counts {
            signatures: self.counts.signatures,
            ..Counts::zeroed()
        };
        self.reserve(Memory::Passes, (MOST_DISPATCHES * PASS_STRIDE) as u64);
        self.reserve(Memory::Jobs, size_of::<[Job; MOST_JOBS]>() as u64);
        self.reserve(Memory::ReadBack, COUNTS_BYTES + 4 * u64::from(words));
        for memory in [Memory::Rays, Memory::Ways, Memory::Samples] {
            self.reserve(memory, 1);
        }
        (self.gpu.queue).write_buffer(self.buffer(Memory::Jobs), 0, bytemuck::cast_slice(jobs));
    }

    pub fn record(&mut self, entry: Entry, pass: Pass) {
        self.recorded.push((entry, pass));
    }

    /// Runs what was recorded, and gives `read` the first `words` of the output.
    /// Returns how long the GPU took.
    pub fn submit(&mut self, words: u32, read: impl FnOnce(&[u8])) -> Result<Duration, Stop> {
        let (gpu, recorded) = (self.gpu, mem::take(&mut self.recorded));
        if recorded.is_empty() {
            return Ok(Duration::ZERO);
        }
        let (bytes, begun) = (4 * u64::from(words), Instant::now());
        let mut encoder = self.encode(&recorded);
        let read_back = self.buffer(Memory::ReadBack).clone();
        // The counts come last, so they vouch for the copy of the rows too.
        encoder.copy_buffer_to_buffer(
            self.buffer(Memory::Output),
            0,
            &read_back,
            COUNTS_BYTES,
            bytes,
        );
        encoder.copy_buffer_to_buffer(self.buffer(Memory::Tally), 0, &read_back, 0, COUNTS_BYTES);
        let (sender, mapped) = mpsc::channel();
        let span = ..COUNTS_BYTES + bytes;
        encoder.map_buffer_on_submit(&read_back, MapMode::Read, span, move |result| {
            let _ = sender.send(result);
        });
        let commands = encoder.finish();
        let submitted = Instant::now();
        let index = gpu.queue.submit([commands]);
        let wait = PollType::Wait {
            submission_index: Some(gpu.sound(index.ok_or("it refused a submission"))?),
            timeout: Some(HUNG),
        };
        gpu.sound(gpu.device.poll(wait))?;
        // Another session's poll may be the one that runs the callback.
        gpu.sound(gpu.sound(mapped.recv_timeout(HUNG))?)?;

        let view = gpu.sound(read_back.get_mapped_range(span))?;
        let (counts, output) = view.split_at(COUNTS_BYTES as usize);
        let counts: Counts = bytemuck::pod_read_unaligned(counts);
        let signers = recorded.iter().map(|(entry, pass)| match entry.name {
            "march" => (counts.waiting[pass.queue as usize].iter().sum::<u32>()).div_ceil(SIGNING),
            _ => pass.threads.div_ceil(SIGNING),
        });
        let is_whole = counts.signatures == signers.fold(self.counts.signatures, u32::wrapping_add);
        let widest = recorded.iter().map(|(_, pass)| pass.threads).max();
        let time = gpu.account([begun, submitted], widest.unwrap_or(0), &counts, is_whole);
        if is_whole {
            read(output);
        }
        drop(view);
        read_back.unmap();
        self.counts = Counts {
            needed: 0,
            issued: 0,
            ..counts
        };
        if is_whole {
            Ok(time)
        } else {
            Err(Stop::CutShort)
        }
    }

    /// The rays that the last submission left unfinished. The next one finds them in its first queue.
    pub fn carry_over_rays(&mut self) -> u32 {
        let left = self.counts.waiting[PASSES];
        self.counts.waiting = Default::default();
        self.counts.waiting[0] = left;
        left.iter().sum()
    }

    fn encode(&mut self, recorded: &[(Entry, Pass)]) -> wgpu::CommandEncoder {
        let Gpu {
            device,
            queue,
            program,
            ..
        } = self.gpu;
        let mut passes = vec![0; PASS_STRIDE * recorded.len()];
        for (place, (_, pass)) in passes.chunks_mut(PASS_STRIDE).zip(recorded) {
            place[..size_of::<Pass>()].copy_from_slice(bytemuck::bytes_of(pass));
        }
        queue.write_buffer(self.buffer(Memory::Passes), 0, &passes);
        queue.write_buffer(
            self.buffer(Memory::Tally),
            0,
            bytemuck::bytes_of(&self.counts),
        );
        if self.bindings.is_none() {
            self.bindings = Some(self.bind());
        }
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut compute = encoder.begin_compute_pass(&Default::default());
        for (offset, &(entry, pass)) in (0..).step_by(PASS_STRIDE).zip(recorded) {
            compute.set_pipeline(&program.pipeline(device, entry));
            compute.set_bind_group(0, &self.bindings, &[offset]);
            compute.dispatch_workgroups(pass.threads.div_ceil(GROUP_SIZE), 1, 1);
        }
        drop(compute);
        encoder
    }

    fn bind(&self) -> BindGroup {
        let buffers = self.buffers[..Memory::ReadBack as usize].iter().flatten();
        let entries = (0..).zip(buffers).map(|(binding, buffer)| BindGroupEntry {
            binding,
            resource: BindingResource::Buffer(BufferBinding {
                buffer,
                offset: 0,
                size: BufferSize::new(PASS_STRIDE as u64)
                    .filter(|_| binding == Memory::Passes as u32),
            }),
        });
        self.gpu.device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout: &self.gpu.program.bindings,
            entries: &entries.collect::<Vec<_>>(),
        })
    }
}
