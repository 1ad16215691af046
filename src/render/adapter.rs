//! prometheus-adapter, which answers the queries of all `hpav2` autoscalers. It belongs to no MonitoringCluster.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::objects::{annotated, rule, workload};
use super::pod::{self, Pod, merged};
use super::rbac::API_SERVICES;
use super::stack::Stack;
use crate::model::autoscaler::Login;
use crate::model::cluster::ClusterId;
use crate::model::component::Program;
use crate::model::environment::Environment;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object, encode_data};
use crate::model::spec::Adapter;
use crate::model::{Data, StringMap, labels, short_hash};
use crate::syntax::{promql, yaml};

pub const NAME: &str = Program::Adapter.name();
pub const OBJECT_NAME: &str = "narthex-prometheus-adapter";
pub const GROUP: &str = "custom.metrics.k8s.io";
pub const CERTIFICATE: &str = "tls.crt";
pub const PRIVATE_KEY: &str = "tls.key";
const REQUEST: &str = "request.json";
const DEFAULT_PORT: u32 = 6443;

/// What one autoscaler asks of the adapter. It is kept in a Secret beside the HPA, so that the adapter goes on
/// serving what runs while a spec is invalid, suspended or refused.
#[derive(Serialize, Deserialize)]
pub struct Request {
    url: String,
    kubeconfig: Value,
    rule: Value,
    pull_secrets: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settings: Option<Adapter>,
}

/// A serving certificate and its key, as PEM.
pub struct ServingCertificate {
    pub certificate: String,
    pub key: String,
}

impl Request {
    pub(super) fn new(url: &str, login: &Login, rule: Value) -> Self {
        // The adapter takes only the transport from this file, and the client ignores credentials unless the server
        // is https. Flags would offer no basic auth.
        let authority = login.authority.as_ref().map(|pem| BASE64.encode(pem));
        let cluster =
            merged(json!({"server": "https://unused.invalid"}), json!({"certificate-authority-data": authority}));
        let user = json!({"token": login.token, "username": login.username, "password": login.password});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "source", "cluster": cluster}],
            "users": [{"name": "source", "user": merged(json!({}), user)}],
            "contexts": [{"name": "source", "context": {"cluster": "source", "user": "source"}}],
            "current-context": "source",
        });
        Self { url: url.to_owned(), kubeconfig, rule, pull_secrets: Vec::new(), settings: None }
    }

    /// Only a cluster that shares the adapter's namespace has a say in its pod.
    pub(super) fn into_data(mut self, stack: &Stack) -> Data {
        if stack.id.namespace == stack.environment.home() {
            self.pull_secrets.clone_from(&stack.spec.image_pull_secrets);
            self.settings = Some(stack.spec.prometheus_adapter.clone()).filter(|given| *given != Adapter::default());
        }
        [(REQUEST.to_owned(), json!(self).to_string().into_bytes())].into()
    }

    pub fn from_data(data: &Data) -> Option<Self> {
        serde_json::from_slice(data.get(REQUEST)?).ok()
    }
}

/// One finite number, or no series. The adapter and older KEDAs would read NaN as no load.
pub(super) fn finite_or_missing(query: &str) -> String {
    // The newline ends a comment.
    let number = if promql::is_scalar(query) { format!("{query}\n") } else { format!("scalar({query}\n)") };
    format!("vector({number}) > -Inf < +Inf")
}

