//! All that one render draws: a still, or the frames of an animation.
//!
//! The farm sees a film as a *reel*: the frames that it renders, stacked into one tall run of rows.

use std::{ops::RangeInclusive, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Animation, Backend, Frame, Precision, Rows, Scene, ValidationError,
    animation::{Motion, usual_fps},
    hash, row_cost, tiles,
};

/// A film must fit in one NATS message.
const MOST_ANIMATION_BYTES: usize = 512 << 10;

/// Cheap to clone. Only its first frame is known to be valid until [`Film::survey`] has passed, and
/// that frame stands for the cost of all until [`Film::adopt`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Source", into = "Source")]
pub struct Film {
    first: Frame,
    moving: Option<Arc<Moving>>,
    work: Work,
}

/// The frames' [`row_cost`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Work {
    mean: f64,
    /// The part of the mean that needs 64-bit floats.
    in_f64: f64,
    most: u64,
}

impl Work {
    fn add(&mut self, frame: &Frame, frames: u32) {
        let cost = row_cost(frame);
        let share = cost as f64 / f64::from(frames);
        self.mean += share;
        self.most = self.most.max(cost);
        if frame.precision() == Precision::Double {
            self.in_f64 += share;
        }
    }
}

#[derive(Debug, PartialEq)]
struct Moving {
    scene: Scene,
    animation: Animation,
    motion: Motion,
    /// Kept, since every frame's path needs it.
    hash: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    scene: Scene,
    animation: Option<Animation>,
}

/// What checking every frame found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survey {
    pub frames_in_f64: u32,
    first_in_f64: Option<u32>,
    first_jump: Option<u32>,
    of_a_still: bool,
    work: Work,
}

impl Survey {
    pub fn warning(self) -> Option<String> {
        let advice = "animation.interpolation: flight moves it evenly";
        self.first_jump
            .map(|number| format!("the camera jumps at frame {number}; {advice}"))
    }

    pub fn check_backend(self, backend: Backend) -> Result<Self, ValidationError> {
        let Some(number) = self.first_in_f64.filter(|_| backend == Backend::Gpu) else {
            return Ok(self);
        };
        let what = if self.of_a_still {
            "this view".into()
        } else {
            format!("frame {number}")
        };
        let why = "is too fine for a GPU's 32-bit numbers, so it is traced in 64 bits on CPUs; use Any or CPU";
        Err(ValidationError::of(
            "spec.scheduling.backend",
            format!("cannot be GPU: {what} {why}"),
        ))
    }
}

impl Film {
    pub fn new(mut scene: Scene, animation: Option<Animation>) -> Result<Self, ValidationError> {
        scene.settle(animation.as_ref())?;
        let Some(animation) = animation else {
            return Frame::new(scene).map(Self::from);
        };
        let last_frame = animation.frames.saturating_sub(1);
        let [first, last] = animation.range.unwrap_or([0, last_frame]);
        if first > last || last > last_frame {
            let message =
                format!("must be [first, last], within the film's frames 0 to {last_frame}");
            return Err(ValidationError::of("spec.animation.range", message));
        }
        if (last - first + 1)
            .checked_mul(scene.image.output().height)
            .is_none_or(|rows| rows == u32::MAX)
        {
            let message = "frames times image.height must be below 4294967295; render it in parts with animation.range";
            return Err(ValidationError::of("spec.animation.frames", message));
        }
        if serde_json::json!(animation).to_string().len() > MOST_ANIMATION_BYTES {
            return Err(ValidationError::of(
                "spec.animation.keyframes",
                "may take at most 512 KiB as JSON",
            ));
        }
        let motion = Motion::new(&scene, &animation)?;
        let moving = Moving {
            hash: hash::of_film(&scene, &animation, &motion),
            motion,
            scene,
            animation,
        };
        let still = Self::from(moving.frame(first)?);
        Ok(Self {
            moving: Some(Arc::new(moving)),
            ..still
        })
    }

    pub fn is_still(&self) -> bool {
        self.moving.is_none()
    }

    /// All frames share its size and its format.
    pub fn first(&self) -> &Frame {
        &self.first
    }

    /// The frames to render. A still is frame 0.
    pub fn numbers(&self) -> RangeInclusive<u32> {
        let animation = self.moving.as_ref().map(|moving| &moving.animation);
        let [first, last] = animation.map_or([0, 0], |animation| {
            animation.range.unwrap_or([0, animation.frames - 1])
        });
        first..=last
    }

    pub fn fps(&self) -> f64 {
        self.moving
            .as_ref()
            .map_or_else(usual_fps, |moving| moving.animation.fps)
    }

    pub fn count(&self) -> u32 {
        self.numbers().end() - self.numbers().start() + 1
    }

    /// Any frame of the film, in the range or not.
    pub fn frame(&self, number: u32) -> Result<Frame, ValidationError> {
        match &self.moving {
            Some(moving) if number < moving.animation.frames => moving.frame(number),
            None if number == 0 => Ok(self.first.clone()),
            _ => Err(ValidationError::of(
                "spec.animation.frames",
                format!("there is no frame {number}"),
            )),
        }
    }

