//! The floor. Doc comments on fields are what `kubectl explain` prints.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Mutex};

use glam::{DVec3, IVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finish, Fractal, finish::with_finish, scene::FARTHEST};

with_finish!(Floor {
    /// How far the floor is from the origin, along its normal. Unset, the solid rests on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = -1000, max = 1000))]
    pub height: Option<f64>,
    /// The direction that is up from the floor, as [x, y, z]. Unset, it is [0, 1, 0].
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(range(min = -FARTHEST, max = FARTHEST)))]
    pub normal: Option<[f64; 3]>,
    /// The camera sees the floor fade into the background over this distance from the solid. 0 is
    /// endless. Unset, it is 7 under a sky with a shape that does not show, and otherwise endless.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1e6))]
    pub radius: Option<f64>,
    /// The camera sees only the shadows on it, over the background or in image.alpha.
    pub shadows_only: bool,
});

impl Floor {
    pub fn up(&self) -> DVec3 {
        self.normal
            .map_or(DVec3::Y, |normal| DVec3::from(normal).normalize_or_zero())
    }

    pub fn finish(&self) -> Finish {
        self.over(Finish::FLOOR)
    }

    pub fn height_under(&self, fractal: &Fractal) -> f64 {
        // A worker asks again for each tile.
        static LAST: Mutex<Option<(Fractal, DVec3, f64)>> = Mutex::new(None);
        self.height.unwrap_or_else(|| {
            let mut last = LAST.lock().expect("it cannot panic");
            last.take_if(|(known, up, _)| (&*known, *up) != (fractal, self.up()));
            last.get_or_insert_with(|| {
                (fractal.clone(), self.up(), lowest_point(fractal, self.up()))
            })
            .2
        })
    }
}

/// Halvings of the cube around the set, down to a side of 1/512.
const LEVELS: u32 = 11;
/// Bounds the time for dust, and for a wide flat underside.
const MOST_CUBES: usize = 20_000;
/// More hardly move the outside of the solid.
const MOST_ITERATIONS: u32 = 64;
/// Where there is no solid.
const USUAL_HEIGHT: f64 = -1.0;

/// Halves the lowest cube that may hold some of the solid, until one is small. A film's frames carry
/// the result, so it is frozen as defaults are.
fn lowest_point(fractal: &Fractal, up: DVec3) -> f64 {
    let coarse = Fractal {
        iterations: fractal.iterations.min(MOST_ITERATIONS),
        ..fractal.clone()
    };
    let solid = coarse.solid();
    let (gap, trust, (across, along)) = (solid.gap(), solid.trust(), up.any_orthonormal_pair());
    let unit = 2.0 / f64::from(1 << LEVELS);
    // By its bottom, its half side and its middle, all in units.
    let mut cubes = BinaryHeap::from([Reverse((-1 << LEVELS, 1 << LEVELS, [0; 3]))]);
    for visits in 0.. {
        let Some(Reverse((bottom, half, middle))) = cubes.pop() else {
            break;
        };
        if half == 1 || visits == MOST_CUBES {
            return f64::from(bottom) * unit;
        }
        for corner in 0..8 {
            let signs = IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2) * 2 - 1;
            let middle = IVec3::from(middle) + signs * (half / 2);
            let at = middle.as_dvec3() * unit;
            let point = across * at.x + up * at.y + along * at.z;
            let room = (solid.safe_distance(point, gap) * trust)
                .max(solid.beyond_cuts(point))
                .max(point.length() - 2.0);
            if room < f64::from(half) * unit * 0.866 {
                cubes.push(Reverse((middle.y - half / 2, half / 2, middle.into())));
            }
        }
    }
    USUAL_HEIGHT
}
