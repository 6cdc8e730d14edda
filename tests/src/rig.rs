//! The servers together, the daemons to run on them, and what a user does and sees.

use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use futures::StreamExt;
use kube::api::{Patch, PatchParams, PostParams, WatchEvent, WatchParams};
use quatfarm_crd::{JuliaRenderStatus, Phase};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    built, journal,
    picture::Picture,
    process::{Process, Program},
    proxy::Proxy,
    runtime,
    servers::{Cluster, Nats, Routes, S3},
    wait::until,
};

/// A `JuliaRender` of the first paper scene.
#[derive(Clone)]
pub struct Render(pub Value);

impl Render {
    /// `tiles` cheap tiles of two rows. A paced worker decides how long they take.
    pub fn new(name: &str, width: u32, tiles: u32) -> Self {
        Self(json!({
            "apiVersion": "quatfarm.dev/v1alpha1", "kind": "JuliaRender",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {
                "fractal": {"c": [-0.162, 0.163, 0.56, -0.599]},
                "camera": {"fov": 25},
                "image": {"width": width, "height": 2 * tiles, "samples": 1},
                "scheduling": {"tileRows": 2},
            },
        }))
    }

    /// A manifest in the repository, put into the namespace `default`.
    pub fn read(path: &str) -> Self {
        let text = std::fs::read(crate::in_repository(path)).unwrap();
        Self(serde_saphyr::from_slice(&text).unwrap()).with("metadata.namespace", "default")
    }

    pub fn still(mut self) -> Self {
        self.0["spec"].as_object_mut().unwrap().remove("animation");
        self
    }

    /// Sets the field at a path such as `spec.scheduling.priority`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path
            .split('.')
            .fold(&mut self.0, |parent, name| &mut parent[name]) = value.into();
        self
    }

    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap()
    }

    pub fn namespace(&self) -> &str {
        self.0["metadata"]["namespace"].as_str().unwrap()
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }
}

pub struct Rig {
    pub cluster: Cluster,
    pub nats: Nats,
    /// The other servers, where NATS is a cluster.
    pub peers: Vec<Nats>,
    pub routes: Routes,
    pub s3: S3,
    started: Cell<u32>,
    folder: TempDir,
}

impl Rig {
    /// Servers that are ready, with the CRD installed and no daemon running.
    pub fn start() -> Self {
        let rig = Self::without_crd(|_| String::new());
        rig.cluster.install_crd();
        rig
    }

    /// With three NATS servers. `program` is nats-server, the oldest that works, or nats-server-newest.
    pub fn with_nats_cluster(program: &str) -> Self {
        let mut rig = Self::start();
        (rig.routes, rig.peers) = Routes::with_servers(rig.folder.path(), program);
        rig.nats = rig.peers.remove(0);
        rig
    }

    pub fn all_nats(&self) -> impl Iterator<Item = &Nats> {
        [&self.nats].into_iter().chain(&self.peers)
    }

    pub fn nats_server(&mut self, index: usize) -> &mut Nats {
        [&mut self.nats]
            .into_iter()
            .chain(&mut self.peers)
            .nth(index)
            .unwrap()
    }

    /// The server that leads the stream, once it has three replicas.
    pub fn leader_of(&self, stream: &str) -> usize {
        until("a replicated stream", || {
            let found = self.nats.stream(stream).unwrap_or_default();
            let leader = found["cluster"]["leader"]
                .as_str()
                .and_then(|name| name.strip_prefix("nats")?.parse().ok());
            leader
                .filter(|_| found["config"]["num_replicas"] == 3)
                .ok_or(found)
        })
    }

    /// The stream as clients see it. After most servers have lost their data, a follower's copy can differ for good.
    fn as_led(&self, stream: &str) -> Option<Value> {
        let mut copies = (self.all_nats().enumerate())
            .filter_map(|(index, server)| Some((index, server.stream(stream)?)));
        let is_led = |(index, copy): &(usize, Value)| {
            self.peers.is_empty() || copy["cluster"]["leader"] == format!("nats{index}")
        };
        Some(copies.find(is_led)?.1)
    }

    fn nats_urls(&self) -> String {
        self.all_nats().map(Nats::url).collect::<Vec<_>>().join(",")
    }

