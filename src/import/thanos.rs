//! The sidecar, the bucket, and whoever compacts it.

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::operated::{self, VolumeNames};
use super::placement;
use super::report::Verdict;
use crate::model::component::{Component, Program};
use crate::model::object::{items, text};

pub const BUCKET: &str = "storage.objstoreSecret";
const SIDECAR: &str = "thanos-sidecar";
const FLAGS: [(&str, &str); 7] = [
    ("logLevel", "log.level"),
    ("logFormat", "log.format"),
    ("minTime", "min-time"),
    ("readyTimeout", "prometheus.ready_timeout"),
    ("getConfigInterval", "prometheus.get_config_interval"),
    ("getConfigTimeout", "prometheus.get_config_timeout"),
    ("tracingConfigFile", "tracing.config-file"),
];

pub fn carry_sidecar(prometheus: &Manifest, spec: &mut Reading) {
    if spec.peek("thanos") == &json!({}) {
        let advice = "Narthex has a sidecar only with a bucket or several shards. Use one of those, or remoteWrite";
        spec.settle("thanos", Verdict::NotCarried, advice);
    }
    spec.inside("thanos", |sidecar| {
        if let Some(file) = sidecar.take("objectStorageConfig", Value::is_object, BUCKET) {
            let key = Some(&file["key"]).filter(|key| *key != "objstore.yml");
            sidecar.draft.set(BUCKET, json!({"name": file["name"], "key": key}));
        }
        let advice = format!("put the file into a Secret, and name that in {BUCKET}. Until then nothing is uploaded");
        sidecar.not_carried("objectStorageConfigFile", &advice);
        if sidecar.draft.get(BUCKET).is_null() && sidecar.draft.get("prometheus.shards").is_null() {
            return sidecar.give_up(
                "Narthex has a sidecar only with a bucket or several shards. Use one of those, or remoteWrite",
            );
        }
        sidecar.skip_defaults(&json!({"blockSize": "2h", "logLevel": "info", "logFormat": "logfmt"}));
        placement::image(sidecar, Program::Thanos, SIDECAR);
        sidecar.carry("resources", "thanos.sidecar.resources");
        for (field, flag) in FLAGS {
            if let Some(value) = sidecar.take(field, Value::is_string, "thanos.sidecar.extraArgs") {
                sidecar.draft.push("thanos.sidecar.extraArgs", format!("--{flag}={}", text(&value)));
            }
        }
        operated::additional_args(sidecar, "thanos.sidecar");
        let names = VolumeNames::of(Component::Prometheus, prometheus);
        names.carry_mounts(sidecar, SIDECAR, "prometheus.podTemplate.spec.containers");
        sidecar.apply(&[
            ("blockSize", Rule::NotCarried("blocks have 2h; set the two block-duration flags in prometheus.extraArgs")),
            (
                "grpcServerTlsConfig",
                Rule::NotCarried("only Narthex's Query asks the sidecars; end TLS at thanos.query.grpcIngress"),
            ),
            ("listenLocal grpcListenLocal httpListenLocal", Rule::NotCarried("keep others out with a NetworkPolicy")),
            (
                "tracingConfig",
                Rule::NotCarried(
                    "list its Secret in thanos.secrets, and give --tracing.config-file in thanos.extraArgs",
                ),
            ),
        ]);
    });
    if spec.draft.get(BUCKET).is_null() {
        spec.not_carried("disableCompaction", "set the two block-duration flags to 2h in prometheus.extraArgs");
    }
    spec.not_needed("disableCompaction", "with a bucket, Prometheus doesn't compact");
}

/// The bucket may have a Compactor that no input shows, so ours is off until the user knows.
pub fn carry_compactor(old: &OldStack, draft: &mut Draft) {
    if draft.get(BUCKET).is_null() {
        return;
    }
    draft.set("thanos.compactor.enabled", false);
    let identity = draft.get("prometheus.serviceAccountAnnotations").clone();
    if !identity.is_null() {
        draft.set("thanos.serviceAccountAnnotations", identity);
        let account = draft.id.child_name("thanos");
        draft
            .report
            .warn(format!("the bucket's cloud role must also trust the ServiceAccount {account}, which reads it"));
    }
    let [(compactor, flags)] = &compactors(old, text(&draft.get(BUCKET)["name"]))[..] else { return };
    for (field, resolution) in [("raw", "raw"), ("fiveMinutes", "5m"), ("oneHour", "1h")] {
        let (flag, target) =
            (format!("--retention.resolution-{resolution}"), format!("thanos.compactor.retention.{field}"));
        if let Some(period) = flags.iter().find_map(|given| given.strip_prefix(&flag)?.strip_prefix('=')) {
            draft.set(&target, period);
            draft.report.add(compactor, &flag, Verdict::Carried, target);
        }
    }
}

/// The workloads that run `thanos compact` with a Secret of this name, each with its arguments.
pub fn compactors<'a>(old: &OldStack<'a>, secret: &str) -> Vec<(&'a Manifest, Vec<&'a str>)> {
    let with_arguments = |workload: &'a Manifest| {
        let containers = items(&workload.pod_spec()["containers"]).iter();
        let words =
            Vec::from_iter(containers.flat_map(|it| items(&it["command"]).iter().chain(items(&it["args"]))).map(text));
        let is_it = words.contains(&"compact") && workload.pod_spec().to_string().contains(&json!(secret).to_string());
        is_it.then_some((workload, words))
    };
    ["Deployment", "StatefulSet", "CronJob"]
        .iter()
        .flat_map(|kind| old.inventory.of(kind))
        .filter_map(with_arguments)
        .collect()
}
