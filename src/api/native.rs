//! `narthex.v1.Monitoring`.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status};

use super::access::Caller;
use super::convert::from_json;
use super::error::not_a_verdict;
use super::proto::v1::*;
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::monitors::MonitorKind;
use crate::monitors::routing::NAMESPACE_LABEL;
use crate::ops::configure::Change;
use crate::ops::expected::Expected;
use crate::ops::joining::Joining;
use crate::ops::{Configured, Error, Ops, explain};

mod caller;
mod daily;
mod members;
mod replies;
mod requests;

type Reply<T> = Result<Response<T>, Status>;

/// How often the caller of a watch is checked again.
const RECHECK: Duration = Duration::from_secs(10);
const SYNCING: Duration = Duration::from_secs(5);

pub struct Monitoring {
    ops: Arc<Ops>,
    mirror: Arc<Mirror>,
    /// One at a time, because any caller can start one.
    namespace_scans: tokio::sync::Mutex<()>,
}

impl Monitoring {
    pub fn new(ops: Arc<Ops>, mirror: Arc<Mirror>) -> Self {
        Self { ops, mirror, namespace_scans: tokio::sync::Mutex::default() }
    }

    /// The cluster that a request names, if the caller may `verb` it.
    async fn cluster(&self, caller: &Caller, verb: &str, namespace: &str, name: &str) -> Result<ClusterId, Status> {
        let id = self.ops.cluster(namespace, name)?;
        caller.require(verb, &id).await?;
        Ok(id)
    }

    /// An answer from a half-filled mirror would be wrong.
    async fn synced(&self) -> Result<(), Status> {
        let late = |_| Status::unavailable("this replica's watches have not synced yet. Try again");
        tokio::time::timeout(SYNCING, self.mirror.watches.synced()).await.map_err(late)
    }
}

#[tonic::async_trait]
impl monitoring_server::Monitoring for Monitoring {
    type WatchClusterStatusStream = BoxStream<'static, Result<WatchClusterStatusResponse, Status>>;

