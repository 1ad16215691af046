//! How an old Prometheus and ours differ.
//!
//! Each stack scrapes its own pods, and the built-in jobs label their targets in their own way. Those differences come
//! with every move, so they are listed apart and not counted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::model::StringMap;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::spec::Spec;
use crate::model::survey::{Alert, Rule, Survey, Target};
use crate::monitors::MonitorKind;
use crate::render::size_limit;
use crate::syntax::{duration, exposition};

/// The labels that say where a target is, and not what.
const PLACE: [&str; 7] = ["container", "endpoint", "instance", "namespace", "node", "pod", "service"];
const BUILT_IN: [&str; 4] = ["prometheus", "apiserver", "kubelet", "kubelet-cadvisor"];
/// By words in the names of containers and jobs, the first that fits. None for what has no successor.
const PROGRAMS: [(&str, Option<&str>); 9] = [
    ("reloader", None),
    ("operator", None),
    ("thanos-ruler", None),
    ("thanos", Some("thanos-sidecar")),
    ("node-exporter", Some("node-exporter")),
    ("kube-state-metrics", Some("kube-state-metrics")),
    ("grafana", Some("grafana")),
    ("alertmanager", Some("alertmanager")),
    ("prometheus", Some("prometheus")),
];

#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<String>,
    /// Each with how often it was met.
    pub expected: BTreeMap<String, usize>,
}

pub fn is_about_operator(expr: &str) -> bool {
    let mut words = expr.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.any(|word| word.starts_with("prometheus_operator_") || word.starts_with("reloader_last_reload"))
}

pub fn compare(old: &Survey, ours: &Survey, id: &ClusterId, spec: &Spec) -> Comparison {
    let mut comparison = Comparison::default();
    comparison.targets(&old.targets, &ours.targets, &Jobs { id, spec });
    comparison.rules(&old.rules, &ours.rules);
    let own = ours.targets.iter().filter(|target| Jobs { id, spec }.is_own(target));
    comparison.alerts(&old.alerts, &ours.alerts, &own.map(|target| label(&target.labels, "job")).collect());
    comparison
}

struct Jobs<'a> {
    id: &'a ClusterId,
    spec: &'a Spec,
}

impl Jobs<'_> {
    /// Whether Narthex scrapes it without a monitor of the user's.
    fn is_own(&self, ours: &Target) -> bool {
        let pool = ours.scrape_pool.as_str();
        let exporter =
            format!("serviceMonitor/{}/{}/0", self.id.namespace, self.id.child_name(Component::NodeExporter.name()));
        BUILT_IN.contains(&pool)
            || pool == exporter
            || (pool.starts_with("narthex/") && !pool.starts_with("narthex/additional/"))
    }

    /// Whether its monitor is one that the cluster leaves out on purpose.
    fn is_replaced(&self, old: &Target) -> bool {
        let [kind, namespace, name, ..] = Vec::from_iter(old.scrape_pool.split('/'))[..] else { return false };
        MonitorKind::parse(kind)
            .is_some_and(|kind| self.spec.monitors.excluded.contains(&format!("{kind}/{namespace}/{name}")))
    }
}

fn label<'a>(labels: &'a StringMap, name: &str) -> &'a str {
    labels.get(name).map_or("", String::as_str)
}

fn shown(labels: &StringMap) -> String {
    format!("{{{}}}", Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}={value:?}"))).join(", "))
}

fn differing<'a>(old: &'a StringMap, ours: &'a StringMap) -> BTreeSet<&'a str> {
    old.keys().chain(ours.keys()).filter(|name| old.get(*name) != ours.get(*name)).map(String::as_str).collect()
}

/// An alert's labels, without those that differ only because a built-in job or our own pod is its source.
fn without_place<'a>(labels: &'a StringMap, own_jobs: &BTreeSet<&str>) -> Vec<(&'a str, &'a str)> {
    let (job, pod) = (label(labels, "job"), label(labels, "pod"));
    let is_of_exporter =
        job == Component::NodeExporter.name() || (!pod.is_empty() && label(labels, "container") == job);
    let is_place = |name: &str| match name {
        "endpoint" | "instance" | "service" => own_jobs.contains(job),
        "container" | "node" | "pod" => own_jobs.contains(job) && is_of_exporter,
        _ => false,
    };
    labels.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|(name, _)| !is_place(name)).collect()
}

