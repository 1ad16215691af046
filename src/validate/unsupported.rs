//! Settings that people know from prometheus-operator or Thanos, and that a spec doesn't have.

const WORKLOADS: [&str; 6] = ["prometheus", "alerting", "grafana", "thanos", "nodeExporter", "kubeStateMetrics"];

/// What to say of a field that the spec lacks, if it is more than a slip.
pub fn advice(path: &str) -> Option<String> {
    let (section, field) = path.rsplit_once('.')?;
    let advice = match (section, field) {
        ("prometheus" | "alerting", "routePrefix") => "give externalUrl a path",
        ("prometheus", "additionalScrapeConfigs") => "use prometheus.additionalScrapeConfigsSecret",
        ("prometheus", "additionalAlertRelabelConfigs") => "use prometheus.alertRelabelings",
        ("prometheus", "scrapeClasses") => "use monitors.scrapeClasses",
        ("prometheus", "excludedFromEnforcement") => "use monitors.enforced.exemptions",
        ("prometheus", "overrideHonorLabels" | "overrideHonorTimestamps" | "ignoreNamespaceSelectors") => {
            "set it under monitors.enforced"
        }
        ("prometheus", _) if field.starts_with("enforced") => "use monitors.enforced",
        ("alerting", "alertmanagerConfigMatcherStrategy") => "use alerting.alertmanagerConfigs.matcherStrategy",
        ("alerting", "alertmanagerConfigSelector") => "use monitors.selectors, or monitors.kinds",
        ("prometheus", "tsdb") => "use prometheus.outOfOrderTimeWindow",
        ("thanos", "externalUrl" | "ingress") => "set it under thanos.query",
        ("thanos", "objectStorageConfig") => "use storage.objstoreSecret",
        ("grafana", "grafana.ini" | "ini") => "use grafana.settings",
        ("storage.s3.http" | "storage.azure.http", "tlsConfig") => "use caSecret",
        (_, "additionalArgs" | "logLevel") if WORKLOADS.contains(&section) => "use extraArgs",
        (
            _,
            "affinity"
            | "topologySpreadConstraints"
            | "configMaps"
            | "containers"
            | "initContainers"
            | "volumes"
            | "volumeMounts"
            | "securityContext"
            | "serviceAccountName",
        ) if WORKLOADS.contains(&section) => "use podTemplate",
        _ => return None,
    };
    Some(format!("is not supported; {advice}"))
}
