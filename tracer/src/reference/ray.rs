//! One sample, from the lens to its colour.

use glam::{DVec2, DVec3};
use quatfarm_scene::{Fractal, Frame, Light, Occlusion, Solid, View};

use super::orbit;
use crate::{
    rules::{LIGHT_UP, LONGEST_REACH, OPEN_SLOPE, PROBES, SHADOW_OFFSET},
    sampling::Sample,
};

pub struct Tracer<'a> {
    frame: &'a Frame,
    solid: Solid,
    view: View,
    trust: f64,
    tolerance_per_distance: f64,
}

#[derive(Clone, Copy)]
pub struct Seen {
    pub color: DVec3,
    pub normal: DVec3,
    /// Along the view.
    pub depth: f64,
}

struct Hit {
    point: DVec3,
    tolerance: f64,
    /// The normal of the cut, if the point is on one.
    face: Option<DVec3>,
}

struct Surface {
    point: DVec3,
    normal: DVec3,
    tolerance: f64,
    /// Where rays leave it.
    lifted: DVec3,
}

impl<'a> Tracer<'a> {
    pub fn new(frame: &'a Frame) -> Self {
        let solid = frame.fractal.solid();
        Self {
            frame,
            trust: solid.trust(),
            solid,
            view: frame.view(),
            tolerance_per_distance: frame.tolerance_per_distance(),
        }
    }

    /// What one sample of the pixel sees of the solid. `turn` is the pixel's.
    pub fn see(&self, x: u32, y: u32, sample: &Sample, turn: DVec2) -> Option<Seen> {
        let (view, image) = (&self.view, &self.frame.image);
        let [i, j] = (DVec2::new(x.into(), y.into()) + sample.offset).into();
        let across = view.right * view.pixel * (i - f64::from(image.width) / 2.0);
        let upward = view.up * view.pixel * (f64::from(image.height) / 2.0 - j);
        let on_lens = turn.rotate(sample.on_lens) * view.aperture;
        let aside = view.right * on_lens.x + view.up * on_lens.y;
        let direction = (view.forward + across + upward - aside / view.focus).normalize();
        let tolerance_at = |t: f64| t * self.tolerance_per_distance;
        let hit = self.march(view.origin + aside, direction, f64::INFINITY, tolerance_at)?;

        let gradient = || orbit::gradient(&self.frame.fractal, &self.solid, hit.point);
        let normal = hit
            .face
            .unwrap_or_else(|| gradient().normalize_or(-direction));
        let surface = Surface {
            point: hit.point,
            normal,
            tolerance: hit.tolerance,
            lifted: hit.point + normal * SHADOW_OFFSET * hit.tolerance,
        };
        let occlusion = self.frame.shading.occlusion;
        let openness =
            occlusion.map_or(1.0, |occlusion| self.openness(&surface, occlusion, sample));
        Some(Seen {
            color: self.phong(&surface, direction, sample, turn) * openness,
            normal,
            depth: (hit.point - view.origin).dot(view.forward),
        })
    }

    /// Sphere tracing, within `reach` of the ray's origin, within the sphere that bounds the solid,
    /// and within what the cuts keep.
    fn march(
        &self,
        origin: DVec3,
        direction: DVec3,
        reach: f64,
        tolerance_at: impl Fn(f64) -> f64,
    ) -> Option<Hit> {
        // Positions count from the ray's closest approach, which keeps a far camera's digits.
        let to_middle = -origin.dot(direction);
        let middle = origin + direction * to_middle;
        let half_chord_squared = 4.0 - self.frame.fractal.slice.powi(2) - middle.length_squared();
        if half_chord_squared <= 0.0 {
            return None;
        }
        let half_chord = half_chord_squared.sqrt();
        let mut along = (-half_chord).max(-to_middle);
        let mut end = half_chord.min(reach - to_middle);
        let mut face = None;
        for &(normal, offset) in &self.solid.cuts {
            let (beyond, rate) = (normal.dot(middle) - offset, normal.dot(direction));
            if rate == 0.0 && beyond > 0.0 {
                return None;
            } else if rate > 0.0 {
                end = end.min(-beyond / rate);
            } else if rate < 0.0 && -beyond / rate > along {
                (along, face) = (-beyond / rate, Some(normal));
            }
        }
        let clearance = self.solid.clearance(middle + direction * along);
        let mut step = clearance.max(tolerance_at(to_middle + along));
        while along <= end {
            let point = middle + direction * along;
            let tolerance = tolerance_at(to_middle + along);
            let distance = self.solid.distance(point);
            if distance < tolerance {
                return Some(Hit {
                    point,
                    tolerance,
                    face,
                });
            }
            // Steps grow slowly, because the estimate also soars around every preimage of 0.
            step = (distance * self.trust)
                .min(1.5 * step)
                .min(Fractal::LONGEST_STEP);
            (along, face) = (along + step, None);
        }
        None
    }

