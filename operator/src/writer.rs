//! Every write to a `JuliaRender`, and the events about it.

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
};
use quatfarm_crd::{JuliaRenderStatus, Phase, Reason};
use quatfarm_scene::{API_VERSION, KIND};
use serde_json::json;

use crate::record::Identity;

/// The API server refuses a longer note.
const NOTE_BYTES: usize = 1024;

pub struct Notice {
    pub warning: bool,
    pub reason: String,
    pub note: String,
}

#[derive(Clone)]
pub struct Writer {
    pub client: Client,
    /// This replica's name.
    pub instance: String,
}

impl Writer {
    fn renders(&self, namespace: &str) -> Api<DynamicObject> {
        quatfarm_crd::renders_in(self.client.clone(), namespace)
    }

    /// Fails if the name now belongs to another resource.
    pub async fn write_status(
        &self,
        of: &Identity,
        status: &JuliaRenderStatus,
    ) -> kube::Result<()> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": of.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch =
            Patch::<()>::Json(serde_json::from_value(patch).map_err(kube::Error::SerdeError)?);
        let params = PatchParams {
            field_manager: Some("quatfarm".into()),
            ..PatchParams::default()
        };
        self.renders(&of.namespace)
            .patch_status(&of.name, &params, &patch)
            .await
            .map(drop)
    }

    /// Deletes the resource, unless its spec has moved on from `generation`.
    pub async fn expire(&self, of: &Identity, generation: i64) -> kube::Result<()> {
        let renders = self.renders(&of.namespace);
        let metadata = renders.get(&of.name).await?.metadata;
        if metadata.generation == Some(generation) {
            let preconditions = Preconditions {
                uid: Some(of.uid.clone()),
                resource_version: metadata.resource_version,
            };
            renders
                .delete(
                    &of.name,
                    &DeleteParams::default().preconditions(preconditions),
                )
                .await?;
        }
        Ok(())
    }

    /// Events are a courtesy, so a failure is only logged. kube's recorder is not used because it
    /// keeps the first note of repeated events, and each of these names another image or cause.
    pub async fn announce(&self, about: &Identity, notice: Notice) {
        let Notice {
            warning,
            reason,
            mut note,
        } = notice;
        note.truncate(note.floor_char_boundary(NOTE_BYTES));
        let stem: String = about
            .name
            .chars()
            .take_while(|c| *c != '.')
            .take(50)
            .collect();
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{stem}-")),
                ..ObjectMeta::default()
            },
            event_time: Some(MicroTime(Timestamp::now())),
            type_: Some(if warning { "Warning" } else { "Normal" }.into()),
            action: Some("Render".into()),
            reason: Some(reason),
            note: Some(note),
            reporting_controller: Some("quatfarm.dev/operator".into()),
            reporting_instance: Some(self.instance.clone()),
            regarding: Some(ObjectReference {
                api_version: Some(API_VERSION.into()),
                kind: Some(KIND.into()),
                namespace: Some(about.namespace.clone()),
                name: Some(about.name.clone()),
                uid: Some(about.uid.clone()),
                ..ObjectReference::default()
            }),
            ..Event::default()
        };
        let events = Api::<Event>::namespaced(self.client.clone(), &about.namespace);
        if let Err(error) = events.create(&PostParams::default(), &event).await {
            tracing::warn!(
                namespace = about.namespace,
                name = about.name,
                "cannot record an event: {error}"
            );
        }
    }
}

/// The event for a change of status: one for each new phase, scene, cause of failure, or trouble with the farm.
pub fn notice(
    before: &JuliaRenderStatus,
    after: &JuliaRenderStatus,
    may_warn: bool,
) -> Option<Notice> {
    let summary = after.summary()?;
    let has_failed = after.phase == Some(Phase::Failed);
    let is_troubled = after.reason().is_some_and(Reason::is_a_warning);
    let is_news = (before.phase, &before.scene_hash) != (after.phase, &after.scene_hash)
        || has_failed && before.summary().map(|last| &last.message) != Some(&summary.message)
        || is_troubled && may_warn && before.reason() != after.reason();
    is_news.then(|| Notice {
        warning: has_failed || is_troubled,
        reason: summary.reason.clone(),
        note: summary.message.clone(),
    })
}
