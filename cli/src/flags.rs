//! Flags that several commands share.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::builder::BoolishValueParser;
use quatfarm_engine::{GpuChoice, Options};
use quatfarm_protocol::Tickets;
use quatfarm_queue::NatsOptions;
use quatfarm_scene::{Format, Manifest, Override};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Backend {
    /// The CPU, and beside it a hardware GPU if there is one.
    Auto,
    Gpu,
    Cpu,
    /// The slow 64-bit tracer that the others are tested against.
    Reference,
}

#[derive(Clone, clap::Args)]
pub struct EngineFlags {
    /// What traces the rays.
    #[arg(
        long,
        env = "QUATFARM_BACKEND",
        default_value = "auto",
        ignore_case = true
    )]
    pub backend: Backend,
    /// The GPUs to use: an index from 0, a part of their name, or all [default: the best one]
    #[arg(long, env = "QUATFARM_GPU", value_name = "INDEX|NAME|all")]
    gpu: Option<GpuChoice>,
    /// CPU threads [default: the cores that this process may use]
    #[arg(long, env = "QUATFARM_THREADS", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Let the GPU backend run on a software Vulkan driver, which is slower than the CPU backend.
    #[arg(long, env = "QUATFARM_ALLOW_SOFTWARE_GPU", value_parser = BoolishValueParser::new())]
    allow_software_gpu: bool,
}

impl EngineFlags {
    pub fn with_backend(&self, backend: Backend) -> Self {
        Self {
            backend,
            ..self.clone()
        }
    }

    pub fn options(self) -> Options {
        Options {
            backend: match self.backend {
                Backend::Auto => quatfarm_engine::Backend::Auto,
                Backend::Gpu => quatfarm_engine::Backend::Gpu,
                Backend::Cpu => quatfarm_engine::Backend::Cpu,
                Backend::Reference => quatfarm_engine::Backend::Reference,
            },
            threads: self
                .threads
                .and_then(|threads| NonZeroUsize::new(threads.into())),
            gpus: self.gpu.unwrap_or_default(),
            allow_software_gpu: self.allow_software_gpu,
            cost: None,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "NATS security")]
pub struct NatsSecurity {
    /// The user to log in as.
    #[arg(long, env = "QUATFARM_NATS_USER")]
    nats_user: Option<String>,
    /// That user's password. Prefer the variable: other users of a machine can read flags.
    #[arg(long, env = "QUATFARM_NATS_PASSWORD", hide_env_values = true)]
    nats_password: Option<String>,
    /// A token to log in with.
    #[arg(long, env = "QUATFARM_NATS_TOKEN", hide_env_values = true)]
    nats_token: Option<String>,
    /// A .creds file with a user's JWT and seed.
    #[arg(long, env = "QUATFARM_NATS_CREDS", value_name = "FILE")]
    nats_creds: Option<PathBuf>,
    /// The CA that signed the server's certificate, in PEM. It makes TLS required.
    #[arg(long, env = "QUATFARM_NATS_CA", value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A client certificate, in PEM.
    #[arg(
        long,
        env = "QUATFARM_NATS_CERT",
        value_name = "FILE",
        requires = "nats_key"
    )]
    nats_cert: Option<PathBuf>,
    /// The client certificate's key, in PEM.
    #[arg(
        long,
        env = "QUATFARM_NATS_KEY",
        value_name = "FILE",
        requires = "nats_cert"
    )]
    nats_key: Option<PathBuf>,
}

impl NatsSecurity {
    pub fn options(self, url: String) -> NatsOptions {
        NatsOptions {
            url,
            user: self.nats_user,
            password: self.nats_password,
            token: self.nats_token,
            credentials_file: self.nats_creds,
            ca_file: self.nats_ca,
            certificate_and_key: self.nats_cert.zip(self.nats_key),
        }
    }
}

#[derive(clap::Args)]
pub struct LanFlags {
    /// Trace on the workers that have joined this NATS server, and not on this machine or a cluster.
    #[arg(
        long,
        env = "QUATFARM_NATS",
        value_name = "URL",
        hide_env_values = true
    )]
    pub nats: Option<String>,
    #[command(flatten)]
    security: NatsSecurity,
}

impl LanFlags {
    pub fn options(self) -> Option<NatsOptions> {
        self.nats.map(|url| self.security.options(url))
    }
}

#[derive(clap::Args)]
pub struct DownloadKey {
    /// Signs download tickets; the same for the operator and the stitchers. Prefer the variable.
    #[arg(
        long,
        env = "QUATFARM_DOWNLOAD_KEY",
        value_name = "KEY",
        hide_env_values = true
    )]
    download_key: Option<String>,
}

impl DownloadKey {
    pub fn tickets(&self) -> anyhow::Result<Tickets> {
        Tickets::new(self.download_key.as_deref().unwrap_or_default())
            .map_err(|cause| wrong_call(format!("downloads need --download-key, and {cause}")))
    }
}

#[derive(clap::Args)]
pub struct ManifestFlags {
    /// A manifest in YAML or JSON, a picture that Quatfarm made, or - for standard input.
    pub file: PathBuf,
    /// Replace a field of the spec, as in image.width=20000 or 'camera.position=[2, 1, 3]'. It can be repeated.
    #[arg(long, env = "QUATFARM_SET", value_name = "FIELD=VALUE")]
    pub set: Vec<Override>,
}

impl ManifestFlags {
    pub fn read(&self) -> anyhow::Result<Vec<Manifest>> {
        self.read_as(None)
    }

    /// `format` stands before any `--set`.
    pub fn read_as(&self, format: Option<Format>) -> anyhow::Result<Vec<Manifest>> {
        let format =
            format.and_then(|format| format!("image.format={}", format.extension()).parse().ok());
        crate::manifests::read(
            &self.file,
            &Vec::from_iter(format.into_iter().chain(self.set.clone())),
        )
    }

    /// Fails if writing `output` would replace the file that the manifest came from.
    pub fn protect_from(&self, output: &Path) -> anyhow::Result<()> {
        let input = if self.file == Path::new("-") {
            Path::new("/dev/stdin")
        } else {
            &self.file
        };
        match (input.canonicalize(), output.canonicalize()) {
            (Ok(input), Ok(same)) if input == same && input.is_file() => Err(wrong_call(format!(
                "{} is the input, and would be replaced; name another file with -o",
                output.display()
            ))),
            _ => Ok(()),
        }
    }
}

/// An error that exits with 2, as clap's own do.
pub fn wrong_call(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).into()
}
