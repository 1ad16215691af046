//! Sums up one pass as the resource's status.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;

use super::delivery::Report;
use super::health::PodCounts;
use crate::model::clip;
use crate::model::status::{self, ComponentStatus, Condition, Problem, Severity, State, Status, Truth};
use crate::render::Stack;

pub struct Findings<'a> {
    pub replicas: BTreeMap<String, PodCounts>,
    pub problems: Vec<Problem>,
    pub delivery: Option<&'a Report>,
    pub prometheus_pods: usize,
}

/// The components that store and answer for metrics. Only they hold Installed back.
fn is_core(component: &str) -> bool {
    component == crate::model::component::Component::Prometheus.name() || component.starts_with("thanos-")
}

pub fn of_pass(stack: &Stack, generation: i64, previous: &Status, findings: Findings) -> Status {
    let Findings { replicas, mut problems, delivery, prometheus_pods } = findings;
    let mut status = Status { observed_generation: generation, ..Status::default() };
    let mut conditions = Vec::new();
    if stack.spec.prometheus.enabled {
        status.version = stack.environment.prometheus_tag(stack.spec);
        status.query_url = stack.query_url();
        status.loaded_generation =
            previous.loaded_generation.max(delivery.map_or(0, |report| report.loaded_generation));
        match delivery {
            Some(report) => {
                (status.monitors, status.replicas) = (report.monitors.clone(), report.replicas.clone());
                problems.extend(report.problems.iter().cloned());
                conditions.extend(report.conditions.iter().cloned());
            }
            // After a restart, what was last reported stands until delivery has looked for itself.
            None => {
                (status.monitors, status.replicas) = (previous.monitors.clone(), previous.replicas.clone());
                let kept = [status::CONFIG_LOADED, status::MONITORS_VALID];
                conditions.extend(kept.iter().filter_map(|kind| previous.condition(kind)).cloned());
            }
        }
        if status.loaded_generation != generation && !problems.iter().any(|problem| is_core(&problem.component)) {
            problems.push(Problem::waiting(
                crate::model::component::Component::Prometheus.name(),
                "LoadingConfig",
                "waiting for Prometheus to load its config",
            ));
        }
    }
    problems.sort_by(|a, b| (&a.component, b.severity, &a.message).cmp(&(&b.component, a.severity, &b.message)));
    problems.dedup();
    let names: BTreeSet<_> = replicas.keys().chain(problems.iter().map(|problem| &problem.component)).collect();
    status.components = names.into_iter().map(|name| component(name, replicas.get(name), &problems)).collect();
    conditions.extend(component_conditions(&status.components));
    let core_ready = status.components.iter().all(|component| component.ready || !is_core(&component.name));
    status.state = match (stack.spec.prometheus.enabled, prometheus_pods) {
        (true, _) if core_ready && status.loaded_generation == generation => State::Installed,
        (true, _) => State::Updating,
        (false, 0) => State::NotInstalled,
        (false, _) => State::Uninstalling,
    };
    status.conditions = summary(&problems);
    status.conditions.extend(conditions);
    stamp(status, previous)
}

/// The status of a generation that is not being carried out. What ran before runs on.
pub fn halted(generation: i64, previous: &Status, state: State, problem: Problem) -> Status {
    let mut status =
        Status { observed_generation: generation, state, conditions: summary(&[problem]), ..previous.clone() };
    let summaries = [status::READY, status::RECONCILING, status::STALLED];
    status = stamp(status, previous);
    status.conditions.extend(previous.conditions.iter().filter(|old| !summaries.contains(&&*old.kind)).cloned());
    status
}

pub fn condition(kind: &str, truth: Truth, reason: &str, message: &str) -> Condition {
    Condition {
        kind: kind.into(),
        status: truth,
        reason: reason.into(),
        message: clip(message, 2000),
        ..Condition::default()
    }
}

fn component(name: &str, replicas: Option<&PodCounts>, problems: &[Problem]) -> ComponentStatus {
    let own: Vec<_> = problems.iter().filter(|problem| problem.component == name).collect();
    let replicas = replicas.copied().unwrap_or_default();
    ComponentStatus {
        name: name.to_owned(),
        ready: own.iter().all(|problem| problem.severity == Severity::Notice),
        desired_replicas: replicas.desired,
        ready_replicas: replicas.ready,
        reason: own.first().map_or("", |problem| problem.reason).to_owned(),
        message: digest(own.iter().map(|problem| clip(&problem.message, 900))),
    }
}

