//! Previews, by the real engine. One that the page no longer waits for is dropped at once.

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{Json, http::header::CONTENT_TYPE, response::IntoResponse};
use quatfarm_scene::{BLOCK_ROWS, Frame};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Studio,
    failure::{Answer, off_thread},
    view::View,
};

const LONGEST_SIDE: f64 = 8192.0;
/// For each thread, so that none is long idle at the end.
const TILES: u32 = 6;

#[derive(Deserialize)]
pub struct Order {
    #[serde(flatten)]
    view: View,
    /// The picture fits within this many pixels across and down.
    within: [f64; 2],
    /// The most. With one, the picture is also sharp throughout, which is far quicker.
    samples: Option<u32>,
}

impl Order {
    /// The whole picture with the full size's surface, as a browser can show it.
    fn frame(mut self) -> anyhow::Result<Frame> {
        let full = self.view.frame()?.image.clone();
        let [across, down] = self.within.map(|side| side.clamp(1.0, LONGEST_SIDE));
        let scale = (across / f64::from(full.width))
            .min(down / f64::from(full.height))
            .min(1.0);
        let samples = self
            .samples
            .map_or(full.samples, |most| most.clamp(1, full.samples));
        let spec = &mut self.view.spec;
        spec["image"] = json!({
            "width": full.width, "height": full.height, "scale": scale, "samples": samples,
            "noise": full.noise, "filter": full.filter, "alpha": full.alpha,
        });
        if let Some(animation) = spec
            .get_mut("animation")
            .and_then(Value::as_object_mut)
            .filter(|_| self.samples.is_some())
        {
            animation.remove("shutter");
        }
        let frame = self.view.frame()?;
        if self.samples != Some(1) || frame.camera.aperture == 0.0 {
            return Ok(frame);
        }
        let mut sharp = quatfarm_scene::Scene::clone(&frame);
        sharp.camera.aperture = 0.0;
        Ok(Frame::new(sharp)?)
    }
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub async fn draw(studio: Studio, Json(order): Json<Order>) -> Answer<impl IntoResponse> {
    let waiting = CancelOnDrop(Arc::default());
    let cancel = waiting.0.clone();
    let file = off_thread(move || {
        let (frame, engine, mut file) = (order.frame()?, &studio.engine, Vec::new());
        let shared_out = (frame.rows().len() / (TILES * engine.threads() as u32))
            .max(1)
            .next_multiple_of(4 * BLOCK_ROWS);
        let tile_rows = engine
            .tile_rows(&frame.clone().into(), None)
            .min(shared_out);
        engine.render_files("preview", iter::once(frame), tile_rows, &cancel, |part| {
            file.extend(part.bytes);
            Ok(())
        })?;
        Ok(file)
    });
    Ok(([(CONTENT_TYPE, "image/png")], file.await?))
}
