//! The buffers of one submission. They are made once, and serve batch after batch of jobs.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use wgpu::{
    BindGroup, BindGroupDescriptor, BindGroupEntry, Buffer, BufferAsyncError, BufferDescriptor,
    BufferUsages, ComputePassDescriptor, ComputePassTimestampWrites, Device, Features, MapMode,
    QuerySet, QuerySetDescriptor, QueryType, Queue, SubmissionIndex,
};

use super::{
    Answer, Order, Pixels,
    job::{Job, MOST_JOBS, Report, most_gathered},
    program::{CONE_SIZES, Program},
};
use crate::develop::Gathered;

/// The size of `Path` in trace.wgsl, and of `Trail` in general.wgsl.
const PATH_BYTES: u64 = 64;
const GATHERED_BYTES: usize = size_of::<Gathered>();
const MOST_SAMPLES: usize = 8192;
const REPORT_BYTES: u64 = (MOST_JOBS * size_of::<Report>()) as u64;
const TIMESTAMP_BYTES: u64 = 2 * size_of::<u64>() as u64;
/// PNG's numbers for the filters that the shader applies.
const SUB: u8 = 1;
const PAETH: u8 = 4;

pub struct Slot {
    most_pixels: u32,
    bindings: BindGroup,
    job_buffer: Buffer,
    sample_buffer: Buffer,
    output: Buffer,
    /// The timestamps, then a copy of `output`.
    read_back: Buffer,
    timestamps: Option<(QuerySet, Buffer)>,

    jobs: Vec<Job>,
    /// Beside each job, its order until that is answered or abandoned, and its time so far.
    orders: Vec<Option<(Order, Duration)>>,
    samples: Vec<[f32; 2]>,
    pixels: u32,
}

/// A slot's work while the GPU has it.
pub struct Flight {
    pub index: SubmissionIndex,
    pub since: Instant,
    /// Set once the results can be read.
    pub mapped: Arc<OnceLock<Result<(), BufferAsyncError>>>,
}

