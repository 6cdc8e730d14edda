//! The numbers on which all tracers must agree to draw one picture.

use glam::DVec3;

/// Declares constants, and lists them by name for the shader.
macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: f64 = $value;)*
        pub const ALL: &[(&str, f64)] = &[$((stringify!($name), $name)),*];
    };
}
pub(crate) use shared;

/// Sets which way up the discs around a normal and on a light are. No such axis is likely to lie along it.
pub const DISC_UP: DVec3 = DVec3::new(0.36, 0.48, -0.8);

/// The points on each line at which occlusion asks the distance field.
pub const PROBES: u32 = 5;

shared! {
    /// Rays leave a hit from this many tolerances along its normal.
    LIFT = 2.0;
    /// The estimate is half the way to a smooth surface, so a hit is this many tolerances above one.
    HIT_HEIGHT = 2.0;

    LONGEST_REACH = 2.0;
    /// Occlusion's lines start this share of their reach above the surface, whatever the picture's size.
    FOOT = 6e-4;
    /// The sine of the most that a line leans from the normal. Under 1, so that none runs along the surface.
    LEAN = 0.85;
    /// Each probe has a stretch this long of the root of the reach. Any beyond would weigh too little to matter.
    PROBE_SPACING = 1.0 / 6.0;
    /// A probe is in the open if the estimate is this share of its height.
    OPEN_SLOPE = 0.4;

    /// Two stops of a palette at one place are taken to be this far apart.
    NARROWEST_RAMP = 1e-6;

    /// The filmic curve's contrast, and the grey that it leaves as it is.
    FILMIC_CONTRAST = 1.4;
    MIDDLE_GREY = 0.18;
    /// Keeps the colour of a pixel that is hardly covered finite.
    LEAST_HITS = 1e-6;
    /// The depth of the background: beyond any solid, and finite so that it survives filtering.
    NO_DEPTH = 1e13;

    /// A small change of light is about this many 8-bit levels, times the change over the light's root.
    LEVELS = 128.0;
    /// Light below this is no easier to see noise in.
    DARK = 0.005;
    /// The samples of a pair mirror each other, so even shading cancels between them. Their
    /// difference counts only this much, which is enough to notice an edge.
    WITHIN_PAIRS = 0.2;
    /// A pixel may hide something thin if its cone stopped this many pixel widths before its nearest hit.
    SUSPECT_GAP = 24.0;
    /// Such a pixel is judged as if one sample had been this many levels off.
    SUSPECT_LEVELS = 64.0;
    /// Rays can all miss a sliver of a wide lamp, or a small highlight nearby. This share of such
    /// light's square counts as variance.
    DOUBT = 2.4e-4;
    /// A highlight is nearby within the halo that this share of the shininess would give.
    HALO = 1.0 / 16.0;

    /// A pixel is this clear if its cone missed the solid, but the floor or the sky shows in it.
    BEYOND = 1e20;
    /// The floor ends at the horizon.
    HORIZON = 1e9;
    /// The least that a bounced ray's tolerance grows per unit of way. No reflection shows so little.
    BOUNCE_WIDENING = 2e-4;
    /// A bounced ray starts with this share of its hit's tolerance, so that the same spot does not stop it.
    RELAXED = 0.9;
    /// A hit within this many tolerances of a cut is on its face.
    ON_FACE = 0.5;
    /// GGX's alpha of a mirror and of a coat.
    LEAST_ALPHA = 2e-3;
    /// After a matte bounce nothing is smoother than this, or the light that mirrors throw would be all fireflies.
    BLURRED_ALPHA = 0.22;
    /// What a coat reflects head-on, and a non-metal for each unit of `specular`.
    COAT_REFLECTANCE = 0.04;
    SPECULAR_REFLECTANCE = 0.08;
    /// A non-metal reflects this many times that at a grazing angle, up to 1.
    GRAZING = 50.0;
    /// The view is taken to be at least this far above the surface, which a rough normal may deny.
    LEAST_FACING = 0.01;
    /// Reflections are sampled this many times as often as their light alone deserves, since they are sharp.
    GLOSS_FAVOUR = 4.0;
    /// A path goes on with a chance of this times its throughput.
    SURVIVAL = 2.5;
    /// A soft box's light falls off to its edges, by 1 - x^8 each way. This makes up for that.
    BOX_GAIN = 81.0 / 64.0;
    /// A sky's glow has a narrow core, which adds this many times as much.
    CORE_GLOW = 3.0;
    /// The sky turns into the ground over this much of the sine of its elevation.
    GROUND_BAND = 0.12;
    /// The density of the camera's rays, which no light could have sampled.
    CERTAIN = 1e12;
}
