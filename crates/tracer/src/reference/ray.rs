//! One sample, from the lens to its colour.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::{DMat3, DVec2, DVec3, UVec2};
use quatfarm_scene::{Fractal, Frame, Gap, Light, Solid, View};

use super::orbit;
use crate::{
    TraceError,
    film::Sums,
    lighting::Lighting,
    prepared::Probing,
    rules::{
        DISC_UP, FOOT, HIT_HEIGHT, LEAN, LIFT, LONGEST_REACH, OPEN_SLOPE, PROBE_SPACING, PROBES,
    },
    sampling::{self, Dice, Sampling},
};

/// Plain sphere tracing takes far more steps than the fast tracers do.
const MOST_STEPS: u32 = 10_000_000;

pub struct Tracer<'a> {
    pub(super) frame: &'a Frame,
    cancel: &'a AtomicBool,
    pub(super) solid: Solid,
    pub(super) view: View,
    lighting: Option<Lighting>,
    sampling: Sampling,
    occlusion: Option<Probing>,
    gap: Gap,
    trust: f64,
    tolerance_per_distance: f64,
}

pub(super) struct Hit {
    pub point: DVec3,
    pub tolerance: f64,
    /// The normal of the cut, if the point is on one.
    face: Option<DVec3>,
}

/// Where one sample met the solid.
struct Surface {
    point: DVec3,
    normal: DVec3,
    tolerance: f64,
    dice: Dice,
    sample: u32,
}

impl<'a> Tracer<'a> {
    pub fn new(frame: &'a Frame, cancel: &'a AtomicBool) -> Self {
        let solid = frame.fractal.solid();
        Self {
            frame,
            cancel,
            gap: solid.gap(),
            trust: solid.trust(),
            solid,
            view: frame.view(),
            lighting: Lighting::new(frame, DMat3::IDENTITY),
            sampling: Sampling::new(frame),
            occlusion: Probing::new(frame),
            tolerance_per_distance: frame.tolerance_per_distance(),
        }
    }

    pub fn add_sample(
        &self,
        pixel: [u32; 2],
        sample: u32,
        sums: &mut Sums,
    ) -> Result<(), TraceError> {
        if self.cancel.load(Ordering::Relaxed) {
            return Err(TraceError::Cancelled);
        }
        let dice = Dice::at(pixel, self.frame.moment().number);
        let (origin, direction) = self.camera_ray(pixel, dice, sample);
        let hit = self.march(
            origin,
            direction,
            f64::INFINITY,
            [0.0, self.tolerance_per_distance],
        )?;
        if let Some(lighting) = &self.lighting {
            return self.add_path(lighting, [origin, direction], hit, (dice, sample), sums);
        }
        let Some(hit) = hit else {
            return Ok(());
        };
        let gradient = || orbit::gradient(&self.frame.fractal, &self.solid, hit.point);
        let surface = Surface {
            point: hit.point,
            normal: (hit.face).unwrap_or_else(|| gradient().normalize_or(-direction)),
            tolerance: hit.tolerance,
            dice,
            sample,
        };
        // Nothing stands above a cut's face.
        let probing = self.occlusion.filter(|_| hit.face.is_none());
        let openness = probing.map_or(1.0, |probing| self.openness(&surface, probing));
        let material = &self.frame.material;
        let color = match &material.palette {
            Some(palette) => orbit::color(&self.solid, palette, surface.point),
            None => material.color.into(),
        };
        sums.color += self.shade(&surface, color, direction)? * openness;
        sums.albedo += color;
        sums.normal += surface.normal;
        sums.hits += 1.0;
        sums.depth = (sums.depth).min((hit.point - self.view.origin).dot(self.view.forward));
        Ok(())
    }

    fn camera_ray(&self, pixel: [u32; 2], dice: Dice, sample: u32) -> (DVec3, DVec3) {
        let view = &self.view;
        let middle = UVec2::from(self.frame.image.size()).as_dvec2() / 2.0;
        let spot = UVec2::from(pixel).as_dvec2() + 0.5 + self.sampling.offset(sample) - middle;
        let pinhole = view.forward + (view.right * spot.x - view.up * spot.y) * view.pixel;
        let on_lens = dice.in_disc(sample, sampling::LENS) * view.aperture;
        let aside = view.right * on_lens.x + view.up * on_lens.y;
        let direction = (pinhole - aside / view.focus).normalize();
        (view.origin + aside, direction)
    }