    fn phong(&self, surface: &Surface, direction: DVec3, sample: &Sample, turn: DVec2) -> DVec3 {
        let (material, normal) = (&self.frame.material, surface.normal);
        let color = match &material.palette {
            Some(palette) => orbit::color(&self.frame.fractal, &self.solid, palette, surface.point),
            None => material.color.into(),
        };
        let mut sum = color * material.ambient;
        for light in &self.frame.lights {
            let to_light = (DVec3::from(light.position) - surface.point).normalize_or_zero();
            let facing = normal.dot(to_light);
            if facing <= 0.0 {
                continue;
            }
            let mirrored = (2.0 * facing * normal - to_light).dot(-direction);
            let highlight = material.specular * mirrored.max(0.0).powf(material.shininess);
            let reflected = color * material.diffuse * facing + highlight;
            let seen = self.share_seen(surface, light, sample, turn);
            sum += DVec3::from(light.color) * light.intensity * reflected * seen;
        }
        sum
    }

    /// A light is a disc that faces the surface.
    fn share_seen(&self, surface: &Surface, light: &Light, sample: &Sample, turn: DVec2) -> f64 {
        let rays = self.frame.shadow_rays(light) as usize;
        if rays == 0 {
            return 1.0;
        }
        let way = DVec3::from(light.position) - surface.lifted;
        let across = way.cross(LIGHT_UP).normalize_or_zero();
        let upward = across.cross(way.normalize_or_zero());
        let is_seen = |on_light: &&DVec2| {
            let spot = turn.rotate(**on_light) * light.radius;
            let (direction, reach) =
                (way + across * spot.x + upward * spot.y).normalize_and_length();
            let below_horizon = light.radius > 0.0 && direction.dot(surface.normal) <= 0.0;
            let blocker = || self.march(surface.lifted, direction, reach, |_| surface.tolerance);
            !below_horizon && blocker().is_none()
        };
        sample.on_light[..rays].iter().filter(is_seen).count() as f64 / rays as f64
    }

    /// The share of its light that the surface keeps. Probes along one line ask the distance field
    /// how much nearer the solid is than open ground would be, and the worst answer counts.
    fn openness(&self, surface: &Surface, occlusion: Occlusion, sample: &Sample) -> f64 {
        let distance = surface.tolerance / self.tolerance_per_distance;
        let picture_height = distance * self.view.pixel * f64::from(self.frame.image.height);
        let reach = (occlusion.reach * picture_height).min(LONGEST_REACH);
        let line = (surface.normal + sample.lean).normalize();
        let blocked_at = |probe: u32| {
            let share = ((f64::from(probe) + sample.stagger) / f64::from(PROBES)).powi(2);
            let point = surface.lifted + line * (share * reach);
            let room = (self.solid.distance(point)).max(self.solid.beyond_cuts(point));
            let open_ground = OPEN_SLOPE * share * reach * line.dot(surface.normal);
            (1.0 - (room / open_ground).clamp(0.0, 1.0)) * (1.0 - share * share)
        };
        1.0 - occlusion.strength * (0..PROBES).map(blocked_at).fold(0.0, f64::max)
    }
}