    async fn get_cluster_configuration(
        &self,
        request: Request<GetClusterConfigurationRequest>,
    ) -> Reply<GetClusterConfigurationResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let Configured { configuration, revision, uid } = self.ops.get(&id).await?;
        let configuration = Some(from_json(&configuration)?);
        Ok(Response::new(GetClusterConfigurationResponse { configuration, revision, uid }))
    }

    async fn configure_cluster(&self, request: Request<ConfigureClusterRequest>) -> Reply<ConfigureClusterResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let revision = given(request.revision).or(request.create_only.then_some(0));
        let mut change = Change {
            expected: Expected { revision, uid: request.uid.clone() },
            dry_run: request.dry_run,
            warnings_only: request.warnings_only,
            ..caller.change(self.ops.cluster(&request.namespace, &request.name)?, || requests::edit(request)).await?
        };
        change.joining = Joining::read(&request.invitation).map_err(Error::Invalid)?;
        change.joining.iter().for_each(|joining| joining.add_to(&mut change.edit, &change.id));
        if request.dry_run {
            self.synced().await?;
        }
        Ok(Response::new(self.ops.configure(&change).await?.into()))
    }

    async fn get_cluster_status(&self, request: Request<GetClusterStatusRequest>) -> Reply<GetClusterStatusResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let status = self.ops.status(&id).await?;
        Ok(Response::new(GetClusterStatusResponse { status: Some(status.into()) }))
    }

    async fn uninstall_cluster(&self, request: Request<UninstallClusterRequest>) -> Reply<UninstallClusterResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "delete", &request.namespace, &request.name).await?;
        self.ops.uninstall(&id, request.purge, caller.name()).await?;
        Ok(Response::new(UninstallClusterResponse {}))
    }

    async fn list_volumes(&self, request: Request<ListVolumesRequest>) -> Reply<ListVolumesResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let (claims, has_bucket) = self.ops.volumes(&id).await?;
        Ok(Response::new(ListVolumesResponse { volumes: claims.iter().map(replies::volume).collect(), has_bucket }))
    }

    async fn list_links(&self, request: Request<ListLinksRequest>) -> Reply<ListLinksResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        Ok(Response::new(ListLinksResponse { links: self.ops.links(&id).await?.into_iter().map(Into::into).collect() }))
    }

    async fn list_clusters(&self, request: Request<ListClustersRequest>) -> Reply<ListClustersResponse> {
        let (caller, mut namespaces) = (Caller::of(&request)?, Vec::new());
        match &*request.get_ref().namespace {
            "" => {
                for namespace in self.ops.namespaces() {
                    namespaces
                        .extend(caller.may("list", &ClusterId::new(namespace, "")).await?.then_some(&**namespace));
                }
            }
            named => {
                caller.require("list", &ClusterId::new(&self.ops.cluster(named, "")?.namespace, "")).await?;
                namespaces.push(named);
            }
        }
        let mut clusters = Vec::new();
        for namespace in namespaces {
            clusters.extend(self.ops.list(namespace).await?.into_iter().map(Into::into));
        }
        Ok(Response::new(ListClustersResponse { clusters }))
    }

    async fn watch_cluster_status(
        &self,
        request: Request<WatchClusterStatusRequest>,
    ) -> Reply<Self::WatchClusterStatusStream> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "watch", &request.namespace, &request.name).await?;
        let statuses = self.ops.watch_status(id.clone());
        let replies =
            statuses.map_ok(|status| WatchClusterStatusResponse { status: Some(status.into()) }).map_err(Status::from);
        let refusal = futures::stream::once(withdrawal(caller.clone(), id));
        Ok(Response::new(futures::stream::select(refusal, replies).boxed()))
    }

    async fn check_node(&self, request: Request<CheckNodeRequest>) -> Reply<CheckNodeResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await.map_err(not_a_verdict)?;
        self.ops.check_node(&id)?;
        Ok(Response::new(CheckNodeResponse {}))
    }

    async fn list_monitors(&self, request: Request<ListMonitorsRequest>) -> Reply<ListMonitorsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        let audience = caller.audience(&id, &MonitorKind::ALL, &request.monitor_namespace, "").await?;
        let (filter, paging) = (requests::filter(request)?, daily::paging(request.limit, &request.r#continue)?);
        self.synced().await?;
        Ok(Response::new(self.ops.monitors(&id, &filter, &paging, &audience).await?.into()))
    }

    async fn list_monitor_namespaces(
        &self,
        request: Request<ListMonitorNamespacesRequest>,
    ) -> Reply<ListMonitorNamespacesResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        self.monitor_namespaces(caller, &id).await.map(Response::new)
    }

    async fn explain_monitor(&self, request: Request<ExplainMonitorRequest>) -> Reply<ExplainMonitorResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        let monitor = explain::parse(&request.monitor);
        if monitor.is_err() {
            caller.require("get", &id).await?;
        }
        let monitor = monitor?;
        let audience = caller.audience(&id, &[monitor.kind], &monitor.namespace, &monitor.name).await?;
        self.synced().await?;
        let (monitor, steps) = self.ops.explain(&id, &monitor, &audience).await?;
        Ok(Response::new(ExplainMonitorResponse {
            monitor: Some(monitor.into()),
            steps: steps.into_iter().map(Into::into).collect(),
        }))
    }

    async fn explain_alert(&self, request: Request<ExplainAlertRequest>) -> Reply<ExplainAlertResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        let namespace = request.labels.get(NAMESPACE_LABEL).map_or("", String::as_str);
        let audience = caller.audience(&id, &[MonitorKind::AlertmanagerConfig], namespace, "").await?;
        self.synced().await?;
        let labels = request.labels.clone().into_iter().collect();
        Ok(Response::new(self.ops.explain_alert(&id, &labels, &audience).await?.into()))
    }

    async fn survey_cluster(&self, request: Request<SurveyClusterRequest>) -> Reply<SurveyClusterResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        self.synced().await?;
        let survey = self.ops.survey(&id).await?;
        Ok(Response::new(survey.map_err(|why| Status::unavailable(format!("can't ask cluster {id}: {why}")))?.into()))
    }

    async fn list_targets(&self, request: Request<ListTargetsRequest>) -> Reply<ListTargetsResponse> {
        self.targets(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn count_series(&self, request: Request<CountSeriesRequest>) -> Reply<CountSeriesResponse> {
        self.series(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn query(&self, request: Request<QueryRequest>) -> Reply<QueryResponse> {
        self.evaluate(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn list_alerts(&self, request: Request<ListAlertsRequest>) -> Reply<ListAlertsResponse> {
        self.alerts(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn list_silences(&self, request: Request<ListSilencesRequest>) -> Reply<ListSilencesResponse> {
        self.silences(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn add_silence(&self, request: Request<AddSilenceRequest>) -> Reply<AddSilenceResponse> {
        let silence = self.silence(Caller::of(&request)?, request.get_ref()).await?;
        Ok(Response::new(AddSilenceResponse { silence: Some(silence) }))
    }

    async fn expire_silence(&self, request: Request<ExpireSilenceRequest>) -> Reply<ExpireSilenceResponse> {
        self.end_silence(Caller::of(&request)?, request.get_ref()).await?;
        Ok(Response::new(ExpireSilenceResponse {}))
    }

    async fn list_revisions(&self, request: Request<ListRevisionsRequest>) -> Reply<ListRevisionsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let history = self.ops.history(&id).await?;
        let revisions = history.into_iter().map(|(revision, changed_fields)| Revision {
            revision: revision.number,
            time: revision.time,
            author: revision.author,
            changed_fields,
        });
        Ok(Response::new(ListRevisionsResponse { revisions: revisions.collect() }))
    }

    async fn diff_revisions(&self, request: Request<DiffRevisionsRequest>) -> Reply<DiffRevisionsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        Ok(Response::new(self.ops.diff_revisions(&id, given(request.from), given(request.to)).await?.into()))
    }

    async fn rollback_cluster(&self, request: Request<RollbackClusterRequest>) -> Reply<RollbackClusterResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let id = self.cluster(caller, "update", &request.namespace, &request.name).await?;
        if request.dry_run {
            self.synced().await?;
        }
        let expected = Expected { revision: given(request.revision), uid: request.uid.clone() };
        let (outcome, uid) =
            self.ops.rollback(&id, given(request.to_revision), expected, request.dry_run, caller.name()).await?;
        let ConfigureClusterResponse { revision, changes, effects } = outcome.into();
        Ok(Response::new(RollbackClusterResponse { revision, changes, effects, uid }))
    }

    async fn invite_member(&self, request: Request<InviteMemberRequest>) -> Reply<InviteMemberResponse> {
        self.invite(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn list_members(&self, request: Request<ListMembersRequest>) -> Reply<ListMembersResponse> {
        self.members(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn get_member(&self, request: Request<GetMemberRequest>) -> Reply<GetMemberResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let key = self.member(caller, "get", &request.namespace, &request.member).await?;
        let member = members::message(&key.namespace, self.ops.member(&key).await?)?;
        Ok(Response::new(GetMemberResponse { member: Some(member) }))
    }

    async fn configure_member(&self, request: Request<ConfigureMemberRequest>) -> Reply<ConfigureMemberResponse> {
        self.edit_member(Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn revoke_member(&self, request: Request<RevokeMemberRequest>) -> Reply<RevokeMemberResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let key = self.member(caller, "update", &request.namespace, &request.member).await?;
        self.ops.revoke(&key, caller.name()).await?;
        Ok(Response::new(RevokeMemberResponse {}))
    }

    async fn remove_member(&self, request: Request<RemoveMemberRequest>) -> Reply<RemoveMemberResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        let key = self.member(caller, "delete", &request.namespace, &request.member).await?;
        self.ops.remove_member(&key, caller.name()).await?;
        Ok(Response::new(RemoveMemberResponse {}))
    }

    async fn get_caller(&self, request: Request<GetCallerRequest>) -> Reply<GetCallerResponse> {
        let (caller, request) = (Caller::of(&request)?, request.get_ref());
        self.caller(caller, self.ops.cluster(&request.namespace, &request.name)?).await.map(Response::new)
    }
}

/// On the wire, zero stands for no revision.
fn given(revision: i64) -> Option<i64> {
    (revision != 0).then_some(revision)
}

/// Ends when the caller can no longer be shown to have the right to watch.
async fn withdrawal<T>(caller: Caller, id: ClusterId) -> Result<T, Status> {
    loop {
        tokio::time::sleep(RECHECK).await;
        caller.require_again("watch", &id).await?;
    }
}
