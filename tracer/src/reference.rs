//! The picture's definition as plain code: one ray at a time, whole quaternions, 64-bit floats.
//! The fast tracers are tested against it.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::{DVec3, DVec4, Vec4Swizzles};
use quatfarm_scene::{Fractal, Frame, Rows, View};

use crate::{
    Cancelled, Traced, patch,
    rules::{self, SHADOW_OFFSET},
};

const PATCH: [u32; 2] = [64, 1];

/// Fills `rgb` with `rows` of the picture, on the current thread pool.
pub fn trace(
    frame: &Frame,
    rows: Rows,
    cancel: &AtomicBool,
    rgb: &mut [u8],
) -> Result<Traced, Cancelled> {
    let tracer = Tracer {
        frame,
        view: frame.view(),
        trust: frame.fractal.trust(),
        tolerance_per_distance: frame.tolerance_per_distance(),
    };
    let offsets = rules::sample_offsets(frame.image.samples);
    patch::trace_all(frame, rows, PATCH, rgb, |patch| {
        let mut hit = false;
        for (y, line) in (patch.top..).zip(patch.lines) {
            for (x, pixel) in (patch.left..).zip(line.chunks_exact_mut(3)) {
                let mut sum = DVec3::ZERO;
                for [right, down] in &offsets {
                    if cancel.load(Ordering::Relaxed) {
                        return Err(Cancelled);
                    }
                    let color = tracer.sample(f64::from(x) + right, f64::from(y) + down);
                    hit |= color.is_some();
                    sum += color.unwrap_or(frame.shading.background.into());
                }
                let mean = sum / offsets.len() as f64;
                pixel.copy_from_slice(&mean.to_array().map(rules::srgb_byte));
            }
        }
        Ok(hit)
    })
}

struct Tracer<'a> {
    frame: &'a Frame,
    view: View,
    trust: f64,
    tolerance_per_distance: f64,
}

struct Hit {
    point: DVec3,
    tolerance: f64,
}

impl Tracer<'_> {
    /// The colour of the solid behind the image point (i, j), if it is there.
    fn sample(&self, i: f64, j: f64) -> Option<DVec3> {
        let (view, image) = (&self.view, &self.frame.image);
        let across = view.right * view.pixel * (i - f64::from(image.width) / 2.0);
        let upward = view.up * view.pixel * (f64::from(image.height) / 2.0 - j);
        let direction = (view.forward + across + upward).normalize();
        let tolerance_at = |t: f64| t * self.tolerance_per_distance;
        let hit = self.march(view.origin, direction, f64::INFINITY, tolerance_at)?;
        Some(self.phong(&hit, direction))
    }

    /// Sphere tracing, within `reach` of the ray's origin and within the sphere that bounds the solid.
    fn march(
        &self,
        origin: DVec3,
        direction: DVec3,
        reach: f64,
        tolerance_at: impl Fn(f64) -> f64,
    ) -> Option<Hit> {
        let fractal = &self.frame.fractal;
        // Positions count from the ray's closest approach, which keeps a far camera's digits.
        let to_middle = -origin.dot(direction);
        let middle = origin + direction * to_middle;
        let half_chord_squared = 4.0 - fractal.slice.powi(2) - middle.length_squared();
        if half_chord_squared <= 0.0 {
            return None;
        }
        let half_chord = half_chord_squared.sqrt();
        let mut along = (-half_chord).max(-to_middle);
        let mut step = fractal
            .clearance(middle + direction * along)
            .max(tolerance_at(to_middle + along));
        while along <= half_chord.min(reach - to_middle) {
            let point = middle + direction * along;
            let tolerance = tolerance_at(to_middle + along);
            let distance = fractal.distance(point);
            if distance < tolerance {
                return Some(Hit { point, tolerance });
            }
            // Steps grow slowly, because the estimate also soars around every preimage of 0.
            step = (distance * self.trust)
                .min(1.5 * step)
                .min(Fractal::LONGEST_STEP);
            along += step;
        }
        None
    }

    fn phong(&self, hit: &Hit, direction: DVec3) -> DVec3 {
        let material = &self.frame.material;
        let color = DVec3::from(material.color);
        let normal = gradient(&self.frame.fractal, hit.point).normalize_or(-direction);
        let mut sum = color * material.ambient;
        for light in &self.frame.lights {
            let position = DVec3::from(light.position);
            let to_light = (position - hit.point).normalize_or_zero();
            let facing = normal.dot(to_light);
            if facing <= 0.0 || self.frame.shading.shadows && self.hides(hit, normal, position) {
                continue;
            }
            let mirrored = (2.0 * facing * normal - to_light).dot(-direction);
            let highlight = material.specular * mirrored.max(0.0).powf(material.shininess);
            let reflected = color * material.diffuse * facing + highlight;
            sum += DVec3::from(light.color) * light.intensity * reflected;
        }
        sum
    }

    fn hides(&self, hit: &Hit, normal: DVec3, light: DVec3) -> bool {
        let start = hit.point + normal * SHADOW_OFFSET * hit.tolerance;
        let (direction, reach) = (light - start).normalize_and_length();
        self.march(start, direction, reach, |_| hit.tolerance)
            .is_some()
    }
}

/// The product ab + ba. The real part is `x`.
fn anticommutator(a: DVec4, b: DVec4) -> DVec4 {
    let real = a.x * b.x - a.yzw().dot(b.yzw());
    2.0 * (a.x * b + b.x * a).with_x(real)
}

/// The direction in which |z|^2 grows fastest, where the orbit ends.
fn gradient(fractal: &Fractal, point: DVec3) -> DVec3 {
    let mut z = point.extend(fractal.slice);
    let mut derivatives = [DVec4::X, DVec4::Y, DVec4::Z];
    for _ in 0..fractal.iterations {
        if z.length_squared() > Fractal::ESCAPE {
            break;
        }
        derivatives = derivatives.map(|derivative| anticommutator(z, derivative));
        // Only the direction matters, and a thousand factors would leave the range of a float.
        let scale: f64 = derivatives.iter().map(|d| d.abs().max_element()).sum();
        derivatives = derivatives.map(|derivative| derivative / scale.max(f64::MIN_POSITIVE));
        z = fractal.next(z);
    }
    derivatives.map(|derivative| derivative.dot(z)).into()
}
