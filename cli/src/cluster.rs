//! The user's cluster, found as kubectl finds it.

use std::{ffi::OsString, path::PathBuf};

use anyhow::{Context, ensure};
use kube::{
    Client, Config, ResourceExt,
    api::ListParams,
    config::{KubeConfigOptions, Kubeconfig},
};
use quatfarm_crd::follow;

use crate::flags::wrong_call;

/// What may stand before a name, as kubectl takes and prints it.
const KINDS: [&str; 5] = [
    "jr",
    "juliarender",
    "juliarenders",
    "juliarender.quatfarm.dev",
    "juliarenders.quatfarm.dev",
];

/// From NAME or jr/NAME.
pub fn render_name(text: &str) -> anyhow::Result<String> {
    let name = text
        .split_once('/')
        .filter(|(kind, _)| KINDS.contains(&&*kind.to_lowercase()))
        .map_or(text, |(_, name)| name);
    checked(name).map(|()| name.into())
}

fn checked(name: &str) -> anyhow::Result<()> {
    quatfarm_crd::check_names([name]).map_err(|error| wrong_call(error.to_string()))
}

/// Renders, by name or by label.
#[derive(clap::Args)]
pub struct Selection {
    /// Each a JuliaRender, as NAME or jr/NAME.
    #[arg(required_unless_present = "selector")]
    names: Vec<String>,
    /// All renders with these labels, as in quatfarm.dev/batch=NAME.
    #[arg(short = 'l', long, conflicts_with = "names")]
    selector: Option<String>,
}

impl Selection {
    pub fn is_by_label(&self) -> bool {
        self.selector.is_some()
    }

    pub async fn names(&self, cluster: &ClusterFlags) -> anyhow::Result<Vec<String>> {
        let Some(selector) = &self.selector else {
            return self.names.iter().map(|text| render_name(text)).collect();
        };
        let renders = follow::renders(cluster.clone().connect().await?);
        let found = renders
            .list_metadata(&ListParams::default().labels(selector))
            .await?;
        ensure!(
            !found.items.is_empty(),
            "no render in the namespace {} matches {selector}",
            renders.namespace().unwrap_or_default()
        );
        Ok(found.iter().map(ResourceExt::name_any).collect())
    }
}

#[derive(Clone, clap::Args)]
pub struct ClusterFlags {
    /// The render's namespace [default: the context's]
    #[arg(short, long, env = "QUATFARM_NAMESPACE")]
    pub namespace: Option<String>,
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
        checked(&config.default_namespace)?;
        // Its retries last minutes and say nothing.
        config.default_retry = false;
        Ok(Client::try_from(config)?)
    }
}
