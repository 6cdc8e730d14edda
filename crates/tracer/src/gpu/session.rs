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
    layout::{Counts, GROUP_SIZE, MOST_STRIPS, PASSES, Pass, SIGNING, Strip},
    program::{Entry, MARCH},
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
    Strips,
    Tally,
    Blocks,
    Rays,
    Ways,
    Samples,
    Output,
    /// A dispatch sees one of these.
    EvenGroups,
    OddGroups,
    /// The shader does not see it.
    ReadBack,
}

const GROUPS: [Memory; 2] = [Memory::EvenGroups, Memory::OddGroups];

pub enum Stop {
    /// The driver reported as done what it did not finish.
    CutShort,
    Failed(TraceError),
}

pub struct Session<'a> {
    pub gpu: &'a Gpu,
    buffers: [Option<Buffer>; 11],
    /// With each of `GROUPS`.
    bindings: Option<[BindGroup; 2]>,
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
                Memory::Passes => BufferUsages::UNIFORM | BufferUsages::COPY_SRC,
                Memory::EvenGroups | Memory::OddGroups => {
                    BufferUsages::STORAGE | BufferUsages::INDIRECT
                }
                Memory::ReadBack => BufferUsages::MAP_READ,
                _ => BufferUsages::STORAGE | BufferUsages::COPY_SRC,
            };
            self.buffers[memory as usize] =
                Some(self.gpu.device.create_buffer(&BufferDescriptor {
                    label: None,
                    size: bytes.next_power_of_two().max(4096),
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
    pub fn begin(&mut self, strips: &[Strip], words: u32) {
        self.recorded.clear();
        self.counts = Counts {
            signatures: self.counts.signatures,
            ..Counts::zeroed()
        };
        self.reserve(Memory::Passes, (MOST_DISPATCHES * PASS_STRIDE) as u64);
        self.reserve(Memory::Strips, size_of::<[Strip; MOST_STRIPS]>() as u64);
        self.reserve(Memory::ReadBack, COUNTS_BYTES + 4 * u64::from(words));
        for memory in [Memory::Rays, Memory::Ways, Memory::Samples]
            .into_iter()
            .chain(GROUPS)
        {
            self.reserve(memory, 1);
        }
        self.set_strips(strips);
    }

    /// For all that has not been submitted yet.
    pub fn set_strips(&self, strips: &[Strip]) {
        (self.gpu.queue).write_buffer(self.buffer(Memory::Strips), 0, bytemuck::cast_slice(strips));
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
            MARCH => counts.waiting[pass.queue as usize].div_ceil(SIGNING),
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
        left
    }

    fn encode(&mut self, recorded: &[(Entry, Pass)]) -> wgpu::CommandEncoder {
        let Gpu {
            device,
            queue,
            program,
            ..
        } = self.gpu;
        let mut groups = [[0, 1, 1]; PASSES + 1];
        groups[0][0] = self.counts.waiting[0].div_ceil(GROUP_SIZE);
        let groups = bytemuck::bytes_of(&groups);
        let mut encoder = device.create_command_encoder(&Default::default());
        // Each write costs an allocation, so everything goes up in one.
        let mut upload = vec![0; PASS_STRIDE * recorded.len()];
        for (place, (_, pass)) in upload.chunks_mut(PASS_STRIDE).zip(recorded) {
            place[..size_of::<Pass>()].copy_from_slice(bytemuck::bytes_of(pass));
        }
        let counts = (Memory::Tally, bytemuck::bytes_of(&self.counts));
        for (memory, bytes) in [counts, (GROUPS[0], groups), (GROUPS[1], groups)] {
            let (from, start) = (self.buffer(Memory::Passes), upload.len() as u64);
            encoder.copy_buffer_to_buffer(from, start, self.buffer(memory), 0, bytes.len() as u64);
            upload.extend(bytes);
        }
        queue.write_buffer(self.buffer(Memory::Passes), 0, &upload);

        let bindings =
            (self.bindings.take()).unwrap_or_else(|| GROUPS.map(|groups| self.bind(groups)));
        let mut compute = encoder.begin_compute_pass(&Default::default());
        for (offset, &(entry, pass)) in (0..).step_by(PASS_STRIDE).zip(recorded) {
            compute.set_pipeline(&program.pipeline(device, entry));
            if entry.name == MARCH {
                let queue = pass.queue as usize;
                compute.set_bind_group(0, &bindings[(queue + 1) % 2], &[offset]);
                let size_at = queue * size_of::<[u32; 3]>();
                compute
                    .dispatch_workgroups_indirect(self.buffer(GROUPS[queue % 2]), size_at as u64);
            } else {
                compute.set_bind_group(0, &bindings[0], &[offset]);
                compute.dispatch_workgroups(pass.threads.div_ceil(GROUP_SIZE), 1, 1);
            }
        }
        drop(compute);
        self.bindings = Some(bindings);
        encoder
    }

    fn bind(&self, groups: Memory) -> BindGroup {
        let shared = self.buffers[..Memory::EvenGroups as usize].iter().flatten();
        let buffers = shared.chain([self.buffer(groups)]);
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
