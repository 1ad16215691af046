//! What a cluster is made of: the table of components, and that of the programs that they run.
//!
//! A new variant doesn't compile until it is described here and rendered in `render::objects_of`.

use super::spec::Spec;
use super::web::Web;
use super::workload::Workload;
use crate::syntax::version::Version;

/// Declares an enum together with `ALL`, so that no loop can miss a variant.
macro_rules! listed_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                self.facts().name
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }
    };
}

listed_enum! {
    /// In the order in which their objects are applied.
    Component {
        Prometheus,
        NodeExporter,
        Exporter,
        Autoscaler,
        ThanosQuery,
        ThanosIngester,
        ThanosRouter,
        ThanosStore,
        ThanosCompactor,
        ThanosRuler,
        Alertmanager,
        Grafana,
        KubeStateMetrics,
    }
}

listed_enum! {
    /// What `--image` can name.
    Program {
        Prometheus,
        Alertmanager,
        Grafana,
        Thanos,
        NodeExporter,
        KubeStateMetrics,
        Adapter,
    }
}

pub struct ComponentFacts {
    /// In labels, in the names of objects and in status, so it never changes.
    pub name: &'static str,
    /// None for a list whose entries bring their own images, or have no pods.
    pub program: Option<Program>,
    pub scrape: Scrape,
    /// It stores or answers for metrics. Only such a component holds Installed back.
    pub is_core: bool,
    runs: fn(&Spec) -> bool,
}

/// How Prometheus gets a component's own metrics.
#[derive(Clone, Copy, PartialEq)]
pub enum Scrape {
    /// A built-in job for this port.
    Plain(Port),
    /// A job or a ServiceMonitor that is written for it.
    Custom,
    Never,
}

/// A container's port. Services give it the same name and number.
#[derive(Clone, Copy, PartialEq)]
pub struct Port {
    pub name: &'static str,
    pub number: u16,
}

impl Port {
    pub const PROMETHEUS: Self = Self { name: "web", number: 9090 };
    pub const ALERTMANAGER: Self = Self { name: "web", number: 9093 };
    pub const QUIET_ALERTMANAGER: Self = Self { name: "quiet", number: 9193 };
    pub const GRAFANA: Self = Self { name: "http", number: 3000 };
    pub const THANOS_HTTP: Self = Self { name: "http", number: 10902 };
    pub const THANOS_GRPC: Self = Self { name: "grpc", number: 10901 };
    pub const THANOS_WRITE: Self = Self { name: "write", number: 19291 };
    pub const STRICT_QUERY: Self = Self { name: "query", number: 10912 };
    pub const KUBE_STATE_METRICS: Self = Self { name: "http", number: 8080 };
}

pub struct ProgramFacts {
    pub name: &'static str,
    pub default_image: &'static str,
    /// What its project puts before a version to make a tag.
    pub tag_prefix: &'static str,
    /// None for a program that no spec describes.
    pub section: Option<Section>,
}

/// The section of the spec that holds a program's settings.
pub struct Section {
    pub path: &'static str,
    pub oldest_version: Version,
    pub last_major: u32,
    pub version: fn(&Spec) -> &str,
    pub workload: fn(&Spec) -> Workload<'_>,
}

pub const OLDEST_PROMETHEUS: Version = Version::new(3, 5, 0);
pub const OLDEST_ALERTMANAGER: Version = Version::new(0, 28, 0);

