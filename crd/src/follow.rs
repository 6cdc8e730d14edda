//! The client that follows a render's status until it has an outcome.
//!
//! It watches where it may, and asks where it may not, so either right on the one resource is enough.

use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client,
    api::DynamicObject,
    runtime::watcher::{self, watch_object},
};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{JuliaRenderStatus, Phase, renders_in};

const ASK_EVERY: Duration = Duration::from_millis(400);
/// A watch that is silent for this long may have lost its connection, and is started again.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_OUTAGE: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
#[error("there is no JuliaRender {name} in the namespace {namespace}")]
pub struct NoSuchRender {
    name: String,
    namespace: String,
}

pub enum News<'a> {
    NoOperator,
    NoApiServer,
    /// The present spec, and a status that has a summary and is about it.
    Status(&'a Value, &'a JuliaRenderStatus),
}

impl fmt::Display for News<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoOperator => "waiting for the operator",
            Self::NoApiServer => "waiting for the API server",
            Self::Status(_, status) => status.summary().map_or("", |summary| &summary.message),
        })
    }
}

/// In the client's namespace.
pub fn renders(client: Client) -> Api<DynamicObject> {
    let namespace = client.default_namespace().to_owned();
    renders_in(client, &namespace)
}

/// Returns the spec and the status of the finished render. Any other outcome is an error.
pub async fn until_succeeded(
    renders: &Api<DynamicObject>,
    name: &str,
    mut hear: impl FnMut(News),
) -> anyhow::Result<(Value, JuliaRenderStatus)> {
    let mut source = Source {
        renders,
        name,
        watch: None,
        may_watch: true,
    };
    let mut answered: Option<Instant> = None;
    loop {
        match source.next().await {
            Ok(Some(mut render)) => {
                answered = Some(Instant::now());
                let status = JuliaRenderStatus::of(&render);
                let is_current = status.is_current(&render);
                match (status.phase, status.summary().filter(|_| is_current)) {
                    (_, None) => hear(News::NoOperator),
                    (Some(Phase::Failed), Some(summary)) => {
                        bail!("{name} failed: {}", summary.message)
                    }
                    (Some(Phase::Succeeded), _) => return Ok((render.data["spec"].take(), status)),
                    _ => hear(News::Status(&render.data["spec"], &status)),
                }
            }
            Ok(None) if answered.is_some() => bail!("{name} was deleted"),
            Ok(None) => bail!(NoSuchRender {
                name: name.into(),
                namespace: renders.namespace().unwrap_or_default().into()
            }),
            Err(kube::Error::Api(status)) if matches!(status.code, 401 | 403) => {
                bail!("{}", status.message)
            }
            Err(_) if answered.is_some_and(|at| at.elapsed() < LONGEST_OUTAGE) => {
                hear(News::NoApiServer)
            }
            Err(error) => return Err(error).context("cannot reach the API server"),
        }
        if source.watch.is_none() {
            sleep(ASK_EVERY).await;
        }
    }
}

struct Source<'a> {
    renders: &'a Api<DynamicObject>,
    name: &'a str,
    watch: Option<BoxStream<'static, watcher::Result<Option<DynamicObject>>>>,
    may_watch: bool,
}

impl Source<'_> {
    /// The resource as it is, or once it has changed.
    async fn next(&mut self) -> kube::Result<Option<DynamicObject>> {
        while self.may_watch {
            let is_new = self.watch.is_none();
            let start = || watch_object(self.renders.clone(), self.name).boxed();
            let mut watch = self.watch.take().unwrap_or_else(start);
            match timeout(CALL_TIMEOUT, watch.next()).await {
                Ok(Some(Ok(render))) => {
                    self.watch = Some(watch);
                    return Ok(render);
                }
                Ok(Some(Err(
                    watcher::Error::InitialListFailed(kube::Error::Api(status))
                    | watcher::Error::WatchStartFailed(kube::Error::Api(status))
                    | watcher::Error::WatchError(status),
                ))) if matches!(status.code, 401 | 403 | 404) => self.may_watch = false,
                Ok(Some(Err(error))) => return Err(kube::Error::Service(error.into())),
                Err(elapsed) if is_new => return Err(kube::Error::Service(elapsed.into())),
                _ => {}
            }
        }
        let answer = timeout(CALL_TIMEOUT, self.renders.get_opt(self.name)).await;
        answer.unwrap_or_else(|elapsed| Err(kube::Error::Service(elapsed.into())))
    }
}
