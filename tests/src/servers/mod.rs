//! The real servers that a farm stands on.

mod cluster;
mod nats;
mod prometheus;
mod s3;

use std::path::Path;

pub use cluster::Cluster;
pub use nats::{Nats, Routes};
pub use prometheus::{Prometheus, Series};
pub use s3::{S3, SECRET_KEY, Weather};

use crate::process::Program;

/// Writes `ca.crt`, and `server` and `client` certificates and keys that it has signed.
pub fn make_certificates(folder: &Path) {
    let at = folder.display();
    let request = |name: &str, more: &str| {
        let key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let files = format!("-subj /CN={name} -keyout {at}/{name}.key -out {at}/{name}.crt");
        Program::new("openssl")
            .args(key)
            .args(&files)
            .args(more)
            .succeed("");
    };
    request("ca", "");
    let signed = format!(
        "-CA {at}/ca.crt -CAkey {at}/ca.key -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    );
    request("server", &signed);
    request("client", &signed);
}
