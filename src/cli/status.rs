//! `narthex status`.

use super::connection::Target;
use super::output::{self, other_problems, plain, state_name};
use super::progress::Wait;
use crate::api::proto::v1::{ClusterStatus, GetClusterStatusRequest};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { wait, target }: Args) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    wait.until_settled(&target).await?;
    let request = GetClusterStatusRequest { namespace: target.namespace, name: target.cluster };
    let status = client.get_cluster_status(request).await?.into_inner().status.unwrap_or_default();
    output::reply(target.output, &status, describe)
}

fn describe(status: &ClusterStatus) -> String {
    let mut lines = vec![
        format!("Cluster:     {}/{}", status.namespace, status.name),
        format!("State:       {}", state_name(status)),
    ];
    if !status.query_url.is_empty()
        && let Some(monitors) = status.monitors
    {
        let loaded = status.replicas.iter().filter(|replica| replica.config_loaded == "True").count();
        lines.extend([
            format!("Revision:    {}", status.revision),
            format!("Prometheus:  {}", status.version),
            format!("Query:       {}", status.query_url),
            format!("Config:      loaded by {loaded} of {} replicas", status.replicas.len()),
            format!(
                "Monitors:    {} active, {} stale, {} rejected",
                monitors.active, monitors.stale, monitors.rejected
            ),
        ]);
    }
    if let Some(members) = status.members {
        lines.push(format!("Members:     {} of {} sending", members.sending, members.total));
    }
    lines.extend(other_problems(status).map(|problem| format!("Problem:     {}", plain(problem))));
    if !status.components.is_empty() {
        let rows = status.components.iter().map(|component| {
            let pods = format!("{}/{}", component.ready_replicas, component.desired_replicas);
            [component.name.clone(), if component.ready { "yes" } else { "no" }.into(), pods, component.message.clone()]
        });
        lines.push(format!("\n{}", output::table(["COMPONENT", "READY", "PODS", "MESSAGE"], rows)));
    }
    lines.join("\n")
}
