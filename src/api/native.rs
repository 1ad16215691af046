//! `narthex.v1.Monitoring`.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::ANONYMOUS;
use super::convert::{from_json, to_json};
use super::proto::v1::*;
use crate::fault::Faults;
use crate::ops::configure::Change;
use crate::ops::edit::Edit;
use crate::ops::{Error, Ops};

mod replies;

type Reply<T> = Result<Response<T>, Status>;

pub struct Monitoring {
    pub ops: Arc<Ops>,
    /// Ends the streams, which would otherwise hold a shutdown up.
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl monitoring_server::Monitoring for Monitoring {
    type WatchClusterStatusStream = BoxStream<'static, Result<WatchClusterStatusResponse, Status>>;

    async fn get_cluster_configuration(
        &self,
        request: Request<GetClusterConfigurationRequest>,
    ) -> Reply<GetClusterConfigurationResponse> {
        let request = request.get_ref();
        let (configuration, revision) = self.ops.get(&self.ops.cluster(&request.namespace, &request.name)?).await?;
        Ok(Response::new(GetClusterConfigurationResponse { configuration: Some(from_json(&configuration)?), revision }))
    }

    async fn configure_cluster(&self, request: Request<ConfigureClusterRequest>) -> Reply<ConfigureClusterResponse> {
        let request = request.get_ref();
        let change = Change {
            revision: Some(request.revision).filter(|revision| *revision != 0),
            dry_run: request.dry_run,
            ..Change::new(self.ops.cluster(&request.namespace, &request.name)?, edit(request)?, ANONYMOUS)
        };
        Ok(Response::new(self.ops.configure(&change).await?.into()))
    }

    async fn get_cluster_status(&self, request: Request<GetClusterStatusRequest>) -> Reply<GetClusterStatusResponse> {
        let request = request.get_ref();
        let status = self.ops.status(&self.ops.cluster(&request.namespace, &request.name)?).await?;
        Ok(Response::new(GetClusterStatusResponse { status: Some(status.into()) }))
    }

    async fn uninstall_cluster(&self, request: Request<UninstallClusterRequest>) -> Reply<UninstallClusterResponse> {
        let request = request.get_ref();
        self.ops.uninstall(&self.ops.cluster(&request.namespace, &request.name)?, request.purge, ANONYMOUS).await?;
        Ok(Response::new(UninstallClusterResponse {}))
    }

    async fn list_clusters(&self, request: Request<ListClustersRequest>) -> Reply<ListClustersResponse> {
        let namespaces = match &*request.get_ref().namespace {
            "" => self.ops.namespaces().to_vec(),
            named => vec![self.ops.cluster(named, "")?.namespace],
        };
        let mut clusters = Vec::new();
        for namespace in namespaces {
            clusters.extend(self.ops.list(&namespace).await?.into_iter().map(Into::into));
        }
        Ok(Response::new(ListClustersResponse { clusters }))
    }

    async fn watch_cluster_status(
        &self,
        request: Request<WatchClusterStatusRequest>,
    ) -> Reply<Self::WatchClusterStatusStream> {
        let request = request.get_ref();
        let statuses = self.ops.watch_status(self.ops.cluster(&request.namespace, &request.name)?);
        let replies =
            statuses.map_ok(|status| WatchClusterStatusResponse { status: Some(status.into()) }).map_err(Status::from);
        let farewell =
            futures::stream::once(async { Err(Status::unavailable("this server is stopping; watch again")) });
        Ok(Response::new(replies.take_until(self.stopping.clone().cancelled_owned()).chain(farewell).boxed()))
    }

    async fn check_node(&self, request: Request<CheckNodeRequest>) -> Reply<CheckNodeResponse> {
        let request = request.get_ref();
        self.ops.check_node(&self.ops.cluster(&request.namespace, &request.name)?)?;
        Ok(Response::new(CheckNodeResponse {}))
    }

    async fn list_monitors(&self, request: Request<ListMonitorsRequest>) -> Reply<ListMonitorsResponse> {
        let request = request.get_ref();
        let monitors = self.ops.monitors(&self.ops.cluster(&request.namespace, &request.name)?).await?;
        Ok(Response::new(ListMonitorsResponse { monitors: monitors.into_iter().map(Into::into).collect() }))
    }

    async fn explain_monitor(&self, request: Request<ExplainMonitorRequest>) -> Reply<ExplainMonitorResponse> {
        let request = request.get_ref();
        let (monitor, steps) =
            self.ops.explain(&self.ops.cluster(&request.namespace, &request.name)?, &request.monitor).await?;
        Ok(Response::new(ExplainMonitorResponse {
            monitor: Some(monitor.into()),
            steps: steps.into_iter().map(Into::into).collect(),
        }))
    }

    async fn list_revisions(&self, request: Request<ListRevisionsRequest>) -> Reply<ListRevisionsResponse> {
        let request = request.get_ref();
        let history = self.ops.history(&self.ops.cluster(&request.namespace, &request.name)?).await?;
        let revisions = history.into_iter().map(|(revision, changed_fields)| Revision {
            revision: revision.number,
            time: revision.time,
            author: revision.author,
            changed_fields,
        });
        Ok(Response::new(ListRevisionsResponse { revisions: revisions.collect() }))
    }

    async fn rollback_cluster(&self, request: Request<RollbackClusterRequest>) -> Reply<RollbackClusterResponse> {
        let request = request.get_ref();
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        let to = Some(request.to_revision).filter(|revision| *revision != 0);
        let ConfigureClusterResponse { revision, changes, effects } =
            self.ops.rollback(&id, to, request.dry_run, ANONYMOUS).await?.into();
        Ok(Response::new(RollbackClusterResponse { revision, changes, effects }))
    }
}

fn edit(request: &ConfigureClusterRequest) -> Result<Edit, Status> {
    let configuration = request.configuration.as_ref().map(to_json).transpose()?.unwrap_or_default();
    let edit = match (request.replace, request.update_mask.as_ref().filter(|mask| !mask.paths.is_empty())) {
        (true, Some(_)) => Err(Faults::one("replace", "can't be combined with updateMask")),
        (true, None) => Ok(Edit::replace(&configuration)),
        (false, Some(mask)) => Edit::masked(&configuration, &mask.paths),
        (false, None) => Ok(Edit::merge(&configuration)),
    };
    Ok(edit.map_err(Error::Invalid)?)
}
