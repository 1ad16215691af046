//! ThanosRuler resources. Narthex evaluates all rules in one place: Prometheus, or with several shards Thanos Ruler.

use serde_json::json;

use super::draft::{Draft, Reading, Rule, Table};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::{operated, selection, volumes};
use crate::model::component::Component;
use crate::monitors::MonitorKind;

const FIELDS: Table = &[
    (
        "queryEndpoints queryConfig",
        Rule::NotCarried(
            "its rules read this cluster's series alone. Keep a Ruler of your own for those that need more",
        ),
    ),
    (
        "alertmanagersUrl alertmanagersConfig",
        Rule::NotCarried("alerts go where Prometheus's go; add any other to alerting.alertmanagers"),
    ),
    ("labels", Rule::NotCarried("its alerts and series get prometheus.externalLabels; put others on the rules")),
    ("alertDropLabels alertRelabelConfigs alertRelabelConfigFile", Rule::NotCarried("use prometheus.alertRelabelings")),
    (
        "evaluationInterval",
        Rule::NotCarried("its rules follow prometheus.evaluationInterval; give a group an interval to differ"),
    ),
    ("ruleQueryOffset", Rule::NotCarried("set query_offset on each rule group that needs it")),
    (
        "objectStorageConfig objectStorageConfigFile retention remoteWrite",
        Rule::NotCarried("recorded series are kept with Prometheus's; see storage"),
    ),
    (
        "enforcedNamespaceLabel excludedFromEnforcement prometheusRulesExcludedFromEnforce",
        Rule::NotCarried("monitors.enforced applies to all rules alike; add exemptions there"),
    ),
    (
        "alertQueryUrl externalPrefix routePrefix",
        Rule::NotCarried("links follow thanos.query.externalUrl, or else Prometheus's"),
    ),
    ("replicas", Rule::NotNeeded("the rules run on as many replicas as the mode gives")),
];

const OF_OUR_RULER: Table = &[
    ("resendDelay", Rule::Flag("resend-delay")),
    ("ruleOutageTolerance", Rule::Flag("for-outage-tolerance")),
    ("ruleGracePeriod", Rule::Flag("for-grace-period")),
    ("ruleConcurrentEval", Rule::Flag("rule-concurrent-evaluation")),
    ("enableFeatures tracingConfig tracingConfigFile", Rule::NotCarried("give its flag in thanos.ruler.extraArgs")),
    ("grpcServerTlsConfig", Rule::NotCarried("only Narthex's Query asks it; end TLS at thanos.query.grpcIngress")),
];

pub fn carry(old: &OldStack, draft: &mut Draft) {
    let is_sharded = volumes::count(old.prometheus, "shards") > 1;
    if is_sharded {
        draft.report.warn(
            "with several shards, Thanos Ruler evaluates each rule once over all data, and no longer each \
             shard over its own",
        );
    }
    let rulers = old.programs.iter().filter(|(component, _)| *component == Component::ThanosRuler);
    for (index, (_, object)) in rulers.enumerate() {
        draft.report.warn(format!(
            "what {object} has recorded stays on its volumes and in its bucket, and the volumes are not taken over"
        ));
        draft.read(object, Component::ThanosRuler, |spec| {
            spec.skip_defaults(&json!({"routePrefix": "/"}));
            selection::account_for(spec, &[MonitorKind::PrometheusRule]);
            spec.apply(FIELDS);
            if is_sharded && index == 0 {
                pods(old, object, spec);
            } else {
                spec.not_needed_any("no pod takes its place: its rules run with Prometheus's");
            }
        });
    }
}

fn pods(old: &OldStack, object: &Manifest, spec: &mut Reading) {
    spec.apply(OF_OUR_RULER);
    operated::carry(old, object, spec);
    operated::web(spec, &[]);
    spec.inside("storage", |storage| {
        storage.not_needed("volumeClaimTemplate.metadata.name", "Narthex names the claims of its Ruler");
        volumes::sources(storage, "thanos.ruler", true);
        storage.not_needed("disableMountSubPath", "its volumes are not taken over");
    });
}
