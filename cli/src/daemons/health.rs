use std::{future::ready, net::SocketAddr};

use anyhow::Context;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus::{Registry, TextEncoder};
use tokio::net::TcpListener;

/// Serves `/healthz`, `/readyz` and `/metrics` in the background.
pub async fn serve(
    address: SocketAddr,
    registry: Registry,
    trouble: impl Fn() -> Option<String> + Clone + Send + Sync + 'static,
) -> anyhow::Result<()> {
    let readiness = move || {
        ready(match trouble() {
            None => (StatusCode::OK, "ok\n".to_owned()),
            Some(cause) => (StatusCode::SERVICE_UNAVAILABLE, cause + "\n"),
        })
    };
    let metrics = move || {
        let text = TextEncoder::new().encode_to_string(&registry.gather());
        let reply = text.map(|text| ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text));
        ready(reply.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR))
    };
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    listen(address, routes, "health and metrics").await
}

/// Serves `routes` in the background.
pub async fn listen(address: SocketAddr, routes: Router, what: &str) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving {what}");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