impl Component {
    pub const fn facts(self) -> ComponentFacts {
        match self {
            Self::Prometheus => ComponentFacts {
                name: "prometheus",
                program: Some(Program::Prometheus),
                scrape: Scrape::Custom,
                is_core: true,
                runs: |spec| spec.prometheus.enabled,
            },
            Self::NodeExporter => ComponentFacts {
                name: "node-exporter",
                program: Some(Program::NodeExporter),
                scrape: Scrape::Custom,
                is_core: false,
                runs: |spec| spec.node_exporter.enabled,
            },
            Self::Exporter => ComponentFacts {
                name: "exporter",
                program: None,
                scrape: Scrape::Custom,
                is_core: false,
                runs: |spec| !spec.exporters.is_empty(),
            },
            Self::Autoscaler => ComponentFacts {
                name: "autoscaler",
                program: None,
                scrape: Scrape::Never,
                is_core: false,
                runs: |spec| !spec.autoscalers.is_empty(),
            },
            Self::ThanosQuery => ComponentFacts::thanos("thanos-query", Spec::uses_thanos),
            Self::ThanosIngester => ComponentFacts::thanos("thanos-ingester", Spec::uses_receive),
            Self::ThanosRouter => ComponentFacts::thanos("thanos-router", Spec::uses_receive),
            Self::ThanosStore => ComponentFacts::thanos("thanos-store", Spec::uses_object_storage),
            Self::ThanosCompactor => ComponentFacts::thanos("thanos-compactor", Spec::uses_compactor),
            Self::ThanosRuler => ComponentFacts::thanos("thanos-ruler", Spec::uses_ruler),
            Self::Alertmanager => ComponentFacts {
                name: "alertmanager",
                program: Some(Program::Alertmanager),
                scrape: Scrape::Plain(Port::ALERTMANAGER),
                is_core: false,
                runs: |spec| spec.alerting.enabled,
            },
            Self::Grafana => ComponentFacts {
                name: "grafana",
                program: Some(Program::Grafana),
                scrape: Scrape::Plain(Port::GRAFANA),
                is_core: false,
                runs: |spec| spec.grafana.enabled,
            },
            Self::KubeStateMetrics => ComponentFacts {
                name: "kube-state-metrics",
                program: Some(Program::KubeStateMetrics),
                scrape: Scrape::Custom,
                is_core: false,
                runs: |spec| spec.kube_state_metrics.enabled,
            },
        }
    }

    pub fn runs(self, spec: &Spec) -> bool {
        !spec.is_withdrawn() && (self.facts().runs)(spec)
    }

    pub fn running(spec: &Spec) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|component| component.runs(spec))
    }

    /// Of a pod that may take over a volume, such as `prometheus-0`.
    pub fn taking_over_as(pod: &str) -> Option<Self> {
        [Self::Prometheus, Self::Alertmanager, Self::Grafana].into_iter().find(|it| pod.starts_with(it.name()))
    }

    pub fn takes_over_volumes(self, spec: &Spec) -> bool {
        spec.takeover.claims.keys().any(|pod| Self::taking_over_as(pod) == Some(self))
    }

    /// Whether its pods make do with volumes that go with them, because an old stack still has the real ones.
    pub fn is_on_scratch(self, spec: &Spec) -> bool {
        spec.takeover.side_by_side && self.takes_over_volumes(spec)
    }

    /// Its settings, the shared before its own. None for a list, whose entries have their own.
    pub fn settings(self, spec: &Spec) -> Vec<Workload<'_>> {
        let role = match self {
            Self::ThanosQuery => Some(spec.thanos.query.workload()),
            Self::ThanosIngester => Some(spec.thanos.ingester.workload()),
            Self::ThanosRouter => Some(spec.thanos.router.workload()),
            Self::ThanosStore => Some(spec.thanos.store.workload()),
            Self::ThanosCompactor => Some(spec.thanos.compactor.workload()),
            Self::ThanosRuler => Some(spec.thanos.ruler.workload()),
            _ => None,
        };
        self.facts().program.and_then(|program| program.workload(spec)).into_iter().chain(role).collect()
    }

    /// None for a component without pages for people.
    pub fn web(self, spec: &Spec) -> Option<Web<'_>> {
        let (external_url, ingress) = match self {
            Self::Prometheus => (&spec.prometheus.external_url, &spec.prometheus.ingress),
            Self::Alertmanager => (&spec.alerting.external_url, &spec.alerting.ingress),
            Self::ThanosQuery => (&spec.thanos.query.external_url, &spec.thanos.query.ingress),
            Self::Grafana => (&spec.grafana.external_url, &spec.grafana.ingress),
            _ => return None,
        };
        Some(Web { external_url, ingress })
    }

    /// The path under which it serves. Empty for the root.
    pub fn path_prefix(self, spec: &Spec) -> String {
        self.web(spec).map(|web| web.prefix()).unwrap_or_default()
    }

    /// The name under which status reports one entry of a list, such as `exporter/disk`.
    pub fn entry(self, entry: &str) -> String {
        format!("{}/{entry}", self.name())
    }
}

impl ComponentFacts {
    const fn thanos(name: &'static str, runs: fn(&Spec) -> bool) -> Self {
        Self { name, program: Some(Program::Thanos), scrape: Scrape::Plain(Port::THANOS_HTTP), is_core: true, runs }
    }
}

