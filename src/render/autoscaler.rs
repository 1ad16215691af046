//! An autoscaler: an HPA, or KEDA's ScaledObject.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::adapter;
use super::entry::fit;
use super::pod::merged;
use super::stack::Stack;
use crate::model::autoscaler::{Autoscaler, Login, ScalerKind};
use crate::model::cluster::ClusterId;
use crate::model::component::{Component, Port};
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::object::{Object, encode_data};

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
    objects.collect()
}

impl Stack<'_> {
    /// Whether an entry asks this cluster, by default or by its address.
    pub(super) fn is_source_of(&self, entry: &Autoscaler) -> bool {
        let url = entry.source.url.trim_end_matches('/');
        entry.has_query() && (url.is_empty() || url == self.query_url())
    }
}

pub fn source_url(stack: &Stack, entry: &Autoscaler) -> String {
    if !stack.is_source_of(entry) {
        entry.source.url.trim_end_matches('/').to_owned()
    } else if Component::ThanosQuery.runs(stack.spec) {
        format!("http://{}:{}", stack.host(Component::ThanosQuery.name()), Port::STRICT_QUERY.number)
    } else {
        stack.query_url()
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

    fn hpa(&self) -> Vec<Object> {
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
        request.into_iter().chain([self.object(kinds::HPA, json!({"spec": spec}))]).collect()
    }

    fn keda(&self) -> Vec<Object> {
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
        [self.authentication(), vec![self.object(kinds::SCALED_OBJECT, json!({"spec": spec}))]].concat()
    }

    fn trigger(&self) -> Value {
        let metadata = json!({
            "serverAddress": source_url(self.stack, self.entry),
            "query": adapter::finite_or_missing(&self.entry.query),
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

    /// KEDA reads the Secret itself, and would send a final newline. So such a Secret is copied without it.
    fn authentication(&self) -> Vec<Object> {
        let Login { token, username, password, authority, was_trimmed } = self.login;
        let parameters = [
            ("bearerToken", Login::TOKEN, token),
            ("username", Login::USERNAME, username),
            ("password", Login::PASSWORD, password),
            ("ca", Login::AUTHORITY, authority),
        ];
        let set = || parameters.iter().filter_map(|(parameter, key, value)| Some((parameter, key, value.as_ref()?)));
        let secret = if *was_trimmed { &self.name } else { &self.entry.source.secret };
        let references: Vec<_> =
            set().map(|(parameter, key, _)| json!({"parameter": parameter, "name": secret, "key": key})).collect();
        let data = set().map(|(_, key, value)| ((*key).to_owned(), value.clone().into_bytes())).collect();
        let copy = was_trimmed.then(|| self.object(kinds::SECRET, json!({"data": encode_data(&data)})));
        let body = json!({"spec": {"secretTargetRef": references}});
        copy.into_iter()
            .chain((!references.is_empty()).then(|| self.object(kinds::TRIGGER_AUTHENTICATION, body)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::Inputs;
    use crate::render::testing::{named, rendered_with};

    fn with_keda(spec: Value, password: &str) -> Vec<Object> {
        let mut spec = spec;
        spec["autoscalers"] = json!([{"name": "a", "type": "keda", "target": {"name": "web"}, "query": "a / b"}]);
        let data = [("username".into(), "me".into()), ("password".into(), password.into())].into();
        rendered_with(spec, &Inputs { scalers: [("a".into(), Login::from_secret(&data))].into(), ..Inputs::default() })
    }

    #[test]
    fn with_thanos_a_scaler_asks_a_query_that_refuses_partial_answers() {
        let objects = with_keda(json!({"prometheus": {"shards": 2}}), "word");
        let trigger = &named(&objects, kinds::SCALED_OBJECT, "autoscaler-a")["spec"]["triggers"][0]["metadata"];
        assert_eq!(trigger["serverAddress"], "http://main-thanos-query.ns.svc:10912");
        assert_eq!(trigger["query"], "vector(scalar(a / b\n)) > -Inf < +Inf");
        let pod = &named(&objects, kinds::DEPLOYMENT, "thanos-query")["spec"]["template"]["spec"];
        assert!(pod["containers"][1]["args"].to_string().contains("--no-query.partial-response"));
    }

    #[test]
    fn keda_gets_a_copy_of_a_secret_only_where_a_value_ends_in_a_newline() {
        let copy = |password| {
            let copy = with_keda(json!({}), password).into_iter().find(|object| object.kind == kinds::SECRET);
            copy.map(|copy| copy.data()["password"].clone())
        };
        assert_eq!([copy("word"), copy("word\n")], [None, Some("word".into())]);
    }
}
