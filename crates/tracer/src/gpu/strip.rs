//! Rows of a frame, as the shader reads them.

use bytemuck::Zeroable;
use glam::{DVec2, DVec3, UVec2};
use quatfarm_scene::{Channel, Filter, Frame, Rows};

use super::layout::{Emitter, Finish, Lamp, Lighting, NO_GRADIENT, Ramp, Strip};
use crate::{
    lighting,
    prepared::PreparedScene,
    sampling::{self, BLOCK, Sampling},
};

/// What the host must know to drive the passes. Strips of one kind can share dispatches, and cost
/// much the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub(super) power: u32,
    /// Rounded up, so that a film whose count changes keeps its kind.
    pub(super) iterations: u32,
    pub(super) sampling: Sampling,
    pub(super) lamps: u32,
    /// The most to any lamp.
    pub(super) shadow_rays: u32,
    lines: u32,
    /// In the physical model, whose vertices send `path_rays` each.
    pub(super) bounces: Option<u32>,
    pub(super) path_rays: u32,
}

impl Kind {
    pub fn of(frame: &Frame) -> Self {
        let shadow_rays = frame.lights.iter().map(|light| frame.shadow_rays(light));
        Self {
            power: frame.fractal.power,
            iterations: frame.fractal.iterations.max(32).next_power_of_two(),
            sampling: Sampling::new(frame),
            lamps: frame.lights.len() as u32,
            shadow_rays: shadow_rays.max().unwrap_or(0),
            lines: frame.occlusion_lines(),
            bounces: frame.shading.path_bounces(),
            path_rays: 1 + u32::from(frame.may_have_emitters()),
        }
    }
}

/// Across and down: the blocks that these rows of the file touch.
pub fn blocks_of(frame: &Frame, rows: Rows) -> UVec2 {
    let region = frame.image.output();
    let first = UVec2::new(region.left, region.top + rows.start);
    let last = first + UVec2::new(region.width, rows.len()) - 1;
    last / BLOCK - first / BLOCK + 1
}

impl Strip {
    /// Its places in the buffers are still to be filled in.
    pub fn new(frame: &Frame, rows: Rows) -> Self {
        let (scene, image, region) = (
            PreparedScene::new(frame),
            &frame.image,
            frame.image.output(),
        );
        let (film, coloring, sampling) = (&scene.film, &scene.coloring, scene.sampling);
        let probing = scene.occlusion.unwrap_or_default();
        let padded = |vector: DVec3| vector.as_vec3().extend(0.0);
        let background = film.flat_background().unwrap_or_default();
        let mut background = background.iter();
        let background_word = |&channel| {
            let bytes = background
                .by_ref()
                .take(image.channel_bytes(channel) as usize);
            (bytes
                .zip([0, 8, 16, 24])
                .map(|(&byte, shift)| u32::from(byte) << shift))
            .sum()
        };
        Self {
            parts: scene.parts.map(|part| padded(2.0 * part)),
            to_world: [0, 1, 2].map(|axis| padded(scene.to_world.col(axis))),
            cuts: filled(
                (scene.cuts.iter()).map(|&(normal, offset)| normal.extend(offset).as_vec4()),
            ),
            roots: film.roots.map(padded),
            lamps: filled(scene.lamps.iter().map(|lamp| Lamp {
                position: lamp.position.as_vec3(),
                radius: lamp.radius as f32,
                diffuse: lamp.diffuse.as_vec3(),
                shadow_rays: lamp.shadow_rays,
                specular: lamp.specular.as_vec3(),
                unused: 0,
            })),
            ramps: filled(coloring.ramps.iter().map(|ramp| Ramp {
                change: ramp.change.as_vec3(),
                start: ramp.start as f32,
                steepness: ramp.steepness as f32,
                unused: [0; 3],
            })),
            lighting: (scene.lighting.as_ref()).map_or_else(Lighting::zeroed, |lighting| {
                Lighting::new(lighting, coloring.is_a_palette)
            }),
            base: scene.base.as_vec3(),
            clear: scene.clear as f32,
            forward: scene.forward.as_vec3(),
            pixel: scene.pixel as f32,
            right: scene.right.as_vec3(),
            aperture: scene.aperture as f32,
            up: scene.up.as_vec3(),
            focus: scene.focus as f32,
            disc_up: scene.disc_up.as_vec3(),
            tolerance_per_distance: scene.tolerance_per_distance as f32,
            first_color: coloring.first.as_vec3(),
            ambient: scene.ambient as f32,
            c: 2.0 * DVec2::from(scene.c).as_vec2(),
            corner: UVec2::new(region.left, region.top + rows.start),
            extent: UVec2::new(region.width, rows.len()),
            size: image.size().into(),
            blocks_across: blocks_of(frame, rows).x,
            line_bytes: image.line_bytes() as u32,
            channel_count: film.channels.len() as u32,
            channels: filled(film.channels.iter().map(|&channel| channel as u32)),
            flat_background: filled(film.channels.iter().map(background_word)),
            depth_plane: (film.channels.iter())
                .take_while(|channel| **channel != Channel::Depth)
                .count() as u32,
            iterations: scene.iterations,
            trust: scene.trust as f32,
            gap_iterations: scene.gap.iterations,
            least_stretch_squared: scene.gap.least_stretch.powi(2) as f32,
            radius: scene.radius as f32,
            cut_count: scene.cuts.len() as u32,
            samples: sampling.samples,
            cells: sampling.cells,
            lead: sampling.lead,
            filter_radius: sampling.filter.radius() as f32,
            is_smooth: (sampling.filter == Filter::Smooth).into(),
            noise: sampling.noise as f32,
            sample_spread: scene.sample_spread as f32,
            ramp_count: coloring.ramps.len() as u32,
            trap: coloring.trap as u32,
            first_iteration: coloring.first_iteration,
            palette_scale: coloring.scale as f32,
            palette_offset: coloring.offset as f32,
            shininess: scene.shininess as f32,
            occlusion: probing.strength as f32,
            reach_per_tolerance: probing.reach_per_tolerance as f32,
            lines: probing.lines,
            gain: film.gain as f32,
            curve: film.curve as u32,
            gradient: film.gradient.map_or(NO_GRADIENT, |shape| shape as u32),
            has_alpha: film.alpha.into(),
            is_linear: film.linear.into(),
            white: film.white as f32,
            blur: film.blur as f32,
            is_streaked: film.is_streaked.into(),
            salt: sampling::salt(scene.seed),
            ..Self::zeroed()
        }
    }
}

