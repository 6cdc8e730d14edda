//! The user's cluster, found as kubectl finds it.

use std::{ffi::OsString, path::PathBuf};

use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

#[derive(Clone, clap::Args)]
pub struct ClusterFlags {
    /// The render's namespace [default: the context's]
    #[arg(short, long, env = "QUATFARM_NAMESPACE")]
    namespace: Option<String>,
    /// A context of the kubeconfig [default: the current one]
    #[arg(long, env = "QUATFARM_CONTEXT")]
    context: Option<String>,
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, env = "QUATFARM_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl ClusterFlags {
    pub fn or_namespace(self, namespace: Option<String>) -> Self {
        Self {
            namespace: self.namespace.or(namespace),
            ..self
        }
    }

    /// The flags that choose the same cluster.
    pub fn for_another_command(&self) -> Vec<OsString> {
        let context = self
            .context
            .iter()
            .flat_map(|context| ["--context".into(), context.into()]);
        context
            .chain(
                self.kubeconfig
                    .iter()
                    .flat_map(|path| ["--kubeconfig".into(), path.into()]),
            )
            .collect()
    }

    /// A client whose default namespace is the chosen one.
    pub async fn connect(self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions {
            context: self.context,
            ..KubeConfigOptions::default()
        };
        let mut config = match self.kubeconfig {
            Some(path) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            None if options.context.is_some() => Config::from_kubeconfig(&options).await?,
            None => (Config::infer().await).context("cannot find a cluster; set KUBECONFIG")?,
        };
        config.default_namespace = self.namespace.unwrap_or(config.default_namespace);
        // Its retries last minutes and say nothing.
        config.default_retry = false;
        Ok(Client::try_from(config)?)
    }
}
