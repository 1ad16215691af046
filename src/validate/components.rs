//! What the sections of all programs share, and the few fields of the small ones.

use super::extra_args::{self, Reserved};
use super::pod_template::Own;
use super::{each, known_key, optional, port, word, workload};
use crate::fault::Faults;
use crate::model::component::{Program, Section};
use crate::model::spec::Spec;
use crate::model::workload::Workload;
use crate::render::prometheus_config::CONFIG_DIRECTORY;
use crate::render::{DATA_VOLUME, alertmanager, grafana, kube_state_resources};
use crate::syntax::names;
use crate::syntax::version::Version;

/// The settings that the section of every program, and of every role of Thanos, has.
pub fn programs(spec: &Spec, faults: &mut Faults) {
    let data = [spec.storage.directory().trim_end_matches('/'), "/alertmanager", "/var/thanos"];
    let others = [CONFIG_DIRECTORY, alertmanager::CONFIG_DIRECTORY, "/etc/thanos", grafana::STATE_DIRECTORY];
    let mounts = [&data[..], &others].concat();
    let check = |path: &str, settings: Workload, containers: &[&str], flags: &[Reserved], faults: &mut Faults| {
        let own = Own { containers, flags, volumes: &[DATA_VOLUME, "config", "bucket"], mounts: &mounts, data: &data };
        workload::check(path, settings, &own, faults);
    };
    for (program, section) in Program::ALL.iter().filter_map(|program| Some((program, program.facts().section?))) {
        let (containers, flags): (&[&str], _) = match program {
            Program::Prometheus => (&["prometheus", "thanos-sidecar"], extra_args::PROMETHEUS),
            Program::Alertmanager => (&[program.name()], extra_args::ALERTMANAGER),
            Program::Thanos => (&[], extra_args::THANOS),
            Program::NodeExporter => (&[program.name()], extra_args::NODE_EXPORTER),
            Program::KubeStateMetrics => (&[program.name()], extra_args::KUBE_STATE_METRICS),
            Program::Grafana | Program::Adapter => (&[program.name()], &[][..]),
        };
        check(section.path, (section.workload)(spec), containers, flags, faults);
        optional(&format!("{}.version", section.path), (section.version)(spec), |text| version(&section, text), faults);
    }
    let thanos = &spec.thanos;
    let roles: [(&str, Workload, &[&str]); 7] = [
        ("thanos.sidecar", thanos.sidecar.workload(), &["thanos-sidecar", "prometheus"]),
        ("thanos.query", thanos.query.workload(), &["thanos-query", "strict-query"]),
        ("thanos.store", thanos.store.workload(), &["thanos-store"]),
        ("thanos.compactor", thanos.compactor.workload(), &["thanos-compactor"]),
        ("thanos.ruler", thanos.ruler.workload(), &["thanos-ruler", "strict-query"]),
        ("thanos.router", thanos.router.workload(), &["thanos-router"]),
        ("thanos.ingester", thanos.ingester.workload(), &["thanos-ingester"]),
    ];
    for (path, settings, containers) in roles {
        check(path, settings, containers, extra_args::THANOS, faults);
    }
    let adapter = &spec.prometheus_adapter;
    check("prometheusAdapter", adapter.workload(), &[Program::Adapter.name()], extra_args::ADAPTER, faults);
    port("prometheusAdapter.port", adapter.port.max(1), faults);
}

fn version(section: &Section, text: &str) -> Result<(), String> {
    let Section { oldest_version, last_major, .. } = section;
    let version = Version::parse(text)?;
    if version < *oldest_version || version.major > *last_major {
        return Err(format!("{text} is not supported; use {oldest_version} or later, up to {last_major}.x"));
    }
    Ok(())
}

pub fn collectors_and_labels(spec: &Spec, faults: &mut Faults) {
    let collectors = &spec.node_exporter.collectors;
    each("nodeExporter.collectors.enabled", &collectors.enabled, |name| word(name, "_-.", "systemd"), faults);
    let switched_off = |name: &str| match collectors.enabled.iter().any(|enabled| enabled == name) {
        true => Err("is also among the enabled ones; keep one".into()),
        false => word(name, "_-.", "hwmon"),
    };
    each("nodeExporter.collectors.disabled", &collectors.disabled, switched_off, faults);
    let settings = &spec.kube_state_metrics;
    each("kubeStateMetrics.metricLabelsAllowlist", &settings.metric_labels_allowlist, allowed_keys, faults);
    each("kubeStateMetrics.metricAnnotationsAllowlist", &settings.metric_annotations_allowlist, allowed_keys, faults);
}

fn allowed_keys(entry: &str) -> Result<(), String> {
    let parts = entry.trim().strip_suffix(']').and_then(|entry| entry.split_once("=["));
    let (resource, keys) = parts.ok_or("must be a resource and its keys, as in pods=[team,app]")?;
    if resource != "*" {
        known_key(resource, &kube_state_resources()).map_err(|why| format!("its resource {why}"))?;
    }
    keys.split(',').map(str::trim).filter(|key| *key != "*").try_for_each(names::label_key)
}

#[cfg(test)]
mod tests {
    use super::super::faulty_paths;
    use serde_json::json;

    #[test]
    fn collectors_and_allowed_labels_are_plain() {
        let allowed = ["pods=[team, app.kubernetes.io/name]", "*=[*]", "pod=[a]", "pods=a", "pods=[a b]"];
        let paths = faulty_paths(json!({
            "nodeExporter": {"collectors": {"enabled": ["systemd", "a=b"], "disabled": ["systemd"]}},
            "kubeStateMetrics": {"metricLabelsAllowlist": allowed},
        }));
        let ends =
            Vec::from_iter(paths.iter().map(|path| path.rsplit('.').next().unwrap().replace("metricLabels", "")));
        assert_eq!(ends, ["enabled[1]", "disabled[0]", "Allowlist[2]", "Allowlist[3]", "Allowlist[4]"]);
    }

    #[test]
    fn every_fault_names_its_field() {
        let good = json!({"name": "am", "port": "web", "scheme": "https", "pathPrefix": "/am"});
        let bad = json!({"namespace": "A", "port": "9093", "scheme": "ftp", "pathPrefix": "am"});
        let paths = faulty_paths(json!({
            "alerting": {
                "version": "v0.20.0",
                "retention": "0s",
                "alertmanagers": [good, good, bad],
                "defaultAlerts": {"disabled": ["TargetDown", "Nothing"]},
            },
            "grafana": {"version": "14.0.0", "hostname": "192.0.2.1", "tlsSecret": "A"},
            "thanos": {"version": "v0.30.0"},
            "kubeStateMetrics": {"version": "v2.19.1", "priorityClassName": "A"},
        }));
        let expected = "alerting.version grafana.version thanos.version kubeStateMetrics.priorityClassName \
            alerting.retention alerting.alertmanagers[1] alerting.alertmanagers[2].namespace \
            alerting.alertmanagers[2].name alerting.alertmanagers[2].port alerting.alertmanagers[2].scheme \
            alerting.alertmanagers[2].pathPrefix alerting.defaultAlerts.disabled[1] grafana.tlsSecret grafana.hostname";
        assert_eq!(paths.join(" "), expected);
    }
}
