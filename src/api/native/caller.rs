//! The RPCs that tell a caller what they may do.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt};
use tonic::Status;

use super::Monitoring;
use crate::api::access::{Caller, Right};
use crate::api::limits;
use crate::api::proto::v1;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::Key;
use crate::monitors::MonitorKind;

const REVIEWS_AT_ONCE: usize = 8;

impl Monitoring {
    pub(super) async fn caller(&self, caller: &Caller, id: ClusterId) -> Result<v1::GetCallerResponse, Status> {
        let (all, members) = (ClusterId::new(&id.namespace, ""), Key::new(kinds::FLEET_MEMBER, &id.namespace, ""));
        let rights = v1::Rights {
            get: caller.may("get", &id).await?,
            list: caller.may("list", &all).await?,
            watch: caller.may("watch", &id).await?,
            create: caller.may("create", &id).await?,
            update: caller.may("update", &id).await?,
            delete: caller.may("delete", &id).await?,
            query: caller.has(Right::QUERY, &id).await?,
            add_silences: caller.has(Right::ADD_SILENCES, &id).await?,
            expire_silences: caller.has(Right::EXPIRE_SILENCES, &id).await?,
            list_members: caller.may_on("list", &members).await?,
            create_members: caller.may_on("create", &members).await?,
            update_members: caller.may_on("update", &members).await?,
            delete_members: caller.may_on("delete", &members).await?,
        };
        let mut install_namespaces = Vec::new();
        for namespace in self.ops.namespaces() {
            let may_create = caller.may("create", &ClusterId::new(namespace, &id.name)).await?;
            install_namespaces.extend(may_create.then(|| namespace.clone()));
        }
        Ok(v1::GetCallerResponse {
            user: caller.user().unwrap_or_default().to_owned(),
            namespace: id.namespace,
            name: id.name,
            rights: Some(rights),
            install_namespaces,
        })
    }

    /// Kubernetes can't say where a user has a right, so each kind in each namespace takes a review.
    pub(super) async fn monitor_namespaces(
        &self,
        caller: &Caller,
        id: &ClusterId,
    ) -> Result<v1::ListMonitorNamespacesResponse, Status> {
        self.synced().await?;
        let mut kinds: BTreeMap<String, BTreeSet<MonitorKind>> = BTreeMap::new();
        for monitor in self.mirror.catalog.ids() {
            kinds.entry(monitor.namespace.to_string()).or_default().insert(monitor.kind);
        }
        if caller.may("get", id).await? {
            return Ok(v1::ListMonitorNamespacesResponse {
                namespaces: kinds.into_keys().collect(),
                notes: Vec::new(),
            });
        }
        let busy = |_| Status::resource_exhausted("this replica is looking up others' namespaces. Try again later");
        let _turn = tokio::time::timeout(limits::WAITING, self.namespace_scans.lock()).await.map_err(busy)?;
        let note = (kinds.len() > limits::SCANNED_NAMESPACES)
            .then(|| format!("only the first {} namespaces were tried; name yours", limits::SCANNED_NAMESPACES));
        let review = |(namespace, kinds): (String, BTreeSet<MonitorKind>)| async move {
            for kind in kinds {
                if caller.may_on("list", &Key::new(kind.api_kind(), &namespace, "")).await? {
                    return Ok(Some(namespace));
                }
            }
            Ok::<_, Status>(None)
        };
        let reviews = Vec::from_iter(kinds.into_iter().take(limits::SCANNED_NAMESPACES).map(review));
        let found: Vec<_> = futures::stream::iter(reviews).buffered(REVIEWS_AT_ONCE).try_collect().await?;
        let namespaces = found.into_iter().flatten().collect();
        Ok(v1::ListMonitorNamespacesResponse { namespaces, notes: Vec::from_iter(note) })
    }
}
