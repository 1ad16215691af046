//! The Prometheus resource.

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule, Table, scalar};
use super::manifest::string_map;
use super::old_stack::OldStack;
use super::report::Verdict;
use super::{operated, selection, thanos, volumes};
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::monitors::MonitorKind;
use crate::render::prometheus_config::REPLICA_LABEL;
use crate::syntax::{duration, yaml};

/// The operator's, where neither a time nor a size is set.
const DEFAULT_RETENTION: &str = "24h";
const DEFAULT_INTERVAL: &str = "30s";

const FIELDS: Table = &[
    ("shards retention retentionSize scrapeInterval scrapeTimeout evaluationInterval", Rule::Same),
    ("enableAdminAPI enableRemoteWriteReceiver enableFeatures remoteWrite remoteRead", Rule::Same),
    ("scrapeClasses", Rule::To("monitors.scrapeClasses")),
    ("enforcedSampleLimit", Rule::To("monitors.enforced.sampleLimit")),
    ("enforcedTargetLimit", Rule::To("monitors.enforced.targetLimit")),
    ("enforcedLabelLimit", Rule::To("monitors.enforced.labelLimit")),
    ("enforcedLabelNameLengthLimit", Rule::To("monitors.enforced.labelNameLengthLimit")),
    ("enforcedLabelValueLengthLimit", Rule::To("monitors.enforced.labelValueLengthLimit")),
    ("enforcedKeepDroppedTargets", Rule::To("monitors.enforced.keepDroppedTargets")),
    ("enforcedBodySizeLimit", Rule::To("monitors.enforced.bodySizeLimit")),
    ("enforcedNamespaceLabel", Rule::To("monitors.enforced.namespaceLabel")),
    ("overrideHonorLabels", Rule::To("monitors.enforced.overrideHonorLabels")),
    ("overrideHonorTimestamps", Rule::To("monitors.enforced.overrideHonorTimestamps")),
    ("ignoreNamespaceSelectors", Rule::To("monitors.enforced.ignoreNamespaceSelectors")),
    ("enableOTLPReceiver", Rule::Flag("web.enable-otlp-receiver")),
    ("allowOverlappingBlocks", Rule::NotNeeded("Prometheus 3 always allows them")),
    ("reloadStrategy", Rule::NotNeeded("Prometheus reloads by itself")),
    ("maximumStartupDurationSeconds", Rule::NotNeeded("a start may take as long as it needs")),
    ("serviceDiscoveryRole", Rule::NotNeeded("Narthex reads EndpointSlices, unless a ServiceMonitor sets this field")),
    ("shardRetentionPolicy", Rule::NotCarried("a removed shard's volume stays, but is not queried; use a bucket")),
    ("shardingStrategy", Rule::NotCarried("targets are split by their address; run a cluster for each zone instead")),
    (
        "sampleLimit targetLimit labelLimit labelNameLengthLimit labelValueLengthLimit bodySizeLimit \
         keepDroppedTargets",
        Rule::NotCarried("set it on each monitor, or under monitors.enforced, which no monitor can then raise"),
    ),
    (
        "scrapeProtocols scrapeClassicHistograms scrapeNativeHistograms convertClassicHistogramsToNHCB podTargetLabels",
        Rule::NotCarried("set it on each monitor that needs it"),
    ),
    ("nameValidationScheme nameEscapingScheme", Rule::NotCarried("set it on each ScrapeConfig that needs it")),
    ("ruleQueryOffset", Rule::NotCarried("set query_offset on each rule group that needs it")),
    (
        "additionalAlertManagerConfigs",
        Rule::NotCarried("name each one's Service in alerting.alertmanagers, or it gets no alerts"),
    ),
    (
        "apiserverConfig",
        Rule::NotCarried("monitors discover in this cluster; for another, use a ScrapeConfig's apiServer"),
    ),
    ("scrapeFailureLogFile", Rule::NotCarried("`narthex explain` shows why a target is down")),
    (
        "exemplars otlp tracingConfig queryLogFile",
        Rule::NotCarried("Narthex has no such setting, so expect Prometheus's default"),
    ),
];

