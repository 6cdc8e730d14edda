//! Shows the [`History`] as metrics, and keeps it in a ConfigMap so that it outlasts the operator
//! and the resources.

use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use prometheus::{GaugeVec, Opts, Registry};
use serde_json::json;
use tokio::{sync::watch, time::sleep};

use crate::{
    history::{History, Title},
    record::Record,
};

const KEY: &str = "history.json";
const SAVE_GAP: Duration = Duration::from_secs(1);
const TRY_AGAIN: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct HistoryExport {
    history: watch::Sender<History>,
    seconds: GaugeVec,
    workers: GaugeVec,
    stage_seconds: GaugeVec,
}

impl HistoryExport {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let gauges = |name: &str, help: &str, more: &[&str]| {
            let labels = [&["scene", "backend", "workers"], more].concat();
            prometheus::register_gauge_vec_with_registry!(Opts::new(name, help), &labels, registry)
        };
        Ok(Self {
            history: watch::Sender::default(),
            seconds: gauges(
                "quatfarm_recent_render_seconds",
                "The median duration of the last five renders of this kind.",
                &[],
            )?,
            workers: gauges(
                "quatfarm_recent_render_workers",
                "The workers label as a number, which is the ideal speedup.",
                &[],
            )?,
            stage_seconds: gauges(
                "quatfarm_recent_render_stage_seconds",
                "That median render's time in each stage, summed over tiles.",
                &["stage"],
            )?,
        })
    }

    /// Files a render that has just succeeded, if its time says something about its workers alone.
    pub fn note(&self, record: &Record) {
        let status = &record.status;
        let (Some(totals), Some(hash), Some(workers), Ok(valid)) = (
            &status.totals,
            &status.scene_hash,
            status.workers,
            &record.spec.render,
        ) else {
            return;
        };
        let title = match valid.trial.as_deref() {
            Some("") => return,
            Some(title) => Title::Trial(title),
            None => Title::Name(&record.identity.name),
        };
        let film = &valid.submission.job.film;
        // Only stills: the parts of a film share one hash.
        if film.is_still() && !totals.shared_workers && totals.rays as u64 == film.first().rays() {
            self.history
                .send_modify(|history| history.note(title, hash, workers, totals));
            self.show();
        }
    }

    fn show(&self) {
        let history = self.history.borrow();
        [&self.seconds, &self.workers, &self.stage_seconds]
            .into_iter()
            .for_each(GaugeVec::reset);
        for entry in &history.0 {
            let (run, workers) = (entry.median_run(), entry.workers.to_string());
            let labels = [entry.scene.as_str(), &entry.backend, &workers];
            self.seconds.with_label_values(&labels).set(run.seconds);
            self.workers
                .with_label_values(&labels)
                .set(entry.workers as f64);
            for (stage, seconds) in &run.stage_seconds {
                self.stage_seconds
                    .with_label_values(&[labels[0], labels[1], labels[2], stage])
                    .set(*seconds);
            }
        }
    }

    /// Loads the ConfigMap, and then saves each change. Renders do not wait for it.
    pub async fn keep(self, client: Client, name: String) {
        let maps = Api::<ConfigMap>::default_namespaced(client);
        let mut changes = self.history.subscribe();
        let stored = loop {
            match maps.get_opt(&name).await {
                Ok(map) => break map.and_then(|map| map.data?.remove(KEY)),
                Err(error) => {
                    tracing::warn!("cannot read recent renders from the ConfigMap {name}: {error}")
                }
            }
            sleep(TRY_AGAIN).await;
        };
        if let Some(earlier) = stored.and_then(|text| serde_json::from_str(&text).ok()) {
            self.history.send_modify(|history| {
                let since = std::mem::replace(history, earlier);
                since.0.into_iter().for_each(|entry| history.add(entry));
            });
            self.show();
        }
        while changes.changed().await.is_ok() {
            let text = json!(*changes.borrow_and_update()).to_string();
            let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {KEY: text}});
            if let Err(error) = maps
                .patch(
                    &name,
                    &PatchParams::apply("quatfarm").force(),
                    &Patch::Apply(map),
                )
                .await
            {
                tracing::warn!("cannot save recent renders in the ConfigMap {name}: {error}");
                changes.mark_changed();
                sleep(TRY_AGAIN).await;
            }
            sleep(SAVE_GAP).await;
        }
    }
}