/// Serves a whole query as a metric of `namespace`. The adapter offers a metric only for series that it has listed,
/// and finds the object's name in a label of the result. `up` and its `job` label serve for both.
pub(super) fn metric_rule(metric: &str, namespace: &str, query: &str) -> Value {
    let labelled = format!(r#"label_replace({}, "job", "{namespace}", "", "")"#, finite_or_missing(query));
    json!({
        "seriesQuery": r#"up{job!=""}"#,
        "resources": {"overrides": {"job": {"resource": "namespace"}}},
        "name": {"matches": "^up$", "as": metric},
        // This is a Go template that opens actions with <<.
        "metricsQuery": labelled.replace("<<", r#"<<"<<">>"#),
    })
}

pub fn host(environment: &Environment) -> String {
    format!("{OBJECT_NAME}.{}.svc", environment.home())
}

pub fn key(environment: &Environment, kind: Kind) -> Key {
    let home = environment.home();
    let name = if kind.namespaced { OBJECT_NAME.to_owned() } else { format!("{OBJECT_NAME}-{}", short_hash(home, 10)) };
    Key::new(kind, home, &name)
}

/// Everything that `render` makes, in the order of removal.
pub fn keys(environment: &Environment) -> Vec<Key> {
    let kinds = [
        kinds::DEPLOYMENT,
        kinds::SERVICE,
        kinds::SECRET,
        kinds::CONFIG_MAP,
        kinds::CLUSTER_ROLE_BINDING,
        kinds::CLUSTER_ROLE,
        kinds::SERVICE_ACCOUNT,
    ];
    let registrations = API_SERVICES.map(|name| Key::new(kinds::API_SERVICE, "", name));
    registrations.into_iter().chain(kinds.map(|kind| key(environment, kind))).collect()
}

/// With no instance label, no cluster takes these objects for its own.
fn own_labels(environment: &Environment) -> StringMap {
    let mut labels = ClusterId::new(environment.home(), "").labels(NAME);
    labels.remove(labels::INSTANCE);
    labels
}

/// Whether an object is a Secret that holds a `Request`.
pub fn is_request(object: &Object) -> bool {
    object.kind == kinds::SECRET && object.is_rendered() && !object.annotation(labels::SOURCE).is_empty()
}

/// Whether an object is part of this server's adapter. An APIService that points elsewhere has been taken over.
pub fn is_part(environment: &Environment, object: &Object) -> bool {
    let service = &object.json["spec"]["service"];
    let points_here = service["namespace"] == environment.home() && service["name"] == OBJECT_NAME;
    own_labels(environment).iter().all(|(key, value)| object.label(key) == value)
        && (object.kind != kinds::API_SERVICE || points_here)
}

/// The adapter for requests that share one source, or nothing when there are none.
pub fn render(environment: &Environment, requests: &[Request], serving: &ServingCertificate) -> Vec<Object> {
    let Some(source) = requests.first() else { return Vec::new() };
    let (home, labels) = (environment.home(), own_labels(environment));
    let labelled = |key: &Key, body: Value| {
        let mut object = Object::new(key, body);
        object.json["metadata"]["labels"] = json!(labels);
        object
    };
    let object = |kind, body| labelled(&key(environment, kind), body);
    let rules: Vec<_> = requests.iter().map(|request| &request.rule).collect();
    let config = json!({"config.yaml": yaml::to_string(&json!({"rules": rules}))});
    let files =
        [(CERTIFICATE, &serving.certificate), (PRIVATE_KEY, &serving.key), ("source", &source.kubeconfig.to_string())];
    let secrets = encode_data(&files.map(|(name, text)| (name.to_owned(), text.clone().into_bytes())).into());
    let mut pull_secrets: Vec<_> = requests.iter().flat_map(|request| request.pull_secrets.clone()).collect();
    pull_secrets.sort();
    pull_secrets.dedup();
    let settings = requests.iter().find_map(|request| request.settings.clone()).unwrap_or_default();
    let hash = short_hash(format!("{config}{secrets}"), 16);
    let pod = pod(environment, &settings, &pull_secrets, &source.url).restarting_on(&hash);
    // On the host's network, a new pod can't start beside the old one. One that may fail needs another node.
    let replaces_in_place = settings.host_network && !settings.workload().needs_trial();
    let strategy = replaces_in_place.then(|| json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}));
    let binding = json!({
        "roleRef": {
            "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole",
            "name": key(environment, kinds::CLUSTER_ROLE).name,
        },
        "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": OBJECT_NAME}],
    });
    let ports = json!([{"name": "https", "port": 443, "targetPort": "https"}]);
    let mut objects = vec![
        annotated(object(kinds::SERVICE_ACCOUNT, json!({})), settings.service_account_annotations.clone()),
        object(kinds::CLUSTER_ROLE, json!({"rules": permissions()})),
        object(kinds::CLUSTER_ROLE_BINDING, binding),
        object(kinds::CONFIG_MAP, json!({"data": config})),
        object(kinds::SECRET, json!({"data": secrets})),
        object(kinds::SERVICE, json!({"spec": {"selector": labels, "ports": ports}})),
        object(kinds::DEPLOYMENT, workload(pod, json!({"strategy": strategy}))),
    ];
    objects.extend(API_SERVICES.iter().zip([100, 200]).map(|(name, priority)| {
        let spec = json!({
            "group": GROUP,
            "version": name.split('.').next(),
            "service": {"namespace": home, "name": OBJECT_NAME, "port": 443},
            "caBundle": BASE64.encode(&serving.certificate),
            "groupPriorityMinimum": 100,
            "versionPriority": priority,
        });
        labelled(&Key::new(kinds::API_SERVICE, "", name), json!({"spec": spec}))
    }));
    objects
}

