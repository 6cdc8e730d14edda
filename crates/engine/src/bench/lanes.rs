//! Simulates how many lanes of a GPU would be busy on the gallery. See count_lanes.wgsl.

use std::{sync::atomic::AtomicBool, time::Duration};

use quatfarm_scene::{BLOCK_ROWS, Frame, Region, Scene};
use quatfarm_tracer::gpu::{Adapter, Gpu, Shader};

use super::{BenchScene, BusyLanes};
use crate::{Engine, EngineError, Tracer};

/// Neighbouring pixels of a smaller copy would differ more, so patches of the full size stand for
/// it: this many across and down.
const PATCHES: u32 = 12;

pub fn simulate(adapter: &Adapter, cancel: &AtomicBool) -> Result<Vec<BusyLanes>, EngineError> {
    let mut gpu = Gpu::open(adapter, Shader::Counting)?;
    // A software adapter would get far smaller dispatches than the GPU that it stands for.
    if gpu.is_software() {
        gpu.submission_time = Duration::from_secs(60);
    }
    let engine = Engine::with_tracer(Tracer::on_gpu(gpu), None)?;
    let measure = |scene: BenchScene| {
        let whole = scene.frame(131_072);
        let patches = (0..PATCHES * PATCHES).map(|index| patch(&whole, index));
        engine.render_tiles(
            patches.map(|patch| (patch.rows(), patch)),
            cancel,
            |_, _| Ok(()),
        )?;
        let share = engine.tracer().gpus()[0].take_submissions().busy_lanes();
        Ok(BusyLanes {
            scene: scene.name,
            share,
        })
    };
    BenchScene::GALLERY.into_iter().map(measure).collect()
}

fn patch(whole: &Frame, index: u32) -> Frame {
    let mut scene = Scene::clone(whole);
    let start =
        |step: u32, side: u32| ((2 * step + 1) * side / (2 * PATCHES)).next_multiple_of(BLOCK_ROWS);
    scene.image.region = Some(Region {
        left: start(index % PATCHES, scene.image.width),
        top: start(index / PATCHES, scene.image.height),
        width: 4 * BLOCK_ROWS,
        height: 2 * BLOCK_ROWS,
    });
    Frame::new(scene).expect("the gallery's pictures are large enough")
}
