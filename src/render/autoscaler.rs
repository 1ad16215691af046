//! An autoscaler: an HPA, or KEDA's ScaledObject.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::adapter;
use super::entry::fit;
use super::pod::merged;
use super::stack::Stack;
use crate::model::autoscaler::{Autoscaler, Login, ScalerKind};
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::object::{Object, encode_data};
use crate::syntax::promql;

const NAME: &str = Component::Autoscaler.name();
/// KEDA puts `keda-hpa-` before it, and the result must fit a label.
const MAX_NAME: usize = 54;

/// The name of each of an entry's objects.
pub fn object_name(id: &ClusterId, entry: &str) -> String {
    fit(&id.child_name(&format!("{NAME}-{entry}")), MAX_NAME)
}

/// Only the entries that have a login, which clears them.
pub fn render(stack: &Stack, logins: &BTreeMap<String, Login>) -> Vec<Object> {
    let cleared = stack.spec.autoscalers.iter().filter_map(|entry| Some((entry, logins.get(&entry.name)?)));
    let objects = cleared.flat_map(|(entry, login)| {
        let scaler = Scaler { stack, entry, login, name: object_name(stack.id, &entry.name) };
        if entry.kind == ScalerKind::Keda { scaler.keda() } else { scaler.hpa() }
    });
    objects.flatten().collect()
}

pub fn source_url(stack: &Stack, entry: &Autoscaler) -> String {
    match entry.source.url.trim_end_matches('/') {
        "" => stack.query_url(),
        url => url.to_owned(),
    }
}

/// Entries can share the adapter when this text is the same for them.
pub fn source_identity(stack: &Stack, entry: &Autoscaler) -> String {
    match entry.source.secret.as_str() {
        "" => source_url(stack, entry),
        secret => format!("{} with Secret {}/{secret}", source_url(stack, entry), stack.id.namespace),
    }
}

struct Scaler<'a> {
    stack: &'a Stack<'a>,
    entry: &'a Autoscaler,
    login: &'a Login,
    name: String,
}

impl Scaler<'_> {
    fn object(&self, kind: Kind, body: Value) -> Object {
        let labels = self.stack.entry_labels(Component::Autoscaler, &self.entry.name);
        self.stack.named_object(kind, &self.name, &labels, body)
    }

    fn target(&self) -> Value {
        json!({"apiVersion": "apps/v1", "kind": self.entry.target.kind, "name": self.entry.target.name})
    }

    fn hpa(&self) -> [Option<Object>; 2] {
        let Self { stack, entry, login, .. } = self;
        let metric = format!("{}_{}_{}", stack.id.namespace, stack.id.name, entry.name);
        let cpu = entry.cpu_target().map(|percent| {
            let target = json!({"type": "Utilization", "averageUtilization": percent});
            json!({"type": "Resource", "resource": {"name": "cpu", "target": target}})
        });
        let query = entry.has_query().then(|| {
            json!({"type": "Object", "object": {
                "describedObject": {"apiVersion": "v1", "kind": "Namespace", "name": stack.id.namespace},
                "metric": {"name": metric},
                "target": {"type": "AverageValue", "averageValue": entry.threshold},
            }})
        });
        let request = entry.has_query().then(|| {
            let rule = adapter::metric_rule(&metric, &stack.id.namespace, &entry.query);
            let data = adapter::Request::new(&source_url(stack, entry), login, rule).into_data(stack);
            let secret = self.object(kinds::SECRET, json!({"data": encode_data(&data)}));
            secret.with_annotation(labels::SOURCE, &source_identity(stack, entry))
        });
        let spec = json!({
            "scaleTargetRef": self.target(),
            "minReplicas": entry.min_replicas,
            "maxReplicas": entry.max_replicas,
            "metrics": cpu.into_iter().chain(query).collect::<Vec<_>>(),
        });
        [request, Some(self.object(kinds::HPA, json!({"spec": spec})))]
    }

    fn keda(&self) -> [Option<Object>; 2] {
        let entry = self.entry;
        let cpu = entry.cpu_target().map(
            |percent| json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": percent.to_string()}}),
        );
        let spec = json!({
            "scaleTargetRef": self.target(),
            "minReplicaCount": entry.min_replicas,
            "maxReplicaCount": entry.max_replicas,
            "triggers": cpu.into_iter().chain(entry.has_query().then(|| self.trigger())).collect::<Vec<_>>(),
        });
        [self.authentication(), Some(self.object(kinds::SCALED_OBJECT, json!({"spec": spec})))]
    }

    fn trigger(&self) -> Value {
        let query = &self.entry.query;
        let metadata = json!({
            "serverAddress": source_url(self.stack, self.entry),
            // KEDA reads only vectors. The newline ends a comment.
            "query": if promql::is_scalar(query) { format!("vector({query}\n)") } else { query.clone() },
            "threshold": self.entry.threshold,
            // Otherwise a missing result counts as no load.
            "ignoreNullValues": "false",
        });
        let mode = self.login.token.as_ref().map(|_| "bearer").or(self.login.username.as_ref().map(|_| "basic"));
        let metadata = merged(metadata, json!({"authModes": mode}));
        merged(
            json!({"type": "prometheus", "metricType": "AverageValue", "metadata": metadata}),
            json!({"authenticationRef": mode.map(|_| json!({"name": self.name}))}),
        )
    }

    fn authentication(&self) -> Option<Object> {
        let Login { token, username, password, authority } = self.login;
        let parameters = [
            ("bearerToken", Login::TOKEN, token),
            ("username", Login::USERNAME, username),
            ("password", Login::PASSWORD, password),
            ("ca", Login::AUTHORITY, authority),
        ];
        let secret = &self.entry.source.secret;
        let references: Vec<_> = (parameters.iter().filter(|(.., value)| value.is_some()))
            .map(|(parameter, key, _)| json!({"parameter": parameter, "name": secret, "key": key}))
            .collect();
        let body = json!({"spec": {"secretTargetRef": references}});
        (!references.is_empty()).then(|| self.object(kinds::TRIGGER_AUTHENTICATION, body))
    }
}
