//! The studio's local server. The page in `page/` holds the document, and asks here for all that takes the scene's
//! rules, the engine, a file or the cluster.

mod dive;
mod document;
mod failure;
mod farm;
mod gallery;
mod gesture;
mod guard;
mod lights;
mod page;
mod picture;
mod probe;
mod stage;
mod tasks;
mod view;
mod yaml;

use std::{
    ffi::OsString,
    net::Ipv4Addr,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::Context;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{delete, get, post},
    serve::ListenerExt,
};
use futures::future::BoxFuture;
use quatfarm_engine::Engine;
use quatfarm_scene::short_digest;
use tokio::net::TcpListener;

/// Room for the start of a picture whose manifest an image tool has moved behind its pixels.
const MOST_BODY_BYTES: usize = 64 << 20;
/// Below the range that systems hand out by themselves.
const PORTS: std::ops::Range<u16> = 20_000..30_000;

pub type Connect = Box<dyn Fn() -> BoxFuture<'static, anyhow::Result<kube::Client>> + Send + Sync>;

pub struct Settings {
    /// A manifest, which need not exist yet, or a picture.
    pub file: Option<PathBuf>,
    pub port: Option<u16>,
    pub engine: Engine,
    /// Called when the page first needs the cluster.
    pub connect: Connect,
    /// The one that the farm view opens on. Unset means all.
    pub namespace: Option<String>,
    /// What makes `quatfarm get` use that cluster.
    pub cluster_flags: Vec<OsString>,
}

struct Shared {
    engine: Engine,
    /// The one file that the page may read.
    file: Mutex<Option<PathBuf>>,
    tasks: tasks::Tasks,
    farm: farm::Farm,
    first_namespace: String,
}

type Studio = axum::extract::State<Arc<Shared>>;

/// Returns the page's address, and what serves it.
pub async fn listen(
    settings: Settings,
) -> anyhow::Result<(String, impl Future<Output = std::io::Result<()>>)> {
    let file = settings.file.map(std::path::absolute).transpose()?;
    file.iter()
        .try_for_each(|file| document::read_file(file).map(drop))?;
    let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match settings.port {
        Some(port) => bind(port)
            .await
            .with_context(|| format!("cannot listen on port {port}"))?,
        None => match bind(usual_port(&file)).await {
            Ok(listener) => listener,
            Err(_) => bind(0).await?,
        },
    };
    let guard = guard::Guard::new(listener.local_addr()?.port())?;
    let shared = Shared {
        engine: settings.engine,
        file: Mutex::new(file),
        tasks: tasks::Tasks::new(settings.cluster_flags),
        farm: farm::Farm::new(settings.connect),
        first_namespace: settings.namespace.unwrap_or_default(),
    };
    let routes = Router::new()
        .route("/start", get(view::start))
        .route("/check", post(view::check))
        .route("/picture", post(picture::draw))
        .route("/gesture", post(gesture::make))
        .route("/read", post(document::read))
        .route("/edit", post(document::edit))
        .route("/file", get(document::on_disk).put(document::save))
        .route("/tasks", get(tasks::list).post(tasks::start))
        .route("/tasks/{id}", delete(tasks::stop))
        .route("/renders", get(farm::list).post(farm::submit))
        .route(
            "/renders/{namespace}/{name}",
            get(farm::manifest)
                .patch(farm::suspend)
                .delete(farm::delete),
        )
        .route("/renders/{namespace}/{name}/preview", get(farm::preview))
        .route("/results", get(gallery::list))
        .route("/results/{namespace}/{name}/{hash}", get(gallery::manifest))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .with_state(Arc::new(shared));
    let (address, routes) = (guard.address(), guard.around(routes));
    // A small answer must not wait for the next one.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok((address, axum::serve(listener, routes).into_future()))
}

/// The browser keeps unsaved work by port, so a file gets the same one after a crash.
fn usual_port(file: &Option<PathBuf>) -> u16 {
    let digest = short_digest(&format!("{file:?}"));
    PORTS.start
        + u16::from_str_radix(&digest[..4], 16).expect("a digest is hex")
            % (PORTS.end - PORTS.start)
}
