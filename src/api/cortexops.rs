//! `cortexops.CortexOps`: Opni's API, as a thin adapter over the default cluster.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tonic::{Request, Response, Status};

use super::access::Caller;
use super::convert::{from_json, proto_duration, to_json};
use super::proto::cortexops::{self, ClusterConfiguration, InstallState, InstallStatus};
use crate::model::cluster::ClusterId;
use crate::model::labels;
use crate::model::status::State;
use crate::model::storage::{BACKENDS, DEFAULT_DIRECTORY};
use crate::ops::Ops;
use crate::ops::edit::Edit;

pub struct CortexOps {
    pub ops: Arc<Ops>,
}

impl CortexOps {
    /// The default cluster, if the caller may `verb` it.
    async fn cluster(&self, request: &Request<()>, verb: &str) -> Result<ClusterId, Status> {
        let id = self.ops.default_cluster();
        Caller::of(request)?.require(verb, &id).await?;
        Ok(id)
    }
}

#[tonic::async_trait]
impl cortexops::cortex_ops_server::CortexOps for CortexOps {
    async fn get_cluster_configuration(&self, request: Request<()>) -> Result<Response<ClusterConfiguration>, Status> {
        let configuration = self.ops.get(&self.cluster(&request, "get").await?).await?.configuration;
        Ok(Response::new(message(configuration)?))
    }

    async fn configure_cluster(&self, request: Request<ClusterConfiguration>) -> Result<Response<()>, Status> {
        let change = Caller::of(&request)?.change(self.ops.default_cluster(), || edit(request.get_ref())).await?;
        self.ops.configure(&change).await?;
        Ok(Response::new(()))
    }

    async fn get_cluster_status(&self, request: Request<()>) -> Result<Response<InstallStatus>, Status> {
        let cluster = self.ops.status(&self.cluster(&request, "get").await?).await?;
        let state = match cluster.status.state {
            State::NotInstalled => InstallState::NotInstalled,
            State::Updating => InstallState::Updating,
            State::Installed => InstallState::Installed,
            State::Uninstalling => InstallState::Uninstalling,
        };
        let mut metadata = HashMap::from([("Driver".to_owned(), labels::NARTHEX.to_owned())]);
        if !cluster.problems.is_empty() {
            // Opni's CLI splits this on semicolons.
            let conditions: Vec<_> = cluster.problems.iter().map(|problem| problem.replace(';', ",")).collect();
            metadata.insert("Conditions".into(), conditions.join("; "));
        }
        Ok(Response::new(InstallStatus { state: state.into(), version: cluster.status.version, metadata }))
    }

    async fn uninstall_cluster(&self, request: Request<()>) -> Result<Response<()>, Status> {
        self.ops.uninstall(&self.cluster(&request, "delete").await?, false, Caller::of(&request)?.name()).await?;
        Ok(Response::new(()))
    }
}

/// The fields that the message carries. The rest of the spec survives.
fn edit(message: &ClusterConfiguration) -> Result<Edit, Status> {
    let json = to_json(message)?;
    let given = |value: &Value| Some(value.clone()).filter(|value| !value.is_null());
    let mut edit = Edit::default();
    edit.set("prometheus.enabled", Some(true.into()));
    // An unknown mode arrives as its number, and the validator names it.
    edit.set("mode", given(&json["mode"]).map(|mode| if mode.is_string() { mode } else { mode.to_string().into() }));
    edit.set("grafana.enabled", Some((json["grafana"]["enabled"] != false).into()));
    if message.grafana.is_some() {
        edit.set("grafana.hostname", given(&json["grafana"]["hostname"]));
    }
    if let Some(storage) = &message.storage {
        edit.set("storage.retentionPeriod", given(&json["storage"]["retentionPeriod"]));
        if !storage.backend.is_empty() {
            edit.set("storage.backend", Some(storage.backend.as_str().into()));
        }
        // Opni's CLI sends all five backends, the unselected ones filled with defaults.
        let is_meant = |name: &&str| {
            *name == storage.backend || storage.backend.is_empty() && names_a_place(&json["storage"][name])
        };
        for name in BACKENDS.into_iter().filter(is_meant) {
            edit.set(&format!("storage.{name}"), given(&json["storage"][name]));
        }
    }
    Ok(edit)
}

fn names_a_place(section: &Value) -> bool {
    let other_directory = section["directory"].as_str().is_some_and(|directory| directory != DEFAULT_DIRECTORY);
    other_directory || section["bucketName"].is_string() || section["containerName"].is_string()
}

fn message(mut configuration: Value) -> Result<ClusterConfiguration, Status> {
    let storage = &mut configuration["storage"];
    // The dashboard turns a missing retention into 30 days.
    if storage["retentionPeriod"].is_null() {
        storage["retentionPeriod"] = json!("0s");
    }
    if storage["backend"] == BACKENDS[0] && storage["filesystem"].is_null() {
        storage["filesystem"] = json!({"directory": DEFAULT_DIRECTORY});
    }
    durations_in_seconds(storage);
    from_json(&configuration)
}

fn durations_in_seconds(section: &mut Value) {
    for (name, value) in section.as_object_mut().into_iter().flatten() {
        let is_duration = name.ends_with("Timeout") || name.ends_with("Period");
        if is_duration && let Some(seconds) = value.as_str().and_then(proto_duration) {
            *value = seconds;
        } else {
            durations_in_seconds(value);
        }
    }
}
