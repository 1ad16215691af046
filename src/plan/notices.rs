//! What a valid spec asks for, and doesn't get.

use crate::model::spec::Adapter;
use crate::model::status::{Problem, REMOTE_WRITE};
use crate::render::{Stack, alerts};
use crate::syntax::spelling;
use crate::syntax::version::PAST_KNOWN;
use crate::validate;

/// Those of any supported Prometheus. It only logs one that it doesn't know.
const FEATURES: &str = "auto-reload-config concurrent-rule-eval created-timestamp-zero-ingestion delayed-compaction \
    exemplar-storage extra-scrape-metrics fast-startup histograms-st-encoding memory-snapshot-on-shutdown \
    metadata-wal-records native-histograms old-ui ooo-native-histograms otlp-deltatocumulative \
    otlp-native-delta-ingestion promql-binop-fill-modifiers promql-delayed-name-removal promql-duration-expr \
    promql-experimental-functions promql-extended-range-selectors promql-per-step-stats search-api st-storage \
    st-synthesis type-and-unit-labels use-start-timestamps use-uncached-io xor2-encoding";

pub(super) fn of(stack: &Stack) -> Vec<Problem> {
    let spec = stack.spec;
    let faults = validate::stricter(spec, stack.environment);
    let mut problems =
        Vec::from_iter(faults.iter().map(|fault| Problem::stalled("spec", "Unusable", fault.to_string())));
    let mut notice = |reason, message: String| problems.push(Problem::notice("spec", reason, message));
    if spec.prometheus_adapter != Adapter::default() && stack.id.namespace != stack.environment.home() {
        let home = stack.environment.home();
        notice("Ignored", format!("prometheusAdapter has no effect here; set it on a cluster in namespace {home}"));
    }
    if spec.hub.enabled && stack.environment.hub().as_ref() != Some(stack.id) {
        let fix =
            format!("install the chart in its namespace with intake.enabled=true and intake.hub={}", stack.id.name);
        notice("NoIntake", format!("this server knows of no intake that leads to this hub; {fix}"));
    }
    if spec.takeover.side_by_side {
        let held = "no alerts are sent, and the remote writes, the bucket and the Ingresses are not used";
        notice("SideBySide", format!("this cluster runs beside an old stack: {held}"));
    }
    if spec.uses_object_storage() && !spec.uses_compactor() {
        let what =
            "thanos.compactor.enabled is false, so Narthex neither compacts the bucket nor applies its retention";
        notice("NotCompacted", what.into());
    }
    if !spec.prometheus.enabled {
        return problems;
    }
    unknown_features(stack).for_each(|message| notice("Ignored", message));
    for field in alerts::lacking_exporters(spec) {
        notice(
            "NoData",
            format!("some default alerts can't fire without {field}.enabled, unless you run that yourself"),
        );
    }
    if spec.uses_ruler() && !spec.prometheus.external_url.is_empty() && spec.thanos.query.external_url.is_empty() {
        notice(
            "PartialLinks",
            "the links in alerts show the series of one Prometheus. Set thanos.query.externalUrl to see all".into(),
        );
    }
    if spec.uses_ruler() && !spec.prometheus.remote_write.is_empty() {
        let why = "with several shards, Thanos Ruler evaluates the rules, so recorded series and ALERTS don't reach a \
                   remote write";
        problems.push(Problem::notice(REMOTE_WRITE, "RulesNotSent", why));
    }
    problems
}

fn unknown_features(stack: &Stack) -> impl Iterator<Item = String> {
    let is_judged = stack.environment.prometheus_version(stack.spec) < PAST_KNOWN;
    let is_unknown = move |name: &&String| is_judged && !FEATURES.split(' ').any(|known| known == *name);
    stack.spec.prometheus.enable_features.iter().filter(is_unknown).map(|name| {
        let advice = spelling::nearest(name, FEATURES.split(' ')).map(|nearest| format!("; did you mean {nearest}?"));
        format!("prometheus.enableFeatures: Prometheus has no feature {name}{}", advice.unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::testing::with_stack;

    #[test]
    fn a_feature_is_unknown_only_to_a_version_that_we_know() {
        let notices = |version: &str| {
            with_stack(
                json!({"prometheus": {"version": version, "enableFeatures": ["exemplars-storage", "old-ui"]}}),
                of,
            )
        };
        let [only] = &notices("3.14.0")[..] else { panic!() };
        assert!(only.message.ends_with("did you mean exemplar-storage?"));
        assert!(notices("3.15.0").is_empty());
    }
}
