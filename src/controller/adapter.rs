//! Runs the one prometheus-adapter for as long as any cluster has a request for it.

use std::sync::Arc;
use std::time::Duration;

use backon::BackoffBuilder;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tracing::warn;

use super::apply::Applier;
use super::catalog::CatalogChange;
use super::references::ReferenceGuards;
use super::store::Live;
use super::views::WatchGuards;
use super::{Mirror, cluster, diagnose, prune};
use crate::k8s::{Query, Result};
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::monitors::check_identity;
use crate::render::adapter::{self, CERTIFICATE, GROUP, NAME, PRIVATE_KEY, Request, ServingCertificate, is_request};

const SPACING: Duration = Duration::from_millis(50);
/// What blocks an apply can go without an event that we watch.
const WHILE_TROUBLED: Duration = Duration::from_secs(5);

/// Who serves the custom metrics API.
pub struct Registration {
    /// An APIService of that group that isn't ours. HPAs use one version for the whole group, so any of them counts.
    pub foreign: Option<String>,
    is_available: bool,
}

/// None until the APIServices have been listed.
pub async fn registration(mirror: &Mirror, viewed: &mut WatchGuards) -> Option<Registration> {
    let listed = mirror.views.read(&mirror.kube, Query::all(kinds::API_SERVICE), summary, viewed).await?;
    let is_ours = |facts: &Value| adapter::is_part(&mirror.environment, &Object::of(kinds::API_SERVICE, facts.clone()));
    Some(Registration {
        foreign: listed.by_name.iter().find(|(_, facts)| !is_ours(facts)).map(|(name, _)| name.clone()),
        is_available: !listed.by_name.is_empty() && listed.by_name.values().all(|facts| facts["available"] == true),
    })
}

fn summary(service: &Object) -> Option<Value> {
    let spec = &service.json["spec"];
    (spec["group"] == GROUP).then(|| {
        let (labels, available) = (service.labels(), service.is_true("Available"));
        json!({"metadata": {"labels": labels}, "spec": {"service": spec["service"]}, "available": available})
    })
}

/// Why the adapter can't answer, for the status of the autoscalers that need it.
pub fn trouble(mirror: &Mirror, registration: &Registration) -> Option<Problem> {
    let starting = || Problem::waiting(NAME, "AdapterStarting", "waiting for prometheus-adapter to answer");
    mirror.adapter_trouble.lock().clone().or_else(|| (!registration.is_available).then(starting))
}

/// The Secrets that hold the autoscalers' requests, oldest first.
pub fn requests(mirror: &Mirror) -> Vec<Arc<Live>> {
    let mut secrets = mirror.store.of_kind(kinds::SECRET);
    secrets.retain(|secret| is_request(secret) && !secret.is_terminating());
    secrets.sort_by_key(|secret| secret.created());
    secrets
}

struct AdapterTask {
    mirror: Arc<Mirror>,
    applier: Applier,
    identity: Option<ServingCertificate>,
    wake: Arc<Notify>,
    held: ReferenceGuards,
    viewed: WatchGuards,
}

/// Runs until it is dropped.
pub async fn run(mirror: Arc<Mirror>) {
    let (mut objects, mut catalog) = (mirror.store.subscribe(), mirror.catalog.subscribe());
    let mut task = AdapterTask {
        applier: Applier::new(Arc::clone(&mirror)),
        mirror: Arc::clone(&mirror),
        identity: None,
        wake: Arc::default(),
        held: ReferenceGuards::default(),
        viewed: WatchGuards::default(),
    };
    let mut delays = cluster::backoff().build();
    loop {
        let trouble = match task.pass().await {
            Ok(trouble) => trouble,
            Err(error) => {
                warn!(%error, "reconciling prometheus-adapter failed, retrying");
                tokio::time::sleep(delays.next().unwrap_or(WHILE_TROUBLED)).await;
                continue;
            }
        };
        delays = cluster::backoff().build();
        let is_troubled = trouble.is_some();
        *mirror.adapter_trouble.lock() = trouble;
        let mut retry = std::pin::pin!(tokio::time::sleep(WHILE_TROUBLED));
        while !tokio::select! {
            () = &mut retry, if is_troubled => true,
            () = task.wake.notified() => true,
            change = objects.recv() => change.map_or(true, |live| {
                is_request(&live) || live.label(labels::COMPONENT) == NAME
            }),
            change = catalog.recv() => change.map_or(true, |change| {
                matches!(change, CatalogChange::Reference(reference) if task.held.contains(&reference))
            }),
        } {}
        tokio::time::sleep(SPACING).await;
        // The next pass sees whatever has queued up.
        (objects, catalog) = (objects.resubscribe(), catalog.resubscribe());
    }
}