    /// A frame's values in the terms that its manifest uses: with any orbit, with lights that follow, and unturned.
    pub fn keyed_scene(&self, number: u32) -> Option<Scene> {
        let moving = self.moving.as_ref()?;
        let mut scene = moving.motion.keyed_at(&moving.animation, number);
        if moving.scene.camera.orbit.is_none() && scene.camera.orbit.is_some() {
            let (pole, is_level) = (
                scene.camera.up,
                scene
                    .camera
                    .orbit
                    .is_some_and(|orbit| orbit.roll.abs() < 1e-6),
            );
            scene.camera.place();
            scene.camera.up = if is_level { pole } else { scene.camera.up };
        }
        Some(scene)
    }

    /// Checks every frame to render. For a long film that takes seconds.
    pub fn survey(&self) -> Result<Survey, ValidationError> {
        let mut survey = Survey {
            frames_in_f64: 0,
            first_in_f64: None,
            first_jump: None,
            of_a_still: self.is_still(),
            work: Work::default(),
        };
        let mut last_camera = None;
        for number in self.numbers() {
            let frame = self.frame(number)?;
            if let Some((moving, last)) = self
                .moving
                .as_ref()
                .zip(last_camera.replace(frame.camera.clone()))
                && survey.first_jump.is_none()
                && moving
                    .motion
                    .jumps(&moving.animation, number, [&last, &frame.camera])
            {
                survey.first_jump = Some(number);
            }
            survey.work.add(&frame, self.count());
            if frame.precision() == Precision::Double {
                survey.frames_in_f64 += 1;
                survey.first_in_f64.get_or_insert(number);
            }
        }
        Ok(survey)
    }

    /// From now on, its cost and its tiles follow all its frames.
    pub fn adopt(&mut self, survey: Survey) {
        self.work = survey.work;
    }

    /// A spec that draws all of it, whatever its range.
    pub fn spec(&self) -> serde_json::Value {
        let Source { scene, animation } = self.clone().into();
        let mut spec = serde_json::json!(scene);
        if let Some(animation) = animation {
            spec["animation"] = serde_json::json!(Animation {
                range: None,
                ..animation
            });
        }
        spec
    }

    /// Sixteen hex digits that name the still, or the whole film whatever its range.
    pub fn hash(&self) -> String {
        match &self.moving {
            Some(moving) => moving.hash.clone(),
            None => self.first.hash(),
        }
    }

    pub fn reel(&self) -> Rows {
        Rows::new(0, self.count() * self.first.rows().len())
    }

    /// A frame's rows on the reel.
    pub fn rows_of(&self, number: u32) -> Rows {
        let start = (number - self.numbers().start()) * self.first.rows().len();
        Rows::new(start, start + self.first.rows().len())
    }

    /// The frame that holds this row of the reel.
    pub fn number_at(&self, row: u32) -> u32 {
        self.numbers().start() + row / self.first.rows().len()
    }

    pub fn describe(&self, rows: Rows) -> String {
        let number = self.number_at(rows.start);
        let within = rows.shifted_up(self.rows_of(number).start);
        if self.is_still() {
            within.to_string()
        } else {
            format!("{within} of frame {number}")
        }
    }

    /// These rows of the reel, cut at each frame's end and as [`Frame::tiles`].
    pub fn tiles(&self, rows: Rows, tile_rows: u32) -> impl Iterator<Item = Rows> + use<> {
        let (first, height) = (self.first.clone(), self.first.rows().len());
        rows.tiles(height).flat_map(move |part| {
            let top = part.start - part.start % height;
            (first.tiles(part.shifted_up(top), tile_rows)).map(move |tile| tile.shifted_down(top))
        })
    }

    /// As [`crate::tile_rows`], planned for the whole film.
    pub fn tile_rows(&self, requested: Option<u32>) -> u32 {
        tiles::rows_for(&self.first, self.cost(), self.work.most, requested)
    }

    pub fn tile_count(&self, tile_rows: u32) -> u32 {
        self.count()
            * (self.first.tile_lead(tile_rows) + self.first.rows().len()).div_ceil(tile_rows)
    }

    /// The estimated work, in the unit of [`row_cost`].
    pub fn cost(&self) -> f64 {
        self.work.mean * f64::from(self.reel().len())
    }

    /// The share of the cost that needs 64-bit floats.
    pub fn share_in_f64(&self) -> f64 {
        self.work.in_f64 / self.work.mean
    }
}

impl Moving {
    fn frame(&self, number: u32) -> Result<Frame, ValidationError> {
        let scene = self.motion.scene_at(&self.animation, number);
        let blend = self.motion.blend_at(&self.animation, number, &scene);
        Frame::blended(scene, blend).map_err(|mut refusal| {
            for problem in &mut refusal.0 {
                problem.message = format!("in frame {number}: {}", problem.message);
            }
            refusal
        })
    }
}

impl From<Frame> for Film {
    fn from(first: Frame) -> Self {
        let mut work = Work::default();
        work.add(&first, 1);
        Self {
            first,
            moving: None,
            work,
        }
    }
}

impl TryFrom<Source> for Film {
    type Error = ValidationError;

    fn try_from(source: Source) -> Result<Self, ValidationError> {
        Self::new(source.scene, source.animation)
    }
}

impl From<Film> for Source {
    fn from(film: Film) -> Self {
        match film.moving {
            Some(moving) => Self {
                scene: moving.scene.clone(),
                animation: Some(moving.animation.clone()),
            },
            None => Self {
                scene: Scene::clone(&film.first),
                animation: None,
            },
        }
    }
}
