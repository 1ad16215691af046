//! Finds the Prometheus to import, and what goes with it.

use serde_json::Value;

use super::manifest::{Inventory, Manifest, string_map};
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::model::{StringMap, labels};

const HELM_RELEASE: &str = "meta.helm.sh/release-name";
const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const PART_OF: &str = "app.kubernetes.io/part-of";
const KUBE_PROMETHEUS: &str = "kube-prometheus";
const MOST_NAMED: usize = 20;

pub struct Choice {
    /// Empty for any.
    pub namespace: String,
    /// `NAME` or `NAMESPACE/NAME`. Empty for the only one.
    pub prometheus: String,
    /// The name of the new cluster.
    pub cluster: String,
}

/// What was installed together with the Prometheus, and goes with it.
#[derive(PartialEq)]
pub enum Release {
    Helm { name: String, namespace: String },
    KubePrometheus,
    None,
}

pub struct OldStack<'a> {
    pub inventory: &'a Inventory,
    pub release: Release,
    pub prometheus: &'a Manifest,
    /// Each object whose pods Narthex replaces, the Prometheus first.
    pub programs: Vec<(Component, &'a Manifest)>,
}

/// Returns the namespace of the chosen Prometheus.
pub fn choose<'a>(inventory: &'a Inventory, choice: &Choice) -> Result<&'a str, String> {
    chosen(inventory, choice).map(Manifest::namespace)
}

fn chosen<'a>(inventory: &'a Inventory, choice: &Choice) -> Result<&'a Manifest, String> {
    let path = |object: &Manifest| format!("{}/{}", object.namespace(), object.name());
    let is_meant = |object: &&Manifest| {
        ["", object.namespace()].contains(&&*choice.namespace)
            && ["", object.name(), &path(object)].contains(&&*choice.prometheus)
    };
    let listed = |objects: &[&Manifest]| {
        let more = if objects.len() > MOST_NAMED { ", ..." } else { "" };
        Vec::from_iter(objects.iter().take(MOST_NAMED).map(|object| path(object))).join(", ") + more
    };
    let all = Vec::from_iter(inventory.of("Prometheus"));
    match Vec::from_iter(all.iter().copied().filter(is_meant))[..] {
        [only] if only.spec().is_object() || only.spec().is_null() => Ok(only),
        [only] => Err(format!("{only}: spec: must be a map of fields")),
        [] if all.is_empty() => {
            Err("found no Prometheus resource of monitoring.coreos.com, so there is nothing to import. \
                                     A PrometheusAgent can't be imported"
                .into())
        }
        [] => Err(format!("no Prometheus matches --prometheus and --namespace; name one of {}", listed(&all))),
        ref several => Err(format!(
            "found several Prometheus resources. Which one? Give --prometheus with one of {}",
            listed(several)
        )),
    }
}

impl Release {
    fn of(prometheus: &Manifest) -> Self {
        let is_of_chart = prometheus.label(labels::MANAGED_BY) == "Helm" || prometheus.label("heritage") == "Helm";
        let labelled = [labels::INSTANCE, "release"].map(|key| if is_of_chart { prometheus.label(key) } else { "" });
        let first = |texts: &[&str]| texts.iter().find(|text| !text.is_empty()).map(|text| (*text).to_owned());
        match first(&[prometheus.annotation(HELM_RELEASE), labelled[0], labelled[1]]) {
            Some(name) => {
                let namespace = first(&[prometheus.annotation(HELM_NAMESPACE), prometheus.namespace()]);
                Self::Helm { name, namespace: namespace.unwrap_or_default() }
            }
            None if prometheus.label(PART_OF) == KUBE_PROMETHEUS => Self::KubePrometheus,
            None => Self::None,
        }
    }
}

impl<'a> OldStack<'a> {
    pub fn find(inventory: &'a Inventory, choice: &Choice) -> Result<Self, String> {
        let prometheus = chosen(inventory, choice)?;
        let programs = vec![(Component::Prometheus, prometheus)];
        let mut old = Self { inventory, release: Release::of(prometheus), prometheus, programs };
        let mut found = Vec::from_iter(old.find_alertmanager().map(|object| (Component::Alertmanager, object)));
        let rulers = inventory.within("ThanosRuler", old.namespace());
        let rulers = rulers.filter(|ruler| old.release == Release::None || old.owns(ruler));
        found.extend(rulers.map(|ruler| (Component::ThanosRuler, ruler)));
        for (component, kinds, images) in [
            (
                Component::Grafana,
                &["Deployment", "StatefulSet"][..],
                &["grafana", "grafana-oss", "grafana-enterprise"][..],
            ),
            (Component::KubeStateMetrics, &["Deployment", "StatefulSet"], &["kube-state-metrics"]),
            (Component::NodeExporter, &["DaemonSet"], &["node-exporter"]),
        ] {
            let mut workloads = kinds.iter().flat_map(|kind| inventory.of(kind)).filter(|workload| old.owns(workload));
            // Grafana's Secrets and volume can't be reached from another namespace.
            let is_near =
                |workload: &Manifest| component != Component::Grafana || workload.namespace() == old.namespace();
            let runs_it = |workload: &Manifest| {
                let containers = items(&workload.pod_spec()["containers"]);
                images.iter().any(|image| workload.container_of(image).is_some())
                    || containers.iter().any(|container| container["name"] == component.name())
            };
            found.extend(workloads.find(|workload| is_near(workload) && runs_it(workload)).map(|it| (component, it)));
        }
        old.programs.extend(found);
        Ok(old)
    }

