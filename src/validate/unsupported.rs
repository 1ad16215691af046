//! Settings that people know from prometheus-operator or Thanos, and that a spec doesn't have.

const WORKLOADS: [&str; 6] = ["prometheus", "alerting", "grafana", "thanos", "nodeExporter", "kubeStateMetrics"];

/// What to say of a field that the spec lacks, if it is more than a slip.
pub fn advice(path: &str) -> Option<String> {
    let (section, field) = path.rsplit_once('.')?;
    let advice = match (section, field) {
        ("prometheus" | "alerting", "externalUrl" | "routePrefix") => "links in notifications name the pod",
        ("prometheus", "secrets" | "configMaps") => "refer to the Secret from the monitor, as in tlsConfig.ca.secret",
        ("alerting", "secrets" | "configMaps") => "add the files as keys of the Secret in alerting.configSecret",
        ("prometheus" | "alerting", "replicas") => "mode decides the number of replicas",
        ("prometheus", "retention") => "use storage.retentionPeriod",
        ("prometheus", "retentionSize") => "the size limit follows from storage.volumeSize",
        ("prometheus", "evaluationInterval") => "rules follow prometheus.scrapeInterval, or their group's interval",
        ("prometheus", "additionalScrapeConfigs") => "use prometheus.additionalScrapeConfigsSecret",
        ("prometheus", "scrapeClasses") => "put a class's settings into each monitor",
        ("prometheus", "remoteRead" | "enableFeatures" | "enableAdminAPI" | "enableRemoteWriteReceiver") => "remove it",
        ("storage.s3" | "storage.gcs" | "storage.azure", "prefix") => "give the cluster a bucket of its own",
        ("storage.s3", "bucketLookupType") => "Thanos picks the addressing from the endpoint",
        ("storage.s3.http" | "storage.azure.http", "caSecret" | "tlsConfig") => {
            "the endpoint needs a certificate from a public authority"
        }
        (
            _,
            "affinity"
            | "topologySpreadConstraints"
            | "containers"
            | "initContainers"
            | "volumes"
            | "volumeMounts"
            | "securityContext"
            | "additionalArgs"
            | "logLevel"
            | "serviceAccountName",
        ) if WORKLOADS.contains(&section) => "remove it",
        _ => return None,
    };
    Some(format!("is not supported; {advice}"))
}
