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
use crate::api::limits;
use crate::api::proto::v1::monitoring_client::MonitoringClient;
use crate::model::labels;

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

pub struct Connection {
    channel: Channel,
    bearer: Bearer,
    /// It goes through Kubernetes's API server.
    is_tunnel: bool,
}

impl Connection {
    fn direct((channel, bearer): (Channel, Bearer)) -> Self {
        Self { channel, bearer, is_tunnel: false }
    }

    pub fn service(&self) -> InterceptedService<Channel, Bearer> {
        InterceptedService::new(self.channel.clone(), self.bearer.clone())
    }

    pub fn client(&self) -> Client {
        MonitoringClient::new(self.service()).max_decoding_message_size(limits::REPLY_BYTES)
    }
}

impl Target {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        Ok(self.open().await?.client())
    }

    /// For connecting again, when something else may have come to listen on loopback, or have stopped.
    pub fn fixed_to(mut self, connection: &Connection) -> Self {
        if connection.is_tunnel {
            self.release.get_or_insert_with(|| labels::NARTHEX.into());
        } else if self.address.as_deref().is_none_or(str::is_empty) {
            self.address = Some(LOOPBACK.to_string());
            if self.credentials.ca.is_none() {
                self.credentials = Credentials::default();
            }
        }
        self
    }

    pub async fn open(&self) -> anyhow::Result<Connection> {
        Ok(match self.address.as_deref().filter(|address| !address.is_empty()) {
            Some(address) => Connection::direct(self.direct(address).await?),
            None if self.release.is_some() || self.context.is_some() => tunnel::open(self).await?,
            None if TcpStream::connect(LOOPBACK).await.is_err() => tunnel::open(self).await.with_context(|| {
                format!(
                    "no server answers at {LOOPBACK} (start `narthex serve`, or give --address), nor in the cluster"
                )
            })?,
            None if self.credentials.ca.is_some() => Connection::direct(self.direct(&LOOPBACK.to_string()).await?),
            // Anyone on this machine can listen there, so it gets no token.
            None => Connection::direct((plain(&LOOPBACK.to_string()).await?, Bearer::default())),
        })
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
