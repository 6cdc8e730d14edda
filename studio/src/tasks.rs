//! Estimates, full renders and downloads. Each is this program, run as the user would run it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex},
};

use anyhow::anyhow;
use axum::{Json, extract::Path};
use quatfarm_store::Output;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Studio,
    failure::{Answer, Failure},
};

type Running = (Arc<Mutex<Report>>, AbortOnDropHandle<()>);

pub struct Tasks {
    cluster_flags: Vec<OsString>,
    /// With the next id. Dropping a task kills its process, which leaves no file in part.
    all: Mutex<(BTreeMap<u64, Running>, u64)>,
}

#[derive(Clone, Default, Serialize)]
pub struct Report {
    title: String,
    percent: u32,
    /// Its last message, and what it printed as its result.
    message: String,
    result: String,
    /// Once it has ended.
    succeeded: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Order {
    Estimate {
        resource: Value,
    },
    Render {
        resource: Value,
        path: PathBuf,
        replace: bool,
    },
    Download {
        namespace: String,
        name: String,
        hash: Option<String>,
        path: PathBuf,
        replace: bool,
    },
}

impl Tasks {
    pub fn new(cluster_flags: Vec<OsString>) -> Self {
        Self {
            cluster_flags,
            all: Mutex::default(),
        }
    }
}

fn output_flag(path: &std::path::Path, replace: bool) -> Answer<OsString> {
    if Output::is_a_stream(path) {
        return Err(anyhow!("Name a file or a folder.").into());
    }
    if path.is_file() && !replace {
        return Err(Failure::NeedsConsent(format!(
            "{} exists. Replace it?",
            path.display()
        )));
    }
    Ok(OsString::from_iter([
        "--output=".as_ref(),
        path.as_os_str(),
    ]))
}

pub async fn start(studio: Studio, Json(order): Json<Order>) -> Answer<Json<u64>> {
    let mut command = Command::new(std::env::current_exe()?);
    let (title, input) = match order {
        Order::Estimate { resource } => {
            command.args(["render", "-", "--estimate"]);
            (String::new(), resource.to_string())
        }
        Order::Render {
            resource,
            path,
            replace,
        } => {
            command
                .args(["render", "-"])
                .arg(output_flag(&path, replace)?);
            (path.display().to_string(), resource.to_string())
        }
        Order::Download {
            namespace,
            name,
            hash,
            path,
            replace,
        } => {
            command
                .arg("get")
                .args(&studio.tasks.cluster_flags)
                .arg(output_flag(&path, replace)?);
            command
                .args(hash.map(|hash| format!("--hash={hash}")))
                .args([&format!("--namespace={namespace}"), "--", &name]);
            (path.display().to_string(), String::new())
        }
    };
    command
        .env("QUATFARM_PROGRESS_LINES", "true")
        .env_remove("QUATFARM_SET")
        .kill_on_drop(true);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let report = Arc::new(Mutex::new(Report {
        title,
        ..Report::default()
    }));
    let shared = report.clone();
    let follow = async move {
        let report = || shared.lock().expect("it cannot panic");
        // It may refuse its arguments before it reads.
        let _ = child
            .stdin
            .take()
            .expect("it is piped")
            .write_all(input.as_bytes())
            .await;
        let mut lines = BufReader::new(child.stderr.take().expect("it is piped")).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            match line
                .strip_suffix('%')
                .and_then(|line| line.rsplit(' ').next()?.parse().ok())
            {
                Some(percent) => report().percent = percent,
                None => report().message = line,
            }
        }
        let ended = child.wait_with_output().await.ok();
        let mut report = report();
        report.succeeded = Some(ended.as_ref().is_some_and(|ended| ended.status.success()));
        report.result = ended
            .map(|ended| String::from_utf8_lossy(&ended.stdout).trim().into())
            .unwrap_or_default();
    };
    let (all, next) = &mut *studio.tasks.all.lock().expect("it cannot panic");
    *next += 1;
    all.insert(
        *next,
        (report, AbortOnDropHandle::new(tokio::spawn(follow))),
    );
    Ok(Json(*next))
}

pub async fn list(studio: Studio) -> Json<BTreeMap<u64, Report>> {
    let (all, _) = &*studio.tasks.all.lock().expect("it cannot panic");
    Json(
        all.iter()
            .map(|(id, (report, _))| (*id, report.lock().expect("it cannot panic").clone()))
            .collect(),
    )
}

pub async fn stop(studio: Studio, Path(id): Path<u64>) -> Json<()> {
    studio
        .tasks
        .all
        .lock()
        .expect("it cannot panic")
        .0
        .remove(&id);
    Json(())
}
