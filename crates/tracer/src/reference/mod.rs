//! The picture's definition as plain code: one ray at a time, whole quaternions, 64-bit floats, and
//! every sample of every pixel. The fast tracers are tested against it.

mod lights;
mod material;
mod orbit;
mod paths;
mod ray;

use std::sync::atomic::AtomicBool;

use glam::UVec2;
use quatfarm_scene::{Frame, Rows};

use self::ray::Tracer;
use crate::{
    TraceError, Traced,
    film::{Film, Sums},
    patch,
};

const PATCH: [u32; 2] = [64, 1];

/// Traces `rows` of the file on the current thread pool.
pub fn trace(frame: &Frame, rows: Rows, cancel: &AtomicBool) -> Result<Traced, TraceError> {
    let film = Film::new(frame);
    let sharp = Vec::from_iter(
        (frame.sharp_frames()).map(|sharp| (sharp, Tracer::new(sharp, cancel), Film::new(sharp))),
    );
    patch::trace_all(frame, rows, PATCH, |patch| {
        let mut hit = false;
        for (y, line) in (patch.top..).zip(patch.lines) {
            for (x, out) in (patch.left..).zip(line.chunks_mut(film.pixel_bytes)) {
                let place = UVec2::new(x, y).into();
                let mut develop = |(sharp, tracer, film): &(&Frame, Tracer, Film)| {
                    let mut sums = Sums::NOTHING;
                    for sample in 0..sharp.sight_rays() {
                        tracer.add_sample([x, y], sample, &mut sums)?;
                    }
                    hit |= sums.hits > 0.0;
                    Ok(film.develop(place, &sums, sharp.sight_rays()))
                };
                let values = if frame.blend().is_some() {
                    let mut total = Sums::NOTHING;
                    for (exposure, sharp) in frame.exposures().iter().zip(&sharp) {
                        total.expose(develop(sharp)?, exposure.weight);
                    }
                    film.develop(place, &total, 1)
                } else {
                    develop(&sharp[0])?
                };
                film.store(|channel| values[channel as usize], out);
            }
        }
        Ok(hit)
    })
}
