//! What a frame of a film blends.

use super::{Animation, Motion, flight};
use crate::{Blend, Scene, blend::between};

impl Motion {
    /// `scene` is the frame's own.
    pub fn blend_at(&self, animation: &Animation, frame: u32, scene: &Scene) -> Option<Blend> {
        let whole = f64::from(scene.fractal.iterations);
        let iterations = self.iterations_at(animation, frame).unwrap_or(whole);
        let ends = (animation.shutter > 0.0).then(|| self.shutter_ends(animation, frame, scene));
        let ends = ends
            .flatten()
            .filter(|ends| ends.iter().any(|end| end != scene))
            .map(Box::new);
        (ends.is_some() || iterations != whole).then_some(Blend { ends, iterations })
    }

    /// At the film's ends and beside a cut, the motion on the frame's other side goes on.
    fn shutter_ends(&self, animation: &Animation, frame: u32, scene: &Scene) -> Option<[Scene; 2]> {
        let turntable = 360.0 * f64::from(animation.turntable) / f64::from(animation.frames);
        let neighbours = [
            frame.checked_sub(1),
            Some(frame + 1).filter(|next| *next < animation.frames),
        ];
        let [before, after] = neighbours.map(|number| {
            let other = self.scene_at(animation, number?);
            let is_a_cut = animation.is_keyed(frame)
                && animation.is_keyed(number?)
                && flight::is_a_jump([&scene.camera, &other.camera], turntable);
            (!is_a_cut).then_some(other)
        });
        let end = |near: &Option<Scene>, far: &Option<Scene>| {
            let towards = near.as_ref().map(|near| (near, 0.5));
            let (other, share) = towards.or(far.as_ref().map(|far| (far, -0.5)))?;
            Some(between(scene, other, share * animation.shutter))
        };
        Some([end(&before, &after)?, end(&after, &before)?])
    }
}
