//! The camera's moves around the solid, in which it never ends.

use anyhow::{Context, bail};
use glam::{DQuat, DVec2, DVec3};
use quatfarm_scene::{Camera, Frame, Orbit, Scene};

use crate::{
    probe::{Eye, Probe, lattice},
    view::View,
};

const STEEPEST: f64 = 89.5;
/// The camera keeps this share of its distance clear around it.
const ELBOW_ROOM: f64 = 0.004;
/// Once the surface is this much nearer than the target, a zoom aims at it, so that later drags suit its scale.
const NEAR_SURFACE: f64 = 0.4;
const FIT_MARGIN: f64 = 1.1;

/// A frame, both as it is seen and as it is written.
pub struct Stage {
    pub frame: Frame,
    pub eye: Eye,
    pub probe: Probe,
    pub written: Scene,
    /// Undoes a turntable's turn.
    unturn: DQuat,
}

impl Stage {
    pub fn new(view: &View) -> anyhow::Result<Self> {
        let film = view.film()?;
        let (frame, written) = (film.frame(view.frame)?, view.written(&film));
        let mut placed = written.camera.clone();
        placed.place();
        let attitude = |camera: &Camera| {
            let [right, up, back] = camera.axes();
            DQuat::from_rotation_axes(right, up, back)
        };
        let unturn = attitude(&placed) * attitude(&frame.camera).inverse();
        Ok(Self {
            eye: Eye::of(&frame),
            probe: Probe::new(&frame.fractal),
            frame,
            written,
            unturn,
        })
    }

    pub fn with_iterations(&self, iterations: u32) -> Self {
        let mut written = self.written.clone();
        written.fractal.iterations = iterations;
        Self {
            probe: Probe::new(&written.fractal),
            written,
            frame: self.frame.clone(),
            ..*self
        }
    }

    pub fn target(&self) -> DVec3 {
        self.frame.camera.look_at.into()
    }

    pub fn surface_at(&self, point: [f64; 2]) -> anyhow::Result<DVec3> {
        self.eye
            .hit(&self.probe, point.into())
            .context("There is no surface there.")
    }

    /// The written scene with its camera at `position`, or as much further back as it needs to be clear.
    pub fn moved(&self, position: DVec3, target: DVec3) -> anyhow::Result<Scene> {
        let (probe, offset) = (&self.probe, position - target);
        let mut offsets = (0..200).map(|step| offset * 1.06f64.powi(step));
        let offset = offsets
            .find(|offset| probe.room(target + *offset) > ELBOW_ROOM * offset.length())
            .context("There is no room there.")?;

        // Short numbers, to a millionth of the view.
        let unit = 10f64.powf(6.0 - (offset.length() * self.eye.size.y).log10().ceil());
        let tidy = |vector: DVec3| (vector * unit).round() / unit + 0.0;
        let mut scene = self.written.clone();
        let camera = &mut scene.camera;
        let (pole, position) = (camera.pole(), tidy(target + self.unturn * offset));
        camera.look_at = tidy(target).into();
        match camera.orbit {
            None => camera.position = position.into(),
            Some(before) => {
                let new = Orbit::of(
                    &Camera {
                        position: (DVec3::from(camera.look_at) + self.unturn * offset).into(),
                        ..camera.clone()
                    },
                    pole,
                );
                let degrees = |angle: f64| (angle * 1e3).round() / 1e3 + 0.0;
                camera.orbit = Some(Orbit {
                    azimuth: degrees(
                        new.azimuth + 360.0 * ((before.azimuth - new.azimuth) / 360.0).round(),
                    ),
                    elevation: degrees(new.elevation),
                    distance: tidy(DVec3::X * new.distance).x,
                    roll: before.roll,
                });
            }
        }
        Ok(scene)
    }

    pub fn orbit(&self, across: f64, up: f64) -> anyhow::Result<Scene> {
        let (pole, offset) = (
            self.unturn.inverse() * self.written.camera.pole(),
            self.eye.view.origin - self.target(),
        );
        let elevation = 90.0 - offset.angle_between(pole).to_degrees();
        let rise = (elevation + up).clamp(-STEEPEST, STEEPEST) - elevation;
        let level_axis = offset.cross(pole).normalize_or(-self.eye.view.right);
        let turn = DQuat::from_axis_angle(pole, across.to_radians())
            * DQuat::from_axis_angle(level_axis, rise.to_radians());
        self.moved(self.target() + turn * offset, self.target())
    }

    pub fn zoom(&self, factor: f64) -> anyhow::Result<Scene> {
        let (origin, forward) = (self.eye.view.origin, self.eye.view.forward);
        let distance = origin.distance(self.target());
        let surface = self
            .eye
            .hit(&self.probe, DVec2::splat(0.5))
            .map_or(distance, |hit| origin.distance(hit).min(distance));
        if factor >= 1.0 {
            return self.moved(self.target() - forward * distance * factor, self.target());
        }
        let target = if surface * factor < NEAR_SURFACE * distance {
            origin + forward * surface
        } else {
            self.target()
        };
        self.moved(origin + forward * surface * (1.0 - factor), target)
    }

    pub fn fit(&self) -> anyhow::Result<Scene> {
        let quatfarm_scene::View {
            right, up, forward, ..
        } = self.eye.view;
        let sides = [
            (right, up, forward),
            (up, forward, right),
            (forward, right, up),
        ];
        let rays = sides.into_iter().flat_map(|(a, b, along)| {
            lattice(40).flat_map(move |point| {
                [along, -along].map(|along| {
                    (
                        4.0 * (a * (point.x - 0.5) + b * (point.y - 0.5)) - 3.0 * along,
                        along,
                    )
                })
            })
        });
        let points: Vec<_> = rays
            .filter_map(|(origin, direction)| self.probe.march(origin, direction, 0.004))
            .collect();
        if points.is_empty() {
            bail!("This slice of the set is empty. Try fewer iterations, or a slice nearer 0.");
        }
        let middle = |axis: DVec3| {
            let along = points.iter().map(|point| point.dot(axis));
            axis * (along.clone().fold(f64::MAX, f64::min) + along.fold(f64::MIN, f64::max)) / 2.0
        };
        let target = middle(right) + middle(up) + middle(forward);
        let needed = |point: &DVec3| {
            let from = *point - target;
            (DVec2::new(from.dot(right), from.dot(up)).abs() * 2.0 * FIT_MARGIN / self.eye.size)
                .max_element()
                - from.dot(forward)
        };
        self.moved(
            target - forward * points.iter().map(needed).fold(0.0, f64::max),
            target,
        )
    }
}

/// To four digits.
pub fn significant(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}