impl Lighting {
    fn new(lighting: &lighting::Lighting, has_palette: bool) -> Self {
        let (dome, floor) = (&lighting.dome, lighting.floor.unwrap_or_default());
        Self {
            finishes: filled(lighting.finishes.iter().map(|finish| Finish {
                color: DVec3::from(finish.color).as_vec3(),
                metallic: finish.metallic as f32,
                roughness: finish.roughness as f32,
                specular: finish.specular as f32,
                coat: finish.coat as f32,
                takes_palette: (finish.takes_palette && has_palette).into(),
            })),
            emitters: filled(lighting.emitters.iter().map(|emitter| Emitter {
                position: emitter.position.as_vec3(),
                first: emitter.first as f32,
                color: emitter.color.as_vec3(),
                chance: emitter.chance.max(1e-20) as f32,
                half: emitter.half.as_vec2(),
                is_box: emitter.is_box.into(),
                is_in_the_sky: emitter.is_in_the_sky.into(),
            })),
            dome: [dome.zenith, dome.low, dome.haze, dome.glow, dome.ground]
                .map(|color| color.as_vec3().extend(0.0)),
            zenith: lighting.zenith.as_vec3(),
            bounces: lighting.bounces,
            glow_axis: lighting.glow_axis.as_vec3(),
            emitter_count: lighting.emitters.len() as u32,
            emitter_up: lighting.emitter_up.as_vec3(),
            brightest_bounce: lighting.brightest_bounce as f32,
            floor_normal: floor.normal.as_vec3(),
            floor_height: floor.height as f32,
            floor_fading: floor.fading as f32,
            floor_seen_as: floor.seen_as as u32,
            floor_tolerance: floor.tolerance as f32,
            dome_light: floor.dome_light as f32,
            widening: lighting.widening as f32,
            shows_sky: lighting.shows_sky.into(),
            has_backdrop: lighting.has_backdrop().into(),
            unused: 0,
        }
    }
}

/// With zeros after the items.
fn filled<T: Zeroable, const N: usize>(mut items: impl Iterator<Item = T>) -> [T; N] {
    std::array::from_fn(|_| items.next().unwrap_or_else(T::zeroed))
}
