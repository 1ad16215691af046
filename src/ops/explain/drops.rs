//! Why targets are dropped. Prometheus shows that a target is missing, and a replay of the relabelings shows why.

use serde_json::Value;

use super::candidates::{Candidates, is_known};
use crate::model::object::{items, text};
use crate::model::{StringMap, clip};
use crate::monitors::replay::{Fate, Relabelings};
use crate::monitors::{MonitorKind, chosen_class, relabel};
use crate::ops::audience::Audience;
use crate::ops::survey::Target;
use crate::syntax::shown;

const MOST_REPLAYED: usize = 1000;
const ADDRESS: &str = "__address__";

#[derive(Debug)]
pub struct Dropping {
    pub detail: String,
    pub fix: &'static str,
}

/// Relabelings that somebody wrote, in Prometheus's words.
pub struct Written {
    path: String,
    rules: Vec<Value>,
    /// Whether the caller may see them. A class's may list other namespaces.
    is_shown: bool,
}

/// Those of one job of a monitor: its own, and those of its scrape class.
pub fn written_rules(
    kind: MonitorKind,
    spec: &str,
    job: usize,
    classes: &[Value],
    audience: &Audience,
) -> Vec<Written> {
    let spec: Value = serde_json::from_str(spec).unwrap_or_default();
    let (path, rules) = match kind {
        MonitorKind::ServiceMonitor | MonitorKind::PodMonitor => {
            let list = if kind == MonitorKind::PodMonitor { "podMetricsEndpoints" } else { "endpoints" };
            (format!("{list}[{job}].relabelings"), &spec[list][job]["relabelings"])
        }
        MonitorKind::Probe => {
            let is_static = !items(&spec["targets"]["staticConfig"]["static"]).is_empty();
            let group = if is_static { "staticConfig" } else { "ingress" };
            (format!("targets.{group}.relabelingConfigs"), &spec["targets"][group]["relabelingConfigs"])
        }
        _ => ("relabelings".into(), &spec["relabelings"]),
    };
    let written = |path, rules: &Value, is_shown| Written { path, rules: relabel::native(items(rules)), is_shown };
    let class = chosen_class(classes, spec["scrapeClass"].as_str().filter(|name| !name.is_empty()));
    let of_class = class.map(|it| {
        written(
            format!("scrape class {}'s relabelings", shown(text(&it["name"]))),
            &it["relabelings"],
            audience.team().is_none(),
        )
    });
    [written(format!("spec.{path}"), rules, true)].into_iter().chain(of_class).collect()
}

/// The path of a job's rule and whether it is shown, unless it is one of ours.
fn origin(index: usize, rules: &[Value], written: &[Written]) -> Option<(String, bool)> {
    written.iter().filter(|list| !list.rules.is_empty()).find_map(|list| {
        let first = rules.windows(list.rules.len()).rposition(|window| window == list.rules)?;
        let place = index.checked_sub(first).filter(|place| *place < list.rules.len())?;
        Some((format!("{}[{place}]", list.path), list.is_shown))
    })
}

/// The drop that came furthest. `remembered` are dropped targets as Prometheus discovered them.
pub fn find(
    job: &Value,
    written: &[Written],
    candidates: &Candidates,
    remembered: Vec<StringMap>,
    active: &[Target],
) -> Option<Dropping> {
    let rules = items(&job["relabel_configs"]);
    let relabelings = Relabelings::new(rules)?;
    // The others of ours select objects and ports, which is no news.
    let is_news = |index: usize| origin(index, rules, written).is_some() || state_dropped_by(&rules[index]).is_some();
    let guessed = candidates.targets.iter().cloned().chain(listed(job)).map(|labels| (labels, false));
    let mut drops = Vec::new();
    for (mut labels, is_whole) in remembered.into_iter().map(|labels| (labels, true)).chain(guessed).take(MOST_REPLAYED)
    {
        labels.entry("job".into()).or_insert_with(|| text(&job["job_name"]).into());
        let (address, pod) = (labels.get(ADDRESS).cloned()?, labels.get("__meta_kubernetes_pod_name").cloned());
        let is_scraped = active.iter().any(|target| target.scrape_url.contains(&format!("//{address}/")));
        if let Fate::Dropped(index, value) = relabelings.fate(labels, |name| is_whole || is_known(name))
            && is_news(index)
            && !is_scraped
        {
            drops.push((index, pod.map_or(address.clone(), |pod| format!("{address} (pod {pod})")), value));
        }
    }
    let (index, target, value) = drops.into_iter().max_by_key(|(index, ..)| *index)?;
    // A probed URL may hold a token.
    let target = clip(target.split('?').next().unwrap_or_default(), 200);
    Some(match origin(index, rules, written) {
        Some((path, false)) => Dropping {
            detail: format!("{target} is dropped by {path}"),
            fix: "Ask whoever runs the cluster, or name another class",
        },
        Some((path, true)) => Dropping {
            detail: format!("{target} is dropped by {path}: {}", how(&rules[index], &value)),
            fix: "Change that relabeling, or the labels that it reads",
        },
        None => Dropping {
            detail: format!("{target} is dropped, because its pod {}", state_dropped_by(&rules[index])?),
            fix: "Such a pod is not scraped. Check why no other runs",
        },
    })
}

