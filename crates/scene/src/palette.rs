//! Colour from orbit traps. Doc comments on fields are what `kubectl explain` prints.

use glam::{DVec4, Vec4Swizzles};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ValidationError, scene::BRIGHTEST};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Palette {
    /// The colours, unless stops gives your own: ember, lagoon, orchid, porcelain or verdigris.
    pub name: PaletteName,
    /// Up to 16 colours of your own, in order of their place.
    #[schemars(length(max = Palette::MOST_STOPS))]
    pub stops: Vec<Stop>,
    /// What the orbit's distance is measured from: the origin, the real axis, the plane where the
    /// real part is 0, or the unit sphere.
    pub trap: Trap,
    /// The first iteration that counts, 0 to 1000. A later one gives finer patterns.
    #[schemars(range(min = 0, max = 1000))]
    pub first_iteration: u32,
    /// A point's place in the palette is offset + scale times its orbit's least distance from the
    /// trap. Past 0 and 1 the palette repeats, mirrored.
    #[schemars(range(min = -1000, max = 1000))]
    pub scale: f64,
    /// Shifts the colours along the palette. A change of 2 is one whole cycle.
    #[schemars(range(min = -1000, max = 1000))]
    pub offset: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PaletteName {
    Ember,
    Lagoon,
    Orchid,
    Porcelain,
    Verdigris,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trap {
    Origin,
    Axis,
    Plane,
    Sphere,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The place in the palette, 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub at: f64,
    /// The colour there, in linear [red, green, blue], each usually 0 to 1.
    #[schemars(inner(range(min = 0, max = BRIGHTEST)))]
    pub color: [f64; 3],
}

impl Default for Palette {
    fn default() -> Self {
        Self {
            name: PaletteName::Ember,
            stops: Vec::new(),
            trap: Trap::Axis,
            first_iteration: 1,
            scale: 1.0,
            offset: 0.0,
        }
    }
}

impl Palette {
    pub const MOST_STOPS: usize = 16;
    /// An orbit that stays farther from the trap counts as this far.
    pub const FARTHEST: f64 = 2.0;

    /// The user's stops, or else the named ones. Never empty.
    pub fn colors(&self) -> Vec<Stop> {
        if !self.stops.is_empty() {
            return self.stops.clone();
        }
        let stop = |&(at, color)| Stop { at, color };
        self.name.stops().iter().map(stop).collect()
    }

    /// The orbit's least distance from the trap. One that ends before the first iteration that counts is judged by its end.
    pub fn nearest(&self, orbit: impl Iterator<Item = DVec4>) -> f64 {
        let distances = orbit.map(|z| match self.trap {
            Trap::Origin => z.length(),
            Trap::Axis => z.yzw().length(),
            Trap::Plane => z.x.abs(),
            Trap::Sphere => (z.length() - 1.0).abs(),
        });
        let nearer = |nearest: f64, (n, distance)| {
            if n <= self.first_iteration {
                distance
            } else {
                nearest.min(distance)
            }
        };
        (0..)
            .zip(distances)
            .fold(f64::INFINITY, nearer)
            .min(Self::FARTHEST)
    }

    pub(crate) fn check(&self) -> Result<(), ValidationError> {
        let backwards = |pair: &[Stop]| pair[1].at < pair[0].at;
        match self.stops.windows(2).position(backwards) {
            Some(before) => Err(ValidationError::of(
                &format!("spec.material.palette.stops[{}].at", before + 1),
                "must not be less than that of the stop before it",
            )),
            None => Ok(()),
        }
    }
}

impl PaletteName {
    /// Frozen, because a scene's hash holds only the name.
    fn stops(self) -> &'static [(f64, [f64; 3])] {
        match self {
            Self::Ember => &[
                (0.0, [0.02, 0.006, 0.02]),
                (0.25, [0.24, 0.012, 0.02]),
                (0.5, [0.8, 0.11, 0.015]),
                (0.75, [0.95, 0.45, 0.06]),
                (1.0, [0.98, 0.86, 0.58]),
            ],
            Self::Lagoon => &[
                (0.0, [0.004, 0.015, 0.07]),
                (0.3, [0.005, 0.13, 0.27]),
                (0.55, [0.04, 0.5, 0.48]),
                (0.8, [0.8, 0.82, 0.62]),
                (1.0, [0.92, 0.3, 0.13]),
            ],
            Self::Orchid => &[
                (0.0, [0.015, 0.01, 0.1]),
                (0.3, [0.14, 0.025, 0.32]),
                (0.55, [0.62, 0.06, 0.28]),
                (0.8, [0.95, 0.4, 0.3]),
                (1.0, [0.96, 0.85, 0.72]),
            ],
            Self::Porcelain => &[
                (0.0, [0.004, 0.012, 0.12]),
                (0.25, [0.02, 0.09, 0.45]),
                (0.45, [0.78, 0.83, 0.88]),
                (0.78, [0.88, 0.86, 0.8]),
                (0.86, [0.78, 0.46, 0.1]),
                (1.0, [0.5, 0.24, 0.035]),
            ],
            Self::Verdigris => &[
                (0.0, [0.008, 0.04, 0.04]),
                (0.25, [0.05, 0.3, 0.25]),
                (0.45, [0.3, 0.6, 0.48]),
                (0.6, [0.14, 0.06, 0.025]),
                (0.8, [0.62, 0.2, 0.06]),
                (1.0, [0.92, 0.58, 0.3]),
            ],
        }
    }
}
