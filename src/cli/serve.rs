//! `narthex serve`.

mod exposure;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use backon::{ConstantBuilder, Retryable};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use self::exposure::Exposure;
use super::daemon::{self, Logging};
use crate::controller::lease::Lease;
use crate::controller::{self, crds};
use crate::k8s::{self, Access, Kube};
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::model::component::{OLDEST_PROMETHEUS, Program};
use crate::model::environment::{Environment, Intake, OwnMetrics};
use crate::ops::Ops;
use crate::validate;

/// How long calls in flight may take once no new ones are accepted.
const DRAIN: Duration = Duration::from_secs(25);

#[derive(clap::Args)]
pub struct Args {
    /// A namespace whose clusters this server runs. The first holds the default cluster [default: the kubeconfig's]
    #[arg(short, long = "namespace", env = "POD_NAMESPACE", value_name = "NS")]
    namespaces: Vec<String>,
    /// The default cluster's name
    #[arg(long, value_name = "NAME", default_value = "main")]
    cluster: String,
    /// A Gateway that owns the default cluster and gives Grafana's default hostname
    #[arg(long, env = "GATEWAY_NAME", value_name = "NAME")]
    gateway: Option<String>,
    /// Replace a default image
    #[arg(long = "image", value_name = "COMPONENT=REF", value_parser = image)]
    images: Vec<(Program, String)>,
    /// Pull the default images from this registry
    #[arg(long, value_name = "HOST[/PATH]")]
    registry: Option<String>,
    /// The address at which members reach the intake of the first namespace, for invitations
    #[arg(long, value_name = "URL", value_parser = intake_url)]
    intake_url: Option<String>,
    /// The CAs that members trust for it [default: their system's]
    #[arg(long, value_name = "FILE", requires = "intake_url")]
    intake_ca: Option<PathBuf>,
    /// The hub that it leads to [default: the default cluster]
    #[arg(long, value_name = "NAME", requires = "intake_url")]
    intake_hub: Option<String>,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    exposure: Exposure,
}

fn image(assignment: &str) -> Result<(Program, String), String> {
    if let Some((name, image)) = assignment.split_once('=')
        && let Some(program) = Program::named(name)
        && !image.is_empty()
    {
        return Ok((program, image.into()));
    }
    let names: Vec<_> = Program::ALL.iter().map(|program| program.name()).collect();
    Err(format!("must be COMPONENT=REF, where COMPONENT is one of {}", names.join(", ")))
}

fn intake_url(url: &str) -> Result<String, String> {
    validate::intake_url(url).map(|()| url.trim_end_matches('/').to_owned())
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.logging.start();
    let signal = daemon::stop_signal()?;
    let stopping = CancellationToken::new();
    let patience = args.exposure.shutdown_delay + DRAIN;
    let serving = serve(args, stopping.clone());
    let stop = async {
        signal.await;
        stopping.cancel();
        tokio::time::sleep(patience).await;
        warn!("calls still in flight are cut off");
    };
    tokio::select! {
        outcome = serving => outcome,
        () = stop => Ok(()),
    }
}

