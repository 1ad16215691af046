//! The five kinds, and the CRDs to install where they are absent.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::kinds::{self, Kind};

pub const GROUP: &str = "monitoring.coreos.com";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MonitorKind {
    ServiceMonitor,
    PodMonitor,
    Probe,
    PrometheusRule,
    ScrapeConfig,
}

impl MonitorKind {
    pub const ALL: [Self; 5] =
        [Self::ServiceMonitor, Self::PodMonitor, Self::Probe, Self::PrometheusRule, Self::ScrapeConfig];

    pub fn name(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "ServiceMonitor",
            Self::PodMonitor => "PodMonitor",
            Self::Probe => "Probe",
            Self::PrometheusRule => "PrometheusRule",
            Self::ScrapeConfig => "ScrapeConfig",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "servicemonitors",
            Self::PodMonitor => "podmonitors",
            Self::Probe => "probes",
            Self::PrometheusRule => "prometheusrules",
            Self::ScrapeConfig => "scrapeconfigs",
        }
    }

    fn short_name(self) -> &'static str {
        match self {
            Self::ServiceMonitor => "smon",
            Self::PodMonitor => "pmon",
            Self::Probe => "prb",
            Self::PrometheusRule => "promrule",
            Self::ScrapeConfig => "scfg",
        }
    }

    pub fn version(self) -> &'static str {
        if self == Self::ScrapeConfig { "v1alpha1" } else { "v1" }
    }

    pub fn api_kind(self) -> Kind {
        let api_version = match self.version() {
            "v1" => kinds::SERVICE_MONITOR.api_version,
            _ => "monitoring.coreos.com/v1alpha1",
        };
        Kind { name: self.name(), api_version, plural: self.plural(), namespaced: true }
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
                "versions": [{
                    "name": kind.version(),
                    "served": true,
                    "storage": true,
                    "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                }],
            },
        })
    };
    MonitorKind::ALL.map(crd).into()
}
