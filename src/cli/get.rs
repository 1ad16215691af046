//! `narthex get`. Its output can be given back to `narthex configure -f`.

use super::connection::Target;
use super::output::{self, Format};
use crate::api::convert::to_json;
use crate::api::proto::v1::GetClusterConfigurationRequest;

pub async fn run(target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let reply = client.get_cluster_configuration(GetClusterConfigurationRequest {
        namespace: target.namespace,
        name: target.cluster,
    });
    let configuration = reply.await?.into_inner().configuration.unwrap_or_default();
    output::data(target.output.unwrap_or(Format::Yaml), &to_json(&configuration)?);
    Ok(())
}
