//! The kinds, and the CRDs to install where they are absent.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::component::Component;
use crate::model::kinds::{self, Kind};

pub const GROUP: &str = "monitoring.coreos.com";
const V1_ALPHA1: &str = "monitoring.coreos.com/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MonitorKind {
    ServiceMonitor,
    PodMonitor,
    Probe,
    PrometheusRule,
    ScrapeConfig,
    AlertmanagerConfig,
}

/// The program that loads what an object compiles to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    #[default]
    Prometheus,
    Alertmanager,
}

impl Reader {
    pub(super) fn component(self) -> Component {
        if self == Self::Prometheus { Component::Prometheus } else { Component::Alertmanager }
    }

    /// Its section of the spec.
    pub(super) fn section(self) -> &'static str {
        if self == Self::Prometheus { "prometheus" } else { "alerting" }
    }
}

impl fmt::Display for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl MonitorKind {
    pub const ALL: [Self; 6] = [
        Self::ServiceMonitor,
        Self::PodMonitor,
        Self::Probe,
        Self::PrometheusRule,
        Self::ScrapeConfig,
        Self::AlertmanagerConfig,
    ];
    /// Those that Prometheus loads.
    pub const OF_PROMETHEUS: [Self; 5] =
        [Self::ServiceMonitor, Self::PodMonitor, Self::Probe, Self::PrometheusRule, Self::ScrapeConfig];

    pub const WITH_TARGETS: [Self; 4] = [Self::ServiceMonitor, Self::PodMonitor, Self::Probe, Self::ScrapeConfig];

    pub fn name(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "ServiceMonitor",
            Self::PodMonitor => "PodMonitor",
            Self::Probe => "Probe",
            Self::PrometheusRule => "PrometheusRule",
            Self::ScrapeConfig => "ScrapeConfig",
            Self::AlertmanagerConfig => "AlertmanagerConfig",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "servicemonitors",
            Self::PodMonitor => "podmonitors",
            Self::Probe => "probes",
            Self::PrometheusRule => "prometheusrules",
            Self::ScrapeConfig => "scrapeconfigs",
            Self::AlertmanagerConfig => "alertmanagerconfigs",
        }
    }

    pub fn reader(self) -> Reader {
        if self == Self::AlertmanagerConfig { Reader::Alertmanager } else { Reader::Prometheus }
    }

    fn short_name(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "smon",
            Self::PodMonitor => "pmon",
            Self::Probe => "prb",
            Self::PrometheusRule => "promrule",
            Self::ScrapeConfig => "scfg",
            Self::AlertmanagerConfig => "amcfg",
        }
    }

    /// The first is the one that prometheus-operator stores.
    pub fn api_versions(self) -> &'static [&'static str] {
        match self {
            Self::ScrapeConfig => &[V1_ALPHA1],
            Self::AlertmanagerConfig => &[V1_ALPHA1, "monitoring.coreos.com/v1beta1"],
            _ => &[kinds::SERVICE_MONITOR.api_version],
        }
    }

    pub fn api_kind(self) -> Kind {
        Kind { name: self.name(), api_version: self.api_versions()[0], plural: self.plural(), namespaced: true }
    }

    /// Reads any name that kubectl takes for the kind.
    pub fn parse(text: &str) -> Option<Self> {
        let name = text.strip_suffix(GROUP).and_then(|name| name.strip_suffix('.')).unwrap_or(text);
        Self::ALL.into_iter().find(|kind| {
            [kind.name(), kind.plural(), kind.short_name()].iter().any(|known| known.eq_ignore_ascii_case(name))
        })
    }
}

impl fmt::Display for MonitorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Minimal CRDs. They keep every field, so that a field we don't know is reported instead of pruned.
pub fn crds() -> Vec<Value> {
    // Without a webhook Kubernetes converts nothing, so the compiler reads each version's fields in any of them.
    let version = |(index, api_version): (usize, &&str)| {
        json!({
            "name": api_version.rsplit('/').next(),
            "served": true,
            "storage": index == 0,
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    };
    let crd = |kind: MonitorKind| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{GROUP}", kind.plural())},
            "spec": {
                "group": GROUP,
                "scope": "Namespaced",
                "names": {
                    "kind": kind.name(),
                    "listKind": format!("{kind}List"),
                    "singular": kind.name().to_ascii_lowercase(),
                    "plural": kind.plural(),
                    "shortNames": [kind.short_name()],
                    "categories": ["prometheus-operator"],
                },
                "versions": Vec::from_iter(kind.api_versions().iter().enumerate().map(version)),
            },
        })
    };
    MonitorKind::ALL.map(crd).into()
}
