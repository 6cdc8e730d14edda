//! Single rays, to find what the user points at.

use glam::{DVec2, DVec3};
use quatfarm_scene::{Fractal, Frame, Gap, Solid, View};

const MOST_STEPS: u32 = 20_000;

pub struct Probe {
    pub solid: Solid,
    gap: Gap,
    trust: f64,
}

/// A camera's rays, through points from (0, 0) at the top left of its picture to (1, 1).
#[derive(Clone, Copy)]
pub struct Eye {
    pub view: View,
    /// Of the picture, at distance 1.
    pub size: DVec2,
    /// For each unit of way.
    pub tolerance: f64,
}

impl Eye {
    pub fn of(frame: &Frame) -> Self {
        let view = frame.view();
        Self {
            view,
            size: DVec2::from(frame.image.size().map(f64::from)) * view.pixel,
            tolerance: frame.tolerance_per_distance(),
        }
    }

    pub fn direction(&self, point: DVec2) -> DVec3 {
        let aside = (point - 0.5) * self.size;
        (self.view.forward + self.view.right * aside.x - self.view.up * aside.y).normalize()
    }

    pub fn hit(&self, probe: &Probe, point: DVec2) -> Option<DVec3> {
        probe.march(self.view.origin, self.direction(point), self.tolerance)
    }
}

/// Of a square lattice over the picture.
pub fn lattice(side: u32) -> impl Iterator<Item = DVec2> {
    (0..side * side).map(move |index| {
        (DVec2::new((index % side).into(), (index / side).into()) + 0.5) / f64::from(side)
    })
}

impl Probe {
    pub fn new(fractal: &Fractal) -> Self {
        let solid = fractal.solid();
        Self {
            gap: solid.gap(),
            trust: solid.trust(),
            solid,
        }
    }

    /// About how far the solid is. It is negative inside.
    pub fn room(&self, point: DVec3) -> f64 {
        let near =
            (self.solid.safe_distance(point, self.gap) * self.trust).min(Fractal::LONGEST_STEP);
        near.max(self.solid.beyond_cuts(point))
            .max(point.length() - 2.0)
    }

    pub fn march(&self, origin: DVec3, direction: DVec3, tolerance: f64) -> Option<DVec3> {
        let (mut way, end) = (0.0, origin.length() + 2.0);
        for _ in 0..MOST_STEPS {
            let point = origin + direction * way;
            match self.room(point) {
                room if room <= tolerance * way => return Some(point),
                room if way + room > end => return None,
                room => way += room,
            }
        }
        None
    }
}
