//! The server's certificate and the CAs of its clients, both followed as they change.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use parking_lot::RwLock;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};

use crate::k8s::Reader;
use crate::model::kinds;
use crate::model::object::{Key, text};
use crate::syntax;

/// Many times a bundle of all public CAs.
const MAX_FILE_BYTES: usize = 4 << 20;
const FILE_POLL: Duration = Duration::from_secs(1);
const CLUSTER_POLL: Duration = Duration::from_secs(60);

pub struct Sources {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
    /// Also accept the client certificates that the API server accepts.
    pub cluster_client_ca: bool,
}

/// PEM text.
#[derive(PartialEq)]
struct Material {
    certificate: Vec<u8>,
    key: Vec<u8>,
    client_ca: Option<Vec<u8>>,
    cluster_ca: String,
}

pub struct Tls {
    sources: Sources,
    cluster_ca: RwLock<String>,
    current: RwLock<(Material, Arc<ServerConfig>)>,
}

impl Tls {
    pub fn load(sources: Sources) -> anyhow::Result<Self> {
        let material = Material::read(&sources, String::new())?;
        let config = material.config()?;
        Ok(Self { sources, cluster_ca: RwLock::default(), current: RwLock::new((material, config)) })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        TlsAcceptor::from(Arc::clone(&self.current.read().1))
    }

    pub(super) fn http1_acceptor(&self) -> TlsAcceptor {
        let mut config = ServerConfig::clone(&self.current.read().1);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        TlsAcceptor::from(Arc::new(config))
    }

    /// Never returns. Files that can't be used, as in the middle of a rotation, leave the last good ones in force.
    pub(super) async fn follow(&self, reader: &Reader) {
        let files = async {
            let mut reported = None;
            loop {
                tokio::time::sleep(FILE_POLL).await;
                let fault = self.reload().err().map(|error| format!("{error:#}"));
                if fault != reported
                    && let Some(error) = &fault
                {
                    warn!(error, "keeping the previous TLS certificate");
                }
                reported = fault;
            }
        };
        let cluster = async {
            loop {
                tokio::time::sleep(CLUSTER_POLL).await;
                self.read_cluster_ca(reader).await;
            }
        };
        tokio::select! { () = files => {}, () = cluster => {} }
    }

    /// The API server publishes its client CA for servers that, like this one, leave authentication to it.
    pub(super) async fn read_cluster_ca(&self, reader: &Reader) {
        if !self.sources.cluster_client_ca {
            return;
        }
        let key = Key::new(kinds::CONFIG_MAP, "kube-system", "extension-apiserver-authentication");
        match reader.get(&key).await {
            Ok(published) => {
                let ca = published.as_ref().map_or("", |published| text(&published.json["data"]["client-ca-file"]));
                *self.cluster_ca.write() = ca.to_owned();
                // A fault is reported by the next poll of the files.
                let _ = self.reload();
            }
            Err(error) => warn!(%error, "can't read the cluster's client CA from {key}"),
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let material = Material::read(&self.sources, self.cluster_ca.read().clone())?;
        if self.current.read().0 != material {
            let config = material.config()?;
            *self.current.write() = (material, config);
            info!("reloaded the TLS certificates");
        }
        Ok(())
    }
}

impl Material {
    fn read(sources: &Sources, cluster_ca: String) -> anyhow::Result<Self> {
        Ok(Self {
            certificate: read("--tls-cert", &sources.certificate)?,
            key: read("--tls-key", &sources.key)?,
            client_ca: sources.client_ca.as_ref().map(|file| read("--client-ca", file)).transpose()?,
            cluster_ca,
        })
    }

    fn config(&self) -> anyhow::Result<Arc<ServerConfig>> {
        let mut clients = RootCertStore::empty();
        if let Some(pem) = &self.client_ca {
            clients = roots(pem).context("--client-ca")?;
        }
        clients.add_parsable_certificates(certificates(self.cluster_ca.as_bytes()).unwrap_or_default());
        let verifier = if clients.is_empty() {
            WebPkiClientVerifier::no_client_auth()
        } else {
            WebPkiClientVerifier::builder_with_provider(clients.into(), provider()).allow_unauthenticated().build()?
        };
        let chain = certificates(&self.certificate).context("--tls-cert")?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, private_key(&self.key).context("--tls-key")?)
            .context("--tls-key must be the key of the first certificate in --tls-cert")?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config.into())
    }
}

pub fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses here")]
pub fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// A PEM or token file, as UTF-8.
pub fn read(flag: &str, file: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("{flag}: can't read {}", file.display()))?;
    if bytes.len() > MAX_FILE_BYTES {
        bail!(
            "{flag}: {} is larger than {} MiB; check that it is the right file",
            file.display(),
            MAX_FILE_BYTES >> 20
        );
    }
    // The reader of the content says what it expects, which is of more use than that this is no text.
    Ok(syntax::text::decode(&bytes).map_or(bytes, String::into_bytes))
}

pub fn certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => bail!("must hold certificates in PEM form"),
    }
}

/// The parser's own error is dropped, because it can quote the file.
pub fn private_key(pem: &[u8]) -> anyhow::Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem).ok().context("must hold an unencrypted private key in PEM form")
}

pub fn roots(pem: &[u8]) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    certificates(pem)?.into_iter().try_for_each(|certificate| roots.add(certificate))?;
    Ok(roots)
}
