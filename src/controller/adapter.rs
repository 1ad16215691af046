//! Runs the one prometheus-adapter for as long as any cluster has a request for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep};
use tracing::warn;

use super::status::causes;
use super::write::Writer;
use super::write::apply::Applier;
use crate::k8s::Result;
use crate::k8s::retry::{Backoff, Outage};
use crate::mirror::monitors::CatalogChange;
use crate::mirror::on_demand::WatchGuards;
use crate::mirror::references::ReferenceGuards;
use crate::mirror::store::Live;
use crate::model::object::{Key, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::monitors::check_identity;
use crate::plan::Guards;
use crate::plan::adapter::{Registration, registration, requests};
use crate::render::adapter::{self, CERTIFICATE, NAME, PRIVATE_KEY, Request, ServingCertificate, is_request};

const SPACING: Duration = Duration::from_millis(50);
/// What blocks an apply can go without an event that we watch.
const WHILE_TROUBLED: Duration = Duration::from_secs(5);

struct AdapterTask {
    writer: Writer,
    applier: Applier,
    certificate: Option<ServingCertificate>,
    guards: Guards,
    wake: Arc<Notify>,
    objects: broadcast::Receiver<Arc<Live>>,
    catalog: broadcast::Receiver<CatalogChange>,
}

/// Runs until it is dropped.
pub async fn run(writer: Writer) {
    let mut task = AdapterTask {
        applier: Applier::new(writer.clone()),
        certificate: None,
        guards: Guards::default(),
        wake: Arc::default(),
        objects: writer.mirror.store.subscribe(),
        catalog: writer.mirror.catalog.subscribe(),
        writer,
    };
    let mut backoff = Backoff::default();
    let mut outage = Outage::default();
    loop {
        match task.pass().await {
            Ok(trouble) => {
                backoff.reset();
                outage.end();
                let is_troubled = trouble.is_some();
                task.writer.mirror.adapter_trouble.set(trouble);
                task.wait(is_troubled).await;
            }
            Err(error) => {
                warn!(%error, "reconciling prometheus-adapter failed, retrying");
                if outage.failed(Instant::now()) {
                    let message = format!("a request for prometheus-adapter keeps failing: {error}");
                    task.writer.mirror.adapter_trouble.set(Some(Problem::waiting(NAME, "AdapterFailing", message)));
                }
                sleep(backoff.delay()).await;
            }
        }
    }
}

impl AdapterTask {
    async fn wait(&mut self, is_troubled: bool) {
        let mut retry = std::pin::pin!(sleep(WHILE_TROUBLED));
        loop {
            let is_relevant = tokio::select! {
                () = &mut retry, if is_troubled => true,
                () = self.wake.notified() => true,
                change = self.objects.recv() => match change {
                    Ok(live) => is_request(&live) || live.label(labels::COMPONENT) == NAME,
                    Err(_) => true,
                },
                change = self.catalog.recv() => match change {
                    Ok(CatalogChange::Reference(reference)) => self.guards.references.contains(&reference),
                    Ok(_) => false,
                    Err(_) => true,
                },
            };
            if is_relevant {
                break;
            }
        }
        sleep(SPACING).await;
        // The next pass sees whatever has queued up.
        self.objects = self.objects.resubscribe();
        self.catalog = self.catalog.resubscribe();
    }

    /// Returns what keeps the adapter from running.
    async fn pass(&mut self) -> Result<Option<Problem>> {
        let requests = self.read_requests().await?;
        let mut watches = WatchGuards::default();
        if requests.is_empty() {
            self.guards.watches = watches;
            return self.withdraw().await.map(|()| None);
        }
        let registration = registration(&self.writer.mirror, &mut watches).await;
        self.guards.watches = watches.waking(&self.wake);
        match registration {
            Registration::Unknown => Ok(None),
            Registration::Foreign(_) => self.withdraw().await.map(|()| None),
            Registration::Unavailable | Registration::Available => self.deploy(&requests).await,
        }
    }

    async fn read_requests(&mut self) -> Result<Vec<Request>> {
        let mirror = &self.writer.mirror;
        let mut used = ReferenceGuards::default();
        let mut read = Vec::new();
        for secret in served(requests(&mirror.store)) {
            let data = mirror.references.secret(secret.namespace(), secret.name(), &mut used).await?;
            read.extend(data.and_then(|data| Request::from_data(&data)));
        }
        self.guards.references = used;
        Ok(read)
    }

    async fn deploy(&mut self, requests: &[Request]) -> Result<Option<Problem>> {
        if self.certificate.is_none() {
            self.certificate = self.stored_certificate().await?;
        }
        let certificate = match self.certificate.take().map_or_else(|| self.new_certificate(), Ok) {
            Ok(certificate) => self.certificate.insert(certificate),
            Err(error) => {
                let message = format!("can't make a certificate for prometheus-adapter: {error}");
                return Ok(Some(Problem::stalled(NAME, "NoCertificate", message)));
            }
        };
        for object in adapter::render(&self.writer.mirror.environment, requests, certificate) {
            if let Some(problem) = self.applier.apply(&object).await? {
                return Ok(Some(problem));
            }
        }
        Ok(self.pod_trouble())
    }

    /// The APIServices go first, because one without a backend stalls the deletion of every namespace.
    async fn withdraw(&mut self) -> Result<()> {
        self.certificate = None;
        self.applier.retain(|_| false);
        let keys = adapter::keys(&self.writer.mirror.environment);
        let parts: Vec<_> = keys.iter().filter_map(|key| self.part(key)).collect();
        self.writer.remove(&parts).await
    }

    fn part(&self, key: &Key) -> Option<Arc<Live>> {
        let mirror = &self.writer.mirror;
        mirror.store.get(key).filter(|live| adapter::is_part(&mirror.environment, live) && !live.is_terminating())
    }

    fn pod_trouble(&self) -> Option<Problem> {
        let mirror = &self.writer.mirror;
        let deployment = self.part(&adapter::key(&mirror.environment, kinds::DEPLOYMENT))?;
        if let Some(failure) = deployment.condition("ReplicaFailure") {
            return Some(causes::pod_refused(NAME, mirror.environment.home(), text(&failure["message"])));
        }
        let pods = mirror.store.of_kind(kinds::POD);
        let mut pods = pods.iter().filter(|pod| deployment.selects(pod) && !pod.is_terminating());
        pods.find_map(|pod| causes::container_trouble(NAME, pod))
    }

    async fn stored_certificate(&self) -> Result<Option<ServingCertificate>> {
        let secret = self.writer.kube.get(&adapter::key(&self.writer.mirror.environment, kinds::SECRET)).await?;
        let mut data = secret.map(|secret| secret.data()).unwrap_or_default();
        let mut read = |key: &str| String::from_utf8(data.remove(key).unwrap_or_default()).unwrap_or_default();
        let stored = ServingCertificate { certificate: read(CERTIFICATE), key: read(PRIVATE_KEY) };
        Ok(check_identity(&stored.certificate, &stored.key).is_ok().then_some(stored))
    }

    /// The APIServices trust this one certificate alone, so it needs no authority and never expires.
    fn new_certificate(&self) -> std::result::Result<ServingCertificate, rcgen::Error> {
        let made = rcgen::generate_simple_self_signed([adapter::host(&self.writer.mirror.environment)])?;
        Ok(ServingCertificate { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }
}

/// Two clusters can write requests for different sources at the same moment. The source of the oldest is served.
fn served(mut oldest_first: Vec<Arc<Live>>) -> Vec<Arc<Live>> {
    if let Some(oldest) = oldest_first.first().cloned() {
        oldest_first.retain(|request| request.annotation(labels::SOURCE) == oldest.annotation(labels::SOURCE));
    }
    oldest_first
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::child;

    #[test]
    fn only_requests_for_the_oldest_source_are_served() {
        let requests = [("1", "a"), ("2", "b"), ("3", "a")].map(|(name, source)| {
            let secret = child(kinds::SECRET, "autoscaler", name, serde_json::json!({}));
            Arc::new(Live::new(secret.with_annotation(labels::SOURCE, source)))
        });
        assert_eq!(Vec::from_iter(served(requests.into()).iter().map(|request| request.name())), ["main-1", "main-3"]);
    }
}
