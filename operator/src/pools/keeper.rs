//! One pool's task: watch its template, Deployment and pods, and keep the Deployment as planned.

use std::{fmt::Debug, time::Duration};

use crate::scaling::Pool;
use futures::{Stream, StreamExt, stream_select};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::Deployment,
        core::v1::{Pod, PodTemplate},
    },
    serde::de::DeserializeOwned,
};
use kube::{
    Api, Client, Resource,
    api::{Patch, PatchParams},
    runtime::{
        reflector::{self, Store},
        watcher::{self, Config},
    },
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{deployment, pods};

const RETRY: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Sighting {
    NotYet,
    /// There is no template that can be read.
    Absent,
    Seen(Pool),
}

pub struct Keeper {
    pub client: Client,
    /// Of the PodTemplate and the Deployment.
    pub name: String,
    pub sighting: watch::Sender<Sighting>,
    pub target: watch::Receiver<Option<u32>>,
}

impl Keeper {
    pub async fn run(self) {
        // Watched by name, because RBAC grants no more.
        let by_name = Config::default().fields(&format!("metadata.name={}", self.name));
        let by_label = Config::default().labels(&format!("{}={}", deployment::SELECTOR, self.name));
        let (templates, template_news) = mirror::<PodTemplate>(&self.client, by_name.clone());
        let (deployments, deployment_news) = mirror::<Deployment>(&self.client, by_name);
        let (pods, pod_news) = mirror::<Pod>(&self.client, by_label);
        let (changed, mut changes) = watch::channel(());
        let news = stream_select!(template_news, deployment_news, pod_news);
        let watching = news.for_each(async |()| changed.send_replace(()));
        let keeping = async {
            let _ = tokio::join!(
                templates.wait_until_ready(),
                deployments.wait_until_ready(),
                pods.wait_until_ready()
            );
            let mut target = self.target.clone();
            loop {
                if let Err(cause) = self.keep(&templates, &deployments, &pods).await {
                    tracing::warn!(pool = self.name, "cannot keep the pool: {cause}");
                    sleep(RETRY).await;
                    continue;
                }
                tokio::select! {
                    _ = changes.changed() => {}
                    Ok(()) = target.changed() => {}
                }
            }
        };
        tokio::select! { () = watching => {}, () = keeping => {} }
    }

    async fn keep(
        &self,
        templates: &Store<PodTemplate>,
        deployments: &Store<Deployment>,
        pods: &Store<Pod>,
    ) -> Result<(), String> {
        let template = templates
            .state()
            .pop()
            .ok_or("its PodTemplate is missing".to_owned());
        let read = template.and_then(|template| Ok((deployment::rules(&template)?, template)));
        let (rules, template) =
            read.inspect_err(|_| drop(self.sighting.send_replace(Sighting::Absent)))?;
        let current = deployments.state().pop();
        let current = current.as_deref();
        let census = pods::census(pods.state().iter().map(AsRef::as_ref), current);
        let target = self.target.borrow().filter(|_| rules.autoscale);
        let change = deployment::change(&template, &rules, current, target);
        self.sighting.send_replace(Sighting::Seen(Pool {
            rules,
            revision: deployment::revision(&template),
            replicas: current.map_or(0, deployment::replicas),
            placed: census.placed,
            ready: census.ready,
            fault: census.fault,
            speed: None,
        }));
        let Some(change) = change else {
            return Ok(());
        };
        let api = Api::<Deployment>::default_namespaced(self.client.clone());
        let (params, patch) = (PatchParams::apply("quatfarm").force(), Patch::Apply(change));
        let applied = timeout(CALL_TIMEOUT, api.patch(&self.name, &params, &patch)).await;
        (applied.map_err(|elapsed| elapsed.to_string())?)
            .map(drop)
            .map_err(|error| error.to_string())
    }
}

/// A copy of the chosen objects in the client's namespace, and a stream that must be polled to keep it.
fn mirror<K>(client: &Client, config: Config) -> (Store<K>, impl Stream<Item = ()> + Unpin + use<K>)
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let events = watcher::watcher(Api::default_namespaced(client.clone()), config);
    let news = reflector::reflector(writer, events).then(async |event| {
        if let Err(error) = event {
            tracing::warn!("waiting for the API server's {}: {error}", K::plural(&()));
            sleep(RETRY).await;
        }
    });
    (store, Box::pin(news))
}
