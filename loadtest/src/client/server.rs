//! The server under test: one address, and the TLS settings that reach it.

use std::fmt;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Position, Url};

use crate::Error;

/// Whose certificates are accepted.
pub enum Trust {
    System,
    /// Those signed by a certificate in this PEM file.
    File(PathBuf),
    Anyone,
}

pub struct Server {
    url: Url,
    pub(super) address: SocketAddr,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
}

impl Server {
    /// Finds the first address of `url` that takes a connection, and tries a handshake with it.
    pub fn reach(url: &str, trust: &Trust, timeout: Duration) -> Result<Self, Error> {
        let url = parse(url)?;
        let unreachable = |cause: std::io::Error| Error::Unreachable {
            server: url.origin().ascii_serialization(),
            cause: cause.to_string(),
        };
        let tls = match url.scheme() {
            "https" => Some(tls(&url, trust).map_err(|cause| Error::Tls(cause.to_string()))?),
            _ => None,
        };
        let mut attempt = Err(std::io::ErrorKind::NotFound.into());
        for address in url.socket_addrs(|| None).map_err(unreachable)? {
            attempt =
                attempt.or_else(|_| Ok((address, TcpStream::connect_timeout(&address, timeout)?)));
        }
        let (address, mut stream) = attempt.map_err(unreachable)?;
        let server = Self {
            url: url.clone(),
            address,
            tls,
        };
        if let Some(mut session) = server.session()? {
            stream.set_read_timeout(Some(timeout))?;
            session.complete_io(&mut stream).map_err(unreachable)?;
        }
        Ok(server)
    }

    pub(crate) fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub(crate) fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.port()
    }

    pub(super) fn session(&self) -> std::io::Result<Option<ClientConnection>> {
        let start = |(config, name): &(Arc<_>, ServerName<'static>)| {
            ClientConnection::new(Arc::clone(config), name.clone()).map_err(std::io::Error::other)
        };
        self.tls.as_ref().map(start).transpose()
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme(), self.authority())
    }
}

fn parse(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or(Error::Url(
            "must look like http://host:port or https://host",
        ))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::Url("cannot hold a user or a password"));
    }
    match &url[Position::BeforePath..] {
        "/" => Ok(url),
        _ => Err(Error::Url(
            "names only the server: the paths come from --links, after any --prefix",
        )),
    }
}

fn tls(
    url: &Url,
    trust: &Trust,
) -> Result<(Arc<ClientConfig>, ServerName<'static>), Box<dyn std::error::Error>> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match trust {
        Trust::System => builder.with_platform_verifier()?,
        Trust::File(path) => {
            let in_file = |cause: &dyn fmt::Display| format!("{}: {cause}", path.display());
            let mut roots = RootCertStore::empty();
            for certificate in
                CertificateDer::pem_file_iter(path).map_err(|cause| in_file(&cause))?
            {
                roots.add(certificate.map_err(|cause| in_file(&cause))?)?;
            }
            if roots.is_empty() {
                return Err(in_file(&"it holds no PEM certificate").into());
            }
            builder.with_root_certificates(roots)
        }
        Trust::Anyone => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms))),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // Each connection stands for a new visitor, who has no session to resume.
    config.resumption = Resumption::disabled();
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    Ok((Arc::new(config), ServerName::try_from(host.to_owned())?))
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
