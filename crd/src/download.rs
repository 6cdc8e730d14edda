//! Fetches a file from the stitchers, through the API server's proxy for their Service.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::{Request, Response, StatusCode, header::CONTENT_LENGTH};
use http_body_util::BodyExt;
use kube::{Client, client::Body};
use quatfarm_protocol::{Preview, ResultId, TICKET_HEADER};
use quatfarm_scene::is_resource_name;
use tokio::time::{Instant, sleep, timeout};

use crate::{Download, follow};

/// Long enough for a stitcher's pod to be replaced.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(1);

pub enum Step<'a> {
    /// No stitcher serves it yet, for this cause.
    Waiting(&'a str),
    Length(u64),
    Bytes(&'a [u8]),
}

impl Download {
    fn url(&self, path: &str) -> anyhow::Result<String> {
        let Self {
            namespace, service, ..
        } = self;
        ensure!(
            is_resource_name(namespace) && is_resource_name(service),
            "status.download names no Service"
        );
        Ok(format!(
            "/api/v1/namespaces/{namespace}/services/{service}:download/proxy/{path}"
        ))
    }
}

/// Of a render that is under way.
pub async fn preview(client: &Client, from: &Download, of: &ResultId) -> anyhow::Result<Preview> {
    let url = from.url(&format!(
        "renders/{}/{}/{}/preview",
        of.namespace, of.name, of.hash
    ))?;
    let response = client
        .send(
            Request::get(url)
                .header(TICKET_HEADER, &from.ticket)
                .body(Body::empty())?,
        )
        .await?;
    let (status, body) = (
        response.status(),
        response.into_body().collect_bytes().await?,
    );
    ensure!(status == StatusCode::OK, cause_in(&body).0);
    Ok(serde_json::from_slice(&body)?)
}

/// With whether it is the API server's, which refuses in JSON. The stitcher does so in plain text.
fn cause_in(body: &[u8]) -> (String, bool) {
    let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    (
        json["message"]
            .as_str()
            .map_or_else(|| String::from_utf8_lossy(body).into(), str::to_owned),
        !json.is_null(),
    )
}

/// `file` lies in the folder of the render `name`, in the client's namespace.
pub async fn fetch(
    client: &Client,
    from: &Download,
    name: &str,
    file: &str,
    mut take: impl FnMut(Step) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let url = from.url(&format!(
        "renders/{}/{name}/{file}",
        client.default_namespace()
    ))?;
    let response = ask(client, &url, name, from.ticket.clone(), &mut take).await?;
    let length = response.headers().get(CONTENT_LENGTH);
    let length: u64 = (length.and_then(|length| length.to_str().ok()?.parse().ok()))
        .context("the answer does not say its length")?;
    take(Step::Length(length))?;
    let (mut body, mut received) = (response.into_body(), 0);
    while let Some(frame) = timeout(PATIENCE, body.frame())
        .await
        .context("the download stalled")?
    {
        if let Ok(bytes) = frame.context("the download broke off")?.into_data() {
            take(Step::Bytes(&bytes))?;
            received += bytes.len() as u64;
        }
    }
    ensure!(received == length, "the download broke off");
    Ok(())
}

async fn ask(
    client: &Client,
    url: &str,
    name: &str,
    mut ticket: String,
    take: &mut impl FnMut(Step) -> anyhow::Result<()>,
) -> anyhow::Result<Response<Body>> {
    let deadline = Instant::now() + PATIENCE;
    let mut said = false;
    loop {
        let request = Request::get(url)
            .header(TICKET_HEADER, &ticket)
            .body(Body::empty())?;
        let response = timeout(PATIENCE, client.send(request))
            .await
            .context("no stitcher answers")??;
        let status = response.status();
        if status == StatusCode::OK {
            return Ok(response);
        }
        let (cause, is_from_the_api_server) =
            cause_in(&response.into_body().collect_bytes().await?);
        // After a change of the download key, the operator is about to write a new ticket.
        let is_stale = status == StatusCode::FORBIDDEN && !is_from_the_api_server;
        let may_pass =
            is_stale || status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        if !may_pass || Instant::now() >= deadline {
            bail!("{cause}");
        }
        if !std::mem::replace(&mut said, true) {
            take(Step::Waiting(&cause))?;
        }
        sleep(RETRY).await;
        if is_stale {
            let (_, status) =
                follow::until_succeeded(&follow::renders(client.clone()), name, |_| {}).await?;
            ticket = status.download.map_or(ticket, |download| download.ticket);
        }
    }
}
