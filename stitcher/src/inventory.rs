//! What the store holds for each namespace, as of its last listing, and the deleting of results that are too old.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use prometheus::{IntGaugeVec, Opts, Registry};
use quatfarm_protocol::{ByNamespace, Holdings, ResultId, StoredResult, seconds_since_1970};
use quatfarm_scene::Format;
use quatfarm_store::{Store, StoreError};
use tokio::time::sleep;

const LEAST_REST: Duration = Duration::from_millis(500);
/// However much changes, listing takes no more than a tenth of the time.
const REST_PER_LISTING: u32 = 9;
const AFTER_A_FAILURE: Duration = Duration::from_secs(10);
/// The metric names the largest namespaces, and sums up the rest.
const MOST_NAMED: usize = 200;

pub struct Inventory {
    store: Store,
    every: Duration,
    keep_days: ByNamespace<f64>,
    used: IntGaugeVec,
    free: IntGaugeVec,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listings: u64,
    /// With each result's bytes and, for a still, its format.
    namespaces: BTreeMap<String, HashMap<ResultId, (u64, Option<Format>)>>,
    bytes: BTreeMap<String, u64>,
    changed: BTreeSet<String>,
}

impl Inventory {
    pub fn new(
        store: Store,
        every: Duration,
        keep_days: ByNamespace<f64>,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let gauge = |name: &str, help: &str, labels: &[&str]| {
            prometheus::register_int_gauge_vec_with_registry!(
                Opts::new(name, help),
                labels,
                registry
            )
        };
        Ok(Self {
            store,
            every,
            keep_days,
            used: gauge(
                "quatfarm_store_used_bytes",
                "Size of the stored results, by the namespace of their renders.",
                &["namespace"],
            )?,
            free: gauge(
                "quatfarm_store_free_bytes",
                "Room left on the store's volume. A bucket has none to tell.",
                &[],
            )?,
            state: Mutex::default(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("it cannot panic")
    }

    /// Lists the whole store now and then, and a namespace soon after it has changed.
    pub async fn keep(&self) {
        let mut due = Instant::now();
        loop {
            let (start, changed) = (Instant::now(), std::mem::take(&mut self.state().changed));
            let is_due = start >= due;
            let scopes = if is_due {
                vec![None]
            } else {
                changed.into_iter().map(Some).collect()
            };
            due = if is_due { start + self.every } else { due };
            for scope in scopes {
                if let Err(error) = self.list(scope.as_deref()).await {
                    tracing::warn!("cannot list the results: {error}");
                    due = due.min(start + AFTER_A_FAILURE);
                }
            }
            if let Some(bytes) = self.store.free_bytes() {
                self.free.with_label_values::<&str>(&[]).set(bytes as i64);
            }
            sleep(
                LEAST_REST
                    .max(start.elapsed() * REST_PER_LISTING)
                    .min(self.every),
            )
            .await;
        }
    }

    async fn list(&self, namespace: Option<&str>) -> Result<(), StoreError> {
        let mut found: BTreeMap<String, HashMap<_, _>> = BTreeMap::new();
        for result in self.store.catalog(namespace.as_slice()).await?.results {
            if self.has_expired(&result) && self.store.remove(&result.id).await?.bytes > 0 {
                tracing::info!(
                    namespace = result.id.namespace,
                    name = result.id.name,
                    hash = result.id.hash,
                    "removed a result for its age"
                );
            } else {
                let still = result.frames.is_none().then_some(result.format);
                found
                    .entry(result.id.namespace.clone())
                    .or_default()
                    .insert(result.id, (result.bytes, still));
            }
        }
        let state = &mut *self.state();
        state
            .namespaces
            .retain(|name, _| namespace.is_some_and(|listed| listed != name));
        state.namespaces.extend(found);
        state.listings += 1;
        let bytes = state
            .namespaces
            .iter()
            .map(|(name, results)| (name.clone(), results.values().map(|(bytes, _)| bytes).sum()))
            .collect();
        let (before, now) = (
            labelled(&std::mem::replace(&mut state.bytes, bytes)),
            labelled(&state.bytes),
        );
        for gone in before.keys().filter(|label| !now.contains_key(*label)) {
            let _ = self.used.remove_label_values(&[gone]);
        }
        now.into_iter()
            .for_each(|(label, bytes)| self.used.with_label_values(&[label]).set(bytes as i64));
        Ok(())
    }

    /// 0 days is for ever.
    fn has_expired(&self, result: &StoredResult) -> bool {
        let age = seconds_since_1970().saturating_sub(result.stored) as f64 / 86_400.0;
        self.keep_days
            .get(&result.id.namespace)
            .is_some_and(|days| days > 0.0 && age > days)
    }

    /// `None` until the store has been listed.
    pub fn holdings(&self, stitcher: &str, changed: Vec<String>) -> Option<Holdings> {
        let mut state = self.state();
        state.changed.extend(changed);
        (state.listings > 0).then(|| Holdings {
            version: (stitcher.into(), state.listings),
            bytes: state.bytes.clone(),
        })
    }

    /// Where the listing and the asker disagree, the store itself decides.
    pub async fn url_of(
        &self,
        id: &ResultId,
        is_thought_there: bool,
    ) -> Result<Option<String>, StoreError> {
        let listed = self
            .state()
            .namespaces
            .get(&id.namespace)
            .and_then(|results| results.get(id).copied());
        match listed.is_some() == is_thought_there {
            true => Ok(listed.map(|(_, still)| self.store.url_of(id, still))),
            false => self.store.url_if_there(id).await,
        }
    }
}

fn labelled(bytes: &BTreeMap<String, u64>) -> BTreeMap<String, u64> {
    let (mut largest, mut sums) = (Vec::from_iter(bytes), BTreeMap::new());
    largest.sort_by_key(|(_, bytes)| std::cmp::Reverse(**bytes));
    for (rank, (name, bytes)) in largest.into_iter().enumerate() {
        *sums
            .entry(if rank < MOST_NAMED {
                name.clone()
            } else {
                "(other)".into()
            })
            .or_default() += bytes;
    }
    sums
}
