//! `narthex uninstall`.

use super::connection::Target;
use super::output;
use super::progress::Wait;
use crate::api::proto::v1::UninstallClusterRequest;

#[derive(clap::Args)]
pub struct Args {
    /// Delete the volumes too, with every sample on them
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { purge, wait, target }: Args) -> anyhow::Result<()> {
    let request = UninstallClusterRequest { namespace: target.namespace.clone(), name: target.cluster.clone(), purge };
    let reply = target.connect().await?.uninstall_cluster(request).await?;
    let volumes = if purge { "are deleted too" } else { "stay" };
    output::reply(target.output, reply.get_ref(), |_| format!("Uninstalling. The volumes {volumes}."))?;
    wait.until_settled(&target).await
}
