//! Where Postgres is and how it is reached. `sslmode` and `sslrootcert` mean what they do in libpq, or
//! something stricter.

use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use carom_net::{Check, Trust};
use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;

type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub(crate) struct Connector {
    pub(crate) config: Config,
    tls: MakeRustlsConnect,
}

/// The settings that tokio-postgres does not know in full.
#[derive(Debug, Default, PartialEq, Eq)]
struct TlsSettings {
    mode: Option<String>,
    root: Option<String>,
}

impl Connector {
    /// `sslrootcert` in the URL takes the place of `trust`.
    pub(crate) fn new(url: &str, trust: &Trust) -> Result<Self, Error> {
        let mut settings = TlsSettings::default();
        let mut config: Config = settings.take_from(url).parse().map_err(Error::Url)?;
        let trust = match settings.root.as_deref() {
            None => trust.clone(),
            Some("system") => Trust::default(),
            Some(path) => Trust::file(Path::new(path)).map_err(Error::RootCert)?,
        };
        let (mode, check) = settings.demands(&trust)?;
        let is_local = config.get_hostaddrs().is_empty()
            && (config.get_hosts().iter()).all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_local { SslMode::Disable } else { mode });
        if config.get_hosts().is_empty() {
            // A handshake needs a name, which an address can be.
            for address in config.get_hostaddrs().to_vec() {
                config.host(address.to_string());
            }
        }
        if config.get_application_name().is_none() {
            config.application_name("carom");
        }
        config
            .keepalives_idle(Duration::from_secs(10))
            .tcp_user_timeout(Duration::from_secs(30));
        let mut tls = trust.client_config(check);
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        let tls = MakeRustlsConnect::new(tls);
        Ok(Self { config, tls })
    }

    pub(crate) async fn open(&self) -> Result<(Client, Connection), tokio_postgres::Error> {
        match self.config.connect(self.tls.clone()).await {
            Err(error)
                if self.config.get_ssl_mode() == SslMode::Prefer
                    && (is_tls(&error)
                        || error.code()
                            == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)) =>
            {
                let mut plain = self.config.clone();
                plain.ssl_mode(SslMode::Disable);
                plain.connect(self.tls.clone()).await.map_err(|_| error)
            }
            result => result,
        }
    }
}

impl deadpool_postgres::Connect for Connector {
    fn connect(
        &self,
        _: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(async {
            let (client, connection) = self.open().await?;
            // Whoever uses the client hears of a failure.
            Ok((client, tokio::spawn(async { _ = connection.await })))
        })
    }
}

/// Whether rustls ended the handshake, as it does for a certificate that it refuses.
pub(crate) fn is_tls(error: &tokio_postgres::Error) -> bool {
    let cause = error
        .source()
        .and_then(|it| it.downcast_ref::<std::io::Error>());
    (cause.and_then(|it| it.get_ref())).is_some_and(|it| it.is::<rustls::Error>())
}

impl TlsSettings {
    /// Returns the rest of a URL, or of `key=value` pairs.
    fn take_from(&mut self, text: &str) -> String {
        if !(text.starts_with("postgres://") || text.starts_with("postgresql://")) {
            let (mut kept, mut rest) = (String::new(), text);
            while let Some((key, value, after)) = first_pair(rest) {
                if !self.take(key, value) {
                    kept += &rest[..rest.len() - after.len()];
                    kept.push(' ');
                }
                rest = after;
            }
            return kept + rest;
        }
        let after_password = text.find('@').unwrap_or(0);
        let Some(query) = text[after_password..].find('?') else {
            return text.to_owned();
        };
        let (base, query) = text.split_at(after_password + query + 1);
        let kept = query.split('&').filter(|pair| {
            let (key, value) = pair.split_once('=').unwrap_or_default();
            !self.take(key, percent_decode_str(value).decode_utf8_lossy().into())
        });
        base.to_owned() + &Vec::from_iter(kept).join("&")
    }

    fn take(&mut self, key: &str, value: String) -> bool {
        match key {
            "sslmode" => self.mode = Some(value),
            "sslrootcert" => self.root = Some(value).filter(|path| !path.is_empty()),
            _ => return false,
        }
        true
    }

    fn demands(&self, trust: &Trust) -> Result<(SslMode, Check), Error> {
        let has_ca = self.root.is_some() || trust.is_private();
        Ok(match self.mode.as_deref() {
            Some("disable") => (SslMode::Disable, Check::Nothing),
            None | Some("allow" | "prefer") if !has_ca => (SslMode::Prefer, Check::Nothing),
            Some("require") if !has_ca => (SslMode::Require, Check::Nothing),
            Some("require" | "verify-ca") if trust.is_private() => {
                (SslMode::Require, Check::Issuer)
            }
            // Anyone can get a certificate from a public CA, so there the issuer alone proves nothing.
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
                (SslMode::Require, Check::IssuerAndName)
            }
            Some(_) => return Err(Error::SslMode),
        })
    }
}

/// The key and the value of `key = 'value'`, and what follows.
fn first_pair(text: &str) -> Option<(&str, String, &str)> {
    let (key, rest) = text.split_once('=')?;
    let rest = rest.trim_start();
    let quoted = rest.starts_with('\'');
    let (mut letters, mut value) = (rest[usize::from(quoted)..].chars(), String::new());
    loop {
        match letters.next() {
            Some('\\') => value.extend(letters.next()),
            Some('\'') if quoted => break,
            Some(letter) if quoted || !letter.is_whitespace() => value.push(letter),
            None if quoted => return None,
            _ => break,
        }
    }
    Some((key.trim(), value, letters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_settings_are_found_in_both_spellings_and_never_in_a_password() {
        for (text, password) in [
            (
                "postgres://u:a?sslmode=disable@h/d?sslmode=verify-full&port=1&sslrootcert=/my%20ca",
                "a?sslmode=disable",
            ),
            (
                r"sslmode = verify-full password='it\'s sslmode=disable' sslrootcert='/my ca' host=h",
                "it's sslmode=disable",
            ),
        ] {
            let mut settings = TlsSettings::default();
            let config: Config = settings.take_from(text).parse().unwrap();
            assert_eq!(config.get_password(), Some(password.as_bytes()));
            assert_eq!(settings.mode.as_deref(), Some("verify-full"));
            assert_eq!(settings.root.as_deref(), Some("/my ca"));
        }
    }
}