/// Joins the first few messages and counts the rest.
pub fn digest(messages: impl Iterator<Item = String>) -> String {
    let mut messages = messages.fuse();
    let shown = messages.by_ref().take(3).collect::<Vec<_>>().join("; ");
    match messages.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

/// `thanos-query` gives ThanosQueryReady. The entries of a list, such as `exporter/disk`, share ExportersReady.
fn component_conditions(components: &[ComponentStatus]) -> Vec<Condition> {
    let mut groups: BTreeMap<String, Vec<&ComponentStatus>> = BTreeMap::new();
    for component in components {
        let group = component.name.split_once('/').map_or(component.name.clone(), |(list, _)| format!("{list}s"));
        let words = group.split('-').filter_map(|word| word.split_at_checked(1));
        let kind: String = words.map(|(first, rest)| first.to_uppercase() + rest).collect();
        groups.entry(kind + status::READY).or_default().push(component);
    }
    let sum_up = |(kind, mut members): (String, Vec<&ComponentStatus>)| {
        members.retain(|member| !member.reason.is_empty());
        members.sort_by_key(|member| member.ready);
        let message = digest(members.iter().map(|member| member.message.clone()));
        let (ready, reason) = members.first().map_or((true, status::READY), |worst| (worst.ready, &worst.reason));
        condition(&kind, ready.into(), reason, &message)
    };
    groups.into_iter().map(sum_up).collect()
}

/// Ready, and Reconciling or Stalled, which are present only while true.
fn summary(problems: &[Problem]) -> Vec<Condition> {
    let mut worst: Vec<_> = problems.iter().filter(|problem| problem.severity > Severity::Notice).collect();
    worst.sort_by_key(|problem| (std::cmp::Reverse(problem.severity), !is_core(&problem.component)));
    let Some(first) = worst.first() else {
        return vec![condition(status::READY, Truth::True, "Succeeded", "every component is ready")];
    };
    let kind = if first.severity == Severity::Stalled { status::STALLED } else { status::RECONCILING };
    let message = digest(worst.iter().map(|problem| clip(&problem.message, 600)));
    vec![
        condition(status::READY, Truth::False, first.reason, &message),
        condition(kind, Truth::True, first.reason, &message),
    ]
}

fn stamp(mut status: Status, previous: &Status) -> Status {
    for condition in &mut status.conditions {
        let unchanged = previous.condition(&condition.kind).filter(|old| old.status == condition.status);
        condition.observed_generation = status.observed_generation;
        condition.last_transition_time =
            unchanged.map_or_else(|| format!("{:.0}", Timestamp::now()), |old| old.last_transition_time.clone());
    }
    status
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::ClusterId;

    fn status_with(problems: Vec<Problem>, loaded_generation: i64) -> Status {
        let (id, spec, environment) = (ClusterId::new("ns", "main"), Default::default(), Default::default());
        let stack = Stack { id: &id, uid: "uid", spec: &spec, environment: &environment };
        let report = Report { loaded_generation, ..Report::default() };
        let replicas = [("prometheus".to_owned(), PodCounts { desired: 1, ready: 1 })].into();
        of_pass(
            &stack,
            2,
            &Status::default(),
            Findings { replicas, problems, delivery: Some(&report), prometheus_pods: 1 },
        )
    }

    #[test]
    fn an_add_on_is_reported_without_holding_installed_back() {
        let status = status_with(vec![Problem::stalled("exporter/disk", "CrashLoop", "it crashed")], 2);
        assert_eq!(status.state, State::Installed);
        assert_eq!(status.condition("ExportersReady").unwrap().status, Truth::False);
        assert_eq!(status.condition("Stalled").unwrap().message, "it crashed");
    }

    #[test]
    fn an_older_generations_config_is_not_installed() {
        let status = status_with(Vec::new(), 1);
        assert_eq!(
            (status.state, &*status.condition("Reconciling").unwrap().reason),
            (State::Updating, "LoadingConfig")
        );
    }
}
