//! Follows a render's status until it has an outcome.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject},
};
use quatfarm_crd::{JuliaRender, JuliaRenderStatus, Phase};
use quatfarm_operator::EMPTY_IMAGE;
use quatfarm_scene::{Film, Render};
use tokio::time::{sleep, timeout};

use crate::progress::progress_bar;

/// Asked for and not watched, so that the right to `get` this one resource is enough.
const ASK_EVERY: Duration = Duration::from_millis(400);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_OUTAGE: Duration = Duration::from_secs(120);

pub async fn until_stored(
    client: &Client,
    name: &str,
) -> anyhow::Result<(Film, JuliaRenderStatus)> {
    let namespace = client.default_namespace();
    let resource = ApiResource::erase::<JuliaRender>(&());
    let renders = Api::<DynamicObject>::default_namespaced_with(client.clone(), &resource);
    let bar = progress_bar(name, 1);
    let mut answered: Option<Instant> = None;
    let mut said = String::new();
    // On lines of their own, since a cause is longer than the bar has room for.
    let mut say = |news: String| {
        if news != said {
            bar.suspend(|| eprintln!("{name}: {news}"));
            said = news;
        }
    };
    loop {
        let answer = timeout(CALL_TIMEOUT, renders.get(name)).await;
        match answer.unwrap_or_else(|elapsed| Err(kube::Error::Service(elapsed.into()))) {
            Ok(render) => {
                answered = Some(Instant::now());
                let status: JuliaRenderStatus =
                    serde_json::from_value(render.data["status"].clone()).unwrap_or_default();
                // An older status is about a scene that has since been edited.
                let is_current = Some(status.observed_generation) == render.metadata.generation;
                match (status.phase, status.summary().filter(|_| is_current)) {
                    (_, None) => say("waiting for the operator".into()),
                    (Some(Phase::Failed), Some(summary)) => {
                        bail!("{name} failed: {}", summary.message)
                    }
                    (Some(Phase::Succeeded), Some(summary)) => {
                        if summary.reason == EMPTY_IMAGE {
                            say(summary.message.clone());
                        }
                        let spec = Render::from_spec(render.data["spec"].clone()).context(
                            "this quatfarm cannot read the render; is it older than the farm?",
                        )?;
                        return Ok((spec.film, status));
                    }
                    (_, Some(summary)) => {
                        say(summary.message.clone());
                        bar.set_length(status.tiles_total.unwrap_or(1) as u64);
                        bar.set_position(status.tiles_done.unwrap_or(0) as u64);
                    }
                }
            }
            Err(kube::Error::Api(status)) if status.code == 404 && answered.is_some() => {
                bail!("{name} was deleted")
            }
            Err(kube::Error::Api(status)) if status.code == 404 => {
                bail!("there is no JuliaRender {name} in the namespace {namespace}")
            }
            Err(kube::Error::Api(status)) if matches!(status.code, 401 | 403) => {
                bail!("{}", status.message)
            }
            Err(_) if answered.is_some_and(|at| at.elapsed() < LONGEST_OUTAGE) => {
                say("waiting for the API server".into())
            }
            Err(error) => return Err(error).context("cannot reach the API server"),
        }
        sleep(ASK_EVERY).await;
    }
}
