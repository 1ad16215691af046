//! `narthex import`. It only reads.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::{files, output};
use crate::import::{self, Choice, Inventory, OPERATED_KINDS};
use crate::k8s::{Access, Query, Reader};
use crate::model::jobs::SYSTEM_NAMESPACE;
use crate::model::kinds::{self, Kind};
use crate::monitors::MonitorKind;
use crate::render::grafana::user_dashboards;
use crate::syntax::yaml;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests, or a directory of them, to read in place of the cluster. "-" reads standard input
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Which Prometheus resource, when there are several
    #[arg(long, value_name = "[NS/]NAME")]
    prometheus: Option<String>,
    /// The Prometheus's namespace, and that of manifests which name none
    #[arg(short, long)]
    namespace: Option<String>,
    /// The name of the new MonitoringCluster
    #[arg(long, value_name = "NAME", default_value = "main")]
    cluster: String,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    context: Option<String>,
}

/// For all files together, as JSON.
const MAX_BYTES: usize = 64 << 20;
const CRON_JOB: Kind = Kind { name: "CronJob", api_version: "batch/v1", plural: "cronjobs", namespaced: true };
const NETWORK_POLICY: Kind = Kind { name: "NetworkPolicy", plural: "networkpolicies", ..kinds::INGRESS };

pub async fn run(args: Args) -> anyhow::Result<()> {
    let choice = Choice {
        namespace: args.namespace.clone().unwrap_or_default(),
        prometheus: args.prometheus.unwrap_or_default(),
        cluster: args.cluster,
    };
    let inventory = if args.file.is_empty() {
        from_cluster(args.context.as_deref(), &choice).await?
    } else {
        from_files(&args.file, args.namespace.as_deref().unwrap_or("default"))?
    };
    let imported = import::import(&inventory, &choice).map_err(|problem| anyhow!(output::plain(&problem)))?;
    output::print(&Vec::from_iter(imported.objects.iter().map(yaml::to_string)).join("---\n"));
    output::print_aside(&Vec::from_iter(imported.report.iter().map(|line| output::plain(line))).join("\n"));
    Ok(())
}

fn from_files(paths: &[PathBuf], namespace: &str) -> anyhow::Result<Inventory> {
    let (mut inventory, mut bytes) = (Inventory::default(), 0);
    for path in paths.iter().map(|path| manifests_in(path)).collect::<anyhow::Result<Vec<_>>>()?.concat() {
        for object in files::objects(&path)? {
            bytes += object.to_string().len();
            let limit = MAX_BYTES >> 20;
            ensure!(
                bytes <= MAX_BYTES,
                "{}: the files hold more than {limit} MiB together; give only the stack's",
                path.display()
            );
            inventory.add(object, namespace);
        }
    }
    Ok(inventory)
}

/// As kubectl reads a directory: its YAML and JSON files, and not those further down.
fn manifests_in(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| format!("can't read {}", path.display()))?;
    paths.retain(|path| {
        path.extension().is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known))
    });
    paths.sort();
    Ok(paths)
}

async fn from_cluster(context: Option<&str>, choice: &Choice) -> anyhow::Result<Inventory> {
    let access = match context {
        Some(context) => Access::of_context(context).await.context("--context")?,
        None => {
            Access::infer().await.context("there is no usable kubeconfig. Set KUBECONFIG, or give manifests with -f")?
        }
    };
    let (reader, mut inventory) = (Reader::new(access.client()?), Inventory::default());
    read(&reader, OPERATED_KINDS.map(Query::all), &mut inventory).await?;
    let home = import::choose(&inventory, choice).map_err(|problem| anyhow!(problem))?.to_owned();

    // A release may put these anywhere, and a Compactor may run anywhere.
    let anywhere =
        [kinds::NAMESPACE, kinds::SERVICE, kinds::DEPLOYMENT, kinds::DAEMON_SET, kinds::STATEFUL_SET, CRON_JOB];
    let beside = [
        kinds::CONFIG_MAP,
        kinds::INGRESS,
        kinds::SERVICE_ACCOUNT,
        kinds::CLAIM,
        kinds::DISRUPTION_BUDGET,
        NETWORK_POLICY,
    ];
    let mut queries =
        Vec::from_iter(anywhere.into_iter().chain(MonitorKind::ALL.map(MonitorKind::api_kind)).map(Query::all));
    queries.extend(beside.map(|kind| Query::within(kind, &home)));
    queries.extend([kinds::ENDPOINTS, kinds::ENDPOINT_SLICE].map(|kind| Query::within(kind, SYSTEM_NAMESPACE)));
    queries.push(Query::all(kinds::CRD).metadata_only());
    queries.push(Query::all(kinds::CONFIG_MAP).labels(user_dashboards::LABEL));
    queries.push(Query::within(kinds::SECRET, &home).fields("type!=helm.sh/release.v1"));
    read(&reader, queries, &mut inventory).await?;
    Ok(inventory)
}

/// A list that fails ends the import, because a part would pass for the whole.
async fn read(
    reader: &Reader,
    queries: impl IntoIterator<Item = Query>,
    inventory: &mut Inventory,
) -> anyhow::Result<()> {
    for query in queries {
        let listed = reader.list(&query).await;
        let failed = || format!("can't list {}. Use an account that may, or give manifests with -f", query.kind.plural);
        for mut object in listed.with_context(failed)? {
            object.json["metadata"]["managedFields"].take();
            inventory.add(object.json, "");
        }
    }
    Ok(())
}
