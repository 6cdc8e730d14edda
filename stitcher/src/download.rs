//! Serves finished images to holders of a ticket, at `/renders/<namespace>/<name>/<file>`.

use axum::{
    Router,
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

use quatfarm_protocol::{OutputOf, TICKET_HEADER, Tickets};
use quatfarm_store::{Store, StoreError};

pub fn download_routes(store: Store, tickets: Tickets) -> Router {
    Router::new()
        .route("/renders/{namespace}/{name}/{*file}", get(download))
        .with_state((store, tickets))
}

async fn download(
    State((store, tickets)): State<(Store, Tickets)>,
    Path((namespace, name, file)): Path<(String, String, String)>,
    headers: HeaderMap,
) -> Response {
    let (scene_hash, format) = keys::parse_stored_name(&file);
    let content_type = format.map_or("application/octet-stream", Format::content_type);
    let output = OutputOf {
        namespace: &namespace,
        name: &name,
        scene_hash,
    };
    let ticket = headers.get(TICKET_HEADER);
    if !ticket.is_some_and(|ticket| tickets.admit(output, ticket.as_bytes())) {
        return (
            StatusCode::FORBIDDEN,
            "the ticket is missing, or was not made with this farm's download key",
        )
            .into_response();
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
        let routes = download_routes(store, Tickets::new(KEY).unwrap());
        let output = OutputOf {
            namespace: "art",
            name: "a",
            scene_hash: "11",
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
        for file in others {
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
