//! `narthex history` and `narthex rollback`.

use super::connection::Target;
use super::progress::Wait;
use super::{outcome, output};
use crate::api::proto::v1::{
    ConfigureClusterResponse, ListRevisionsRequest, RollbackClusterRequest, RollbackClusterResponse,
};

#[derive(clap::Args)]
pub struct Rollback {
    /// The revision to restore [default: the one before the current]
    #[arg(value_parser = clap::value_parser!(i64).range(1..))]
    revision: Option<i64>,
    /// Show what would happen, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    target: Target,
}

pub async fn list(target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let reply =
        client.list_revisions(ListRevisionsRequest { namespace: target.namespace, name: target.cluster }).await?;
    output::reply(target.output, reply.get_ref(), |reply| {
        let rows = reply.revisions.iter().map(|entry| {
            [entry.revision.to_string(), entry.time.clone(), entry.author.clone(), entry.changed_fields.join(", ")]
        });
        output::table(["REVISION", "TIME", "AUTHOR", "CHANGED"], rows)
    })
}

pub async fn rollback(Rollback { revision, dry_run, wait, target }: Rollback) -> anyhow::Result<()> {
    let (namespace, name) = (target.namespace.clone(), target.cluster.clone());
    let to_revision = revision.unwrap_or_default();
    let request = RollbackClusterRequest { namespace, name, to_revision, dry_run, ..Default::default() };
    let mut client = target.connect().await?;
    let mut send = async |dry_run| {
        let reply = client.rollback_cluster(RollbackClusterRequest { dry_run, ..request.clone() }).await?;
        let RollbackClusterResponse { revision, changes, effects, .. } = reply.into_inner();
        Ok(ConfigureClusterResponse { revision, changes, effects })
    };
    if dry_run {
        return output::reply(target.output, &send(true).await?, outcome::describe);
    }
    outcome::carry_out(&target, send, &wait).await
}