    /// One for each server.
    pub fn proxies_to_nats(&self) -> Vec<Proxy> {
        self.all_nats()
            .map(|server| Proxy::to(server.port))
            .collect()
    }

    /// `nats_settings` is given the rig's folder.
    pub fn without_crd(nats_settings: impl FnOnce(&Path) -> String) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("quatfarm-")
            .tempdir()
            .unwrap();
        Self {
            cluster: Cluster::start(folder.path()),
            nats: Nats::start(folder.path(), &nats_settings(folder.path())),
            peers: Vec::new(),
            routes: Routes::default(),
            s3: S3::start(folder.path()),
            started: Cell::new(0),
            folder,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A command of the real binary, set to use this rig's NATS and cluster.
    pub fn quatfarm(&self, words: &str) -> Program {
        let program = Program::new(built("quatfarm")).env("KUBECONFIG", &self.cluster.kubeconfig);
        program.args(words).env("QUATFARM_NATS", self.nats_urls())
    }

    /// Starts it under a name of its own, such as `worker-3`.
    pub fn launch(&self, kind: &str, program: Program) -> Process {
        self.started.update(|count| count + 1);
        let name = format!("{kind}-{}", self.started.get());
        program
            .env("QUATFARM_NAME", &name)
            .start(self.path(&format!("{name}.log")))
    }

    pub fn operator(&self, flags: &str) -> Process {
        self.launch("operator", self.quatfarm("operator").args(flags))
    }

    pub fn stitcher(&self) -> Process {
        self.launch("stitcher", self.s3.grant(self.quatfarm("stitcher")))
    }

    pub fn worker(&self, flags: &str) -> Process {
        self.launch("worker", self.quatfarm("worker").args(flags))
    }

    /// The real worker around a tracer that is slowed or broken to order: see stand-ins/paced_worker.rs.
    pub fn paced_worker(&self, flags: &str) -> Process {
        let worker = self.launch("paced", self.paced(flags));
        worker.wait_for_log("worker started");
        worker
    }

    pub fn paced(&self, flags: &str) -> Program {
        let program =
            Program::new(built("examples/paced_worker")).env("QUATFARM_NATS", self.nats_urls());
        program
            .arg("--journal")
            .arg(self.path("journal"))
            .args(flags)
    }

    /// What paced workers have traced of the renders of this width.
    pub fn traced(&self, width: u32) -> Vec<journal::Entry> {
        let mut entries = journal::read(&self.path("journal"));
        entries.retain(|entry| entry.width == width);
        entries
    }

    pub fn apply(&self, render: &Render) {
        self.cluster.kubectl("apply -f -").succeed(&render.text());
    }

    /// As `apply`, without kubectl's start-up time.
    pub fn create(&self, render: &Render) -> kube::Result<()> {
        let object = serde_json::from_value(render.0.clone()).unwrap();
        runtime()
            .block_on(
                self.cluster
                    .renders(render.namespace())
                    .create(&PostParams::default(), &object),
            )
            .map(drop)
    }

    /// Seconds from creating the render to hearing that it has succeeded.
    pub fn time(&self, render: &Render) -> f64 {
        self.time_with(render, || self.create(render).unwrap())
    }

    pub fn time_with(&self, render: &Render, submit: impl FnOnce()) -> f64 {
        let (renders, params) = (
            self.cluster.renders(render.namespace()),
            WatchParams::default(),
        );
        let params = params.fields(&format!("metadata.name={}", render.name()));
        let mut changes = runtime()
            .block_on(renders.watch(&params, "0"))
            .unwrap()
            .boxed();
        let started = Instant::now();
        submit();
        loop {
            let change = runtime()
                .block_on(changes.next())
                .expect("the render ends before the watch");
            if let WatchEvent::Modified(object) = change.unwrap() {
                let status = &object.data["status"];
                assert_ne!(status["phase"], "Failed", "{status}");
                if status["phase"] == "Succeeded" {
                    return started.elapsed().as_secs_f64();
                }
            }
        }
    }

    pub fn patch(&self, render: &Render, spec: Value) {
        let (renders, patch) = (
            self.cluster.renders(render.namespace()),
            Patch::Merge(json!({"spec": spec})),
        );
        runtime()
            .block_on(renders.patch(render.name(), &PatchParams::default(), &patch))
            .unwrap();
    }

    pub fn delete(&self, render: &Render) {
        runtime()
            .block_on(
                self.cluster
                    .renders(render.namespace())
                    .delete(render.name(), &Default::default()),
            )
            .unwrap();
    }

    /// An error until the status is about the current spec.
    pub fn status(&self, render: &Render) -> anyhow::Result<JuliaRenderStatus> {
        let object =
            runtime().block_on(self.cluster.renders(render.namespace()).get(render.name()))?;
        let status: JuliaRenderStatus = serde_json::from_value(object.data["status"].clone())?;
        anyhow::ensure!(
            Some(status.observed_generation) == object.metadata.generation,
            "stale: {status:?}"
        );
        Ok(status)
    }

    #[track_caller]
    pub fn wait_for(
        &self,
        render: &Render,
        what: &str,
        holds: impl Fn(&JuliaRenderStatus) -> bool,
    ) -> JuliaRenderStatus {
        until(&format!("{} {what}", render.name()), || {
            let status = self.status(render).map_err(|error| error.to_string())?;
            if holds(&status) {
                Ok(status)
            } else {
                Err(format!("{status:?}"))
            }
        })
    }

    /// Returns the message that goes with the reason.
    #[track_caller]
    pub fn wait_for_reason(&self, render: &Render, reason: &str) -> String {
        let status = self.wait_for(render, reason, |status| {
            status
                .summary()
                .is_some_and(|summary| summary.reason == reason)
        });
        status.summary().unwrap().message.clone()
    }

    #[track_caller]
    pub fn wait_for_tiles(&self, render: &Render, tiles: i64) {
        let status = self.wait_for(render, "to get on", |status| {
            status.tiles_done >= Some(tiles)
        });
        assert!(
            !status.is_finished(),
            "the render is too short for this test"
        );
    }

    #[track_caller]
    pub fn wait_for_success(&self, render: &Render) -> JuliaRenderStatus {
        let status = self.wait_for(render, "to finish", JuliaRenderStatus::is_finished);
        assert_eq!(status.phase, Some(Phase::Succeeded), "{status:?}");
        status
    }

    /// Waits for success, and holds the stored picture to a local render's pixels.
    #[track_caller]
    pub fn assert_comes_whole(&self, render: &Render) -> JuliaRenderStatus {
        let status = self.wait_for_success(render);
        let stored = Picture::decode(&self.s3.read(status.output.as_ref().unwrap()));
        assert!(
            stored == Picture::local(&render.text()),
            "{} differs from a local render",
            render.name()
        );
        status
    }

    /// The Warning events, as kubectl lists them.
    pub fn warnings(&self) -> String {
        self.cluster
            .kubectl("get events --field-selector type=Warning")
            .succeed("")
    }

    #[track_caller]
    pub fn assert_nothing_left(&self) {
        until("NATS and the store to be tidy", || {
            let in_nats = ["messages", "consumer_count"].map(|what| {
                let count = |stream| self.as_led(stream)?["state"][what].as_u64();
                ["QUATFARM_TILES", "QUATFARM_RESULTS"]
                    .map(count)
                    .into_iter()
                    .sum::<Option<u64>>()
            });
            let mut strays = self.s3.all_keys();
            strays.retain(|key| !key.ends_with(".png") && !key.contains(".usage."));
            if in_nats == [Some(0); 2] && strays.is_empty() {
                Ok(())
            } else {
                Err((in_nats, strays))
            }
        });
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for log in fs::read_dir(self.folder.path())
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = log.file_name().to_string_lossy().into_owned();
            if name.ends_with(".log") && name.contains(|c: char| c.is_ascii_digit()) {
                let text = fs::read_to_string(log.path()).unwrap_or_default();
                let lines: Vec<&str> = text.lines().collect();
                eprintln!(
                    "--- {name}\n{}",
                    lines[lines.len().saturating_sub(15)..].join("\n")
                );
            }
        }
        self.folder.disable_cleanup(true);
        eprintln!("all logs are in {}", self.folder.path().display());
    }
}
