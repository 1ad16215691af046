//! `narthex join` and `narthex leave`, on a member.

use std::path::PathBuf;

use anyhow::anyhow;
use serde_json::{Value, json};

use super::connection::Target;
use super::outcome::{self, describe};
use super::progress::{Goal, Wait};
use super::{files, output};
use crate::api::convert::from_json;
use crate::api::proto::v1::{ConfigureClusterRequest, GetClusterConfigurationRequest};
use crate::validate;

#[derive(clap::Args)]
// Here `--token-file` is the invitation, so the caller's own token takes another flag.
#[command(mut_arg("token_file", |own| own.long("api-token-file")))]
#[command(mut_arg("wait", |wait| wait.help("Show progress until the hub accepts samples")))]
pub struct Join {
    /// A file with what `narthex members invite` printed on the hub. "-" reads standard input
    #[arg(long = "token-file", value_name = "FILE")]
    invitation: PathBuf,
    /// Let the hub switch this cluster's components on and off, and set its scrape interval
    #[arg(long)]
    managed: bool,
    /// The proxy through which the hub is reached
    #[arg(long, value_name = "URL")]
    proxy_url: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Show what would happen, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    target: Target,
}

pub async fn join(Join { invitation, managed, proxy_url, options }: Join) -> anyhow::Result<()> {
    let named = |why| anyhow!("--token-file: {}: {why}", invitation.display());
    let invitation = validate::invitation(&files::read(&invitation)?).map_err(named)?;
    // A proxy that was set earlier stays. The right to manage is given anew with each join.
    let paths = ["upstream.managed"].into_iter().chain(proxy_url.as_ref().map(|_| "upstream.proxyUrl"));
    let upstream = json!({"managed": managed, "proxyUrl": proxy_url});
    let request = ConfigureClusterRequest { invitation: invitation.token(), ..options.request(upstream, paths)? };
    output::print_aside(&format!("Joining {} as {}.", invitation.url, invitation.member));
    options.send(request, Goal::Sending).await
}

pub async fn leave(options: Options) -> anyhow::Result<()> {
    // For a cluster that doesn't exist, the change would be an install.
    let Target { namespace, cluster: name, .. } = options.target.clone();
    let stored = options
        .target
        .connect()
        .await?
        .get_cluster_configuration(GetClusterConfigurationRequest { namespace, name })
        .await?
        .into_inner();
    let request = ConfigureClusterRequest {
        revision: stored.revision,
        uid: stored.uid,
        ..options.request(Value::Null, ["upstream"])?
    };
    options.send(request, Goal::Settled).await
}

impl Options {
    fn request(
        &self,
        upstream: Value,
        paths: impl IntoIterator<Item = &'static str>,
    ) -> anyhow::Result<ConfigureClusterRequest> {
        Ok(ConfigureClusterRequest {
            namespace: self.target.namespace.clone(),
            name: self.target.cluster.clone(),
            configuration: Some(from_json(&json!({"upstream": upstream}))?),
            update_mask: Some(prost_types::FieldMask { paths: paths.into_iter().map(String::from).collect() }),
            dry_run: self.dry_run,
            ..ConfigureClusterRequest::default()
        })
    }

    async fn send(self, request: ConfigureClusterRequest, goal: Goal) -> anyhow::Result<()> {
        if self.dry_run {
            let reply = self.target.connect().await?.configure_cluster(request).await?;
            return output::reply(self.target.output, reply.get_ref(), describe);
        }
        outcome::configure(&self.target, request, &self.wait.for_goal(goal)).await
    }
}
