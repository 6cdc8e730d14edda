//! A small copy of a render under way, from the rows that workers sent.
//!
//! A band's first row can be read alone, and a large picture has a band for about every row of its preview. So
//! the cost does not grow with the picture. Of a film it shows one frame at a time, as many as its budget allows.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use base64::prelude::*;
use quatfarm_codec::{Band, plain_png};
use quatfarm_protocol::Preview;
use quatfarm_scene::{Film, RowSet, Rows};

/// Its PNG then fits in a message, even if it is all noise.
const LONGEST_SIDE: u32 = 480;
/// Of one core, for all of a stitcher's previews together.
const TIME_SHARE: f64 = 0.01;
/// Past this much unspent time, no more is saved up.
const MOST_CREDIT_SECONDS: f64 = 0.03;
/// With this much overspent, not even first rows are read.
const MOST_DEBT_SECONDS: f64 = 0.3;
const FRAME_EVERY: Duration = Duration::from_millis(500);

pub struct Budget(Mutex<(f64, Instant)>);

impl Default for Budget {
    fn default() -> Self {
        Self(Mutex::new((MOST_CREDIT_SECONDS, Instant::now())))
    }
}

impl Budget {
    /// Returns the seconds that are left.
    fn spend(&self, time: Duration) -> f64 {
        let (credit, counted) = &mut *self.0.lock().expect("it cannot panic");
        let earned = TIME_SHARE
            * std::mem::replace(counted, Instant::now())
                .elapsed()
                .as_secs_f64();
        *credit = (*credit + earned).min(MOST_CREDIT_SECONDS) - time.as_secs_f64();
        *credit
    }
}

pub struct Sketch {
    film: Film,
    size: [u32; 2],
    frame: u32,
    begun: Instant,
    /// Each row's letter, as in [`Preview`], and its pixels if it has any. They stay until the next frame's replace them.
    rows: Vec<(char, Vec<u8>)>,
    /// Of the present frame.
    seen: RowSet,
}

impl Sketch {
    pub fn new(film: &Film) -> Self {
        let output = film.first().image.output();
        let longest = output.width.max(output.height).max(LONGEST_SIDE);
        let size = [output.width, output.height].map(|side| (side * LONGEST_SIDE / longest).max(1));
        Self {
            film: film.clone(),
            size,
            frame: *film.numbers().start(),
            begun: Instant::now(),
            rows: vec![(' ', Vec::new()); size[1] as usize],
            seen: RowSet::default(),
        }
    }

    /// The preview's rows that show some of these rows of the reel, each with the one that it shows.
    fn shown(&self, rows: Rows) -> impl Iterator<Item = (usize, u32)> + use<> {
        let (frame, count) = (self.film.rows_of(self.frame), self.size[1]);
        let row_at = move |index: u32| frame.start + (2 * index + 1) * frame.len() / (2 * count);
        let all = (0..count).map(move |index| (index as usize, row_at(index)));
        all.filter(move |(_, row)| (rows.start..rows.end).contains(row))
    }

    /// `done` is what the stitcher has, with or without having seen it.
    pub fn note_done(&mut self, done: &RowSet) {
        for (index, row) in self.shown(self.film.rows_of(self.frame)) {
            let row = Rows::new(row, row + 1);
            if done.covers(row) && self.rows[index].0 == ' ' {
                self.rows[index].0 = 'e';
            }
        }
    }

    /// `done` does not hold the band yet.
    pub fn add(&mut self, band: &Band, from_a_gpu: bool, done: &RowSet, budget: &Budget) {
        let (number, credit) = (
            self.film.number_at(band.rows.start),
            budget.spend(Duration::ZERO),
        );
        if number != self.frame {
            let is_over = done.covers(self.film.rows_of(self.frame));
            let is_due = self.begun.elapsed() > FRAME_EVERY && credit > MOST_CREDIT_SECONDS / 2.0
                || self.seen.is_empty();
            if !is_over || !is_due || done.overlaps(self.film.rows_of(number)) {
                return;
            }
            (self.frame, self.begun, self.seen) = (number, Instant::now(), RowSet::default());
        }
        // A frame may run into debt, since the next one waits until that is repaid.
        let floor = if self.film.is_still() {
            0.0
        } else {
            -MOST_DEBT_SECONDS / 3.0
        };
        self.seen.insert(band.rows);
        let (start, shown) = (Instant::now(), Vec::from_iter(self.shown(band.rows)));
        let wanted = match shown.len() {
            0 => return,
            _ if credit < -MOST_DEBT_SECONDS => Vec::new(),
            2.. if credit > floor => shown.iter().map(|(_, row)| row - band.rows.start).collect(),
            _ => vec![0],
        };
        let glimpsed = (!wanted.is_empty())
            .then(|| band.glimpse(&self.film.first().image, &wanted, self.size[0]));
        let pixels = glimpsed
            .flatten()
            .unwrap_or_default()
            .into_iter()
            .cycle()
            .map(Some)
            .chain(std::iter::repeat(None));
        for ((index, _), pixels) in shown.into_iter().zip(pixels) {
            let (source, row) = &mut self.rows[index];
            *source = if from_a_gpu { 'g' } else { 'c' };
            *row = pixels.unwrap_or_else(|| std::mem::take(row));
        }
        budget.spend(start.elapsed());
    }

