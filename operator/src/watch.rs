//! The stream of every `JuliaRender`, which outlasts any outage of the API server.

use std::{error::Error, time::Duration};

use futures::{Stream, StreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api, Client, CustomResourceExt,
    api::{ApiResource, DynamicObject},
    runtime::watcher::{self, Event},
};
use quatfarm_crd::JuliaRender;
use quatfarm_protocol::FarmId;

/// kube's own back-off grows to 30 s, which a user would wait out after the server is back.
const TRY_AGAIN: Duration = Duration::from_secs(2);

/// The definition lasts just as long as the resources do, so its uid names the farm.
pub async fn farm_id(client: Client) -> FarmId {
    let definitions = Api::<CustomResourceDefinition>::all(client);
    loop {
        match definitions.get_metadata(JuliaRender::crd_name()).await {
            Ok(definition) => return FarmId::new(&definition.metadata.uid.unwrap_or_default()),
            Err(error) => wait_out(&watcher::Error::InitialListFailed(error)).await,
        }
    }
}

async fn wait_out(error: &watcher::Error) {
    tracing::warn!("waiting for the API server: {}", cause(error));
    tokio::time::sleep(TRY_AGAIN).await;
}

pub fn watch_renders(client: Client) -> impl Stream<Item = Event<DynamicObject>> {
    let renders = Api::all_with(client, &ApiResource::erase::<JuliaRender>(&()));
    watcher::watcher(renders, watcher::Config::default()).filter_map(async |event| {
        if let Err(error) = &event {
            wait_out(error).await;
        }
        event.ok()
    })
}

fn cause(error: &watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 => {
            "it has no JuliaRender resource; install it with `quatfarm crd | kubectl apply -f -`"
                .into()
        }
        _ => {
            let causes =
                std::iter::successors(Some(error as &dyn Error), |cause| (*cause).source());
            causes.last().unwrap_or(error).to_string()
        }
    }
}