pub fn carry(old: &OldStack, draft: &mut Draft) {
    let object = old.prometheus;
    draft.read(object, Component::Prometheus, |spec| {
        spec.skip_defaults(&json!({
            "shards": 1, "scrapeTimeout": "10s", "walCompression": true, "shardingStrategy": {"mode": "Address"},
            "replicaExternalLabelName": REPLICA_LABEL, "prometheusExternalLabelName": "prometheus",
            "nameValidationScheme": "UTF8", "shardRetentionPolicy": {"whenScaled": "Delete"},
        }));
        spec.apply(FIELDS);
        replicas(spec, 2);
        thanos::carry_sidecar(object, spec);
        operated::carry(old, object, spec);
        operated::external_url(old, spec);
        operated::web(
            spec,
            &[("maxConnections", Rule::Flag("web.max-connections")), ("pageTitle", Rule::Flag("web.page-title"))],
        );
        volumes::carry(object, "storage", spec);
        selection::account_for(spec, &MonitorKind::OF_PROMETHEUS);
        tuning(spec);
        external_labels(old, spec);
        exemptions(spec);
        alertmanagers(old, spec);
        alert_relabelings(old, spec);
        hand_written_jobs(old, spec);
        spec.inside("arbitraryFSAccessThroughSMs", |access| {
            access.take("deny", Value::is_boolean, "monitors.fileAccessNamespaces");
        });
    });
    operators_defaults(draft);
    volumes::fit_retention(draft);
}

/// The Prometheus's count decides the mode. A count is spelt out where the mode would give another.
pub fn replicas(spec: &mut Reading, when_highly_available: u64) {
    let (count, target) = (spec.peek("replicas").as_u64().unwrap_or(1), spec.own("replicas"));
    if spec.component == Component::Prometheus && count > 1 {
        spec.draft.set("mode", "HighlyAvailable");
    }
    let by_mode = if spec.draft.get("mode").is_null() { 1 } else { when_highly_available };
    if count == 0 {
        spec.not_carried("replicas", "it is stopped, so its claims can't be counted. Import it while it runs");
    }
    spec.take("replicas", Value::is_u64, if count == by_mode { "mode" } else { &target });
    if count.max(1) != by_mode {
        spec.draft.set(&target, count.max(1));
    }
}

/// Where they differ from ours.
fn operators_defaults(draft: &mut Draft) {
    if draft.get("prometheus.retention").is_null() && draft.get("prometheus.retentionSize").is_null() {
        draft.set("prometheus.retention", DEFAULT_RETENTION);
    }
    let [scrape, evaluation] = ["scrapeInterval", "evaluationInterval"].map(|field| {
        Some(&draft.get("prometheus")[field]).filter(|it| !it.is_null()).cloned().unwrap_or(json!(DEFAULT_INTERVAL))
    });
    let period = |interval: &Value| duration::parse_lenient(text(interval)).ok();
    let is_implied = period(&scrape).is_some() && period(&scrape) == period(&evaluation);
    draft.set("prometheus.evaluationInterval", (!is_implied).then_some(evaluation));
}

fn tuning(spec: &mut Reading) {
    spec.inside("query", |query| {
        for field in ["maxSamples", "maxConcurrency", "timeout", "lookbackDelta"] {
            query.carry(field, &format!("prometheus.query.{field}"));
        }
    });
    spec.inside("tsdb", |tsdb| {
        tsdb.skip_defaults(&json!({"outOfOrderTimeWindow": "0s"}));
        tsdb.apply(&[("outOfOrderTimeWindow", Rule::Same)]);
        tsdb.give_up("Narthex has no such setting, so expect Prometheus's default");
    });
    spec.inside("rules", |rules| {
        rules.inside("alert", |alert| {
            alert.apply(&[
                ("forOutageTolerance", Rule::Flag("rules.alert.for-outage-tolerance")),
                ("forGracePeriod", Rule::Flag("rules.alert.for-grace-period")),
                ("resendDelay", Rule::Flag("rules.alert.resend-delay")),
            ]);
        });
    });
    spec.inside("runtime", |runtime| {
        if let Some(percent) = runtime.take("goGC", Value::is_number, "prometheus.podTemplate.spec.containers") {
            runtime.patch_container("prometheus", "env", json!([{"name": "GOGC", "value": scalar(&percent)}]));
        }
    });
    if spec.peek("walCompression") == false {
        spec.settle("walCompression", Verdict::Carried, "prometheus.extraArgs");
        spec.add_flag("--no-storage.tsdb.wal-compression".into());
    }
    let versions = spec.take("remoteWriteReceiverMessageVersions", Value::is_array, "prometheus.extraArgs");
    for version in items(&versions.unwrap_or_default()) {
        let message = if version == "V2.0" { "io.prometheus.write.v2.Request" } else { "prometheus.WriteRequest" };
        spec.add_flag(format!("--web.remote-write-receiver.accepted-protobuf-messages={message}"));
    }
}

