//! How long a bucket gets for a request. A fixed timeout would end every transfer on a slow link.
//!
//! The kernel ends a connection on which nothing has moved for 30 s, as reqwest asks of it. That leaves a
//! server that takes a request and never answers. The bytes of an upload vanish into buffers on their way,
//! so its answer is late only once a very slow link would have carried it, and all beside it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::TryStreamExt;
use object_store::{
    ClientOptions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
        HttpService, ReqwestConnector,
    },
};
use tokio::time::{Instant, sleep, timeout};

const SILENCE: Duration = Duration::from_secs(30);
/// S3 may take minutes to join an upload's parts.
const JOINING: Duration = Duration::from_secs(600);
/// Half a megabit. Each upload that is given up halves it, so a slower link gets through too.
const SLOWEST_BYTES_PER_SECOND: f64 = 64_000.0;
const MOST_HALVINGS: u32 = 6;
const TICK: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct PatientConnector;

impl HttpConnector for PatientConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client =
            ReqwestConnector::default().connect(&options.clone().with_timeout_disabled())?;
        Ok(HttpClient::new(Patient {
            client,
            uploads: Arc::new(()),
            halvings: AtomicU32::new(0),
        }))
    }
}

#[derive(Debug)]
struct Patient {
    client: HttpClient,
    /// Each upload under way holds a clone.
    uploads: Arc<()>,
    halvings: AtomicU32,
}

impl Patient {
    async fn until_carried(&self, mut bytes: f64, halvings: u32) {
        let _upload = self.uploads.clone();
        let rate = SLOWEST_BYTES_PER_SECOND / f64::from(1 << halvings);
        while bytes > 0.0 {
            sleep(TICK).await;
            bytes -= rate * TICK.as_secs_f64() / (Arc::strong_count(&self.uploads) - 1) as f64;
        }
    }
}

#[async_trait::async_trait]
impl HttpService for Patient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let silent =
            || HttpError::new_boxed(HttpErrorKind::Timeout, "the store does not answer".into());
        let (bytes, halvings) = (
            request.body().content_length() as f64,
            self.halvings.load(Relaxed),
        );
        let is_joining = request.method() == "POST"
            && request
                .uri()
                .query()
                .is_some_and(|query| query.contains("uploadId"));
        let (started, silence) = (Instant::now(), if is_joining { JOINING } else { SILENCE });
        let late = async {
            self.until_carried(bytes, halvings).await;
            sleep(silence).await;
        };
        let is_large = bytes > SLOWEST_BYTES_PER_SECOND;
        let (head, body) = tokio::select! {
            biased;
            response = self.client.execute(request) => response?.into_parts(),
            () = late => {
                self.halvings.fetch_max(MOST_HALVINGS.min(halvings + u32::from(is_large)), Relaxed);
                return Err(silent());
            }
        };
        if is_large && bytes > SLOWEST_BYTES_PER_SECOND * started.elapsed().as_secs_f64() {
            self.halvings.store(0, Relaxed);
        }
        // No answer is longer than a segment.
        let (mut pieces, mut whole) = (body.bytes_stream(), Vec::new());
        while let Some(piece) = timeout(silence, pieces.try_next())
            .await
            .map_err(|_| silent())??
        {
            whole.extend_from_slice(&piece);
        }
        Ok(HttpResponse::from_parts(head, whole.into()))
    }
}