impl Slot {
    pub fn new(device: &Device, program: &Program, most_pixels: u32) -> Self {
        use BufferUsages as Use;
        let buffer = |size, usage| {
            device.create_buffer(&BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let pixels = u64::from(most_pixels);
        let job_buffer = buffer(
            (MOST_JOBS * size_of::<Job>()) as u64,
            Use::UNIFORM | Use::COPY_DST,
        );
        let sample_buffer = buffer(
            (MOST_SAMPLES * size_of::<[f32; 2]>()) as u64,
            Use::STORAGE | Use::COPY_DST,
        );
        let output = buffer(
            REPORT_BYTES
                + (3 * pixels).max(GATHERED_BYTES as u64 * u64::from(most_gathered(most_pixels))),
            Use::STORAGE | Use::COPY_SRC | Use::COPY_DST,
        );
        let scratch = [4 * CONE_SIZES.len() as u64, PATH_BYTES, 4]
            .map(|bytes| buffer(bytes * pixels, Use::STORAGE));
        let entries: Vec<_> = (0..)
            .zip(
                [&job_buffer, &sample_buffer]
                    .into_iter()
                    .chain(&scratch)
                    .chain([&output]),
            )
            .map(|(binding, buffer)| BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let timestamps = device
            .features()
            .contains(Features::TIMESTAMP_QUERY)
            .then(|| {
                let queries = QuerySetDescriptor {
                    label: None,
                    ty: QueryType::Timestamp,
                    count: 2,
                };
                (
                    device.create_query_set(&queries),
                    buffer(TIMESTAMP_BYTES, Use::QUERY_RESOLVE | Use::COPY_SRC),
                )
            });
        Self {
            most_pixels,
            bindings: device.create_bind_group(&BindGroupDescriptor {
                label: None,
                layout: &program.layout,
                entries: &entries,
            }),
            read_back: buffer(
                TIMESTAMP_BYTES + output.size(),
                Use::MAP_READ | Use::COPY_DST,
            ),
            job_buffer,
            sample_buffer,
            output,
            timestamps,
            jobs: Vec::new(),
            orders: Vec::new(),
            samples: Vec::new(),
            pixels: 0,
        }
    }

    pub fn accepts(&self, order: &Order) -> bool {
        let plain = order.job.is_plain();
        let most_pixels = if plain {
            self.most_pixels
        } else {
            most_gathered(self.most_pixels)
        };
        self.jobs.len() < MOST_JOBS
            && self.jobs.first().is_none_or(|job| job.is_plain() == plain)
            && self.pixels + order.job.pixels() <= most_pixels
            && self.samples.len() + order.samples.len() <= MOST_SAMPLES
    }

    pub fn add(&mut self, order: Order) {
        assert!(self.accepts(&order));
        let mut job = order.job;
        (job.first_pixel, job.first_sample) = (self.pixels, self.samples.len() as u32);
        self.jobs.push(job);
        self.pixels += job.pixels();
        self.samples.extend(&order.samples);
        self.orders.push(Some((order, Duration::ZERO)));
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    fn output_bytes(&self) -> u64 {
        let pixel_bytes = if self.jobs[0].is_plain() {
            3
        } else {
            GATHERED_BYTES as u64
        };
        REPORT_BYTES + pixel_bytes * u64::from(self.pixels)
    }

    /// Starts the next stretch of work. `serial` differs from the last one's, and from zero.
    pub fn submit(
        &mut self,
        device: &Device,
        queue: &Queue,
        program: &Program,
        serial: u32,
    ) -> Result<Flight, String> {
        self.jobs.iter_mut().for_each(|job| job.serial = serial);
        queue.write_buffer(&self.job_buffer, 0, bytemuck::cast_slice(&self.jobs));
        queue.write_buffer(&self.sample_buffer, 0, bytemuck::cast_slice(&self.samples));

        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&self.output, 0, Some(REPORT_BYTES));
        let timestamp_writes =
            self.timestamps
                .as_ref()
                .map(|(query_set, _)| ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(0),
                    end_of_pass_write_index: Some(1),
                });
        let mut pass = encoder.begin_compute_pass(&ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_bind_group(0, &self.bindings, &[]);
        program.dispatch(&mut pass, &self.jobs);
        drop(pass);
        if let Some((queries, resolved)) = &self.timestamps {
            encoder.resolve_query_set(queries, 0..2, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, &self.read_back, 0, TIMESTAMP_BYTES);
        }
        let used = self.output_bytes();
        encoder.copy_buffer_to_buffer(&self.output, 0, &self.read_back, TIMESTAMP_BYTES, used);

        let index = queue
            .submit([encoder.finish()])
            .ok_or("it refused a submission")?;
        let mapped = Arc::new(OnceLock::new());
        let flight = Flight {
            index,
            since: Instant::now(),
            mapped: mapped.clone(),
        };
        self.read_back
            .map_async(MapMode::Read, ..TIMESTAMP_BYTES + used, move |result| {
                drop(mapped.set(result))
            });
        Ok(flight)
    }

    /// Answers the orders that are done. The slot is empty afterwards unless some need more work.
    /// `waited` stands in for the kernel's time on a GPU without timestamps.
    pub fn collect(&mut self, queue: &Queue, waited: Duration) -> Result<(), String> {
        let view = self
            .read_back
            .get_mapped_range(..TIMESTAMP_BYTES + self.output_bytes())
            .map_err(|error| error.to_string())?;
        let (timestamps, output) = view.split_at(TIMESTAMP_BYTES as usize);
        let (reports, rows) = output.split_at(REPORT_BYTES as usize);
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(timestamps);
        let ticks = end.saturating_sub(start) as f64;
        let time = match self.timestamps {
            Some(_) => {
                Duration::from_secs_f64(ticks * f64::from(queue.get_timestamp_period()) * 1e-9)
            }
            None => waited,
        };
        let rays = |job: &Job| f64::from(job.pixels()) * f64::from(job.samples);
        let all_rays: f64 = self.jobs.iter().map(rays).sum();

        let reports = reports
            .chunks(size_of::<Report>())
            .map(bytemuck::pod_read_unaligned::<Report>);
        for ((job, waiting), report) in self.jobs.iter_mut().zip(&mut self.orders).zip(reports) {
            let Some((order, spent)) = waiting.take() else {
                continue;
            };
            if report.serial != job.serial {
                return Err("it reported work as done that it did not do".into());
            }
            let tracing = spent + time.mul_f64(rays(job) / all_rays);
            job.resumed = 1;
            if report.unfinished == 0 {
                let start = Instant::now();
                let (pixels, hit) = if job.is_plain() {
                    (
                        Pixels::Filtered(with_filter_numbers(job, rows)),
                        report.hit != 0,
                    )
                } else {
                    let gathered = without_padding(job, rows);
                    let hit = gathered.iter().any(|pixel| pixel.hits > 0.0);
                    (Pixels::Gathered(gathered), hit)
                };
                order.answer(Answer {
                    pixels,
                    hit,
                    tracing,
                    read_back: start.elapsed(),
                });
            } else if !order.is_abandoned() {
                *waiting = Some((order, tracing));
                continue;
            }
            job.rows = 0;
        }
        drop(view);
        self.read_back.unmap();

        if self.orders.iter().all(Option::is_none) {
            self.jobs.clear();
            self.orders.clear();
            self.samples.clear();
            self.pixels = 0;
        }
        Ok(())
    }
}

fn without_padding(job: &Job, output: &[u8]) -> Vec<Gathered> {
    let own = &output.as_chunks::<GATHERED_BYTES>().0[job.first_pixel as usize..]
        [..job.pixels() as usize];
    own.chunks(own.len() / job.rows as usize)
        .flat_map(|row| &row[..job.width as usize])
        .map(|bytes| bytemuck::cast(*bytes))
        .collect()
}

/// The job's rows as PNG has them.
fn with_filter_numbers(job: &Job, output: &[u8]) -> Vec<u8> {
    let own = &output[3 * job.first_pixel as usize..][..3 * job.pixels() as usize];
    let mut bytes = Vec::with_capacity(own.len() + job.rows as usize);
    for row in own.chunks(own.len() / job.rows as usize) {
        bytes.push(if bytes.is_empty() { SUB } else { PAETH });
        bytes.extend(&row[..3 * job.width as usize]);
    }
    bytes
}
