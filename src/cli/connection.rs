//! Which server and cluster a command talks to.

mod credentials;
mod tunnel;

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use http::Uri;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use self::credentials::{Bearer, Credentials};
use super::output::Format;
use crate::api::proto::v1::monitoring_client::MonitoringClient;

pub type Client = MonitoringClient<InterceptedService<Channel, Bearer>>;

const LOOPBACK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 11090);
const CONNECTING: Duration = Duration::from_secs(20);
/// A change takes several writes, and an admission webhook may hold each for 30 s.
const CALLING: Duration = Duration::from_secs(180);

#[derive(clap::Args, Clone)]
pub struct Target {
    /// The cluster's namespace [default: the server's first]
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub namespace: String,
    /// The cluster's name [default: the server's default]
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub cluster: String,
    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
    /// The server's gRPC address [default: 127.0.0.1:11090, or else the server in the kubeconfig's cluster]
    #[arg(long, env = "NARTHEX_ADDRESS", value_name = "[https://]HOST:PORT", help_heading = "Connection")]
    address: Option<String>,
    /// Without --address: the server's Helm release [default: narthex]
    #[arg(long, env = "NARTHEX_RELEASE", value_name = "[NS/]NAME", help_heading = "Connection")]
    release: Option<String>,
    /// Without --address: the kubeconfig's context
    #[arg(long, value_name = "NAME", help_heading = "Connection")]
    context: Option<String>,
    #[command(flatten)]
    credentials: Credentials,
}

impl Target {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let (channel, bearer) = match self.address.as_deref().filter(|address| !address.is_empty()) {
            Some(address) => self.direct(address).await?,
            None if self.release.is_some() || self.context.is_some() => tunnel::open(self).await?,
            None if TcpStream::connect(LOOPBACK).await.is_err() => tunnel::open(self).await.with_context(|| {
                format!(
                    "no server answers at {LOOPBACK} (start `narthex serve`, or give --address), nor in the cluster"
                )
            })?,
            None if self.credentials.ca.is_some() => self.direct(&LOOPBACK.to_string()).await?,
            // Anyone on this machine can listen there, so it gets no token.
            None => (plain(&LOOPBACK.to_string()).await?, Bearer::default()),
        };
        // A list of monitors can pass the default of 4 MiB.
        Ok(MonitoringClient::with_interceptor(channel, bearer).max_decoding_message_size(64 << 20))
    }

    async fn direct(&self, address: &str) -> anyhow::Result<(Channel, Bearer)> {
        let uri = address.parse::<Uri>().ok().filter(|uri| matches!(uri.path(), "" | "/"));
        let parts = uri.as_ref().and_then(|uri| Some((uri.scheme_str(), uri.host()?, uri.port_u16())));
        let (scheme, host, port) = match parts {
            Some((Some("https"), host, None)) => (Some("https"), host, 443),
            Some((scheme @ (None | Some("http" | "https")), host, Some(port))) => (scheme, host, port),
            _ => bail!("--address must be HOST:PORT or https://HOST:PORT"),
        };
        let (address, bearer) = (format!("{host}:{port}"), self.credentials.bearer()?);
        match (scheme, self.credentials.need_tls()) {
            (Some("http"), true) => bail!("a token or certificate is used only over TLS. Use https:// in --address"),
            (Some("http") | None, false) => return Ok((plain(&address).await?, bearer)),
            _ => {}
        }
        let name = self.credentials.server_name.as_deref().unwrap_or(host.trim_matches(['[', ']']));
        let dialled = address.clone();
        let dial = move || {
            let address = dialled.clone();
            async move {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Ok(stream)
            }
        };
        let channel = secure(&address, name, self.credentials.tls("")?, dial).await.with_context(|| {
            format!("no verified server answers at {address}. Check --address, --ca and --server-name")
        })?;
        Ok((channel, bearer))
    }
}

fn endpoint(address: &str) -> anyhow::Result<Endpoint> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?;
    Ok(endpoint.connect_timeout(CONNECTING).timeout(CALLING))
}

async fn plain(address: &str) -> anyhow::Result<Channel> {
    let channel = endpoint(address)?.connect().await;
    let channel =
        channel.with_context(|| format!("no server answers at {address}. Start `narthex serve`, or give --address"))?;
    greet(&channel).await.with_context(|| format!("{address} doesn't answer plain gRPC. If it uses TLS, give --ca"))?;
    Ok(channel)
}

/// A channel on which nothing is sent before the server has proved to be `name`.
async fn secure<S, F>(
    address: &str,
    name: &str,
    mut config: ClientConfig,
    dial: impl Fn() -> F + Send + 'static,
) -> anyhow::Result<Channel>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = anyhow::Result<S>> + Send + 'static,
{
    config.alpn_protocols = vec![b"h2".to_vec()];
    let name = ServerName::try_from(name.to_owned()).context("--server-name must be a DNS name or an IP address")?;
    let tls = TlsConnector::from(Arc::new(config));
    let connector = tower::service_fn(move |_: Uri| {
        let (stream, tls, name) = (dial(), tls.clone(), name.clone());
        async move { anyhow::Ok(TokioIo::new(tls.connect(name, stream.await?).await?)) }
    });
    let endpoint = endpoint(address)?.origin(format!("https://{address}").parse()?);
    let channel = endpoint.connect_with_connector(connector).await?;
    greet(&channel).await.context(
        "the server hung up, as it does on a client certificate that it doesn't trust. Give it the certificate's CA, \
         or use a token: --token \"$(kubectl create token SERVICE_ACCOUNT)\"",
    )?;
    Ok(channel)
}

/// A wrong protocol or a refused client certificate shows only at the first call, and obscurely.
async fn greet(channel: &Channel) -> anyhow::Result<()> {
    match HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await {
        Err(status) if status.source().is_some() => bail!("{}", status.message()),
        _ => Ok(()),
    }
}
