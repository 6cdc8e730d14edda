//! Sums a frame's exposures in linear light, and develops the sum as any other picture.

use glam::{DVec3, UVec2};
use half::{f16, slice::HalfFloatSliceExt};
use quatfarm_scene::{Channel, Exposure, Frame, Rows};

use crate::{
    film::{Film, Sums},
    rules::NO_DEPTH,
};

pub struct Blender<'a> {
    frame: &'a Frame,
    rows: Rows,
    /// For each [`Channel`] that the exposures have, all its pixels.
    planes: [Vec<f32>; Channel::COUNT],
}

impl<'a> Blender<'a> {
    pub fn new(frame: &'a Frame, rows: Rows) -> Self {
        let mut planes: [Vec<f32>; Channel::COUNT] = Default::default();
        for channel in frame.exposures()[0].frame.image.channels() {
            let start = if channel == Channel::Depth {
                NO_DEPTH as f32
            } else {
                0.0
            };
            planes[channel as usize] =
                vec![start; (frame.image.output().width * rows.len()) as usize];
        }
        Self {
            frame,
            rows,
            planes,
        }
    }

    /// `lines` are the exposure's, as an EXR has them.
    pub fn add(&mut self, exposure: &Exposure, lines: &[u8]) {
        let image = &exposure.frame.image;
        let width = image.output().width as usize;
        let (mut halves, mut values) = (vec![f16::ZERO; width], vec![0.0; width]);
        for (row, line) in lines.chunks(image.line_bytes() as usize).enumerate() {
            let mut rest = &line[line.len() - image.row_bytes() as usize..];
            for channel in image.channels() {
                let sums = &mut self.planes[channel as usize][row * width..][..width];
                let bytes = rest
                    .split_off(..width * image.channel_bytes(channel) as usize)
                    .expect("a line has all its channels");
                if channel == Channel::Depth {
                    for (nearest, depth) in sums.iter_mut().zip(bytes.as_chunks().0) {
                        *nearest = nearest.min(f32::from_le_bytes(*depth));
                    }
                } else {
                    for (half, bytes) in halves.iter_mut().zip(bytes.as_chunks().0) {
                        *half = f16::from_le_bytes(*bytes);
                    }
                    halves.convert_to_f32_slice(&mut values);
                    for (sum, value) in sums.iter_mut().zip(&values) {
                        *sum += exposure.weight as f32 * value;
                    }
                }
            }
        }
    }

    /// Each pixel's channels as the file has them.
    pub fn develop(&self) -> Vec<u8> {
        let (mut film, output) = (Film::new(self.frame), self.frame.image.output());
        film.is_streaked = self.frame.blend().is_some_and(|blend| blend.is_blurred());
        let (background, mut pixels) = (
            film.flat_background(),
            vec![0; self.planes[0].len() * film.pixel_bytes],
        );
        for (index, out) in (0..).zip(pixels.chunks_mut(film.pixel_bytes)) {
            let value = |channel: usize| {
                self.planes[channel]
                    .get(index as usize)
                    .copied()
                    .map(f64::from)
            };
            let vector = |first: Channel| {
                DVec3::from([0, 1, 2].map(|part| value(first as usize + part).unwrap_or(0.0)))
            };
            let sums = Sums {
                color: vector(Channel::Red) / film.gain,
                normal: vector(Channel::NormalX),
                albedo: vector(Channel::AlbedoRed),
                hits: value(Channel::Alpha as usize).unwrap_or(1.0),
                depth: value(Channel::Depth as usize).unwrap_or(NO_DEPTH),
            };
            if let Some(background) = background.as_ref().filter(|_| sums.hits == 0.0) {
                out.copy_from_slice(background);
            } else {
                let place = UVec2::new(
                    output.left + index % output.width,
                    output.top + self.rows.start + index / output.width,
                );
                let values = film.develop(place.into(), &sums, 1);
                film.store(|channel| values[channel as usize], out);
            }
        }
        pixels
    }
}
