//! `narthex targets`.

use std::process::ExitCode;

use super::connection::Target as Cluster;
use super::object_namespace::{self, Namespaces};
use super::output;
use crate::api::proto::v1::{ListTargetsRequest, ListTargetsResponse, Target};

#[derive(clap::Args)]
pub struct Args {
    /// Only the targets that have each of these words in their pool, address, labels or error
    #[arg(value_name = "WORD")]
    search: Vec<String>,
    /// Only those that are down
    #[arg(long, conflicts_with = "health")]
    down: bool,
    /// Only those of this health
    #[arg(long, value_parser = ["up", "down", "unknown"])]
    health: Option<String>,
    /// Only those with this job label, or in the scrape pool of this name
    #[arg(long)]
    job: Option<String>,
    /// Only those of this monitor
    #[arg(long, value_name = "KIND/NAMESPACE/NAME")]
    monitor: Option<String>,
    /// Only those of the monitors in this namespace. -n does the same for a namespace where the server runs no cluster
    #[arg(long = "in", value_name = "NAMESPACE")]
    inside: Option<String>,
    #[command(flatten)]
    cluster: Cluster,
}

pub async fn run(Args { search, down, health, job, monitor, inside, cluster }: Args) -> anyhow::Result<ExitCode> {
    let mut client = cluster.connect().await?;
    let request = ListTargetsRequest {
        name: cluster.cluster,
        monitor: monitor.unwrap_or_default(),
        job: job.unwrap_or_default(),
        health: if down { "down".into() } else { health.unwrap_or_default() },
        search: search.join(" "),
        ..ListTargetsRequest::default()
    };
    let ask = async |Namespaces { of_cluster, of_objects }| {
        client
            .list_targets(ListTargetsRequest {
                namespace: of_cluster,
                monitor_namespace: of_objects,
                ..request.clone()
            })
            .await
    };
    let reply = object_namespace::list(cluster.namespace, inside, ask).await?;
    output::reply(cluster.output, &reply, describe)?;
    Ok(output::gaps(&reply.notes, reply.partial))
}

fn describe(reply: &ListTargetsResponse) -> String {
    if reply.targets.is_empty() {
        return "No targets.".into();
    }
    let row = |target: &Target| {
        let error = if target.fix.is_empty() { String::new() } else { format!("{}. {}", target.error, target.fix) };
        let (pool, url) = (target.scrape_pool.clone(), target.scrape_url.clone());
        [target.health.clone(), pool, url, output::ago(&target.last_scrape), error]
    };
    let table = output::table(["HEALTH", "POOL", "URL", "SCRAPED", "ERROR"], reply.targets.iter().map(row));
    let up = reply.targets.iter().filter(|target| target.health == "up").count();
    format!("{table}\n\n{up} of {} are up.", reply.total)
}
