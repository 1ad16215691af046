//! What callers can ask for. Operations edit the resource, and write the credentials and revisions that go with
//! it. The controller does the rest.

pub mod audience;
pub mod configure;
pub mod daily;
pub mod edit;
mod effects;
mod error;
pub mod expected;
pub mod explain;
pub mod gate;
pub mod history;
pub mod intake;
mod inventory;
pub mod joining;
pub mod members;
pub mod monitors;
pub mod page;
pub mod routing;
mod running;
mod secrets;
mod shared_reads;
pub mod status;
mod survey;
mod turns;
mod uninstall;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};

pub use self::effects::Effects;
pub use self::error::{Error, Result};
use self::gate::{Installs, NodeRefused};
use self::shared_reads::SharedReads;
use self::status::ClusterStatus;
use self::turns::Turns;
use crate::k8s::Kube;
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::model::credentials::Credentials;
use crate::model::diff::set_path;
use crate::model::labels;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::validate;

const CREDENTIALS_SECRET: &str = "storage.credentialsSecret";

pub struct Ops {
    mirror: Arc<Mirror>,
    kube: Kube,
    default_name: String,
    gateway: Option<String>,
    installs: HashMap<String, Installs>,
    /// Writers in one process take turns, which spares them most conflicts. Clusters share these by hash.
    turns: [Mutex<()>; 16],
    /// For compiling every monitor.
    compiles: Turns,
    /// For reading every target, rule, alert or silence.
    surveys: Turns,
    queries: Semaphore,
    recent: monitors::Recent,
    statuses: SharedReads<ClusterId, ClusterStatus, Error>,
}

/// A cluster's configuration as callers see it.
pub struct Configured {
    /// With `***` for each secret that is set.
    pub configuration: Value,
    pub revision: i64,
    pub uid: String,
}

/// A MonitoringCluster as it is stored.
struct Stored {
    resource: Object,
    /// Defaults, when kubectl stored something that can't be read. An edit can still repair that.
    spec: Spec,
    credentials: Credentials,
}

impl Ops {
    pub fn new(kube: &Kube, mirror: Arc<Mirror>, default_name: String, gateway: Option<String>) -> Self {
        let watch = |namespace: &String| (namespace.clone(), Installs::watch(kube.reader(), namespace));
        Self {
            installs: mirror.environment.namespaces.iter().map(watch).collect(),
            kube: kube.as_manager(labels::API_MANAGER),
            turns: Default::default(),
            compiles: Turns::default(),
            surveys: Turns::default(),
            queries: Semaphore::new(daily::query::QUERIES_AT_ONCE),
            recent: monitors::Recent::default(),
            statuses: SharedReads::default(),
            mirror,
            default_name,
            gateway,
        }
    }

    /// The cluster that a request names. Empty parts take the server's defaults.
    pub fn cluster(&self, namespace: &str, name: &str) -> Result<ClusterId> {
        let or = |given: &str, default: &str| if given.is_empty() { default } else { given }.to_owned();
        let id =
            ClusterId { namespace: or(namespace, self.mirror.environment.home()), name: or(name, &self.default_name) };
        validate::cluster_id(&id)?;
        Ok(id)
    }

    pub fn default_cluster(&self) -> ClusterId {
        ClusterId::new(self.mirror.environment.home(), &self.default_name)
    }

    pub fn namespaces(&self) -> &[String] {
        &self.mirror.environment.namespaces
    }

    pub async fn get(&self, id: &ClusterId) -> Result<Configured> {
        let stored = self.stored(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let spec = validate::read(stored.resource.spec())
            .map_err(|faults| Error::Precondition(format!("the stored configuration can't be read: {faults}")))?;
        Ok(Configured {
            configuration: shown(id, serde_json::json!(spec), &stored.credentials),
            revision: stored.resource.generation(),
            uid: stored.resource.uid().to_owned(),
        })
    }

    pub fn check_node(&self, id: &ClusterId) -> std::result::Result<(), NodeRefused> {
        self.installs.get(&id.namespace).map_or(Ok(()), |installs| installs.check(&id.name))
    }

    fn require_namespace(&self, namespace: &str) -> Result<()> {
        if self.mirror.runs(namespace) {
            return Ok(());
        }
        Err(Error::Precondition(format!(
            "{} {namespace}. Name the namespace of a MonitoringCluster, or none for the default one. To run one there, \
             start the server with --namespace {namespace}",
            Error::OTHER_NAMESPACE
        )))
    }

    async fn resource(&self, id: &ClusterId) -> Result<Option<Object>> {
        self.require_namespace(&id.namespace)?;
        Ok(self.kube.get(&id.key()).await?)
    }

    async fn stored(&self, id: &ClusterId) -> Result<Option<Stored>> {
        let Some(resource) = self.resource(id).await? else { return Ok(None) };
        let mut spec = validate::read(resource.spec()).unwrap_or_default();
        if let Ok(storage) = validate::read(&serde_json::json!({"storage": resource.spec()["storage"]})) {
            spec.storage = storage.storage;
        }
        let credentials = self.read_credentials(id, &spec.storage).await?.unwrap_or_default();
        Ok(Some(Stored { resource, spec, credentials }))
    }
}

/// A spec as callers see it. The name of a Secret that the API wrote is hidden: sent back later, it would undo a
/// rotation that happened in between.
fn shown(id: &ClusterId, mut spec: Value, credentials: &Credentials) -> Value {
    if spec["storage"]["credentialsSecret"].as_str().is_some_and(|name| id.wrote_credentials(name)) {
        set_path(&mut spec, CREDENTIALS_SECRET, None);
    }
    credentials.mask_into(&mut spec);
    spec
}
