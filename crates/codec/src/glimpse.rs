//! A few rows of a band, shrunk to 8-bit RGB for a preview.

use std::io::Cursor;

use half::f16;
use quatfarm_scene::{Channel, Format, Image, Region};

use crate::{Band, png_file};

impl Band {
    /// `rows` rise, and count from the band's top. A PNG is read no further than the last, so the first alone costs little.
    pub fn glimpse(&self, image: &Image, rows: &[u32], width: u32) -> Option<Vec<Vec<u8>>> {
        let full_width = image.output().width;
        if image.format == Format::Exr {
            let line = |row: &u32| {
                self.data
                    .chunks(image.line_bytes() as usize)
                    .nth(*row as usize)
            };
            return rows
                .iter()
                .map(|row| Some(shrink_exr_line(image, line(row)?, width)))
                .collect();
        }
        let alone = Image {
            scale: 1.0,
            region: Some(Region {
                left: 0,
                top: 0,
                width: full_width,
                height: self.rows.len(),
            }),
            ..image.clone()
        };
        let file = [
            &png_file::start(&alone, &[])[..],
            &self.data,
            &png_file::end(self.adler),
        ]
        .concat();
        let mut reader = png::Decoder::new(Cursor::new(file)).read_info().ok()?;
        let (pixel_bytes, channel_bytes) =
            (image.pixel_bytes() as usize, image.bit_depth as usize / 8);
        let mut shrunk = Vec::new();
        for row in 0..=*rows.last()? {
            let bytes = reader.next_row().ok()??.data();
            if rows.binary_search(&row).is_ok() {
                let level = |x: usize, channel: usize| {
                    f32::from(bytes[x * pixel_bytes + channel * channel_bytes])
                };
                let opacity = |x| {
                    if image.alpha {
                        level(x, 3) / 255.0
                    } else {
                        1.0
                    }
                };
                shrunk.push(shrink(full_width, width, |x, channel| {
                    level(x, channel) * opacity(x)
                }));
            }
        }
        Some(shrunk)
    }
}

fn shrink_exr_line(image: &Image, line: &[u8], width: u32) -> Vec<u8> {
    let full_width = image.output().width;
    let planes = [Channel::Red, Channel::Green, Channel::Blue].map(|wanted| {
        let before = image.channels().take_while(|channel| *channel != wanted);
        let start = before
            .map(|channel| image.channel_bytes(channel) * full_width)
            .sum::<u32>();
        line[line.len() - image.row_bytes() as usize + start as usize..]
            .as_chunks()
            .0
    });
    // A root is near enough to sRGB's curve here.
    shrink(full_width, width, |x, channel| {
        255.0
            * f16::from_le_bytes(planes[channel][x])
                .to_f32()
                .clamp(0.0, 1.0)
                .sqrt()
    })
}

/// Each pixel is the mean of up to four of those that it covers.
fn shrink(full_width: u32, width: u32, level: impl Fn(usize, usize) -> f32) -> Vec<u8> {
    let (full_width, width) = (full_width as usize, width as usize);
    let mean = |index: usize| {
        let columns =
            [1, 3, 5, 7].map(|eighth| (8 * (index / 3) + eighth) * full_width / (8 * width));
        (columns.iter().map(|x| level(*x, index % 3)).sum::<f32>() / 4.0).round() as u8
    };
    (0..3 * width).map(mean).collect()
}

/// An 8-bit RGB picture with no manifest.
pub fn plain_png([width, height]: [u32; 2], rgb: &[u8]) -> Vec<u8> {
    let image = Image {
        width,
        height,
        ..Image::default()
    };
    let band = Band::of_pixels(&image, quatfarm_scene::Rows::new(0, height), rgb);
    [
        png_file::start(&image, &[]),
        band.data,
        png_file::end(band.adler),
    ]
    .concat()
}
