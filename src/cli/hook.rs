//! `narthex pre-delete`: the chart's hook. It talks to Kubernetes alone, so it works when the server doesn't.

use std::time::Duration;

use anyhow::Context;

use crate::k8s::{self, Access, Kube, Propagation, Query};
use crate::model::cluster::ClusterId;
use crate::model::environment::Environment;
use crate::model::{kinds, labels};
use crate::render::adapter;

#[derive(clap::Args)]
pub struct Args {
    /// The server's namespaces. The first holds the cluster
    #[arg(long = "namespace", required = true)]
    namespaces: Vec<String>,
    #[arg(long)]
    cluster: String,
}

/// Removes the cluster, and waits until only its volumes are left. The Job sets the deadline.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let kube = Kube::new(Access::infer().await.context("no Kubernetes credentials")?.client()?);
    let environment = Environment { namespaces: args.namespaces, ..Environment::default() };
    let id = ClusterId::new(environment.home(), &args.cluster);
    let mut reported = String::new();
    loop {
        let progress = match remove(&kube, &environment, &id).await {
            Ok(None) => return Ok(()),
            Ok(Some(remaining)) => format!("waiting for {remaining} to go"),
            Err(error) if error.is_permanent() => return Err(error.into()),
            Err(error) => format!("retrying: {error}"),
        };
        if progress != reported {
            eprintln!("{progress}");
            reported = progress;
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// Takes the next step, and names something that still remains.
async fn remove(kube: &Kube, environment: &Environment, id: &ClusterId) -> k8s::Result<Option<String>> {
    let resource = kube.get(&id.key()).await?;
    if let Some(resource) = resource.as_ref().filter(|resource| !resource.is_terminating()) {
        kube.delete(resource, Propagation::Foreground).await?;
    }
    let pods = kube.list(&Query::within(kinds::POD, &id.namespace).labels(id.selector())).await?;
    if let Some(remaining) = pods.first().or(resource.as_ref()) {
        return Ok(Some(remaining.key().to_string()));
    }
    // These can have no owner, so the garbage collector leaves them.
    for kind in [kinds::CLUSTER_ROLE_BINDING, kinds::CLUSTER_ROLE] {
        for leftover in kube.list(&Query::all(kind).labels(id.selector())).await? {
            kube.delete(&leftover, Propagation::Background).await?;
        }
    }
    remove_unused_adapter(kube, environment).await.map(|()| None)
}

/// The server does this too, but it may be gone before it has.
async fn remove_unused_adapter(kube: &Kube, environment: &Environment) -> k8s::Result<()> {
    for namespace in &environment.namespaces {
        let secrets = kube.list(&Query::within(kinds::SECRET, namespace).labels(labels::OURS).metadata_only()).await?;
        if secrets.iter().any(adapter::is_request) {
            return Ok(());
        }
    }
    for key in adapter::keys(environment) {
        if let Some(part) = kube.get(&key).await?.filter(|part| adapter::is_part(environment, part)) {
            kube.delete(&part, Propagation::Background).await?;
        }
    }
    Ok(())
}
