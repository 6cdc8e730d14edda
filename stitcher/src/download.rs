//! Serves results to holders of a ticket. The chart's admission policy is written against these paths.
//!
//! | Path | Ticket |
//! |---|---|
//! | `GET /renders/<namespace>`: the catalog | The namespace's, to read |
//! | `GET /renders/<namespace>/<name>/<file>`, or `<hash>/contents` or `<hash>/preview` | That one, or the render's |
//! | `DELETE /remove/<namespace>`, with a list of its results | The namespace's, to delete |

use std::time::Duration;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, Query, State},
    http::{
        HeaderMap, StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::{delete, get},
};
use quatfarm_protocol::{Holdings, Preview, Question, ResultId, Right, TICKET_HEADER, Tickets};
use quatfarm_queue::Queue;
use quatfarm_scene::Format;
use quatfarm_store::{Store, StoreError, keys};
use serde::Deserialize;

const STITCHERS_PATIENCE: Duration = Duration::from_secs(1);

type Desk = State<(Store, Queue, Tickets)>;
type Answer = Result<Response, (StatusCode, String)>;

pub fn download_routes(store: Store, queue: Queue, tickets: Tickets) -> Router {
    Router::new()
        .route("/renders/{namespace}", get(catalog))
        .route("/renders/{namespace}/{name}/{*file}", get(download))
        .route("/remove/{namespace}", delete(remove))
        .with_state((store, queue, tickets))
}

fn require(
    headers: &HeaderMap,
    admits: impl Fn(&[u8]) -> bool,
) -> Result<(), (StatusCode, String)> {
    let cause =
        "the ticket is missing or out of date, or was not made with this farm's download key";
    match headers
        .get(TICKET_HEADER)
        .is_some_and(|ticket| admits(ticket.as_bytes()))
    {
        true => Ok(()),
        false => Err((StatusCode::FORBIDDEN, cause.into())),
    }
}

fn refusal(error: StoreError) -> (StatusCode, String) {
    match error {
        StoreError::Missing(_) => (
            StatusCode::NOT_FOUND,
            "the image is no longer in the store".into(),
        ),
        error => (StatusCode::BAD_GATEWAY, format!("the store fails: {error}")),
    }
}

#[derive(Deserialize)]
struct Options {
    /// Of a catalog, only this name's part.
    name: Option<String>,
    /// Of a file, only the bytes from this one on.
    #[serde(default)]
    start: u64,
}

async fn catalog(
    State((store, _, tickets)): Desk,
    Path(namespace): Path<String>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer {
    require(&headers, |ticket| {
        tickets.admit_to_namespace(&namespace, Right::Read, ticket)
    })?;
    let within = Vec::from_iter(
        [namespace.as_str()]
            .into_iter()
            .chain(options.name.as_deref()),
    );
    Ok(Json(store.full_catalog(&within).await.map_err(refusal)?).into_response())
}

async fn download(
    State((store, queue, tickets)): Desk,
    Path((namespace, name, file)): Path<(String, String, String)>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer {
    let (hash, format) = keys::parse_stored_name(&file);
    let id = ResultId {
        namespace,
        name,
        hash: hash.into(),
    };
    require(&headers, |ticket| {
        tickets.admit(&id, ticket)
            || keys::is_a_hash(hash)
                && tickets.admit_to_namespace(&id.namespace, Right::Read, ticket)
    })?;
    match file.strip_prefix(hash) {
        Some("/contents") => Ok(Json(store.contents(&id).await.map_err(refusal)?).into_response()),
        // Another stitcher may have the render.
        Some("/preview") => match queue
            .ask::<Preview>(&Question::Preview(id), STITCHERS_PATIENCE)
            .await
        {
            Some(preview) => Ok(Json(preview).into_response()),
            None => Err((
                StatusCode::NOT_FOUND,
                "no stitcher has this render now".into(),
            )),
        },
        _ => {
            let (length, pieces) = store
                .read(&id, &file, options.start)
                .await
                .map_err(refusal)?;
            let content_type = format.map_or("application/octet-stream", Format::content_type);
            Ok((
                [
                    (CONTENT_TYPE, content_type.into()),
                    (CONTENT_LENGTH, length.to_string()),
                ],
                Body::from_stream(pieces),
            )
                .into_response())
        }
    }
}

async fn remove(
    State((store, queue, tickets)): Desk,
    Path(namespace): Path<String>,
    headers: HeaderMap,
    Json(ids): Json<Vec<ResultId>>,
) -> Answer {
    require(&headers, |ticket| {
        tickets.admit_to_namespace(&namespace, Right::Delete, ticket)
            && ids.iter().all(|id| id.namespace == namespace)
    })?;
    let removals = store.remove_all(&ids).await;
    let changed = vec![namespace];
    queue
        .ask::<Holdings>(&Question::Holdings { changed }, STITCHERS_PATIENCE)
        .await;
    Ok(Json(removals.map_err(refusal)?).into_response())
}

#[cfg(test)]
mod tests {
    use axum::{body::to_bytes, http::Request};
    use tower::ServiceExt;

    use super::*;

    const KEY: &str = "a key that is long enough";

    async fn ask(routes: &Router, file: &str, ticket: Option<&str>) -> (u16, Vec<u8>) {
        let (mut request, body) = match file.strip_prefix("DELETE ") {
            Some(owner) => (
                Request::delete("/remove/art").header(CONTENT_TYPE, "application/json"),
                format!(r#"[{{"namespace": "{owner}", "name": "a", "hash": "11"}}]"#),
            ),
            None => (Request::get(format!("/renders/{file}")), String::new()),
        };
        if let Some(ticket) = ticket {
            request = request.header(TICKET_HEADER, ticket);
        }
        let response = routes
            .clone()
            .oneshot(request.body(body).unwrap())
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
        assert!(
            ask(&routes, "art/a/11.png?start=9000000", Some(&ticket)).await
                == (200, image[9_000_000..].to_vec())
        );

        let (tickets, today) = (Tickets::new(KEY).unwrap(), quatfarm_protocol::today());
        let passes = [
            ("art", Right::Read, today),
            ("art", Right::Delete, today - 1),
            ("lab", Right::Read, today),
            ("lab", Right::Delete, today),
            ("art", Right::Read, today - 2),
        ];
        let mut all = Vec::from_iter(
            passes
                .map(|(namespace, right, day)| tickets.issue_for_namespace(namespace, right, day)),
        );
        all.push(ticket);
        for (path, admitted) in [
            ("art", Some(0)),
            ("art/b/0123456789abcdef.png", Some(0)),
            ("DELETE art", Some(1)),
            ("DELETE lab", None),
        ] {
            for (index, ticket) in all.iter().enumerate() {
                assert_eq!(
                    ask(&routes, path, Some(ticket)).await.0 != 403,
                    Some(index) == admitted,
                    "{path} with ticket {index}"
                );
            }
        }
    }

    #[test]
    fn a_key_that_could_be_guessed_is_refused() {
        assert!(Tickets::new("").is_err() && Tickets::new("password").is_err());
    }
}