/// The label `prometheus` keeps its value, so that series in a bucket or a remote store go on, and so do silences.
fn external_labels(old: &OldStack, spec: &mut Reading) {
    const TARGET: &str = "prometheus.externalLabels";
    let mut labels = string_map(&spec.take("externalLabels", Value::is_object, TARGET).unwrap_or_default());
    for (name, _) in labels.extract_if(.., |_, value| value.contains("$(") || value.contains("${")) {
        let advice = format!("Narthex expands no variable in a label; {REPLICA_LABEL} has the pod's name");
        spec.note(&format!("externalLabels.{name}"), Verdict::NotCarried, advice);
    }
    let name = spec.peek("prometheusExternalLabelName").as_str().unwrap_or("prometheus").to_owned();
    if !name.is_empty() {
        labels.insert(name, format!("{}/{}", old.namespace(), old.prometheus.name()));
    }
    spec.draft.set(TARGET, labels);
    let advice = |label: &str| {
        format!("Narthex always adds the label {label}; drop or rename it in writeRelabelConfigs and alertRelabelings")
    };
    spec.settle("prometheusExternalLabelName", Verdict::NotCarried, advice("prometheus"));
    spec.settle("replicaExternalLabelName", Verdict::NotCarried, advice(REPLICA_LABEL));
}

fn exemptions(spec: &mut Reading) {
    const TARGET: &str = "monitors.enforced.exemptions";
    let fields = ["excludedFromEnforcement", "prometheusRulesExcludedFromEnforce"];
    let enforced = spec.draft.get("monitors.enforced").as_object().cloned().unwrap_or_default();
    if !enforced.contains_key("namespaceLabel") {
        return fields
            .into_iter()
            .for_each(|field| spec.not_needed(field, "it does nothing without enforcedNamespaceLabel"));
    }
    let lists = fields.map(|field| spec.take(field, Value::is_array, TARGET).unwrap_or_default());
    for entry in lists.iter().flat_map(items) {
        let either = |new: &str, older: &str| entry.get(new).unwrap_or(&entry[older]);
        let kind = entry["resource"].as_str().map_or(Some(MonitorKind::PrometheusRule), MonitorKind::parse);
        let Some(kind) = kind.filter(|kind| MonitorKind::OF_PROMETHEUS.contains(kind)) else { continue };
        let mut exemption = json!({"namespace": either("namespace", "ruleNamespace"), "kind": kind.name()});
        if !text(either("name", "ruleName")).is_empty() {
            exemption["name"] = either("name", "ruleName").clone();
        }
        spec.draft.push(TARGET, exemption);
        if kind != MonitorKind::PrometheusRule && enforced.len() > 1 {
            spec.warn(format!("{TARGET} lifts every limit from a monitor, and not only the namespace label"));
        }
    }
}

fn alertmanagers(old: &OldStack, spec: &mut Reading) {
    const TARGET: &str = "alerting.alertmanagers";
    let managed = old.program(Component::Alertmanager);
    let written = items(&old.prometheus.spec()["alerting"]["alertmanagers"]);
    if let Some(managed) = managed.filter(|_| written.is_empty()) {
        spec.warn(format!("the old Prometheus sends no alerts to {managed}, and Narthex's will"));
    }
    let mut written = written.iter();
    spec.inside("alerting", |alerting| {
        alerting.each("alertmanagers", |endpoint| {
            let is_managed = written.next().zip(managed).is_some_and(|(entry, it)| old.is_endpoint_of(entry, it));
            let advice = "put it into prometheus.alertRelabelings, which apply to every Alertmanager";
            endpoint.not_carried("alertRelabelings", advice);
            if is_managed {
                endpoint.whole(Verdict::Carried, "alerting.enabled");
            } else {
                let (name, entry) = (text(endpoint.peek("name")).to_owned(), existing_alertmanager(old, endpoint));
                if entry["port"].is_number() {
                    let why = format!(
                        "Narthex needs the name of port {}, and the input lacks its Service. Add it to {TARGET}, or \
                         it gets no alerts",
                        entry["port"]
                    );
                    endpoint.draft.report.withdraw(&format!("{TARGET}[]"), &name, &why);
                    endpoint.warn(format!("the Alertmanager {name} gets no alerts until you add it to {TARGET}"));
                } else {
                    endpoint.draft.push(TARGET, entry);
                }
                endpoint.give_up(
                    "an entry of alerting.alertmanagers has no such field; use tlsConfig, basicAuth or authorization",
                );
            }
        });
    });
}

