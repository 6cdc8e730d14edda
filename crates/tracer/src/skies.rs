//! The skies. Under each, white that faces the main light shows about 1.

use glam::{DVec3, dvec3};
use quatfarm_scene::SkyName;

/// The smooth part of a sky, as a sum of colours.
#[derive(Clone, Copy, Default)]
pub struct Dome {
    pub zenith: DVec3,
    /// These two grow towards the horizon: with 1 - the sine of the elevation, and with its eighth power.
    pub low: DVec3,
    pub haze: DVec3,
    /// Around the first source, or where that would be.
    pub glow: DVec3,
    /// In place of all those, below the horizon.
    pub ground: DVec3,
}

/// A soft box, or the sun.
pub struct Source {
    /// Degrees from +z towards +x, and above the horizon.
    pub place: [f64; 2],
    /// Half its width and height at distance 1.
    pub half: [f64; 2],
    /// As a light's colour times its intensity.
    pub color: DVec3,
    pub is_box: bool,
}

pub fn of(name: SkyName) -> (Dome, Vec<Source>) {
    let soft_box = |place, half, color| Source {
        place,
        half,
        color,
        is_box: true,
    };
    let (grey, dark) = (DVec3::splat, Dome::default());
    match name {
        SkyName::Uniform => (
            Dome {
                zenith: DVec3::ONE,
                ground: DVec3::ONE,
                ..dark
            },
            Vec::new(),
        ),
        SkyName::Studio => (
            Dome {
                zenith: grey(0.16),
                low: grey(-0.1),
                haze: grey(0.12),
                glow: grey(0.3),
                ground: grey(0.14),
            },
            vec![
                soft_box([-48.0, 38.0], [0.42, 0.52], dvec3(0.68, 0.66, 0.62)),
                soft_box([135.0, 24.0], [0.15, 0.62], dvec3(0.32, 0.34, 0.38)),
                soft_box([165.0, 72.0], [0.55, 0.3], grey(0.26)),
                soft_box([62.0, 17.0], [0.26, 0.45], dvec3(0.17, 0.18, 0.2)),
            ],
        ),
        SkyName::Overcast => (
            Dome {
                zenith: dvec3(1.0, 1.03, 1.08),
                low: dvec3(-0.64, -0.65, -0.66),
                glow: dvec3(0.9, 0.86, 0.8),
                ground: grey(0.22),
                ..dark
            },
            vec![soft_box([-45.0, 50.0], [0.3, 0.3], DVec3::ZERO)],
        ),
        SkyName::Sunset => (
            Dome {
                zenith: dvec3(0.08, 0.16, 0.4),
                low: dvec3(0.14, 0.1, 0.02),
                haze: dvec3(0.7, 0.14, -0.26),
                glow: dvec3(0.95, 0.36, 0.06),
                ground: dvec3(0.17, 0.12, 0.11),
            },
            vec![Source {
                place: [-62.0, 13.0],
                half: [0.025; 2],
                color: dvec3(1.1, 0.68, 0.32),
                is_box: false,
            }],
        ),
    }
}
