//! Serves finished images to holders of a ticket, at `/renders/<namespace>/<name>/<file>`, and a preview as the
//! file `<hash>/preview`.

use std::time::Duration;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{
        HeaderMap, StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use quatfarm_scene::Format;
use quatfarm_store::keys;

use quatfarm_protocol::{Preview, Question, ResultId, TICKET_HEADER, Tickets};
use quatfarm_queue::Queue;
use quatfarm_store::{Store, StoreError};

const PREVIEW_PATIENCE: Duration = Duration::from_secs(1);

pub fn download_routes(store: Store, queue: Queue, tickets: Tickets) -> Router {
    Router::new()
        .route("/renders/{namespace}/{name}/{*file}", get(download))
        .with_state((store, queue, tickets))
}

async fn download(
    State((store, queue, tickets)): State<(Store, Queue, Tickets)>,
    Path((namespace, name, file)): Path<(String, String, String)>,
    headers: HeaderMap,
) -> Response {
    let (scene_hash, format) = keys::parse_stored_name(&file);
    let content_type = format.map_or("application/octet-stream", Format::content_type);
    let output = ResultId {
        namespace: namespace.clone(),
        name: name.clone(),
        hash: scene_hash.into(),
    };
    let ticket = headers.get(TICKET_HEADER);
    if !ticket.is_some_and(|ticket| tickets.admit(&output, ticket.as_bytes())) {
        return (
            StatusCode::FORBIDDEN,
            "the ticket is missing, or was not made with this farm's download key",
        )
            .into_response();
    }
    if file.ends_with("/preview") {
        // Another stitcher may have the render.
        return match queue
            .ask::<Preview>(&Question::Preview(output), PREVIEW_PATIENCE)
            .await
        {
            Some(preview) => Json(preview).into_response(),
            None => (StatusCode::NOT_FOUND, "no stitcher has this render now").into_response(),
        };
    }
    match store.read(&namespace, &name, &file).await {
        Ok((size, pieces)) => {
            let headers = [
                (CONTENT_TYPE, content_type.into()),
                (CONTENT_LENGTH, size.to_string()),
            ];
            (headers, Body::from_stream(pieces)).into_response()
        }
        Err(StoreError::Missing(_)) => {
            let advice =
                "the image is no longer in the store; create the resource anew to render it again";
            (StatusCode::NOT_FOUND, advice).into_response()
        }
        Err(error) => {
            (StatusCode::BAD_GATEWAY, format!("the store fails: {error}")).into_response()
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::{body::to_bytes, http::Request};
    use tower::ServiceExt;

    use super::*;

    const KEY: &str = "a key that is long enough";

    async fn ask(routes: &Router, file: &str, ticket: Option<&str>) -> (u16, Vec<u8>) {
        let mut request = Request::get(format!("/renders/{file}"));
        if let Some(ticket) = ticket {
            request = request.header(TICKET_HEADER, ticket);
        }
        let response = routes
            .clone()
            .oneshot(request.body(Body::empty()).unwrap())
            .await
            .unwrap();
        let status = response.status().as_u16();
        (
            status,
            to_bytes(response.into_body(), usize::MAX)
                .await
                .unwrap()
                .into(),
        )
    }

    #[tokio::test]
    async fn a_ticket_opens_its_own_output_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        // It is read in several pieces.
        let image: Vec<u8> = (0..9_000_005).map(|at| (at % 251) as u8).collect();
        let own = ["art/a/11.png", "art/a/11.exr", "art/a/11/frame-00000.png"];
        let others = ["art/a/22.png", "art/b/11.png", "lab/a/11.png"];
        for file in own.iter().chain(&others) {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, &image).unwrap();
        }
        let store = Store::open(folder.path().to_str().unwrap(), false).unwrap();
        let options = quatfarm_queue::NatsOptions {
            url: "127.0.0.1:1".into(),
            ..Default::default()
        };
        let queue = Queue::connect(&options, quatfarm_queue::Role::Stitcher)
            .await
            .unwrap();
        let routes = download_routes(store, queue, Tickets::new(KEY).unwrap());
        let output = &ResultId {
            namespace: "art".into(),
            name: "a".into(),
            hash: "11".into(),
        };
        let ticket = Tickets::new(KEY).unwrap().issue(output);
        let of_another_farm = Tickets::new("another key, long enough")
            .unwrap()
            .issue(output);

        for file in own {
            assert!(
                ask(&routes, file, Some(&ticket)).await == (200, image.clone()),
                "{file}"
            );
            for wrong in [None, Some(""), Some(&ticket[..8]), Some(&of_another_farm)] {
                assert_eq!(
                    ask(&routes, file, wrong).await.0,
                    403,
                    "{file} with {wrong:?}"
                );
            }
        }
        for file in others.into_iter().chain(["art/a/22/preview"]) {
            assert_eq!(ask(&routes, file, Some(&ticket)).await.0, 403, "{file}");
        }
        for file in [
            "art/a/11/../22.png",
            "art/a/11/%2E%2E%2F22.png",
            "art/a/11/frame-00001.png",
        ] {
            assert_eq!(ask(&routes, file, Some(&ticket)).await.0, 404, "{file}");
        }
    }

    #[test]
    fn a_key_that_could_be_guessed_is_refused() {
        assert!(Tickets::new("").is_err() && Tickets::new("password").is_err());
    }
}
