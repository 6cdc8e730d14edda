//! Whether this worker, and not its tiles, is what fails.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use quatfarm_protocol::TileRef;
use quatfarm_scene::{Frame, Image, Scene};

use crate::Renderer;

const MOST_FAILED_TILES: usize = 8;
const REST_PER_FAILURE: Duration = Duration::from_millis(300);
const LONGEST_REST: Duration = Duration::from_secs(3);

/// Traces a small sphere, which any working renderer hits. It also warms a GPU's pipeline.
pub async fn self_check(renderer: Arc<dyn Renderer>) -> Result<(), String> {
    let image = Image {
        width: 16,
        height: 16,
        samples: 1,
        ..Image::default()
    };
    let sphere = Frame::new(Scene {
        image,
        ..Scene::new([0.0; 4])
    })
    .expect("the default scene is valid");
    let trace = move || renderer.render(&sphere, sphere.rows(), &AtomicBool::new(false));
    match tokio::task::spawn_blocking(trace).await {
        Ok(Ok(rendered)) if rendered.hit => Ok(()),
        Ok(Ok(_)) => Err("a test sphere came out empty".into()),
        Ok(Err(error)) => Err(error.to_string()),
        Err(panic) => Err(panic.to_string()),
    }
}

/// The failures since the last success.
#[derive(Default)]
pub struct Streak {
    tiles: BTreeSet<TileRef>,
    failures: u32,
}

impl Streak {
    pub fn note_failure(&mut self, tile: TileRef) {
        self.tiles.insert(tile);
        self.failures += 1;
    }

    /// One tile that fails again and again says nothing about the worker; many different ones do.
    pub fn is_too_long(&self) -> bool {
        self.tiles.len() >= MOST_FAILED_TILES
    }

    /// A pause before the next pull, so that another worker gets to try the tile.
    pub fn rest(&self) -> Duration {
        (REST_PER_FAILURE * self.failures).min(LONGEST_REST)
    }
}
