use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    installed,
    process::{Process, Program, free_port, http_get},
    proxy::Proxy,
};

pub struct Nats {
    pub process: Process,
    pub port: u16,
    monitor_port: u16,
    storage: PathBuf,
}

impl Nats {
    /// `settings` is more of the server's configuration file.
    pub fn start(folder: &Path, settings: &str) -> Self {
        Self::named("nats", "nats-server", folder, [settings, ""])
    }

    /// `settings` is more of its `jetstream` block.
    pub fn with_jetstream(folder: &Path, settings: &str) -> Self {
        Self::named("nats", "nats-server", folder, ["", settings])
    }

    fn named(name: &str, program: &str, folder: &Path, [settings, jetstream]: [&str; 2]) -> Self {
        let (port, monitor_port, storage) = (free_port(), free_port(), folder.join(name));
        let config = folder.join(format!("{name}.conf"));
        let listen = format!("listen: 127.0.0.1:{port}\nhttp: 127.0.0.1:{monitor_port}");
        fs::write(
            &config,
            format!("{listen}\njetstream {{ store_dir: {storage:?}\n{jetstream} }}\n{settings}\n"),
        )
        .unwrap();
        let process = Program::new(installed(program))
            .arg("-c")
            .arg(config)
            .start(folder.join(format!("{name}.log")));
        Self {
            process,
            port,
            monitor_port,
            storage,
        }
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Kills it and deletes its storage.
    pub fn wipe(&mut self) {
        self.process.kill();
        if self.storage.exists() {
            fs::remove_dir_all(&self.storage).unwrap();
        }
    }

    /// JetStream's count of `messages`, `consumers` or `bytes`; `None` while the server is down.
    pub fn holds(&self, what: &str) -> Option<u64> {
        self.jetstream()?[what].as_u64()
    }

    fn jetstream(&self) -> Option<Value> {
        let (_, body) = http_get(&format!(
            "http://127.0.0.1:{}/jsz?streams=true&config=true",
            self.monitor_port
        ));
        serde_json::from_str(&body).ok()
    }

    /// What this server knows of a stream.
    pub fn stream(&self, name: &str) -> Option<Value> {
        let streams = &self.jetstream()?["account_details"][0]["stream_detail"];
        streams
            .as_array()?
            .iter()
            .find(|stream| stream["name"] == name)
            .cloned()
    }
}

/// The links between three servers.
#[derive(Default)]
pub struct Routes(Vec<([usize; 2], Proxy)>);

impl Routes {
    /// Three of `program`, named nats0 to nats2, that reach each other only through these routes.
    pub fn with_servers(folder: &Path, program: &str) -> (Self, Vec<Nats>) {
        let ports = [free_port(), free_port(), free_port()];
        let pairs = (0..3).flat_map(|from| [1, 2].map(|step| [from, (from + step) % 3]));
        let routes = Self(
            pairs
                .map(|pair| (pair, Proxy::to(ports[pair[1]])))
                .collect(),
        );
        let server = |index: usize| {
            let own = routes.0.iter().filter(|([from, _], _)| *from == index);
            // As in the chart, its own is among them. A server with no data counts its routes to learn the cluster's size.
            let own: Vec<String> = own
                .map(|(_, proxy)| format!("nats://{}", proxy.address()))
                .chain([format!("nats://127.0.0.1:{}", ports[index])])
                .collect();
            // Nothing listens where it says that it does.
            let settings = format!(
                "server_name: nats{index}\ncluster {{ name: test, listen: \"127.0.0.1:{}\", advertise: \"127.0.0.1:{}\", no_advertise: true, routes: {own:?} }}",
                ports[index],
                free_port(),
            );
            Nats::named(&format!("nats{index}"), program, folder, [&settings, ""])
        };
        let servers = (0..3).map(server).collect();
        (routes, servers)
    }

    pub fn of(&self, server: usize) -> impl Iterator<Item = &Proxy> {
        let routes = self
            .0
            .iter()
            .filter(move |(pair, _)| pair.contains(&server));
        routes.map(|(_, proxy)| proxy)
    }
}
