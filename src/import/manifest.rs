//! The objects that an import reads.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, items, text};
use crate::model::{Data, StringMap, labels};
use crate::monitors::{GROUP, MonitorKind};
use crate::syntax::selector::Selector;

const fn operated(name: &'static str, plural: &'static str) -> Kind {
    Kind { name, api_version: kinds::SERVICE_MONITOR.api_version, plural, namespaced: true }
}

/// Those from which prometheus-operator makes pods.
pub const OPERATED_KINDS: [Kind; 4] = [
    operated("Prometheus", "prometheuses"),
    operated("Alertmanager", "alertmanagers"),
    operated("ThanosRuler", "thanosrulers"),
    Kind { api_version: "monitoring.coreos.com/v1alpha1", ..operated("PrometheusAgent", "prometheusagents") },
];

/// An object of any kind.
pub struct Manifest(pub Value);

/// By kind, namespace and name. Of two with one name the later stands, as when they are applied.
#[derive(Default)]
pub struct Inventory(BTreeMap<String, BTreeMap<(String, String), Manifest>>);

impl Inventory {
    /// An object without a namespace gets `namespace`.
    pub fn add(&mut self, mut object: Value, namespace: &str) {
        if !object["metadata"]["name"].is_string() {
            return;
        }
        let kind = text(&object["kind"]);
        let is_global = kind.starts_with("Cluster")
            || kind.ends_with("WebhookConfiguration")
            || [kinds::API_SERVICE.name, kinds::NAMESPACE.name, kinds::CRD.name].contains(&kind);
        if kind == kinds::CRD.name {
            object["spec"].take();
        }
        if text(&object["metadata"]["namespace"]).is_empty() && !is_global {
            object["metadata"]["namespace"] = json!(namespace);
        }
        let manifest = Manifest(object);
        let is_of_operator =
            OPERATED_KINDS.iter().any(|kind| kind.name == manifest.kind()) || manifest.monitor_kind().is_some();
        let is_namesake = is_of_operator && text(&manifest.0["apiVersion"]).split('/').next() != Some(GROUP);
        // What an earlier import has led to is no part of the old stack.
        let is_ours =
            manifest.label(labels::MANAGED_BY) == labels::NARTHEX || !manifest.label(labels::IMPORTED).is_empty();
        if !is_namesake && !is_ours {
            let key = (manifest.namespace().to_owned(), manifest.name().to_owned());
            self.0.entry(manifest.kind().to_owned()).or_default().insert(key, manifest);
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Manifest> {
        self.0.values().flat_map(BTreeMap::values)
    }

    pub(super) fn of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        self.0.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub(super) fn within<'a>(&'a self, kind: &str, namespace: &str) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        let range = (namespace.to_owned(), String::new())..(format!("{namespace}\0"), String::new());
        self.0.get(kind).into_iter().flat_map(move |objects| objects.range(range.clone()).map(|(_, object)| object))
    }

    pub(super) fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Manifest> {
        self.0.get(kind)?.get(&(namespace.to_owned(), name.to_owned()))
    }
}

impl Manifest {
    pub fn kind(&self) -> &str {
        text(&self.0["kind"])
    }

    pub fn monitor_kind(&self) -> Option<MonitorKind> {
        MonitorKind::ALL.into_iter().find(|kind| kind.name() == self.kind())
    }

    pub fn name(&self) -> &str {
        text(&self.0["metadata"]["name"])
    }

    pub fn namespace(&self) -> &str {
        text(&self.0["metadata"]["namespace"])
    }

    pub fn spec(&self) -> &Value {
        &self.0["spec"]
    }

    pub fn label(&self, key: &str) -> &str {
        text(&self.0["metadata"]["labels"][key])
    }

    pub fn labels(&self) -> StringMap {
        string_map(&self.0["metadata"]["labels"])
    }

    pub fn annotation(&self, key: &str) -> &str {
        text(&self.0["metadata"]["annotations"][key])
    }

    /// Whether it was read from a cluster. What is missing beside it then doesn't exist.
    pub fn is_live(&self) -> bool {
        self.0["metadata"]["uid"].is_string()
    }

    /// Of a Secret or a ConfigMap.
    pub fn data(&self) -> Data {
        let kind = if self.kind() == kinds::SECRET.name { kinds::SECRET } else { kinds::CONFIG_MAP };
        let mut data = Object::of(kind, self.0.clone()).data();
        data.extend(string_map(&self.0["stringData"]).into_iter().map(|(key, value)| (key, value.into())));
        data
    }

    /// Of a workload, or of a CronJob.
    pub fn pod_spec(&self) -> &Value {
        self.spec().pointer("/jobTemplate/spec/template/spec").unwrap_or(&self.spec()["template"]["spec"])
    }

    /// The container whose image has this last part, such as `grafana`.
    pub fn container_of(&self, image: &str) -> Option<&Value> {
        let is_it = |container: &&Value| {
            text(&container["image"]).rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some(image)
        };
        items(&self.pod_spec()["containers"]).iter().find(is_it)
    }

    /// Whether this Service leads to pods with these labels.
    pub fn leads_to(&self, pod_labels: &StringMap) -> bool {
        let selector = Selector { match_labels: string_map(&self.spec()["selector"]), ..Selector::default() };
        !selector.is_empty() && selector.matches(pod_labels)
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace().is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind(), self.namespace(), self.name())
    }
}

pub fn string_map(value: &Value) -> StringMap {
    let entries = value.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

/// None for null, and for what is no selector.
pub fn selector(value: &Value) -> Option<Selector> {
    let mut fields = value.as_object()?.clone();
    fields.retain(|_, field| !field.is_null());
    Selector::deserialize(&Value::Object(fields)).ok()
}

/// Whether a label or annotation says who installed an object, or as part of what.
pub fn is_of_installer(key: &str) -> bool {
    const PREFIXES: [&str; 8] = [
        "helm.sh/",
        "meta.helm.sh/",
        "helm.toolkit.fluxcd.io/",
        "kustomize.toolkit.fluxcd.io/",
        "argocd.argoproj.io/",
        "kubectl.kubernetes.io/",
        "operator.prometheus.io/",
        "checksum/",
    ];
    let of_app = key.strip_prefix("app.kubernetes.io/");
    ["chart", "heritage", "release"].contains(&key)
        || of_app.is_some_and(|name| ["instance", "managed-by", "part-of", "version"].contains(&name))
        || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Labels or annotations, without the installer's.
pub fn users_own(map: &Value) -> StringMap {
    let mut map = string_map(map);
    map.retain(|key, _| !is_of_installer(key));
    map
}
