use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    installed,
    process::{Process, Program, free_port, http_get},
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
        let (port, monitor_port, storage) = (free_port(), free_port(), folder.join("nats"));
        let config = folder.join("nats.conf");
        let listen = format!("listen: 127.0.0.1:{port}\nhttp: 127.0.0.1:{monitor_port}");
        fs::write(
            &config,
            format!("{listen}\njetstream {{ store_dir: {storage:?} }}\n{settings}\n"),
        )
        .unwrap();
        let process = Program::new(installed("nats-server"))
            .arg("-c")
            .arg(config)
            .start(folder.join("nats.log"));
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
        let (_, body) = http_get(&format!("http://127.0.0.1:{}/jsz", self.monitor_port));
        serde_json::from_str::<Value>(&body).ok()?[what].as_u64()
    }
}
