//! The cluster's renders, with the user's own rights.

use std::{
    cmp::Reverse,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::{
    Json,
    extract::{Path, Query},
};
use futures::StreamExt;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, Patch},
    runtime::{WatchStreamExt, reflector, watcher},
};
use quatfarm_crd::{JuliaRender, JuliaRenderStatus, archive::Archive, renders_in};
use quatfarm_protocol::{Preview, ResultId};
use quatfarm_scene::read_manifests;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Connect, Studio,
    document::tidy_text,
    failure::{Answer, Failure},
};

/// Those under way come first, and then the newest.
const MOST_LISTED: usize = 200;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Farm {
    connect: Connect,
    client: OnceCell<Client>,
    watch: tokio::sync::Mutex<Option<Watch>>,
}

struct Watch {
    /// What the page asked for, and the namespace that is watched. Empty means all.
    asked: String,
    scope: String,
    renders: reflector::Store<DynamicObject>,
    trouble: Arc<Mutex<Option<String>>>,
    _task: AbortOnDropHandle<()>,
}

impl Farm {
    pub fn new(connect: Connect) -> Self {
        Self {
            connect,
            client: OnceCell::new(),
            watch: Default::default(),
        }
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        self.client.get_or_try_init(&self.connect).await.cloned()
    }

    /// Both names go into a URL.
    async fn renders(&self, namespace: &str, name: &str) -> anyhow::Result<Api<DynamicObject>> {
        quatfarm_crd::check_names([namespace, name])?;
        Ok(renders_in(self.client().await?, namespace))
    }

    /// Someone who may not see all namespaces gets their context's.
    async fn start_watch(&self, asked: String) -> anyhow::Result<Watch> {
        let (client, kind, one) = (
            self.client().await?,
            ApiResource::erase::<JuliaRender>(&()),
            ListParams::default().limit(1),
        );
        let (mut api, mut scope) = (
            Api::<DynamicObject>::all_with(client.clone(), &kind),
            asked.clone(),
        );
        if scope.is_empty()
            && matches!(api.list(&one).await, Err(kube::Error::Api(status)) if status.code == 403)
        {
            scope = client.default_namespace().into();
        }
        if !scope.is_empty() {
            api = self.renders(&scope, &scope).await?;
        }
        if let Err(error) = api.list(&one).await {
            let has_no_farm = matches!(&error, kube::Error::Api(status) if status.code == 404);
            return Err(if has_no_farm {
                anyhow!("This cluster has no Quatfarm.")
            } else {
                error.into()
            });
        }
        let (writer, trouble) = (
            reflector::store::Writer::new(kind),
            Arc::<Mutex<Option<String>>>::default(),
        );
        let (renders, last) = (writer.as_reader(), trouble.clone());
        let events = watcher(api, Default::default())
            .default_backoff()
            .modify(|render| render.managed_fields_mut().clear())
            .reflect(writer);
        let note = move |event: watcher::Result<_>| {
            *last.lock().expect("it cannot panic") = event.err().map(|error| error.to_string());
            std::future::ready(())
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(events.for_each(note)));
        renders.wait_until_ready().await?;
        Ok(Watch {
            asked,
            scope,
            renders,
            trouble,
            _task,
        })
    }
}

pub async fn in_time<T>(call: impl Future<Output = Answer<T>>) -> Answer<T> {
    timeout(PATIENCE, call)
        .await
        .context("The cluster does not answer.")?
}

#[derive(Deserialize)]
pub struct Scope {
    pub namespace: String,
}

pub async fn list(studio: Studio, Query(scope): Query<Scope>) -> Answer<Json<Value>> {
    let mut slot = studio.farm.watch.lock().await;
    slot.take_if(|watch| {
        watch.asked != scope.namespace || watch.trouble.lock().expect("it cannot panic").is_some()
    });
    let watch = match &mut *slot {
        Some(watch) => watch,
        empty => empty
            .insert(in_time(async { Ok(studio.farm.start_watch(scope.namespace).await?) }).await?),
    };
    let mut renders = watch.renders.state();
    renders.sort_by_cached_key(|render| {
        (
            !render.data["status"]["completionTime"].is_null(),
            Reverse(render.creation_timestamp()),
            render.name_any(),
        )
    });
    let summary = |render: &Arc<DynamicObject>| {
        let (status, spec) = (JuliaRenderStatus::of(render), &render.data["spec"]);
        json!({
            "namespace": render.namespace(), "name": render.name_any(), "uid": render.uid(),
            "image": spec["image"], "suspend": spec["suspend"],
            "message": status.summary().map_or("waiting for the operator", |summary| &summary.message),
            "status": JuliaRenderStatus { download: None, totals: None, conditions: Vec::new(), ..status },
        })
    };
    Ok(Json(
        json!({"scope": watch.scope, "count": renders.len(), "renders": Vec::from_iter(renders.iter().take(MOST_LISTED).map(summary))}),
    ))
}

type Named = Path<(String, String)>;

pub async fn manifest(studio: Studio, Path((namespace, name)): Named) -> Answer<Json<String>> {
    in_time(async {
        Ok(Json(tidy_text(&json!(
            studio
                .farm
                .renders(&namespace, &name)
                .await?
                .get(&name)
                .await?
        ))))
    })
    .await
}

/// The resource is read each time, so a preview takes the very right that `get` does.
pub async fn preview(studio: Studio, Path((namespace, name)): Named) -> Answer<Json<Preview>> {
    in_time(async {
        let status = JuliaRenderStatus::of(
            &studio
                .farm
                .renders(&namespace, &name)
                .await?
                .get(&name)
                .await?,
        );
        let (from, hash) = status
            .download
            .zip(status.scene_hash)
            .context("This farm serves no previews.")?;
        let id = ResultId {
            namespace,
            name,
            hash,
        };
        Ok(Json(
            Archive::of_render(studio.farm.client().await?, &id, from)
                .preview(&id)
                .await?,
        ))
    })
    .await
}

pub async fn suspend(
    studio: Studio,
    Path((namespace, name)): Named,
    Json(suspend): Json<bool>,
) -> Answer<Json<()>> {
    let patch = Patch::Merge(json!({"spec": {"suspend": suspend}}));
    in_time(async {
        Ok(Json(
            studio
                .farm
                .renders(&namespace, &name)
                .await?
                .patch(&name, &Default::default(), &patch)
                .await
                .map(drop)?,
        ))
    })
    .await
}

pub async fn delete(studio: Studio, Path((namespace, name)): Named) -> Answer<Json<()>> {
    in_time(async {
        Ok(Json(
            studio
                .farm
                .renders(&namespace, &name)
                .await?
                .delete(&name, &Default::default())
                .await
                .map(drop)?,
        ))
    })
    .await
}

#[derive(Deserialize)]
pub struct Submission {
    resource: Value,
    replace: bool,
}

pub async fn submit(studio: Studio, Json(submission): Json<Submission>) -> Answer<Json<String>> {
    let manifest = read_manifests(submission.resource.to_string().as_bytes())?.remove(0);
    in_time(async {
        let client = studio.farm.client().await?;
        let (namespace, name) = (manifest.namespace.as_deref().unwrap_or(client.default_namespace()), &manifest.name);
        let renders = studio.farm.renders(namespace, name).await?;
        if !submission.replace && renders.get_opt(name).await?.is_some() {
            return Err(Failure::NeedsConsent(format!("The namespace {namespace} has a render {name}. Replace it? Its finished images stay.")));
        }
        quatfarm_crd::apply(&renders, &manifest.resource).await?;
        Ok(Json(namespace.into()))
    })
    .await
}