fn existing_alertmanager(old: &OldStack, endpoint: &mut Reading) -> Value {
    endpoint.skip_defaults(&json!({"apiVersion": "v2", "pathPrefix": "/", "scheme": "http", "enableHttp2": true}));
    let mut entry = json!({});
    for field in ["name", "namespace", "port", "scheme", "pathPrefix", "tlsConfig", "basicAuth", "authorization"] {
        if let Some(value) = endpoint.take(field, |_| true, "alerting.alertmanagers") {
            entry[field] = if field == "scheme" { json!(text(&value).to_lowercase()) } else { value };
        }
    }
    let namespace = entry["namespace"].as_str().unwrap_or(old.namespace());
    let service = old.inventory.get("Service", namespace, text(&entry["name"]));
    let mut ports = service.into_iter().flat_map(|service| items(&service.spec()["ports"]));
    if let Some(port) =
        ports.find(|port| entry["port"].is_number() && [&port["port"], &port["targetPort"]].contains(&&entry["port"]))
    {
        entry["port"] = port["name"].clone();
    }
    entry
}

/// The one thing that is read from a Secret into the spec: rules, which are no credentials.
fn alert_relabelings(old: &OldStack, spec: &mut Reading) {
    const FIELD: &str = "additionalAlertRelabelConfigs";
    const TARGET: &str = "prometheus.alertRelabelings";
    let reference = spec.peek(FIELD);
    let secret = old.inventory.get("Secret", old.namespace(), text(&reference["name"]));
    let file = secret.and_then(|secret| secret.data().remove(text(&reference["key"])));
    let documents = file.and_then(|file| yaml::documents(&file).ok()).unwrap_or_default();
    let rules = documents
        .first()
        .and_then(Value::as_array)
        .and_then(|rules| rules.iter().map(relabeling).collect::<Option<Vec<_>>>());
    match rules {
        Some(rules) if spec.take(FIELD, Value::is_object, TARGET).is_some() => spec.draft.set(TARGET, rules),
        _ => spec.not_carried(
            FIELD,
            &format!("the input lacks its Secret, or that holds no list of rules; write them into {TARGET}"),
        ),
    }
}

/// From Prometheus's spelling to a ServiceMonitor's.
fn relabeling(rule: &Value) -> Option<Value> {
    let respelt = |(name, value): (&String, &Value)| match name.as_str() {
        "source_labels" => Some(("sourceLabels".to_owned(), value.clone())),
        "target_label" => Some(("targetLabel".to_owned(), value.clone())),
        "modulus" => Some((name.clone(), value.clone())),
        "action" | "regex" | "replacement" | "separator" => {
            Some((name.clone(), json!(if value.is_null() { String::new() } else { scalar(value) })))
        }
        _ => None,
    };
    rule.as_object()?.iter().map(respelt).collect::<Option<_>>().map(Value::Object)
}

fn hand_written_jobs(old: &OldStack, spec: &mut Reading) {
    const TARGET: &str = "prometheus.additionalScrapeConfigsSecret";
    let Some(reference) = spec.take("additionalScrapeConfigs", Value::is_object, TARGET) else { return };
    spec.draft.set(TARGET, &reference["name"]);
    let (name, key) = (text(&reference["name"]), text(&reference["key"]));
    if old.inventory.get("Secret", old.namespace(), name).is_none_or(|secret| secret.data().len() > 1) {
        spec.warn(format!("Narthex reads jobs from every key of the Secret {name}, so it must have none but {key}"));
    }
}
