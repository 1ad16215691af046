//! `narthex intake`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::Uri;
use tracing::info;

use super::daemon::{self, Logging, bind};
use crate::api::intake::Server;
use crate::api::tls::{Sources, Tls};
use crate::k8s::{Access, Kube};
use crate::model::cluster::ClusterId;
use crate::model::fleet::INTAKE;
use crate::model::fleet::protocol::SYNC_INTERVAL;
use crate::ops::intake::Intake;
use crate::ops::members::read_authorities;
use crate::syntax::duration;
use crate::validate;

#[derive(clap::Args)]
pub struct Args {
    /// The namespace of the hub and its FleetMembers [default: the kubeconfig's]
    #[arg(short, long, env = "POD_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// The hub's name
    #[arg(long, value_name = "NAME", default_value = "main")]
    hub: String,
    /// Where members connect
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:11443")]
    address: SocketAddr,
    /// Where /healthz, /readyz and /metrics listen. The metrics name every member
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:11081")]
    metrics_address: SocketAddr,
    /// The PEM chain that members see. It is reloaded when it changes
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// The certificate's key
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    /// The CAs that members are told to trust [default: their system's]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// How often members sync, from 1s to the default
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = sync_interval)]
    sync_interval: Duration,
    /// Where samples go, for an intake outside the cluster [default: the hub's status.writeUrl]
    #[arg(long, value_name = "URL", value_parser = store)]
    store_url: Option<Uri>,
    #[command(flatten)]
    logging: Logging,
}

fn sync_interval(text: &str) -> Result<Duration, String> {
    let interval =
        Some(duration::parse_lenient(text)?).filter(|it| (Duration::from_secs(1)..=SYNC_INTERVAL).contains(it));
    interval.ok_or(format!("must be between 1s and {}", duration::format(SYNC_INTERVAL)))
}

fn store(text: &str) -> Result<Uri, &'static str> {
    text.parse().ok().filter(|uri: &Uri| uri.scheme_str() == Some("http")).ok_or("must be http://HOST:PORT/PATH")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.logging.start();
    let stop = daemon::stop_signal()?;
    read_authorities(args.ca.as_deref()).map_err(|fault| anyhow!("--ca: {fault}"))?;
    let sources = Sources { certificate: args.tls_cert, key: args.tls_key, client_ca: None, cluster_client_ca: false };
    let server = Server {
        tls: Arc::new(Tls::load(sources)?),
        members: bind(args.address).await?,
        metrics: bind(args.metrics_address).await?,
        ca_file: args.ca,
    };
    let access = Access::infer().await.context("no Kubernetes credentials. Set KUBECONFIG, or run in a pod")?;
    let hub = ClusterId::new(args.namespace.as_ref().unwrap_or(&access.config.default_namespace), &args.hub);
    validate::cluster_id(&hub).map_err(|faults| anyhow!("--namespace or --hub: {faults}"))?;
    let kube = Kube::new(access.client()?).as_manager(INTAKE);
    info!(address = %server.members.local_addr()?, %hub, "taking samples");
    let intake = Intake::start(kube.clone(), &hub, args.store_url, args.sync_interval);
    tokio::select! {
        ended = server.run(intake, kube.reader()) => Ok(ended?),
        () = stop => Ok(()),
    }
}
