//! The Alertmanager resource.

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule, Table, scalar};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::{operated, prometheus, selection, volumes};
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::monitors::MonitorKind;
use crate::render::alertmanager::MAIN_FILE;
use crate::syntax::size;

const CONFIG: &str = "alerting.configSecret";

const FIELDS: Table = &[
    ("retention", Rule::Same),
    ("clusterGossipInterval", Rule::Flag("cluster.gossip-interval")),
    ("clusterPushpullInterval", Rule::Flag("cluster.pushpull-interval")),
    ("clusterPeerTimeout", Rule::Flag("cluster.peer-timeout")),
    (
        "clusterLabel",
        Rule::NotNeeded("the replicas get a label of their own, which keeps them apart from the old ones"),
    ),
    (
        "additionalPeers clusterAdvertiseAddress forceEnableClusterMode",
        Rule::NotCarried(
            "the replicas have no peers elsewhere. To share those, name them in alerting.alertmanagers instead",
        ),
    ),
    (
        "clusterTLS",
        Rule::NotCarried("mount its files with alerting.secrets, and give --cluster.tls-config in alerting.extraArgs"),
    ),
    (
        "alertmanagerConfiguration",
        Rule::NotCarried(
            "write its root route, receivers, global and templates into a Secret, and name that in \
             alerting.configSecret",
        ),
    ),
];

pub fn carry(old: &OldStack, draft: &mut Draft) {
    let Some(object) = old.program(Component::Alertmanager) else { return };
    draft.set("alerting.enabled", true);
    // Under the operator, an alert that a team's route takes doesn't reach the root's receiver.
    draft.set("alerting.alertmanagerConfigs.skipDefaultReceiver", true);
    draft.read(object, Component::Alertmanager, |spec| {
        spec.skip_defaults(&json!({"retention": "120h", "alertmanagerConfigMatcherStrategy": {"type": "OnNamespace"}}));
        config_secret(old, object, spec);
        spec.apply(FIELDS);
        prometheus::replicas(spec, 3);
        operated::carry(old, object, spec);
        operated::external_url(old, spec);
        volumes::carry(object, "alerting", spec);
        selection::account_for(spec, &[MonitorKind::AlertmanagerConfig]);
        spec.inside("alertmanagerConfigMatcherStrategy", |strategy| {
            strategy.carry("type", "alerting.alertmanagerConfigs.matcherStrategy");
        });
        flags(spec);
    });
    for (field, implied) in [("volumeSize", json!("1Gi")), ("storageClass", draft.get("storage.storageClass").clone())]
    {
        let own = draft.slot(&format!("alerting.{field}"));
        if *own == implied {
            own.take();
        }
    }
}

fn config_secret(old: &OldStack, object: &Manifest, spec: &mut Reading) {
    if !text(spec.peek("alertmanagerConfiguration.name")).is_empty() {
        spec.not_needed("configSecret", "the operator prefers alertmanagerConfiguration to it");
        return spec
            .warn(format!("the platform's routes notify nobody until you set {CONFIG}; do that before you switch"));
    }
    let named = spec.take("configSecret", Value::is_string, CONFIG);
    let name = named.as_ref().map_or_else(|| format!("alertmanager-{}", object.name()), scalar);
    match old.inventory.get("Secret", old.namespace(), &name) {
        // The operator then runs without receivers, as Narthex does without a Secret.
        None if object.is_live() && named.is_none() => return,
        Some(secret) if !secret.data().contains_key(MAIN_FILE) => {
            spec.warn(format!("Narthex needs the key {MAIN_FILE}, uncompressed, in the Secret {name}"));
        }
        _ => {}
    }
    spec.draft.set(CONFIG, name);
}

fn flags(spec: &mut Reading) {
    const TARGET: &str = "alerting.extraArgs";
    if let Some(features) = spec.take("enableFeatures", Value::is_array, TARGET) {
        spec.add_flag(format!("--enable-feature={}", Vec::from_iter(items(&features).iter().map(text)).join(",")));
    }
    spec.inside("limits", |limits| {
        limits.apply(&[("maxSilences", Rule::Flag("silences.max-silences"))]);
        if let Ok(bytes) = size::prometheus_bytes(text(limits.peek("maxPerSilenceBytes"))) {
            limits.take("maxPerSilenceBytes", Value::is_string, TARGET);
            limits.add_flag(format!("--silences.max-silence-size-bytes={bytes}"));
        }
    });
    if let Some(seconds) = spec.take("web.timeout", Value::is_u64, TARGET) {
        spec.add_flag(format!("--web.timeout={seconds}s"));
    }
    operated::web(spec, &[("getConcurrency", Rule::Flag("web.get-concurrency"))]);
}
