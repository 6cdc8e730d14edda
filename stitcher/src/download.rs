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
use futures::{StreamExt, stream};
use object_store::{GetOptions, ObjectStoreExt};
use quatfarm_scene::Format;

use crate::{OutputOf, Store, StoreError, TICKET_HEADER, Tickets};

/// Read piece by piece, because a cloud store's timeout covers a whole answer, however slow its reader.
const PIECE_BYTES: u64 = 4 << 20;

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
    // `<scene hash>.<extension>`, or `<scene hash>/<frame>`.
    let picture = file
        .rsplit_once('.')
        .and_then(|(stem, extension)| Some((stem, Format::of_extension(extension)?)));
    let scene_hash = match file.split_once('/') {
        Some((folder, _)) => folder,
        None => picture.map_or("", |(stem, _)| stem),
    };
    let content_type = picture.map_or("application/octet-stream", |(_, format)| {
        format.content_type()
    });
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
    // `join` escapes `..`, so the path stays within the ticket's output.
    let path = (file.split('/')).fold(store.folder_of(&namespace, &name), |path, part| {
        path.join(part)
    });
    match send(store, path, content_type).await {
        Ok(response) => response,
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

async fn send(
    store: Store,
    path: object_store::path::Path,
    content_type: &str,
) -> Result<Response, StoreError> {
    let object = store.objects.head(&path).await?;
    let size = object.size;
    let pieces = stream::iter((0..size).step_by(PIECE_BYTES as usize)).then(move |start| {
        let (objects, path) = (store.objects.clone(), path.clone());
        // Pieces of two versions of an image would not make an image.
        let options = GetOptions::new()
            .with_range(Some(start..size.min(start + PIECE_BYTES)))
            .with_if_match(object.e_tag.clone());
        async move { Ok::<_, StoreError>(objects.get_opts(&path, options).await?.bytes().await?) }
    });
    let headers = [
        (CONTENT_TYPE, content_type.into()),
        (CONTENT_LENGTH, size.to_string()),
    ];
    Ok((headers, Body::from_stream(pieces)).into_response())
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
        let image: Vec<u8> = (0..2 * PIECE_BYTES + 5)
            .map(|at| (at % 251) as u8)
            .collect();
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
