//! Prometheus's flags.

use crate::model::component::{Component, Port};
use crate::model::prometheus::QueryLimits;
use crate::model::spec::Spec;
use crate::monitors;
use crate::render::pod::{given, literal};
use crate::render::prometheus_config::{CONFIG_DIRECTORY, MAIN_FILE};
use crate::render::stack::Stack;
use crate::syntax::duration;

const AUTO_RELOAD: &str = "auto-reload-config";

pub fn all(stack: &Stack, has_links: bool) -> Vec<String> {
    let (spec, settings) = (stack.spec, &stack.spec.prometheus);
    // A size that the user has chosen is spelt out, so that a change of it restarts the pod and takes effect.
    let size = settings.retention_bytes().map_or("$(RETENTION_SIZE)".into(), |bytes| format!("{}MB", bytes >> 20));
    let mut arguments = vec![
        format!("--config.file={CONFIG_DIRECTORY}/{MAIN_FILE}"),
        // The one spelling that every supported version accepts.
        format!("--enable-feature={AUTO_RELOAD}"),
        "--config.auto-reload-interval=1s".to_owned(),
        format!("--storage.tsdb.path={}", literal(spec.storage.directory())),
        // With a size limit set, Prometheus's default of 15 days no longer applies.
        format!("--storage.tsdb.retention.size={size}"),
    ];
    arguments.extend(features(spec).iter().map(|feature| format!("--enable-feature={feature}")));
    if let Some(period) = spec.local_retention() {
        arguments.push(format!("--storage.tsdb.retention.time={}", duration::format(period)));
    }
    if spec.uses_object_storage() {
        // The sidecar uploads only blocks that were never compacted, and equal bounds turn compaction off.
        arguments.extend(["min", "max"].map(|bound| format!("--storage.tsdb.{bound}-block-duration=2h")));
    }
    let switches = [
        // Late samples make blocks that overlap, which would be compacted all the same.
        (
            spec.uses_object_storage() && spec.takes_samples_out_of_order(),
            "--no-storage.tsdb.allow-overlapping-compaction",
        ),
        (settings.enable_admin_api, "--web.enable-admin-api"),
        (settings.enable_remote_write_receiver, "--web.enable-remote-write-receiver"),
    ];
    arguments.extend(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned()));
    arguments.extend(query_limits(&settings.query));
    if has_links {
        arguments.push(format!("--web.external-url={}", stack.link_url(Component::Prometheus, Port::PROMETHEUS)));
    }
    arguments
}

fn features(spec: &Spec) -> Vec<&str> {
    let mut features: Vec<&str> = monitors::feature_flags(&spec.prometheus.remote_write);
    for feature in &spec.prometheus.enable_features {
        if feature != AUTO_RELOAD && !features.contains(&feature.as_str()) {
            features.push(feature);
        }
    }
    features
}

fn query_limits(limits: &QueryLimits) -> impl Iterator<Item = String> {
    let count = |count: u32| (count > 0).then(|| count.to_string());
    let period = |period| given(period).filter(|period| *period != "0s").map(String::from);
    let flags = [
        ("max-samples", count(limits.max_samples)),
        ("max-concurrency", count(limits.max_concurrency)),
        ("timeout", period(&limits.timeout)),
        ("lookback-delta", period(&limits.lookback_delta)),
    ];
    flags.into_iter().filter_map(|(name, value)| Some(format!("--query.{name}={}", value?)))
}