/// For a rule of ours that drops a pod for its state.
fn state_dropped_by(rule: &Value) -> Option<&'static str> {
    match text(&rule["source_labels"][0]) {
        "__meta_kubernetes_pod_phase" => Some("has ended"),
        "__meta_kubernetes_endpointslice_endpoint_conditions_terminating" => Some("is terminating"),
        _ => None,
    }
}

/// The value is shown only where it is made of Kubernetes's names and labels. Others may be secrets.
fn how(rule: &Value, value: &str) -> String {
    let sources = Vec::from_iter(items(&rule["source_labels"]).iter().map(text));
    let is_harmless = |name: &&str| name.starts_with("__meta_kubernetes_") && !name.contains("_annotation_");
    let value = match value {
        "" => "is empty".into(),
        value if sources.iter().all(is_harmless) => format!("is {}", shown(value)),
        _ => "has a value".into(),
    };
    let regex = shown(rule["regex"].as_str().unwrap_or("(.*)"));
    let test = match text(&rule["action"]) {
        "keep" => format!("doesn't match {regex}"),
        "drop" => format!("matches {regex}"),
        "keepequal" => format!("differs from {}", shown(text(&rule["target_label"]))),
        _ => format!("equals {}", shown(text(&rule["target_label"]))),
    };
    format!("{} {value}, which {test}", clip(&sources.join(";"), 300))
}

fn listed(job: &Value) -> impl Iterator<Item = StringMap> {
    items(&job["static_configs"]).iter().flat_map(|group| {
        items(&group["targets"]).iter().map(|address| {
            let mut labels: StringMap = serde_json::from_value(group["labels"].clone()).unwrap_or_default();
            labels.insert(ADDRESS.into(), text(address).into());
            labels
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TIER: &str = "__meta_kubernetes_pod_label_tier";
    const PHASE: &str = "__meta_kubernetes_pod_phase";

    fn detail(labels: &[(&str, &str)], source: &str, active: &[Target]) -> Option<String> {
        let rule = |action, source, regex| json!({"action": action, "source_labels": [source], "regex": regex});
        let rules = [
            rule("keep", "app", "web"),
            rule("drop", PHASE, "Failed"),
            rule("drop", "odd", "1"),
            rule("keep", source, "gold"),
            relabel::set("namespace", "shop"),
        ];
        let labels = labels.iter().chain(&[(ADDRESS, "a:80")]).map(|(name, value)| ((*name).into(), (*value).into()));
        let candidates = Candidates { targets: vec![labels.collect()], lack: None };
        let own =
            json!({"endpoints": [{"relabelings": [{"action": "keep", "sourceLabels": [source], "regex": "gold"}]}]});
        let class = json!({"name": "safe", "default": true, "relabelings": [{"action": "drop", "sourceLabels": ["odd"], "regex": "1"}]});
        let written = written_rules(MonitorKind::ServiceMonitor, &own.to_string(), 0, &[class], &Audience::Platform);
        find(&json!({"relabel_configs": rules}), &written, &candidates, Vec::new(), active)
            .map(|dropping| dropping.detail)
    }

    #[test]
    fn names_the_users_rule_or_the_pods_state_and_not_the_selector() {
        assert_eq!(
            detail(&[("app", "web"), (TIER, "tin")], TIER, &[]).unwrap(),
            format!(
                r#"a:80 is dropped by spec.endpoints[0].relabelings[0]: {TIER} is "tin", which doesn't match "gold""#
            )
        );
        assert!(detail(&[("app", "web"), (PHASE, "Failed")], TIER, &[]).unwrap().ends_with("its pod has ended"));
        let by_class = detail(&[("app", "web"), ("odd", "1")], TIER, &[]).unwrap();
        assert!(by_class.contains(r#"dropped by scrape class "safe"'s relabelings[0]"#), "{by_class}");
        assert_eq!(detail(&[("app", "other")], TIER, &[]), None);
    }

    #[test]
    fn says_nothing_that_prometheus_contradicts_or_that_may_be_secret() {
        let scraped = Target { scrape_url: "http://a:80/metrics".into(), ..Target::default() };
        assert_eq!(detail(&[("app", "web")], TIER, &[scraped]), None);
        assert_eq!(detail(&[("app", "web")], "__meta_kubernetes_node_label_zone", &[]), None);
        let annotation = "__meta_kubernetes_pod_annotation_key";
        assert!(!detail(&[("app", "web"), (annotation, "hunter2")], annotation, &[]).unwrap().contains("hunter2"));
    }
}
