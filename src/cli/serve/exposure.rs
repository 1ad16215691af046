//! The flags of `narthex serve` that decide who can call it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use tracing::warn;

use crate::api::browser::{self, Browsers};
use crate::api::server::Server;
use crate::api::tls::{Sources, Tls};
use crate::cli::daemon::bind;
use crate::syntax::{duration, names};

#[derive(clap::Args)]
#[command(next_help_heading = "Listening")]
pub struct Exposure {
    /// Where gRPC listens
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:11090")]
    grpc_address: SocketAddr,
    /// Where REST, /healthz, /readyz and /metrics listen
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:11080")]
    http_address: SocketAddr,
    /// Serve TLS on both addresses with this PEM chain. It is reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Let Kubernetes check each caller's token and rights
    #[arg(long, requires = "tls_cert")]
    authenticate: bool,
    /// Also accept client certificates from these CAs. CN is the user, and each O a group
    #[arg(long, value_name = "FILE", requires = "authenticate")]
    client_ca: Option<PathBuf>,
    /// Also accept the client certificates that Kubernetes accepts
    #[arg(long, requires = "authenticate")]
    cluster_client_ca: bool,
    /// Listen beyond loopback without --authenticate. Whoever reaches the ports can then read any Secret
    #[arg(long, conflicts_with = "authenticate")]
    insecure_allow_remote: bool,
    /// A web origin whose pages may call REST
    #[arg(long = "allow-origin", value_name = "URL", value_parser = browser::origin)]
    origins: Vec<String>,
    /// Without --authenticate: a name by which callers reach the server, besides localhost and IP addresses
    #[arg(long = "allow-host", value_name = "NAME", value_parser = host, conflicts_with = "authenticate")]
    hosts: Vec<String>,
    /// After SIGTERM, how long to be unready but still take new calls
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration::parse_lenient)]
    pub shutdown_delay: Duration,
}

fn host(name: &str) -> Result<String, String> {
    let name = name.to_ascii_lowercase();
    names::dns_subdomain(&name).map(|()| name)
}

impl Exposure {
    pub async fn listen(&self) -> anyhow::Result<Server> {
        for (flag, address) in [("--grpc-address", self.grpc_address), ("--http-address", self.http_address)] {
            if self.authenticate || address.ip().to_canonical().is_loopback() {
                continue;
            }
            if !self.insecure_allow_remote {
                bail!(
                    "{flag}: {address} is not loopback, and callers are not authenticated. Add --authenticate with \
                     --tls-cert and --tls-key, or accept the risk with --insecure-allow-remote"
                );
            }
            warn!(%address, "whoever reaches this address has an administrator's rights");
        }
        let sources = self.tls_cert.clone().zip(self.tls_key.clone()).map(|(certificate, key)| Sources {
            certificate,
            key,
            client_ca: self.client_ca.clone(),
            cluster_client_ca: self.cluster_client_ca,
        });
        Ok(Server {
            tls: sources.map(Tls::load).transpose()?.map(Arc::new),
            grpc: bind(self.grpc_address).await?,
            http: bind(self.http_address).await?,
            authenticate: self.authenticate,
            browsers: Browsers { origins: self.origins.clone(), hosts: self.hosts.clone() },
            shutdown_delay: self.shutdown_delay,
        })
    }
}
