//! The picture's definition as plain code: one ray at a time, whole quaternions, 64-bit floats.
//! The fast tracers are tested against it.

mod orbit;
mod ray;

use std::sync::atomic::{AtomicBool, Ordering};

use glam::DVec3;
use quatfarm_scene::{Frame, Rows};

use self::ray::{Seen, Tracer};
use crate::{Cancelled, Traced, develop::Gathered, patch, rules, sampling};

const PATCH: [u32; 2] = [64, 1];

/// Fills `rgb` with `rows` of a plain picture, on the current thread pool.
pub fn trace(
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    rgb: &mut [u8],
) -> Result<Traced, Cancelled> {
    assert!(frame.is_plain());
    let camera = Camera::new(frame, cancel);
    patch::trace_all(frame, rows, PATCH, rgb, |patch| {
        let mut hit = false;
        for (y, line) in (patch.top..).zip(patch.lines) {
            for (x, pixel) in (patch.left..).zip(line.chunks_exact_mut(3)) {
                let mut sum = DVec3::ZERO;
                camera.sample_pixel(x, y, |seen| {
                    hit |= seen.is_some();
                    sum += seen.map_or(frame.shading.background.into(), |seen| seen.color);
                })?;
                let mean = sum / f64::from(frame.image.samples);
                pixel.copy_from_slice(&mean.to_array().map(rules::srgb_byte));
            }
        }
        Ok(hit)
    })
}

/// Fills `gathered` with `rows` of any picture, on the current thread pool.
pub fn gather(
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    gathered: &mut [Gathered],
) -> Result<Traced, Cancelled> {
    let camera = Camera::new(frame, cancel);
    patch::gather_all(frame, rows, PATCH[0] as usize, gathered, |places, run| {
        for (&[x, y], pixel) in places.iter().zip(run) {
            let (mut color, mut normal, mut hits) = (DVec3::ZERO, DVec3::ZERO, 0.0);
            let mut depth = f64::INFINITY;
            camera.sample_pixel(x, y, |seen| {
                if let Some(seen) = seen {
                    color += seen.color;
                    normal += seen.normal;
                    depth = depth.min(seen.depth);
                    hits += 1.0;
                }
            })?;
            *pixel = Gathered {
                color: color.as_vec3().into(),
                hits,
                normal: normal.as_vec3().into(),
                depth: depth as f32,
            };
        }
        Ok(())
    })
}

struct Camera<'a> {
    tracer: Tracer<'a>,
    samples: Vec<sampling::Sample>,
    cancel: &'a AtomicBool,
}

impl<'a> Camera<'a> {
    fn new(frame: &'a Frame, cancel: &'a AtomicBool) -> Self {
        Self {
            tracer: Tracer::new(frame),
            samples: sampling::samples(frame),
            cancel,
        }
    }

    fn sample_pixel(
        &self,
        x: u32,
        y: u32,
        mut take: impl FnMut(Option<Seen>),
    ) -> Result<(), Cancelled> {
        let turn = sampling::turn_at(x, y);
        for sample in &self.samples {
            if self.cancel.load(Ordering::Relaxed) {
                return Err(Cancelled);
            }
            take(self.tracer.see(x, y, sample, turn));
        }
        Ok(())
    }
}