/// What `system:auth-delegator` and `extension-apiserver-authentication-reader` grant. Spelling it out spares
/// Narthex the right to write RoleBindings in kube-system.
fn permissions() -> Vec<Value> {
    let read = &["get", "list", "watch"];
    let names = json!({"resourceNames": ["extension-apiserver-authentication"]});
    vec![
        rule("authentication.k8s.io", &["tokenreviews"], &["create"]),
        rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
        merged(rule("", &["configmaps"], read), names),
        rule("", &["namespaces"], read),
    ]
}

fn pod<'a>(environment: &Environment, settings: &'a Adapter, pull_secrets: &'a [String], url: &str) -> Pod<'a> {
    let port = if settings.port == 0 { DEFAULT_PORT } else { settings.port };
    let probe = |path, period, failures| {
        let mut probe = pod::http_probe(path, "https", period, failures);
        probe["httpGet"]["scheme"] = json!("HTTPS");
        probe
    };
    let container = pod::container(
        NAME,
        &environment.image(Program::Adapter, ""),
        json!({
            "args": [
                "--config=/etc/adapter/config/config.yaml",
                format!("--prometheus-url={}", pod::literal(url)),
                "--prometheus-auth-config=/etc/adapter/secret/source",
                "--metrics-relist-interval=1m",
                "--metrics-max-age=10m",
                format!("--secure-port={port}"),
                format!("--tls-cert-file=/etc/adapter/secret/{CERTIFICATE}"),
                format!("--tls-private-key-file=/etc/adapter/secret/{PRIVATE_KEY}"),
                "--cert-dir=/tmp",
            ],
            "ports": [{"name": "https", "containerPort": port}],
            "resources": {"requests": {"cpu": "20m", "memory": "64Mi"}},
            "readinessProbe": probe("/readyz", 5, 3),
            "livenessProbe": probe("/livez", 10, 12),
            "volumeMounts": [
                {"name": "config", "mountPath": "/etc/adapter/config", "readOnly": true},
                {"name": "secret", "mountPath": "/etc/adapter/secret", "readOnly": true},
                {"name": "tmp", "mountPath": "/tmp"},
            ],
        }),
    );
    let on_host = json!({"hostNetwork": true, "dnsPolicy": "ClusterFirstWithHostNet"});
    Pod::new(own_labels(environment), vec![settings.workload()], pull_secrets)
        .with(json!(settings.host_network.then_some(on_host)))
        .container(container)
        .volume(json!({"name": "config", "configMap": {"name": OBJECT_NAME}}))
        .volume(json!({"name": "secret", "secret": {"secretName": OBJECT_NAME}}))
        .volume(json!({"name": "tmp", "emptyDir": {}}))
        .with(json!({"serviceAccountName": OBJECT_NAME, "automountServiceAccountToken": true}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::component::OLDEST_PROMETHEUS;
    use crate::model::object::text;

    #[test]
    fn a_query_stays_text_inside_the_template() {
        for query in ["sum(a) # why", "time()", r#"a{b="<<.Series>>"}"#] {
            let rule = metric_rule("metric", "ns", query);
            let template = text(&rule["metricsQuery"]);
            assert!(!template.replace(r#"<<"<<">>"#, "").contains("<<"), "{template}");
            let expanded = template.replace(r#"<<"<<">>"#, "<<");
            assert!(expanded.contains(query));
            promql::check(&expanded, OLDEST_PROMETHEUS).unwrap();
        }
    }

    #[test]
    fn everything_that_is_made_is_removed_and_belongs_to_no_cluster() {
        let (environment, identity) =
            (Environment::default(), ServingCertificate { certificate: "c".into(), key: "k".into() });
        let objects = render(&environment, &[Request::new("http://a", &Login::default(), json!({}))], &identity);
        assert!(objects.iter().all(|object| is_part(&environment, object) && ClusterId::labelled_on(object).is_none()));
        let (mut made, mut removed): (Vec<_>, _) = (objects.iter().map(Object::key).collect(), keys(&environment));
        made.sort();
        removed.sort();
        assert_eq!(made, removed);
    }
}
