//! `narthex list`.

use super::connection::Target;
use super::output::{self, state_name};
use crate::api::proto::v1::ListClustersRequest;

pub async fn run(target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let reply = client.list_clusters(ListClustersRequest { namespace: target.namespace }).await?;
    output::reply(target.output, reply.get_ref(), |reply| {
        let rows = reply.clusters.iter().map(|status| {
            let problem = status.problems.first().cloned().unwrap_or_default();
            [status.namespace.clone(), status.name.clone(), state_name(status).into(), status.version.clone(), problem]
        });
        output::table(["NAMESPACE", "NAME", "STATE", "VERSION", "PROBLEM"], rows)
    })
}