    /// The one that Prometheus notifies, or else the only one beside it.
    fn find_alertmanager(&self) -> Option<&'a Manifest> {
        let endpoints = items(&self.prometheus.spec()["alerting"]["alertmanagers"]);
        let all = Vec::from_iter(self.inventory.within("Alertmanager", self.namespace()));
        match all[..] {
            [only] if endpoints.is_empty() => Some(only),
            _ => all.into_iter().find(|it| endpoints.iter().any(|endpoint| self.is_endpoint_of(endpoint, it))),
        }
    }

    /// Whether an entry of the Prometheus's `alertmanagers` leads to this one.
    pub fn is_endpoint_of(&self, endpoint: &Value, alertmanager: &Manifest) -> bool {
        let namespace = Some(text(&endpoint["namespace"])).filter(|name| !name.is_empty()).unwrap_or(self.namespace());
        self.serves(namespace, text(&endpoint["name"]), Component::Alertmanager, alertmanager)
    }

    /// A Service that the input lacks is judged by its name.
    fn serves(&self, namespace: &str, service: &str, component: Component, program: &Manifest) -> bool {
        let (kind, name) = (component.name(), program.name());
        let usual = [name.to_owned(), format!("{kind}-{name}"), format!("{name}-{kind}"), format!("{kind}-operated")];
        namespace == program.namespace()
            && match self.inventory.get("Service", namespace, service) {
                Some(found) if found.spec()["selector"].is_object() => found.leads_to(&pod_labels(component, program)),
                _ => service == kind || usual.iter().any(|usual| usual == service),
            }
    }

    /// The replaced program behind a Service.
    pub fn behind(&self, namespace: &str, service: &str) -> Option<Component> {
        let mut programs = self.programs.iter();
        programs.find(|(component, program)| self.serves(namespace, service, *component, program)).map(|found| found.0)
    }

    /// The same for a host such as `NAME`, `NAME.NAMESPACE` or `NAME.NAMESPACE.svc.cluster.local`.
    pub fn behind_host(&self, host: &str) -> Option<Component> {
        let mut parts = host.split('.');
        let (service, namespace) = (parts.next()?, parts.next().unwrap_or(self.namespace()));
        self.behind(namespace, service).filter(|_| parts.next().is_none_or(|part| part == "svc"))
    }

    pub fn namespace(&self) -> &'a str {
        self.prometheus.namespace()
    }

    pub fn program(&self, component: Component) -> Option<&'a Manifest> {
        self.programs.iter().find(|(of, _)| *of == component).map(|(_, object)| *object)
    }

    /// Whether the object goes with the release. A label `release` alone says nothing: people add it to be selected.
    pub fn owns(&self, object: &Manifest) -> bool {
        match &self.release {
            // The operator hands a resource's labels and annotations on to what it makes.
            _ if !items(&object.0["metadata"]["ownerReferences"]).is_empty() => false,
            Release::None => false,
            Release::KubePrometheus => object.label(PART_OF) == KUBE_PROMETHEUS,
            Release::Helm { name, namespace } if !self.prometheus.annotation(HELM_RELEASE).is_empty() => {
                object.annotation(HELM_RELEASE) == name && ["", namespace].contains(&object.annotation(HELM_NAMESPACE))
            }
            Release::Helm { name, .. } => {
                let is_of_chart = [labels::MANAGED_BY, "heritage"].iter().any(|key| object.label(key) == "Helm")
                    || !object.label("helm.sh/chart").is_empty();
                let instance = Some(object.label(labels::INSTANCE)).filter(|instance| !instance.is_empty());
                is_of_chart && instance.unwrap_or(object.label("release")) == name
            }
        }
    }

    /// Argo CD renders a chart, and keeps no Helm release of it.
    pub fn has_helm_record(&self) -> bool {
        !self.prometheus.is_live() || !self.prometheus.annotation(HELM_RELEASE).is_empty()
    }

    pub fn operator(&self) -> Option<&'a Manifest> {
        let runs_it = |workload: &&Manifest| workload.container_of("prometheus-operator").is_some();
        self.inventory.of("Deployment").filter(runs_it).min_by_key(|workload| !self.owns(workload))
    }

    pub fn leaves_room_for(&self, id: &ClusterId) -> Result<(), String> {
        let ours = Vec::from_iter(self.programs.iter().map(|(component, _)| id.child_name(component.name())));
        let kinds = ["Service", "ServiceAccount", "Deployment", "DaemonSet", "StatefulSet"];
        let mut neighbours = kinds.iter().flat_map(|kind| self.inventory.within(kind, &id.namespace));
        match neighbours.find(|object| ours.iter().any(|name| name == object.name())) {
            Some(taken) => {
                Err(format!("{taken} has a name that cluster {} needs; choose another with --cluster", id.name))
            }
            None => Ok(()),
        }
    }
}

/// Those of the first shard's pods.
pub fn pod_labels(component: Component, program: &Manifest) -> StringMap {
    if program.spec()["template"].is_object() {
        return string_map(&program.spec()["template"]["metadata"]["labels"]);
    }
    let (kind, name) = (component.name(), program.name());
    let mut all = string_map(&program.spec()["podMetadata"]["labels"]);
    let mut own = vec![
        (labels::COMPONENT, kind),
        (labels::MANAGED_BY, "prometheus-operator"),
        (labels::INSTANCE, name),
        (kind, name),
    ];
    if component == Component::Prometheus {
        own.extend([("operator.prometheus.io/name", name), (SHARD_LABEL, "0")]);
    }
    all.extend(own.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
    // Older operators set it, and selectors that were written for them still name it.
    all.entry("app".into()).or_insert(kind.into());
    all
}

pub const SHARD_LABEL: &str = "operator.prometheus.io/shard";
