//! Lets in only the user's own page: the address holds a random token, and no other site's page or name passes.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{
        HeaderValue, StatusCode,
        header::{
            CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY,
            X_CONTENT_TYPE_OPTIONS,
        },
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use quatfarm_scene::short_digest;

use crate::page;

/// The hash is that of the script in `index.html`.
const POLICY: &str = "default-src 'none'; script-src 'self' 'sha256-ap7/ndjgZEGbCZmYEzfkp9NC6vqpYfVHV7zjdewv2lk='; \
    style-src 'self'; connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Guard {
    port: u16,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
        Ok(Self {
            port,
            token: hex::encode(bytes),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    pub fn around(self, api: Router) -> Router {
        Router::new()
            .route(&format!("/{}/", self.token), get(page::index))
            .route(&format!("/{}/{{file}}", self.token), get(page::file))
            .nest(&format!("/{}/api", self.token), api)
            .layer(from_fn_with_state(Arc::new(self), check))
    }

    fn admits(&self, request: &Request) -> bool {
        let header = |name| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let host = header(HOST).unwrap_or_default();
        let token = request.uri().path().split('/').nth(1).unwrap_or_default();
        // By their digests, so that the time taken says nothing of the token.
        short_digest(token) == short_digest(&self.token)
            && ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| host == format!("{name}:{}", self.port))
            && header(ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    }
}

async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if !guard.admits(&request) {
        return (
            StatusCode::FORBIDDEN,
            "Open the address that quatfarm studio printed.",
        )
            .into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
