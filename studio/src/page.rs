//! The page's files, which are part of the binary.

use axum::{
    extract::Path,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "studio.css",
    "main.js",
    "api.js",
    "dom.js",
    "document.js",
    "files.js",
    "viewport.js",
    "gestures.js",
    "lights.js",
    "fields.js",
    "hints.js",
    "controls.js",
    "shapes.js",
    "film.js",
    "render.js",
    "cards.js",
    "farm.js",
    "gallery.js",
    "thumbnails.js"
];

pub async fn index() -> Response {
    file(Path("index.html".into())).await
}

pub async fn file(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        _ => "text/javascript",
    };
    match FILES.iter().find(|(known, _)| *known == name) {
        Some((_, text)) => ([(CONTENT_TYPE, kind)], *text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
