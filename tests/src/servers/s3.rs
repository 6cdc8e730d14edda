//! MinIO, behind a relay that can make it fail as a real S3 does.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt,
    aws::{AmazonS3, AmazonS3Builder},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    installed,
    process::{Process, Program, free_port},
    runtime,
    wait::until,
};

const BUCKET: &str = "renders";
const ACCESS_KEY: &str = "test-access-key";
pub const SECRET_KEY: &str = "test-secret-key";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weather {
    Fair,
    /// Every request is answered 503, with a body that quotes a secret as some of S3's do.
    Errors,
    /// Requests are taken and never answered.
    Stalls,
}

pub struct S3 {
    pub process: Process,
    /// Past the relay.
    pub client: AmazonS3,
    pub relay_port: u16,
    weather: watch::Sender<Weather>,
    data: PathBuf,
    _relay: AbortOnDropHandle<()>,
}

impl S3 {
    pub fn start(folder: &Path) -> Self {
        let (port, relay_port, data) = (free_port(), free_port(), folder.join("minio"));
        fs::create_dir_all(data.join(BUCKET)).unwrap();
        let process = Program::new(installed("minio"))
            .args(&format!(
                "server {} --address 127.0.0.1:{port}",
                data.display()
            ))
            .env("HOME", folder)
            .env("MINIO_ROOT_USER", ACCESS_KEY)
            .env("MINIO_ROOT_PASSWORD", SECRET_KEY)
            .env("MINIO_UPDATE", "off")
            .env("MINIO_BROWSER", "off")
            .env("MINIO_CALLHOME_ENABLE", "off")
            .env("MINIO_CI_CD", "1")
            .start(folder.join("minio.log"));
        let weather = watch::Sender::new(Weather::Fair);
        let relay =
            AbortOnDropHandle::new(runtime().spawn(relay(relay_port, port, weather.subscribe())));
        let client = AmazonS3Builder::new()
            .with_endpoint(format!("http://127.0.0.1:{port}"))
            .with_allow_http(true)
            .with_bucket_name(BUCKET)
            .with_access_key_id(ACCESS_KEY)
            .with_secret_access_key(SECRET_KEY);
        Self {
            process,
            client: client.build().unwrap(),
            relay_port,
            weather,
            data,
            _relay: relay,
        }
    }

    pub fn url(&self) -> String {
        format!("s3://{BUCKET}/farm")
    }

    /// The program, set to use this server as its store.
    pub fn grant(&self, program: Program) -> Program {
        self.admit(program).arg("--store").arg(self.url())
    }

    /// With this server's address and credentials.
    pub fn admit(&self, program: Program) -> Program {
        program
            .env(
                "AWS_ENDPOINT_URL",
                format!("http://127.0.0.1:{}", self.relay_port),
            )
            .env("AWS_ACCESS_KEY_ID", ACCESS_KEY)
            .env("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    }

    /// Open connections are cut.
    pub fn set_weather(&self, weather: Weather) {
        self.weather.send_replace(weather);
    }

    /// Of pictures and segments.
    pub fn keys(&self) -> Vec<String> {
        let mut keys = self.all_keys();
        keys.retain(|key| !key.contains(".usage.") && !key.ends_with("/ledger"));
        keys
    }

    pub fn all_keys(&self) -> Vec<String> {
        let list = || {
            self.client
                .list(None)
                .map_ok(|object| object.location.to_string())
                .try_collect()
        };
        until("MinIO's listing", || runtime().block_on(list()))
    }

    pub fn read(&self, url: &str) -> Vec<u8> {
        let key = url
            .strip_prefix(&format!("s3://{BUCKET}/"))
            .unwrap_or_else(|| panic!("{url} is not in the bucket"));
        // The server may have just been started again. An object that is missing fails at once.
        let get = async || match self.client.get(&key.into()).await {
            Err(error @ object_store::Error::NotFound { .. }) => panic!("{error}"),
            found => found?.bytes().await,
        };
        until("MinIO's answer", || runtime().block_on(get())).into()
    }

    pub fn write(&self, key: &str, bytes: Vec<u8>) {
        runtime()
            .block_on(self.client.put(&key.into(), bytes.into()))
            .unwrap();
    }

    pub fn delete(&self, key: &str) {
        runtime().block_on(self.client.delete(&key.into())).unwrap();
    }

    pub fn open_multipart_uploads(&self) -> usize {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        entries(self.data.join(".minio.sys/multipart"))
            .flat_map(|object| entries(object.path()))
            .count()
    }
}

async fn relay(port: u16, server_port: u16, weather: watch::Receiver<Weather>) {
    let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    while let Ok((client, _)) = listener.accept().await {
        let mut weather = weather.clone();
        let now = *weather.borrow_and_update();
        tokio::spawn(async move {
            tokio::select! {
                _ = weather.changed() => {}
                _ = serve(client, server_port, now) => {}
            }
        });
    }
}

async fn serve(mut client: TcpStream, server_port: u16, weather: Weather) -> io::Result<()> {
    match weather {
        Weather::Fair => {
            let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, 1 << 18, 1 << 18)
                .await
                .map(drop)
        }
        Weather::Errors => {
            let mut sink = vec![0; 1 << 16];
            while let Ok(Ok(1..)) =
                tokio::time::timeout(Duration::from_millis(50), client.read(&mut sink)).await
            {
            }
            let body = format!("<Error><Code>SlowDown</Code><Token>{SECRET_KEY}</Token></Error>");
            let head = format!(
                "HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: {}",
                body.len()
            );
            client
                .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
                .await
        }
        Weather::Stalls => std::future::pending().await,
    }
}