/// Takes out of both lists the pairs that have one key.
fn pair_off<'a, T, K: Ord>(
    old: &mut Vec<&'a T>,
    ours: &mut Vec<&'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<(&'a T, &'a T)> {
    let mut waiting: BTreeMap<K, Vec<&T>> = BTreeMap::new();
    ours.drain(..).rev().for_each(|item| waiting.entry(key(item)).or_default().push(item));
    let mut pairs = Vec::new();
    old.retain(|item| waiting.get_mut(&key(item)).and_then(Vec::pop).map(|other| pairs.push((*item, other))).is_none());
    ours.extend(waiting.into_values().flatten());
    pairs
}

impl Comparison {
    fn expect(&mut self, what: String) {
        *self.expected.entry(what).or_default() += 1;
    }

    fn health(&mut self, what: impl Fn() -> String, old: &str, ours: &str) {
        if old != ours {
            self.differences.push(format!("{} is {old} in the old and {ours} in ours", what()));
        }
    }

    fn targets(&mut self, old: &[Target], ours: &[Target], jobs: &Jobs) {
        let title = |target: &Target| format!("target {} {}", target.scrape_url, shown(&target.labels));
        let (mut lone, mut extra) = (Vec::from_iter(old), Vec::from_iter(ours));
        let mut pairs = pair_off(&mut lone, &mut extra, |target| (&target.scrape_url, &target.labels, &target.health));
        pairs.extend(pair_off(&mut lone, &mut extra, |target| (&target.scrape_url, &target.labels)));
        pairs.extend(pair_off(&mut lone, &mut extra, |target| (&target.scrape_url, label(&target.labels, "job"))));
        pairs.extend(pair_off(&mut lone, &mut extra, |target| &target.scrape_url));
        for (old, new) in pairs {
            self.health(|| title(old), &old.health, &new.health);
            let names = differing(&old.labels, &new.labels);
            if names.is_empty() {
                continue;
            } else if jobs.is_own(new) && jobs.is_replaced(old) && names.iter().all(|name| PLACE.contains(name)) {
                let (job, names) = (label(&new.labels, "job"), Vec::from_iter(names).join(", "));
                self.expect(format!("targets of the built-in job {job} differ in the labels {names}"));
            } else {
                let change = |name| format!("{name} {:?} -> {:?}", label(&old.labels, name), label(&new.labels, name));
                let changes = Vec::from_iter(names.into_iter().map(change)).join(", ");
                self.differences.push(format!("{} has other labels in ours: {changes}", title(old)));
            }
        }
        let mut successors: BTreeMap<&str, usize> = BTreeMap::new();
        extra
            .iter()
            .filter(|it| jobs.is_own(it))
            .for_each(|it| *successors.entry(label(&it.labels, "job")).or_default() += 1);
        // Every node needs an exporter of its own.
        let mut runs = |job: &str| {
            let count = successors.get_mut(job).filter(|count| **count > 0);
            count.map(|count| *count -= usize::from(job == Component::NodeExporter.name())).is_some()
        };
        for old in lone {
            let names = ["endpoint", "container", "job"].map(|name| label(&old.labels, name)).join(" ");
            let program = PROGRAMS.into_iter().find(|(word, _)| names.contains(word)).filter(|_| jobs.is_replaced(old));
            // Beside an old stack the bucket is not used, so there may be no sidecar yet.
            let is_deferred = |job: &str| job == "thanos-sidecar" && jobs.spec.storage.has_bucket();
            match program.filter(|(_, successor)| successor.is_none_or(|job| runs(job) || is_deferred(job))) {
                Some((word, _)) => self.expect(format!("only the old stack scrapes its own {word}")),
                None => self.differences.push(format!("{} is only in the old", title(old))),
            }
        }
        for new in extra {
            let job = label(&new.labels, "job");
            let is_program = Component::named(job).is_some() || ["narthex", "thanos-sidecar"].contains(&job);
            if jobs.is_own(new) && is_program && new.health == "up" {
                self.expect(format!("only ours scrapes its own {job}"));
            } else {
                self.differences.push(format!("{} is only in ours, and {}", title(new), new.health));
            }
        }
    }