impl AdapterTask {
    async fn pass(&mut self) -> Result<Option<Problem>> {
        let mirror = Arc::clone(&self.mirror);
        let requests = self.read_requests().await?;
        let mut viewed = WatchGuards::default();
        let registration = if requests.is_empty() { None } else { Some(registration(&mirror, &mut viewed).await) };
        self.viewed = viewed.waking(&self.wake);
        match registration {
            Some(None) => Ok(None),
            Some(Some(Registration { foreign: None, .. })) => self.deploy(&requests).await,
            _ => self.withdraw().await.map(|()| None),
        }
    }

    /// Two clusters can write requests for different sources at the same moment. The older one is served.
    async fn read_requests(&mut self) -> Result<Vec<Request>> {
        let mut secrets = requests(&self.mirror);
        let source = secrets.first().map(|oldest| oldest.annotation(labels::SOURCE).to_owned());
        secrets.retain(|secret| Some(secret.annotation(labels::SOURCE)) == source.as_deref());
        let (mut held, mut requests) = (ReferenceGuards::default(), Vec::new());
        for secret in secrets {
            let data = self.mirror.references.secret(secret.namespace(), secret.name(), &mut held).await?;
            requests.extend(data.and_then(|data| Request::from_data(&data)));
        }
        self.held = held;
        Ok(requests)
    }

    async fn deploy(&mut self, requests: &[Request]) -> Result<Option<Problem>> {
        if self.identity.is_none() {
            self.identity = self.stored_identity().await?;
        }
        let identity = match self.identity.take().map_or_else(|| self.new_identity(), Ok) {
            Ok(identity) => self.identity.insert(identity),
            Err(error) => {
                let message = format!("can't make a certificate for prometheus-adapter: {error}");
                return Ok(Some(Problem::stalled(NAME, "NoCertificate", message)));
            }
        };
        for object in adapter::render(&self.mirror.environment, requests, identity) {
            if let Some(problem) = self.applier.apply(&object).await? {
                return Ok(Some(problem));
            }
        }
        Ok(self.pod_trouble())
    }

    /// The APIServices go first, because one without a backend stalls the deletion of every namespace.
    async fn withdraw(&mut self) -> Result<()> {
        self.identity = None;
        self.applier.retain(|_| false);
        let parts: Vec<_> = adapter::keys(&self.mirror.environment).iter().filter_map(|key| self.part(key)).collect();
        prune::remove(&self.mirror, &parts).await
    }

    fn part(&self, key: &Key) -> Option<Arc<Live>> {
        let live = self.mirror.store.get(key)?;
        (adapter::is_part(&self.mirror.environment, &live) && !live.is_terminating()).then_some(live)
    }

    fn pod_trouble(&self) -> Option<Problem> {
        let environment = &self.mirror.environment;
        let deployment = self.part(&adapter::key(environment, kinds::DEPLOYMENT))?;
        if let Some(failure) = deployment.condition("ReplicaFailure") {
            return Some(diagnose::pod_refused(NAME, environment.home(), text(&failure["message"])));
        }
        let pods = self.mirror.store.of_kind(kinds::POD);
        let mut pods = pods.iter().filter(|pod| deployment.selects(pod) && !pod.is_terminating());
        pods.find_map(|pod| diagnose::container_trouble(NAME, pod))
    }

    async fn stored_identity(&self) -> Result<Option<ServingCertificate>> {
        let secret = self.mirror.kube.get(&adapter::key(&self.mirror.environment, kinds::SECRET)).await?;
        let mut data = secret.map(|secret| secret.data()).unwrap_or_default();
        let mut read = |key: &str| String::from_utf8(data.remove(key).unwrap_or_default()).unwrap_or_default();
        let identity = ServingCertificate { certificate: read(CERTIFICATE), key: read(PRIVATE_KEY) };
        Ok(check_identity(&identity.certificate, &identity.key).is_ok().then_some(identity))
    }

    /// The APIServices trust this one certificate alone, so it needs no authority and never expires.
    fn new_identity(&self) -> std::result::Result<ServingCertificate, rcgen::Error> {
        let made = rcgen::generate_simple_self_signed([adapter::host(&self.mirror.environment)])?;
        Ok(ServingCertificate { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }
}
