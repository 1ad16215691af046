//! What the two commands that keep running share: `serve` and `intake`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::info;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct Logging {
    /// The format of the log. RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json"])]
    log_format: String,
}

impl Logging {
    pub fn start(&self) {
        let levels = std::env::var("RUST_LOG").ok().filter(|levels| EnvFilter::try_new(levels).is_ok());
        // kube logs each failed request as an error, without saying which. We log those that matter ourselves.
        let filter = EnvFilter::new(format!(
            "kube_client::client::builder=off,{}",
            levels.as_deref().unwrap_or("narthex=info,warn")
        ));
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
        if self.log_format == "json" {
            logger.json().flatten_event(true).init()
        } else {
            logger.with_ansi(std::io::stderr().is_terminal()).init()
        }
    }
}

/// Ends at SIGTERM or SIGINT, which are caught from this call on.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        info!("stopping");
    })
}

/// `[::]` means every address, also on a host without IPv6.
pub async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let without_ipv6 = (address.ip() == Ipv6Addr::UNSPECIFIED).then(|| (Ipv4Addr::UNSPECIFIED, address.port()).into());
    let candidates: Vec<_> = [address].into_iter().chain(without_ipv6).collect();
    TcpListener::bind(&*candidates).await.with_context(|| format!("can't listen on {address}"))
}
