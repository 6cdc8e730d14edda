//! etcd and kube-apiserver: a cluster without nodes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject},
    config::Kubeconfig,
};
use quatfarm_crd::JuliaRender;
use serde_json::json;

use super::make_certificates;
use crate::{
    built, installed,
    process::{Process, Program, free_port},
    runtime,
    wait::until,
};

pub struct Cluster {
    pub api_server: Process,
    _etcd: Process,
    pub kubeconfig: PathBuf,
    pub client: Client,
    home: PathBuf,
}

impl Cluster {
    /// Returns before the API server answers.
    pub fn start(folder: &Path) -> Self {
        let home = folder.join("cluster");
        fs::create_dir(&home).unwrap();
        make_certificates(&home);
        let (at, etcd_port, peer_port, port) =
            (home.display(), free_port(), free_port(), free_port());
        let etcd = Program::new(installed("etcd")).args(&format!(
            "--data-dir {at}/etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:{peer_port}
             --listen-client-urls http://127.0.0.1:{etcd_port} --advertise-client-urls http://127.0.0.1:{etcd_port}"
        ));
        let token = format!("{:032x}", fastrand::u128(..));
        fs::write(
            home.join("tokens.csv"),
            format!("{token},admin,admin,system:masters\n"),
        )
        .unwrap();
        let api_server = Program::new(installed("kube-apiserver")).args(&format!(
            "--etcd-servers=http://127.0.0.1:{etcd_port} --bind-address=127.0.0.1 --secure-port={port}
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24
             --authorization-mode=RBAC --token-auth-file={at}/tokens.csv
             --tls-cert-file={at}/server.crt --tls-private-key-file={at}/server.key --service-account-issuer=test
             --service-account-key-file={at}/client.crt --service-account-signing-key-file={at}/client.key"
        ));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://127.0.0.1:{port}"), "certificate-authority": home.join("ca.crt")}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let kubeconfig = home.join("kubeconfig");
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let client = runtime().block_on(async {
            let config = Kubeconfig::read_from(&kubeconfig).unwrap();
            Client::try_from(
                Config::from_custom_kubeconfig(config, &Default::default())
                    .await
                    .unwrap(),
            )
            .unwrap()
        });
        Self {
            _etcd: etcd.start(folder.join("etcd.log")),
            api_server: api_server.start(folder.join("api-server.log")),
            kubeconfig,
            client,
            home,
        }
    }

    pub fn kubectl(&self, words: &str) -> Program {
        Program::new(installed("kubectl"))
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", &self.home)
            .args(words)
    }

    pub fn wait_until_ready(&self) {
        until("the API server", || {
            let request = kube::core::Request::new("").get("readyz", &Default::default())?;
            anyhow::Ok(runtime().block_on(self.client.request_text(request))?)
        });
    }

    pub fn install_crd(&self) {
        self.wait_until_ready();
        let crd = Program::new(built("quatfarm")).arg("crd").succeed("");
        self.kubectl("apply --warnings-as-errors -f -")
            .succeed(&crd);
        self.kubectl("wait --for=condition=Established crd --all")
            .succeed("");
    }

    pub fn renders(&self, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(
            self.client.clone(),
            namespace,
            &ApiResource::erase::<JuliaRender>(&()),
        )
    }
}