impl Program {
    pub const fn facts(self) -> ProgramFacts {
        match self {
            Self::Prometheus => ProgramFacts {
                name: "prometheus",
                default_image: "quay.io/prometheus/prometheus:v3.13.2",
                tag_prefix: "v",
                section: Some(Section {
                    path: "prometheus",
                    oldest_version: OLDEST_PROMETHEUS,
                    last_major: 3,
                    version: |spec| &spec.prometheus.version,
                    workload: |spec| spec.prometheus.workload(),
                }),
            },
            Self::Alertmanager => ProgramFacts {
                name: "alertmanager",
                default_image: "quay.io/prometheus/alertmanager:v0.33.1",
                tag_prefix: "v",
                section: Some(Section {
                    path: "alerting",
                    oldest_version: OLDEST_ALERTMANAGER,
                    last_major: 0,
                    version: |spec| &spec.alerting.version,
                    workload: |spec| spec.alerting.workload(),
                }),
            },
            Self::Grafana => ProgramFacts {
                name: "grafana",
                default_image: "docker.io/grafana/grafana:13.1.3",
                tag_prefix: "",
                section: Some(Section {
                    path: "grafana",
                    oldest_version: Version::new(11, 0, 0),
                    last_major: 13,
                    version: |spec| &spec.grafana.version,
                    workload: |spec| spec.grafana.workload(),
                }),
            },
            Self::Thanos => ProgramFacts {
                name: "thanos",
                default_image: "quay.io/thanos/thanos:v0.42.4",
                tag_prefix: "v",
                section: Some(Section {
                    path: "thanos",
                    oldest_version: Version::new(0, 41, 0),
                    last_major: 0,
                    version: |spec| &spec.thanos.version,
                    workload: |spec| spec.thanos.workload(),
                }),
            },
            Self::NodeExporter => ProgramFacts {
                name: "node-exporter",
                default_image: "quay.io/prometheus/node-exporter:v1.12.1",
                tag_prefix: "v",
                section: Some(Section {
                    path: "nodeExporter",
                    // The first release with `--path.udev.data`.
                    oldest_version: Version::new(1, 4, 0),
                    last_major: 1,
                    version: |spec| &spec.node_exporter.version,
                    workload: |spec| spec.node_exporter.workload(),
                }),
            },
            Self::KubeStateMetrics => ProgramFacts {
                name: "kube-state-metrics",
                default_image: "registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.19.1",
                tag_prefix: "v",
                section: Some(Section {
                    path: "kubeStateMetrics",
                    oldest_version: Version::new(2, 14, 0),
                    last_major: 2,
                    version: |spec| &spec.kube_state_metrics.version,
                    workload: |spec| spec.kube_state_metrics.workload(),
                }),
            },
            Self::Adapter => ProgramFacts {
                name: "prometheus-adapter",
                default_image: "registry.k8s.io/prometheus-adapter/prometheus-adapter:v0.12.0",
                tag_prefix: "v",
                section: None,
            },
        }
    }

    /// The version that a spec asks for, or "" for the image's own.
    pub fn version(self, spec: &Spec) -> &str {
        self.facts().section.map_or("", |section| (section.version)(spec))
    }

    pub fn workload(self, spec: &Spec) -> Option<Workload<'_>> {
        self.facts().section.map(|section| (section.workload)(spec))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::environment::split_tag;

    fn running(spec: Value) -> Vec<&'static str> {
        Component::running(&serde_json::from_value(spec).unwrap()).map(Component::name).collect()
    }

    #[test]
    fn add_ons_run_only_beside_prometheus_or_alertmanager() {
        let (on, off) = (json!({"enabled": true}), json!({"enabled": false, "shards": 2}));
        assert_eq!(running(json!({})), ["prometheus"]);
        assert_eq!(running(json!({"prometheus": {"shards": 2}})), ["prometheus", "thanos-query", "thanos-ruler"]);
        assert_eq!(running(json!({"prometheus": off, "alerting": on, "grafana": on})), ["alertmanager", "grafana"]);
        assert!(running(json!({"prometheus": off, "grafana": on})).is_empty());
    }

    #[test]
    fn each_program_reads_its_own_section_and_supports_its_default_image() {
        for program in Program::ALL {
            let ProgramFacts { default_image, section: Some(section), .. } = program.facts() else { continue };
            let spec = json!({section.path: {"version": "its own", "priorityClassName": "its own"}});
            let spec = serde_json::from_value(spec).unwrap();
            assert_eq!([program.version(&spec), program.workload(&spec).unwrap().priority_class_name], ["its own"; 2]);
            let default = Version::parse(split_tag(default_image).1).unwrap();
            assert!(default >= section.oldest_version && default.major <= section.last_major, "{program:?}");
        }
    }
}
