//! A namespace's results, from the stitchers, through the API server's proxy for their Service.

use std::{cmp::Reverse, sync::Mutex, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use http::{
    Method, Request, Response, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use http_body_util::BodyExt;
use kube::{Api, Client, ResourceExt, api::ListParams, client::Body};
use quatfarm_protocol::{Catalog, Contents, Preview, Removal, ResultId, Right, TICKET_HEADER};
use quatfarm_scene::is_resource_name;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use crate::{Download, JuliaRenderStatus, ResultPass, check_names, renders_in};

/// Long enough for a stitcher's pod to be replaced.
const PATIENCE: Duration = Duration::from_secs(60);
/// A stitcher may have to read every frame of a long film before it answers.
const LONGEST_ANSWER: Duration = Duration::from_secs(600);
/// The operator gives a namespace its passes a moment after its first render.
const NEW_PASS: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_millis(500);
const NAMESPACES_AT_ONCE: usize = 8;

/// The stitchers have no such file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotStored(String);

/// Where its ticket comes from.
enum Holder {
    Render(String),
    Pass(Right),
}

pub struct Archive {
    client: Client,
    namespace: String,
    holder: Holder,
    from: Mutex<Download>,
    /// Hears why no stitcher serves a call. Without it, such a call fails at once.
    on_waiting: Option<fn(&str)>,
}

impl Archive {
    /// For the result of that render's present scene.
    pub fn of_render(client: Client, id: &ResultId, from: Download) -> Self {
        Self {
            client,
            namespace: id.namespace.clone(),
            holder: Holder::Render(id.name.clone()),
            from: from.into(),
            on_waiting: None,
        }
    }

    /// `None` if the farm has seen neither a render nor a result in the namespace.
    pub async fn of_namespace(
        client: Client,
        namespace: &str,
        right: Right,
    ) -> anyhow::Result<Option<Self>> {
        check_names([namespace])?;
        let (passes, deadline) = (
            Api::<ResultPass>::namespaced(client.clone(), namespace),
            Instant::now() + NEW_PASS,
        );
        loop {
            match passes.get_opt(right.name()).await {
                Ok(Some(pass)) => return Ok(Some(Self::of_pass(client, pass, right))),
                Ok(None)
                    if renders_in(client.clone(), namespace)
                        .list_metadata(&ListParams::default().limit(1))
                        .await
                        .is_ok_and(|list| list.items.is_empty()) =>
                {
                    return Ok(None);
                }
                Ok(None) if Instant::now() < deadline => sleep(RETRY).await,
                Ok(None) => bail!(
                    "the namespace {namespace} has no ResultPass, so its farm is older than this command, or serves no downloads; use --store"
                ),
                Err(kube::Error::Api(status)) if status.code == 403 => {
                    let role = if right == Right::Read { "view" } else { "edit" };
                    bail!("{}; the role {role} has that right", status.message)
                }
                Err(error) => return Err(error).context("cannot reach the API server"),
            }
        }
    }

    async fn of_all_namespaces(client: Client) -> anyhow::Result<Vec<Self>> {
        let passes = Api::<ResultPass>::all(client.clone())
            .list(&ListParams::default().fields("metadata.name=read"))
            .await?;
        Ok(passes
            .into_iter()
            .map(|pass| Self::of_pass(client.clone(), pass, Right::Read))
            .collect())
    }

    /// Of one namespace or of all, and of one name or of all. The newest results come first.
    pub async fn joint_catalog(
        client: Client,
        [namespace, name]: [Option<&str>; 2],
        on_waiting: Option<fn(&str)>,
    ) -> anyhow::Result<Catalog> {
        let archives = match namespace {
            Some(namespace) => {
                Vec::from_iter(Self::of_namespace(client, namespace, Right::Read).await?)
            }
            None => Self::of_all_namespaces(client).await?,
        };
        let parts = archives.into_iter().map(|archive| async move {
            Self {
                on_waiting,
                ..archive
            }
            .catalog(name)
            .await
        });
        let mut parts = stream::iter(Vec::from_iter(parts)).buffered(NAMESPACES_AT_ONCE);
        let mut all = Catalog::default();
        while let Some(part) = parts.try_next().await? {
            all.results.extend(part.results);
            all.usage.extend(part.usage);
        }
        all.results.sort_by_key(|result| Reverse(result.stored));
        Ok(all)
    }

    fn of_pass(client: Client, pass: ResultPass, right: Right) -> Self {
        Self {
            client,
            namespace: pass.namespace().unwrap_or_default(),
            holder: Holder::Pass(right),
            from: pass.spec.download.into(),
            on_waiting: None,
        }
    }

    pub fn patient(self, on_waiting: fn(&str)) -> Self {
        Self {
            on_waiting: Some(on_waiting),
            ..self
        }
    }

    async fn catalog(&self, name: Option<&str>) -> anyhow::Result<Catalog> {
        check_names(name)?;
        let only = name.map(|name| format!("?name={name}")).unwrap_or_default();
        self.get(&format!("renders/{}{only}", self.namespace)).await
    }

    pub async fn contents(&self, id: &ResultId) -> anyhow::Result<Contents> {
        self.get(&format!("renders/{}/{}/contents", folder(id)?, id.hash))
            .await
    }

    pub async fn preview(&self, id: &ResultId) -> anyhow::Result<Preview> {
        self.get(&format!("renders/{}/{}/preview", folder(id)?, id.hash))
            .await
    }

    /// They are all of this namespace.
    pub async fn remove_all(&self, ids: &[ResultId]) -> anyhow::Result<Vec<Removal>> {
        let (path, ids) = (
            format!("remove/{}", self.namespace),
            serde_json::to_vec(ids)?,
        );
        json_of(self.ask(Method::DELETE, &path, ids.into()).await?).await
    }

    /// A file in the result's folder, from the byte `start` on: how many bytes that is, and those bytes.
    pub async fn read(
        &self,
        id: &ResultId,
        file: &str,
        start: u64,
    ) -> anyhow::Result<(u64, BoxStream<'static, anyhow::Result<Bytes>>)> {
        let response = self
            .ask(
                Method::GET,
                &format!("renders/{}/{file}?start={start}", folder(id)?),
                Bytes::new(),
            )
            .await?;
        let length = response
            .headers()
            .get(CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        let pieces = response
            .into_body()
            .into_data_stream()
            .map_err(|error| anyhow!(error));
        Ok((
            length.context("the answer does not say its length")?,
            pieces.boxed(),
        ))
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        json_of(self.ask(Method::GET, path, Bytes::new()).await?).await
    }

    async fn ask(&self, method: Method, path: &str, json: Bytes) -> anyhow::Result<Response<Body>> {
        let (deadline, mut has_said) = (Instant::now() + PATIENCE, false);
        loop {
            let Download {
                namespace,
                service,
                ticket,
            } = self.from.lock().expect("it cannot panic").clone();
            ensure!(
                is_resource_name(&namespace) && is_resource_name(&service),
                "the farm names no Service for downloads"
            );
            let url =
                format!("/api/v1/namespaces/{namespace}/services/{service}:download/proxy/{path}");
            let request = Request::builder()
                .method(&method)
                .uri(url)
                .header(TICKET_HEADER, ticket)
                .header(CONTENT_TYPE, "application/json")
                .body(Body::from(json.clone()))?;
            let response = timeout(LONGEST_ANSWER, self.client.send(request))
                .await
                .context("no stitcher answers")??;
            let status = response.status();
            if status == StatusCode::OK {
                return Ok(response);
            }
            // The API server refuses in JSON, and the stitcher in plain text.
            let body = response.into_body().collect_bytes().await?;
            let json: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            let cause = json["message"]
                .as_str()
                .map_or_else(|| String::from_utf8_lossy(&body).into(), str::to_owned);
            ensure!(
                status != StatusCode::NOT_FOUND || !json.is_null(),
                NotStored(cause)
            );
            // After a change of the download key, the operator is about to write a new ticket.
            let is_stale = status == StatusCode::FORBIDDEN && json.is_null();
            let may_pass =
                is_stale || status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let Some(on_waiting) = self
                .on_waiting
                .filter(|_| may_pass && Instant::now() < deadline)
            else {
                bail!(cause)
            };
            if !std::mem::replace(&mut has_said, true) {
                on_waiting(&cause);
            }
            sleep(RETRY).await;
            if is_stale && let Some(fresh) = self.fresh_ticket().await? {
                *self.from.lock().expect("it cannot panic") = fresh;
            }
        }
    }

    async fn fresh_ticket(&self) -> kube::Result<Option<Download>> {
        Ok(match &self.holder {
            Holder::Render(name) => {
                JuliaRenderStatus::of(
                    &renders_in(self.client.clone(), &self.namespace)
                        .get(name)
                        .await?,
                )
                .download
            }
            Holder::Pass(right) => Some(
                Api::<ResultPass>::namespaced(self.client.clone(), &self.namespace)
                    .get(right.name())
                    .await?
                    .spec
                    .download,
            ),
        })
    }
}

async fn json_of<T: DeserializeOwned>(response: Response<Body>) -> anyhow::Result<T> {
    Ok(serde_json::from_slice(
        &response.into_body().collect_bytes().await?,
    )?)
}

/// Its parts go into a URL.
fn folder(id: &ResultId) -> anyhow::Result<String> {
    check_names([&*id.namespace, &id.name, &id.hash])?;
    Ok(format!("{}/{}", id.namespace, id.name))
}