    fn rules(&mut self, old: &[Rule], ours: &[Rule]) {
        let title = |rule: &Rule| format!("rule {} of group {}", rule.name, rule.group);
        let (mut lone, mut extra) = (Vec::from_iter(old), Vec::from_iter(ours));
        pair_off(&mut lone, &mut extra, |rule| (&rule.group, &rule.name, &rule.health));
        for (old, new) in pair_off(&mut lone, &mut extra, |rule| (&rule.group, &rule.name)) {
            self.health(|| title(old), &old.health, &new.health);
        }
        for old in lone {
            match is_about_operator(&old.query) {
                true => self.expect("only the old stack has rules about the operator and its reloaders".into()),
                false => self.differences.push(format!("{} is only in the old", title(old))),
            }
        }
        for new in extra {
            match new.group.starts_with("narthex-") && new.health != "err" {
                true => self.expect(format!("only ours has Narthex's own rule {}", new.name)),
                false => self.differences.push(format!("{} is only in ours, and {}", title(new), new.health)),
            }
        }
    }

    /// `own_jobs` are those whose targets Narthex labels itself.
    fn alerts(&mut self, old: &[Alert], ours: &[Alert], own_jobs: &BTreeSet<&str>) {
        let title = |alert: &Alert| format!("alert {}", shown(&alert.labels));
        let (mut lone, mut extra) = (Vec::from_iter(old), Vec::from_iter(ours));
        // Shards that each evaluate a rule each have its alert.
        let mut seen = BTreeSet::new();
        lone.retain(|alert| seen.insert(&alert.labels));
        let mut pairs = pair_off(&mut lone, &mut extra, |alert| &alert.labels);
        pairs.extend(pair_off(&mut lone, &mut extra, |alert| without_place(&alert.labels, own_jobs)));
        for (old, new) in pairs {
            self.health(|| title(old), &old.state, &new.state);
            if old.labels != new.labels && old.state == "firing" {
                let names = Vec::from_iter(differing(&old.labels, &new.labels)).join(", ");
                self.expect(format!(
                    "the alert {} differs in the labels {names}; check its silences",
                    label(&old.labels, "alertname")
                ));
            }
        }
        for (alerts, side) in [(lone, "the old"), (extra, "ours")] {
            let firing = alerts.into_iter().filter(|alert| alert.state == "firing");
            self.differences.extend(firing.map(|alert| format!("{} fires only in {side}", title(alert))));
        }
    }
}

/// Says what our retention would delete of the samples that an old Prometheus has. `metrics` are its own, and `now` is
/// the time since 1970.
pub fn retention_warnings(metrics: &str, spec: &Spec, now: Duration) -> Vec<String> {
    /// A block goes only once all of it is too old, and the head holds up to three hours more.
    const OVERHANG: Duration = Duration::from_secs(5 * 3600);
    let value = |wanted: &str| exposition::samples(metrics).find(|(name, ..)| *name == wanted).map(|(.., value)| value);
    let oldest = value("prometheus_tsdb_lowest_timestamp_seconds").and_then(|it| Duration::try_from_secs_f64(it).ok());
    let age = now.saturating_sub(oldest.unwrap_or(now));
    let mut warnings = Vec::new();
    if let Some(period) = spec.local_retention().filter(|period| age > *period + *period / 10 + OVERHANG) {
        let (hours, period) = (age.as_secs() / 3600, duration::format(period));
        warnings.push(format!(
            "the old Prometheus has samples of {hours} hours, and our retention of {period} would delete the oldest. \
             Raise prometheus.retention"
        ));
    }
    let stored = ["prometheus_tsdb_storage_blocks_bytes", "prometheus_tsdb_wal_storage_size_bytes"].map(value);
    let (stored, limit) =
        (stored.into_iter().flatten().sum::<f64>() as u64, size_limit(spec, spec.storage.volume_bytes()));
    let old_limit = value("prometheus_tsdb_retention_limit_bytes").filter(|bytes| *bytes > 0.0);
    if stored > limit && old_limit.is_none_or(|bytes| bytes as u64 >> 20 > limit >> 20) {
        let (stored, limit) = (stored >> 20, limit >> 20);
        warnings.push(format!(
            "the old Prometheus has {stored} MiB, and our retention of {limit} MiB would delete the oldest. Raise \
             prometheus.retentionSize"
        ));
    }
    warnings
}

#[cfg(test)]
mod tests;
