//! Who serves the custom metrics API, and which autoscalers ask our prometheus-adapter to.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::mirror::Mirror;
use crate::mirror::on_demand::WatchGuards;
use crate::mirror::store::{Live, Store};
use crate::model::environment::Environment;
use crate::model::kinds;
use crate::model::object::Object;
use crate::render::adapter::{GROUP, is_part, is_request};

#[derive(Clone, Debug, PartialEq)]
pub enum Registration {
    /// The APIServices have not been listed yet.
    Unknown,
    /// This APIService of the group isn't ours. HPAs use one version for the whole group, so any of them counts.
    Foreign(String),
    /// Ours are absent, or don't answer yet.
    Unavailable,
    Available,
}

pub async fn registration(mirror: &Mirror, guards: &mut WatchGuards) -> Registration {
    match mirror.on_demand.read(Query::all(kinds::API_SERVICE), summary, guards).await {
        Some(services) => judge(&mirror.environment, &services),
        None => Registration::Unknown,
    }
}

fn summary(service: &Object) -> Option<Value> {
    if service.spec()["group"] != GROUP {
        return None;
    }
    Some(json!({
        "metadata": {"labels": service.labels()},
        "spec": {"service": service.spec()["service"]},
        "available": service.is_true("Available"),
    }))
}

fn judge(environment: &Environment, services: &Snapshot) -> Registration {
    let services = &services.by_name;
    let is_ours = |facts: &Value| is_part(environment, &Object::of(kinds::API_SERVICE, facts.clone()));
    if let Some((name, _)) = services.iter().find(|(_, facts)| !is_ours(facts)) {
        Registration::Foreign(name.clone())
    } else if !services.is_empty() && services.values().all(|facts| facts["available"] == true) {
        Registration::Available
    } else {
        Registration::Unavailable
    }
}

/// The Secrets that hold the autoscalers' requests, oldest first.
pub fn requests(store: &Store) -> Vec<Arc<Live>> {
    let mut secrets = store.of_kind(kinds::SECRET);
    secrets.retain(|secret| is_request(secret) && !secret.is_terminating());
    secrets.sort_by_key(|secret| secret.created());
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::adapter::{NAME, OBJECT_NAME};

    fn judged(services: &[(&str, bool)]) -> Registration {
        let facts = |(backend, is_available): &(&str, bool)| {
            let labels = crate::model::cluster::ClusterId::new("default", "").labels(NAME);
            let spec = json!({"service": {"namespace": "default", "name": backend}});
            json!({"metadata": {"labels": labels}, "spec": spec, "available": is_available})
        };
        let by_name = services.iter().enumerate().map(|(index, service)| (index.to_string(), facts(service))).collect();
        judge(&Environment::default(), &Snapshot { is_served: true, by_name })
    }

    #[test]
    fn every_version_must_be_ours_and_answer() {
        assert_eq!(judged(&[]), Registration::Unavailable);
        assert_eq!(judged(&[(OBJECT_NAME, true), (OBJECT_NAME, false)]), Registration::Unavailable);
        assert_eq!(judged(&[(OBJECT_NAME, true), (OBJECT_NAME, true)]), Registration::Available);
        assert_eq!(judged(&[(OBJECT_NAME, true), ("theirs", true)]), Registration::Foreign("1".into()));
    }
}