    /// Sphere tracing, within `reach` of the ray's origin, within the sphere that bounds the solid,
    /// and within what the cuts keep. The tolerance grows along the way.
    pub(super) fn march(
        &self,
        origin: DVec3,
        direction: DVec3,
        reach: f64,
        [first_tolerance, widening]: [f64; 2],
    ) -> Result<Option<Hit>, TraceError> {
        // Positions count from the ray's closest approach, which keeps a far camera's digits.
        let to_middle = -origin.dot(direction);
        let middle = origin + direction * to_middle;
        let half_chord_squared = 4.0 - self.frame.fractal.slice.powi(2) - middle.length_squared();
        if half_chord_squared <= 0.0 {
            return Ok(None);
        }
        let half_chord = half_chord_squared.sqrt();
        let mut along = (-half_chord).max(-to_middle);
        let mut end = half_chord.min(reach - to_middle);
        let mut face = None;
        for &(normal, offset) in &self.solid.cuts {
            let (beyond, rate) = (normal.dot(middle) - offset, normal.dot(direction));
            if rate == 0.0 && beyond > 0.0 {
                return Ok(None);
            } else if rate > 0.0 {
                end = end.min(-beyond / rate);
            } else if rate < 0.0 && -beyond / rate > along {
                (along, face) = (-beyond / rate, Some(normal));
            }
        }
        let tolerance_at = |along: f64| first_tolerance + (to_middle + along) * widening;
        let clearance = self.solid.clearance(middle + direction * along);
        let mut step = clearance.max(tolerance_at(along));
        for _ in 0..MOST_STEPS {
            if along > end {
                return Ok(None);
            }
            let (point, tolerance) = (middle + direction * along, tolerance_at(along));
            let distance = self.solid.safe_distance(point, self.gap);
            if distance < tolerance {
                return Ok(Some(Hit {
                    point,
                    tolerance,
                    face,
                }));
            }
            // Steps grow slowly, because the estimate also soars around every preimage of 0.
            step = (distance * self.trust)
                .min(1.5 * step)
                .min(Fractal::LONGEST_STEP);
            (along, face) = (along + step, None);
        }
        Err(TraceError::TooManySteps(MOST_STEPS))
    }

    /// Phong's model.
    fn shade(
        &self,
        surface: &Surface,
        color: DVec3,
        direction: DVec3,
    ) -> Result<DVec3, TraceError> {
        let (material, normal) = (&self.frame.material, surface.normal);
        let mut sum = color * material.ambient;
        for light in &self.frame.lights {
            let to_light = (DVec3::from(light.position) - surface.point).normalize_or_zero();
            let facing = normal.dot(to_light);
            if facing <= 0.0 {
                continue;
            }
            let mirrored = direction.reflect(normal).dot(to_light);
            let highlight = material.specular * mirrored.max(0.0).powf(material.shininess);
            let reflected = color * material.diffuse * facing + highlight;
            let seen = self.share_seen(surface, light)?;
            sum += DVec3::from(light.color) * light.intensity * reflected * seen;
        }
        Ok(sum)
    }

    /// Shadow rays. A light is a disc that faces the surface.
    fn share_seen(&self, surface: &Surface, light: &Light) -> Result<f64, TraceError> {
        let rays = self.frame.shadow_rays(light);
        let origin = surface.point + surface.normal * LIFT * surface.tolerance;
        let way = DVec3::from(light.position) - origin;
        let mut seen = 1.0;
        for ray in 0..rays {
            let index = surface.sample + ray * self.sampling.samples;
            let spot = surface.dice.in_disc(index, sampling::LIGHT) * light.radius;
            let aim = way + around(way.normalize_or_zero(), spot);
            let (direction, reach) = aim.normalize_and_length();
            if direction.dot(surface.normal) <= 0.0
                || (self.march(
                    origin,
                    direction,
                    reach,
                    [surface.tolerance, self.tolerance_per_distance],
                )?)
                .is_some()
            {
                seen -= f64::from(rays).recip();
            }
        }
        Ok(seen)
    }

    /// Occlusion: the share of its light that the surface keeps. Probes along a line ask the distance
    /// field how much nearer the solid is than open ground would be, and the worst answer counts.
    fn openness(&self, surface: &Surface, probing: Probing) -> f64 {
        let (dice, normal, tolerance) = (surface.dice, surface.normal, surface.tolerance);
        let reach = (tolerance * probing.reach_per_tolerance).min(LONGEST_REACH);
        // A small picture's hits lie above the foot, and open ground is then that much farther.
        let height = (FOOT * reach).max((HIT_HEIGHT + 1.0) * tolerance);
        let origin = surface.point + normal * (height - HIT_HEIGHT * tolerance);
        let blocked = |line: u32| {
            let index = surface.sample * probing.lines + line;
            let rise = 2.0 * dice.number(index, sampling::LEAN + 1) - 1.0;
            let aside = dice.on_circle(index, sampling::LEAN) * (1.0 - rise * rise).sqrt();
            let line = (normal + (normal * rise + around(normal, aside)) * LEAN).normalize();
            let stagger = dice.number(index, sampling::LEAN + 2);
            let blocked_at = |probe: u32| {
                let share = ((f64::from(probe) + stagger) * PROBE_SPACING).powi(2);
                let point = origin + line * (share * reach);
                let room = (self.solid.distance(point)).max(self.solid.beyond_cuts(point));
                let above_foot = share * reach * line.dot(normal) + height - FOOT * reach;
                (1.0 - (room / (OPEN_SLOPE * above_foot)).clamp(0.0, 1.0)) * (1.0 - share * share)
            };
            (0..PROBES).map(blocked_at).fold(0.0, f64::max)
        };
        let sum: f64 = (0..probing.lines).map(blocked).sum();
        1.0 - probing.strength * sum / f64::from(probing.lines)
    }
}

/// A point of the plane across `axis`.
pub(super) fn around(axis: DVec3, point: DVec2) -> DVec3 {
    let across = axis.cross(DISC_UP).normalize_or_zero();
    across * point.x + across.cross(axis) * point.y
}
