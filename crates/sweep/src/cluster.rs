//! A sweep's renders as resources on a cluster. It needs only the rights to use JuliaRenders.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, DynamicObject, PostParams},
};
use quatfarm_crd::{
    JuliaRenderStatus, KEEP_WORKERS, Reason, TRIAL,
    follow::{self, News},
    says_no,
};
use quatfarm_queue::process_id;
use quatfarm_scene::{API_VERSION, Backend, KIND};
use serde_json::{Value, json};

use crate::trial::{Timed, Trial};

/// Should the sweep be killed, its resources go by themselves.
const TTL_SECONDS: u32 = 600;
/// The operator keeps workers for one resource for an hour, so a long sweep renews it.
const RENEW_KEEPER: Duration = Duration::from_secs(600);
/// A wait for the operator that is shorter is not worth a line.
const QUIET: Duration = Duration::from_secs(5);
const LAST_CALLS: Duration = Duration::from_secs(10);

/// The suspended render that keeps the pool scaled up.
struct Keeper {
    name: String,
    backend: Backend,
    made: Instant,
}

pub struct Cluster {
    renders: Api<DynamicObject>,
    prefix: String,
    made: u32,
    /// Names of resources that may exist.
    live: Vec<String>,
    keeper: Option<Keeper>,
    say: fn(&str),
}

impl Cluster {
    pub fn new(client: Client, say: fn(&str)) -> Self {
        Self {
            renders: follow::renders(client),
            prefix: process_id("sweep"),
            made: 0,
            live: Vec::new(),
            keeper: None,
            say,
        }
    }

    async fn create(&mut self, annotations: Value, spec: Value) -> anyhow::Result<String> {
        self.made += 1;
        let name = format!("{}-{}", self.prefix, self.made);
        let metadata = json!({"name": name, "annotations": annotations, "labels": {"quatfarm.dev/sweep": self.prefix}});
        let object =
            json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec});
        self.live.push(name.clone());
        match self
            .renders
            .create(&PostParams::default(), &serde_json::from_value(object)?)
            .await
        {
            Ok(created) => Ok(created.name_any()),
            Err(error) => {
                self.live.pop();
                match error {
                    kube::Error::Api(status) if status.code == 404 => {
                        bail!(
                            "this cluster has no Quatfarm, or no such namespace; for a farm without a cluster pass --nats"
                        )
                    }
                    kube::Error::Api(status) => bail!("{}", status.message),
                    error => Err(error).context("cannot reach the API server"),
                }
            }
        }
    }

    async fn delete(&mut self, name: &str) {
        match self.renders.delete(name, &DeleteParams::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            Err(error) => return tracing::warn!("cannot delete the JuliaRender {name}: {error}"),
            Ok(_) => {}
        }
        self.live.retain(|other| other != name);
    }

    pub(crate) async fn keep_workers(
        &mut self,
        count: u32,
        backend: Backend,
    ) -> anyhow::Result<()> {
        let is_current =
            |keeper: &Keeper| keeper.backend == backend && keeper.made.elapsed() < RENEW_KEEPER;
        if self.keeper.as_ref().is_some_and(is_current) {
            return Ok(());
        }
        let spec = json!({"fractal": {"c": [0, 0, 0, 0]}, "suspend": true, "scheduling": {"backend": backend}});
        let name = self
            .create(json!({KEEP_WORKERS: count.to_string()}), spec)
            .await?;
        if let Some(old) = self.keeper.replace(Keeper {
            name,
            backend,
            made: Instant::now(),
        }) {
            self.delete(&old.name).await;
        }
        Ok(())
    }

    pub(crate) async fn time(&mut self, trial: Trial<'_>) -> anyhow::Result<Timed> {
        let mut spec = json!(**trial.frame);
        spec["scheduling"] = json!(trial.scheduling);
        spec["ttlSecondsAfterFinished"] = TTL_SECONDS.into();
        let started = Instant::now();
        let title = match trial.title.unwrap_or_default() {
            title if says_no(title) => format!("scene {title}"),
            title => title.into(),
        };
        let name = self.create(json!({TRIAL: title}), spec).await?;
        let status = self.outcome(&name).await?;
        let seconds = started.elapsed().as_secs_f64();
        self.delete(&name).await;
        let totals = status
            .totals
            .context("the stitcher restarted as a run ended, so its workers are not known")?;
        Ok(Timed {
            seconds,
            workers: status.workers.unwrap_or(0) as u32,
            totals,
            cap: status.namespace_workers,
        })
    }

    async fn outcome(&self, name: &str) -> anyhow::Result<JuliaRenderStatus> {
        let (started, mut said) = (Instant::now(), String::new());
        let hear = |news: News| {
            let is_a_wait = match news {
                News::Status(_, status) => status.reason().is_some_and(Reason::is_a_wait),
                _ => started.elapsed() > QUIET,
            };
            if is_a_wait && std::mem::replace(&mut said, news.to_string()) != said {
                (self.say)(&said);
            }
        };
        Ok(follow::until_succeeded(&self.renders, name, hear).await?.1)
    }

    pub(crate) async fn close(mut self) {
        let delete_all = async {
            for name in self.live.clone() {
                self.delete(&name).await;
            }
        };
        let _ = tokio::time::timeout(LAST_CALLS, delete_all).await;
        if !self.live.is_empty() {
            (self.say)(&format!(
                "to clean up, run: kubectl delete jr -l quatfarm.dev/sweep={}",
                self.prefix
            ));
        }
    }
}
