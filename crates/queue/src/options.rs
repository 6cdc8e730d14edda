//! Where NATS is, and how to log in.

use std::path::PathBuf;

use async_nats::ConnectOptions;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Doing, QueueError};

/// Not `Debug`, because it holds secrets.
#[derive(Clone, Default)]
pub struct NatsOptions {
    /// One or more, separated by commas. `user:password@` or `token@` may stand before the host.
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
}

impl NatsOptions {
    /// The servers without their credentials, which move into `self`: async-nats does not use them,
    /// and they must not reach a log.
    pub(crate) fn take_servers(&mut self) -> Result<Vec<String>, QueueError> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // Part of a password would otherwise be taken for a host or a path, and be logged as one.
        let misread = || {
            QueueError("the NATS URL must be [USER:PASSWORD@]HOST:PORT; percent-encode any / ? # or comma in a password, and give credentials with the first server".into())
        };
        if self.url.contains('@')
            && !self
                .url
                .split(',')
                .next()
                .is_some_and(|first| first.contains('@'))
        {
            return Err(misread());
        }
        let mut servers = Vec::new();
        for server in self.url.split(',').map(str::trim) {
            let scheme = if server.contains("://") {
                ""
            } else {
                "nats://"
            };
            let mut url = Url::parse(&format!("{scheme}{server}")).map_err(|_| misread())?;
            if url.path().len() > 1 || url.query().is_some() || url.fragment().is_some() {
                return Err(misread());
            }
            match (url.username(), url.password()) {
                ("", None) => {}
                (token, None) => self.token = Some(decoded(token)),
                (user, Some(password)) => {
                    (self.user, self.password) = (Some(decoded(user)), Some(decoded(password)));
                }
            }
            if url.set_username("").and(url.set_password(None)).is_err() {
                return Err(QueueError("the NATS URL names no host".into()));
            }
            servers.push(url.into());
        }
        Ok(servers)
    }

    pub(crate) async fn security(self) -> Result<ConnectOptions, QueueError> {
        let mut options = ConnectOptions::new();
        if let Some(user) = self.user {
            options = options.user_and_password(user, self.password.unwrap_or_default());
        }
        if let Some(token) = self.token {
            options = options.token(token);
        }
        if let Some(path) = self.credentials_file {
            let action = format!("read the NATS credentials in {}", path.display());
            options = options.credentials_file(path).await.doing(&action)?;
        }
        if let Some(path) = self.ca_file {
            options = options
                .add_root_certificates(readable(path)?)
                .require_tls(true);
        }
        if let Some((certificate, key)) = self.certificate_and_key {
            options = options
                .add_client_certificate(readable(certificate)?, readable(key)?)
                .require_tls(true);
        }
        Ok(options)
    }
}

/// async-nats opens these files only at the handshake, where a wrong path looks like a server's fault.
fn readable(path: PathBuf) -> Result<PathBuf, QueueError> {
    std::fs::File::open(&path).doing(&format!("read {}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_taken_for_an_address() {
        let servers = |url: &str| {
            NatsOptions {
                url: url.into(),
                ..Default::default()
            }
            .take_servers()
        };
        assert_eq!(
            servers("u:SECRET%2F@a:1, tls://SECRET@b:2").unwrap(),
            ["nats://a:1", "tls://b:2"]
        );
        for url in [
            "SECRET/x@a:1",
            "nats://SECRET?x@a:1",
            "u:1#SECRET@a:1",
            "SECRET,x@a:1",
            "u:SECRET/x@a:1",
        ] {
            assert!(!servers(url).unwrap_err().to_string().contains("SECRET"));
        }
    }
}
