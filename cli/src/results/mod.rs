//! The commands about stored results, and their two ways to them: through the farm, or straight to its store.

pub mod copy_store;
pub mod ls;
pub mod remove;
mod table;
pub mod usage;

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};
use bytes::Bytes;
use clap::builder::BoolishValueParser;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use jiff::{Span, SpanRelativeTo};
use kube::Client;
use quatfarm_crd::archive::{Archive, NotStored};
use quatfarm_protocol::{Catalog, Contents, Removal, ResultId, Right, StoredResult};
use quatfarm_store::{Store, StoreError, keys};

use crate::cluster::ClusterFlags;

#[derive(clap::Args)]
pub struct ResultFlags {
    /// Go straight to this bucket or folder, with its credentials and no cluster. Without -n, that covers all namespaces.
    #[arg(long, value_name = "URL")]
    pub store: Option<String>,
    /// With no credentials for --store, ask the cloud's metadata service for them.
    #[arg(long, env = "QUATFARM_CLOUD_IDENTITY", value_parser = BoolishValueParser::new())]
    cloud_identity: bool,
    #[command(flatten)]
    pub cluster: ClusterFlags,
}

pub struct Results {
    way: Way,
    /// `None` is all of them.
    pub namespace: Option<String>,
}

enum Way {
    Store(Store),
    Farm(Client),
}

/// One namespace's results.
pub enum Source {
    Store(Store),
    Farm(Box<Archive>),
}

/// Opening a folder would make it.
fn open_existing(location: &str, cloud_identity: bool) -> anyhow::Result<Store> {
    ensure!(
        location.contains("://") || Path::new(location).is_dir(),
        "there is no folder {location}"
    );
    Store::open(location, cloud_identity).context("cannot open the store")
}

impl ResultFlags {
    pub async fn open(&self, all_namespaces: bool) -> anyhow::Result<Results> {
        let (way, namespace) = match &self.store {
            Some(location) => (
                Way::Store(open_existing(location, self.cloud_identity)?),
                self.cluster.namespace.clone(),
            ),
            None => {
                let client = self.cluster.clone().connect().await?;
                (
                    Way::Farm(client.clone()),
                    Some(client.default_namespace().into()),
                )
            }
        };
        Ok(Results {
            way,
            namespace: namespace.filter(|_| !all_namespaces),
        })
    }
}

impl Results {
    /// Unless the way is straight to the store.
    pub fn client(&self) -> Option<&Client> {
        match &self.way {
            Way::Store(_) => None,
            Way::Farm(client) => Some(client),
        }
    }

    /// Of these names, or else of all. The newest results come first.
    pub async fn catalog(&self, names: &[String]) -> anyhow::Result<Catalog> {
        let name = if let [only] = names {
            Some(only.as_str())
        } else {
            None
        };
        let mut catalog = match (&self.way, self.namespace.as_deref()) {
            (Way::Store(store), None) => store.full_catalog(&[]).await?,
            (Way::Store(store), Some(namespace)) => {
                store
                    .full_catalog(&Vec::from_iter([namespace].into_iter().chain(name)))
                    .await?
            }
            (Way::Farm(client), namespace) => {
                Archive::joint_catalog(client.clone(), [namespace, name], Some(say_waiting)).await?
            }
        };
        catalog
            .results
            .retain(|result| names.is_empty() || names.contains(&result.id.name));
        Ok(catalog)
    }

    /// The results of these names whose hash starts so.
    pub async fn matching(
        &self,
        names: &[String],
        hash: Option<&str>,
    ) -> anyhow::Result<Vec<StoredResult>> {
        let mut found = self.catalog(names).await?.results;
        found.retain(|result| result.id.hash.starts_with(hash.unwrap_or_default()));
        Ok(found)
    }

    pub async fn source(&self, namespace: &str, right: Right) -> anyhow::Result<Source> {
        Ok(match &self.way {
            Way::Store(store) => Source::Store(store.clone()),
            Way::Farm(client) => Archive::of_namespace(client.clone(), namespace, right)
                .await?
                .with_context(|| format!("the namespace {namespace} has no results"))?
                .into(),
        })
    }

    /// In words, as in "no results in ...".
    pub fn place(&self) -> String {
        self.namespace
            .as_ref()
            .map_or("any namespace".into(), |namespace| {
                format!("the namespace {namespace}")
            })
    }
}

fn say_waiting(cause: &str) {
    say!("waiting for a stitcher: {cause}");
}

impl From<Archive> for Source {
    fn from(archive: Archive) -> Self {
        Self::Farm(Box::new(archive.patient(say_waiting)))
    }
}

impl Source {
    pub async fn contents(&self, id: &ResultId) -> anyhow::Result<Contents> {
        match self {
            Self::Store(store) => Ok(store.contents(id).await?),
            Self::Farm(archive) => archive.contents(id).await,
        }
    }

    pub async fn read(
        &self,
        id: &ResultId,
        file: &str,
        start: u64,
    ) -> anyhow::Result<(u64, BoxStream<'static, anyhow::Result<Bytes>>)> {
        match self {
            Self::Store(store) => Ok(store
                .read(id, file, start)
                .await
                .map(|(length, pieces)| (length, pieces.err_into().boxed()))?),
            Self::Farm(archive) => archive.read(id, file, start).await,
        }
    }

    pub async fn remove_all(&self, ids: &[ResultId]) -> anyhow::Result<Vec<Removal>> {
        match self {
            Self::Store(store) => Ok(store.remove_all(ids).await?),
            Self::Farm(archive) => archive.remove_all(ids).await,
        }
    }
}

pub fn is_not_stored(error: &anyhow::Error) -> bool {
    error.is::<NotStored>() || matches!(error.downcast_ref(), Some(StoreError::Missing(_)))
}

/// As in 7d, 12h or 2w.
fn parse_age(text: &str) -> Result<Duration, String> {
    let duration = text
        .parse()
        .and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration
        .ok()
        .and_then(|duration| duration.try_into().ok())
        .ok_or("write weeks, days, hours or minutes, as in 2w, 7d, 12h or 30m".into())
}

/// Its start is enough, as with a commit.
pub fn parse_hash(text: &str) -> Result<String, String> {
    let hash = text.trim().to_lowercase();
    let is_a_start = hash.len() >= 4 && keys::is_a_hash(&format!("{hash:0<16}"));
    is_a_start
        .then_some(hash)
        .ok_or("give 4 to 16 hex digits of a hash that quatfarm ls shows".into())
}