async fn serve(args: Args, stopping: CancellationToken) -> anyhow::Result<()> {
    let server = args.exposure.listen().await?;
    let access = Access::infer().await.context("no Kubernetes credentials. Set KUBECONFIG, or run in a pod")?;
    let config = &access.config;
    let in_cluster = config.root_cert_file.as_ref().is_some_and(|file| file.starts_with("/var/run/secrets"));
    let environment = environment(&args, config, in_cluster, server.tls.is_some())?;
    let (grpc, http) = (server.grpc.local_addr()?, server.http.local_addr()?);
    if let Some(proxy) = access.proxy() {
        info!(proxy, "reaching Kubernetes through a proxy");
    }
    let kube = Kube::new(access.client()?);
    let Some(prepared) = stopping.run_until_cancelled(prepare(&kube)).await else { return Ok(()) };
    prepared?;

    // One address on one host can't belong to two live processes.
    let host = std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/proc/sys/kernel/hostname"));
    let host = host.unwrap_or_else(|_| format!("process-{}", std::process::id()));
    let mut watches = JoinSet::new();
    let mirror = Mirror::start(kube.reader(), environment, in_cluster, &mut watches);
    let lease = Lease::new(kube.clone(), Arc::clone(&mirror), format!("{}_{grpc}", host.trim()));
    watches.spawn(crds::keep(kube.clone(), Arc::clone(&mirror)));
    let gateway = args.gateway.filter(|name| !name.is_empty());
    let ops = Arc::new(Ops::new(&kube, Arc::clone(&mirror), args.cluster, gateway));
    info!(%grpc, %http, namespaces = ?mirror.environment.namespaces, "serving");
    let api = server.run(kube.clone(), Arc::clone(&mirror), ops, stopping.clone());
    tokio::select! {
        both = futures::future::try_join(api, lead(kube, mirror, lease, &stopping)) => both.map(drop),
        // Going on would mean reconciling from a mirror that no longer moves.
        Some(ended) = watches.join_next() => bail!("a watch ended: {ended:?}"),
    }
}

fn environment(args: &Args, config: &kube::Config, in_cluster: bool, tls: bool) -> anyhow::Result<Environment> {
    let mut namespaces = Vec::new();
    for namespace in args.namespaces.iter().chain(args.namespaces.is_empty().then_some(&config.default_namespace)) {
        validate::cluster_id(&ClusterId::new(namespace, &args.cluster))
            .map_err(|faults| anyhow::anyhow!("--namespace or --cluster: {faults}"))?;
        if !namespaces.contains(namespace) {
            namespaces.push(namespace.clone());
        }
    }
    let own_metrics = in_cluster.then(|| OwnMetrics { namespace: config.default_namespace.clone(), tls });
    let environment = Environment {
        namespaces,
        images: args.images.iter().cloned().collect(),
        registry: args.registry.clone(),
        own_metrics,
        intake: args.intake_url.clone().map(|url| Intake {
            url,
            hub: args.intake_hub.as_ref().unwrap_or(&args.cluster).clone(),
            ca_file: args.intake_ca.clone(),
        }),
    };
    let version = environment.prometheus_version(&Default::default());
    if version < OLDEST_PROMETHEUS || version.major > OLDEST_PROMETHEUS.major {
        bail!("--image: Prometheus {version} is not supported; use {OLDEST_PROMETHEUS} or a later 3.x");
    }
    Ok(environment)
}

/// Waits out an API server that doesn't answer, and gives up at once on one that refuses.
async fn prepare(kube: &Kube) -> anyhow::Result<()> {
    let attempt = || async {
        let version = kube.get_path("/version").await?;
        let version: serde_json::Value = serde_json::from_slice(&version).unwrap_or_default();
        info!(narthex = env!("CARGO_PKG_VERSION"), kubernetes = version["gitVersion"].as_str(), "connected");
        crds::install(kube).await
    };
    attempt
        .retry(ConstantBuilder::new().with_delay(Duration::from_secs(1)).with_max_times(60))
        .when(|error: &k8s::Error| !error.is_permanent() && error.code() != Some(401))
        .notify(|error, _| warn!(%error, "can't start yet, retrying"))
        .await
        .map_err(|error| {
            let context = match error.code() {
                Some(_) => "can't install the CRDs. `narthex rbac` prints the permissions that the server needs",
                None => "can't start",
            };
            anyhow::Error::new(error).context(context)
        })
}

/// Reconciles whenever this replica holds the lease.
async fn lead(kube: Kube, mirror: Arc<Mirror>, mut lease: Lease, stopping: &CancellationToken) -> anyhow::Result<()> {
    let terms = async {
        mirror.watches.synced().await;
        lease.lead(|| controller::run(kube.clone(), Arc::clone(&mirror))).await;
    };
    stopping.run_until_cancelled(terms).await;
    lease.release().await.unwrap_or_else(|error| warn!(%error, "the lease was not handed over, and will expire"));
    Ok(())
}
