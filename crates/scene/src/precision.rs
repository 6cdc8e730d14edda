//! How finely a frame must be traced, and whether 32-bit floats can do it. It follows from the
//! scene alone, so every worker decides alike.

use crate::{Frame, ValidationError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

/// At this tolerance, 99.8% of a detailed zoom's pixels are still close to those of 64-bit floats.
/// The tracers also rely on it: any finer, and half a tolerance could be lost in a ray's rounding.
const FINEST_SINGLE: f64 = 4.0 * f32::EPSILON as f64;
const FINEST_DOUBLE: f64 = 4.0 * f64::EPSILON;
/// Past this, the squared length of a corner's ray nears the end of a 32-bit float's range.
const WIDEST_SINGLE: f64 = 1e15;
/// The longer side of a thumbnail is under this.
const THUMBNAIL: f64 = 256.0;
/// With occlusion, a lower picture has the surface of one with this many rows.
const LEAST_OCCLUDED_ROWS: f64 = 1080.0;

impl Frame {
    /// A ray hits where the distance estimate falls under this times the way it has come: a
    /// twentieth of a pixel of the full size. A small picture gets down to an eighth of that, or its
    /// outline would be fat, and occlusion would find its grooves filled in.
    pub fn tolerance_per_distance(&self) -> f64 {
        let [width, height] = [self.image.width, self.image.height].map(f64::from);
        let pixel = self.view().pixel * f64::from(self.image.size()[1]) / height;
        let for_outlines = (THUMBNAIL / width.max(height)).powi(2);
        let for_grooves = (self.shading.occlusion).map_or(1.0, |_| LEAST_OCCLUDED_ROWS / height);
        pixel / 20.0 / for_outlines.max(for_grooves).clamp(1.0, 8.0)
    }

    /// The farthest that a ray through the lens is from the pinhole's, between two distances.
    pub fn blur_between(&self, near: f64, far: f64) -> f64 {
        if self.camera.aperture == 0.0 {
            return 0.0;
        }
        let view = self.view();
        let depth_in_corner = near / half_diagonal(self).hypot(1.0);
        view.aperture * (1.0 - depth_in_corner / view.focus).max(far / view.focus - 1.0)
    }

    pub(crate) fn march_clear_distance(&self) -> f64 {
        let view = self.view();
        let spread = half_diagonal(self) + self.tolerance_per_distance();
        let solid = self.fractal.solid();
        // A ray from the lens's rim strays from the pinhole's by up to this, per unit of way.
        let slant = view.aperture / view.focus;
        let mut clear = ((view.origin.length() - 2.0 - view.aperture) / (1.0 + slant)).max(0.0);
        // Marches one cone around the whole view, for as long as that gains much.
        for _ in 0..64 {
            let radius = clear * spread + self.blur_between(clear, clear);
            let step =
                (solid.clearance(view.origin + view.forward * clear) - radius) / (1.0 + slant);
            if step > clear / 100.0 {
                clear += step;
            } else {
                break;
            }
        }
        clear
    }

    pub fn precision(&self) -> Precision {
        if finest_tolerance(self) < FINEST_SINGLE || half_diagonal(self) > WIDEST_SINGLE {
            Precision::Double
        } else {
            Precision::Single
        }
    }

    pub(crate) fn check_precision(&self) -> Result<(), ValidationError> {
        // A far camera's own position is rounded too, which may cost half a pixel at most.
        let camera_rounding = f64::EPSILON * self.view().origin.length() / 10.0;
        if self.camera.aperture > 0.0 && self.clear_distance() == 0.0 {
            return Err(ValidationError::of(
                "spec.camera.aperture",
                "the lens is too wide for a camera this near the solid; lower it or move the camera back",
            ));
        }
        if finest_tolerance(self) < FINEST_DOUBLE.max(camera_rounding) {
            return Err(ValidationError::of(
                "spec.camera.fov",
                "the view is finer than 64-bit numbers can resolve; widen it, use fewer pixels or move the camera off the surface",
            ));
        }
        Ok(())
    }
}

/// From the picture's middle to its farthest sample, at distance 1.
fn half_diagonal(frame: &Frame) -> f64 {
    let overhang = 2.0 * frame.image.filter.radius() - 1.0;
    let [width, height] = frame.image.size().map(|side| f64::from(side) + overhang);
    frame.view().pixel * width.hypot(height) / 2.0
}

/// For numbers up to 4, the width of the bounding sphere. Rays through a wide lens start far from
/// it, and their larger numbers are rounded more coarsely.
fn finest_tolerance(frame: &Frame) -> f64 {
    let (view, clear) = (frame.view(), frame.clear_distance());
    let coarseness = match view.aperture {
        0.0 => 1.0,
        aperture => ((view.origin.length() + 2.0 - clear + aperture) / 4.0).max(1.0),
    };
    frame.tolerance_per_distance() * clear / coarseness
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;
    use crate::{Fractal, Scene};

    fn precision(edit: impl FnOnce(&mut Scene)) -> Result<Precision, ValidationError> {
        let mut scene = Scene::new([-0.162, 0.163, 0.56, -0.599]);
        edit(&mut scene);
        Frame::new(scene).map(|frame| frame.precision())
    }

    #[test]
    fn prints_and_far_cameras_need_only_single_precision() {
        for size in [1, 30_000, 131_072] {
            let print = precision(|scene| (scene.image.width, scene.image.height) = (size, size));
            assert_eq!(print.unwrap(), Precision::Single);
        }
        for distance in [1e3, 1e6, 1e12] {
            let far = precision(|scene| {
                (scene.camera.position[2], scene.camera.fov) = (distance, 180.0 / distance);
            });
            assert_eq!(far.unwrap(), Precision::Single);
        }
    }

    #[test]
    fn a_zoom_goes_from_single_to_double_to_refused() {
        let zoom = |fov| precision(|scene| scene.camera.fov = fov);
        assert_eq!(zoom(0.5).unwrap(), Precision::Single);
        assert_eq!(zoom(0.1).unwrap(), Precision::Double);
        assert_eq!(zoom(1e-8).unwrap(), Precision::Double);
        assert!(
            zoom(1e-10)
                .unwrap_err()
                .to_string()
                .contains("spec.camera.fov")
        );
    }

    #[test]
    fn the_distance_to_the_surface_decides_and_not_the_target() {
        let ball = |gap: f64, look_at| {
            precision(|scene| {
                (scene.fractal.c, scene.fractal.iterations) = ([0.0; 4], 1);
                scene.camera.position = [0.0, 0.0, 2f64.sqrt() + gap];
                scene.camera.look_at = look_at;
            })
        };
        assert_eq!(ball(1e-4, [0.0, 0.0, -100.0]).unwrap(), Precision::Double);
        assert_eq!(ball(1.0, [0.0, 0.0, 2.414]).unwrap(), Precision::Single);
    }

    #[test]
    fn clearance_holds_where_the_estimate_soars() {
        // 0 only just escapes here, so the solid is close although the derivative vanishes.
        let mut fractal = Scene::new([-0.8, 0.2, 0.3, 0.0]).fractal;
        fractal.iterations = 8;
        let solid = fractal.solid();
        assert_eq!(solid.distance(DVec3::ZERO), f64::INFINITY);
        let clearance = solid.clearance(DVec3::ZERO);
        let touches = |radius: f64| {
            let mut angles = (0..628).map(|step| f64::from(step) / 100.0);
            angles.any(|a| {
                solid.contains(DVec3::new(a.cos(), 0.555 * a.sin(), 0.832 * a.sin()) * radius)
            })
        };
        assert!(clearance > 0.01 && !touches(clearance), "{clearance}");
        assert!(touches(Fractal::LONGEST_STEP));
    }
}