    pub fn preview(&self) -> Preview {
        let row_bytes = 3 * self.size[0] as usize;
        let mut rgb = vec![0; row_bytes * self.rows.len()];
        for (out, (_, pixels)) in rgb.chunks_mut(row_bytes).zip(&self.rows) {
            out[..pixels.len()].copy_from_slice(pixels);
        }
        Preview {
            frame: self.frame,
            sources: self.rows.iter().map(|(source, _)| *source).collect(),
            png: BASE64_STANDARD.encode(plain_png(self.size, &rgb)),
        }
    }
}

#[cfg(test)]
mod tests {
    use quatfarm_scene::Render;
    use serde_json::{Value, json};

    use super::*;

    fn film(image: Value, animation: Value) -> Film {
        let spec = json!({"fractal": {"c": [0, 0, 0, 0]}, "image": image, "animation": animation});
        Render::from_spec(spec).unwrap().film
    }

    fn pixels(sketch: &Sketch) -> Vec<u8> {
        quatfarm_codec::decode(&BASE64_STANDARD.decode(sketch.preview().png).unwrap()).unwrap()
    }

    fn band(film: &Film, rows: Rows, pixel: impl Fn(u32) -> Vec<u8>) -> Band {
        let image = &film.first().image;
        let bytes = (rows.start..rows.end).flat_map(|row| pixel(row).repeat(image.width as usize));
        Band::of_pixels(image, rows, &Vec::from_iter(bytes))
    }

    #[test]
    fn it_shows_the_rows_that_came_in_any_format_and_who_traced_them() {
        type Pixel = fn(u8) -> Vec<u8>;
        let formats: [(Value, Pixel); 3] = [
            (json!({}), |level| vec![level, 0, 255]),
            (json!({"bitDepth": 16, "alpha": true}), |level| {
                vec![level, 9, 0, 9, 255, 9, 255, 255]
            }),
            // Blue, green and red, as halves: 1, 0, and 0 or 1/4.
            (json!({"format": "exr"}), |level| {
                vec![0, 0x3c, 0, 0, 0, if level == 0 { 0 } else { 0x34 }]
            }),
        ];
        for (mut image, pixel) in formats {
            (image["width"], image["height"]) = (960.into(), 16.into());
            let (film, budget) = (film(image, Value::Null), Budget::default());
            let mut sketch = Sketch::new(&film);
            sketch.note_done(&RowSet::from_iter([Rows::new(0, 2)]));
            for (rows, gpu) in [(Rows::new(4, 8), true), (Rows::new(12, 16), false)] {
                let band = band(&film, rows, |row| pixel(if row % 4 < 2 { 0 } else { 128 }));
                sketch.add(&band, gpu, &RowSet::default(), &budget);
            }
            assert_eq!(sketch.preview().sources, "e gg  cc");
            let first_pixels =
                Vec::from_iter(pixels(&sketch).chunks(3 * 480).map(|row| row[..3].to_vec()));
            assert_eq!(first_pixels[1..4], [[0, 0, 0], [0, 0, 255], [128, 0, 255]]);
        }
    }

    #[test]
    fn a_gigapixel_picture_has_a_small_one_and_a_spent_budget_reads_only_first_rows() {
        let (film, budget) = (
            film(json!({"width": 4000, "height": 131_072}), Value::Null),
            Budget::default(),
        );
        let mut sketch = Sketch::new(&film);
        budget.spend(Duration::from_secs_f64(1.9 * MOST_CREDIT_SECONDS));
        let band = band(&film, Rows::new(0, 600), |row| {
            vec![if row == 0 { 200 } else { 7 }; 3]
        });
        budget.0.lock().unwrap().1 = Instant::now();
        sketch.add(&band, false, &RowSet::default(), &budget);
        assert_eq!(sketch.size, [14, 480]);
        assert_eq!(
            pixels(&sketch)[..3 * 14 * 3],
            [[200; 42], [200; 42], [0; 42]].concat()
        );
    }

    #[test]
    fn a_film_moves_on_to_a_fresh_frame_once_the_shown_one_is_whole() {
        let (film, budget) = (
            film(json!({"width": 2, "height": 2}), json!({"frames": 4})),
            Budget::default(),
        );
        let (mut sketch, mut done) = (Sketch::new(&film), RowSet::default());
        let shown = [0, 2, 1, 3, 4, 5].map(|row| {
            sketch.begun -= 2 * FRAME_EVERY;
            let band = band(&film, Rows::new(row, row + 1), |row| vec![row as u8; 3]);
            sketch.add(&band, false, &done, &budget);
            done.insert(band.rows);
            sketch.preview().frame
        });
        assert_eq!(shown, [0, 0, 0, 0, 2, 2]);
        assert_eq!(pixels(&sketch), [[4; 6], [5; 6]].concat());
    }
}
