//! Sums up one pass as the resource's status.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;

use super::health::PodCounts;
use crate::controller::delivery::Report;
use crate::model::clip;
use crate::model::component::Component;
use crate::model::fleet::member::MemberCounts;
use crate::model::status::{self, ComponentStatus, Condition, Problem, Severity, State, Status, Truth, digest};
use crate::render::Stack;

#[derive(Default)]
pub struct Findings {
    /// By component.
    pub pod_counts: BTreeMap<String, PodCounts>,
    pub problems: Vec<Problem>,
    pub delivery: Option<Report>,
    pub has_prometheus_pods: bool,
    pub members: Option<MemberCounts>,
}

/// A generation that is not being carried out, because of `cause`. What ran before runs on.
pub struct Halt {
    pub state: State,
    pub cause: Problem,
    pub others: Vec<Problem>,
    pub delivery: Option<Report>,
}

fn is_core(component: &str) -> bool {
    component == status::TAKEOVER || Component::named(component).is_some_and(|component| component.facts().is_core)
}

pub fn of_pass(stack: &Stack, generation: i64, previous: &Status, findings: Findings, now: Timestamp) -> Status {
    let Findings { pod_counts, mut problems, delivery, has_prometheus_pods, members } = findings;
    let runs_prometheus = Component::Prometheus.runs(stack.spec);
    let mut status = Status { observed_generation: generation, members, ..Status::default() };
    let mut is_delivered = false;
    if runs_prometheus {
        status.version = stack.environment.prometheus_tag(stack.spec);
        status.query_url = stack.query_url();
        if stack.spec.hub.enabled {
            status.write_url = stack.write_url();
        }
        let report = delivery.unwrap_or_else(|| last_report(previous));
        is_delivered = report.delivered_generation.max(last_delivered(previous)) == generation;
        add_delivery(&mut status, &mut problems, report, previous);
        if !is_delivered && !problems.iter().any(|problem| is_core(&problem.component)) {
            let message = "waiting for Prometheus to load its config";
            problems.push(Problem::waiting(Component::Prometheus.name(), "LoadingConfig", message));
        }
    } else if let Some(of_alertmanager) = delivery {
        add_delivery(&mut status, &mut problems, of_alertmanager, &Status::default());
    }
    problems.sort_by(|a, b| (&a.component, b.severity, &a.message).cmp(&(&b.component, a.severity, &b.message)));
    problems.dedup();
    let names: BTreeSet<_> = pod_counts.keys().chain(problems.iter().map(|problem| &problem.component)).collect();
    status.components = names.into_iter().map(|name| component(name, pod_counts.get(name), &problems)).collect();

    let is_core_ready = status.components.iter().all(|component| component.ready || !is_core(&component.name));
    status.state = match (runs_prometheus, has_prometheus_pods) {
        (true, _) if is_core_ready && is_delivered => State::Installed,
        (true, _) => State::Updating,
        (false, true) => State::Uninstalling,
        (false, false) => State::NotInstalled,
    };
    status.conditions.splice(..0, summary(&worst_first(&problems)));
    status.conditions.extend(component_conditions(&status.components));
    stamp(&mut status, previous, now);
    status
}

/// After a restart, what was last reported stands until delivery has looked for itself.
fn last_report(previous: &Status) -> Report {
    let conditions = [status::CONFIG_LOADED, status::MONITORS_VALID].into_iter();
    Report {
        loaded_generation: previous.loaded_generation,
        delivered_generation: last_delivered(previous),
        monitors: previous.monitors.clone(),
        replicas: previous.replicas.clone(),
        conditions: conditions.filter_map(|kind| previous.condition(kind)).cloned().collect(),
        ..Report::default()
    }
}

fn add_delivery(status: &mut Status, problems: &mut Vec<Problem>, report: Report, previous: &Status) {
    status.loaded_generation = previous.loaded_generation.max(report.loaded_generation);
    status.monitors = report.monitors;
    status.replicas = report.replicas;
    status.conditions = report.conditions;
    problems.extend(report.problems);
}

/// Where replicas can't be asked, their readiness makes a generation Installed, though it never counts as loaded.
fn last_delivered(previous: &Status) -> i64 {
    if previous.state == State::Installed { previous.observed_generation } else { previous.loaded_generation }
}

pub fn halted(generation: i64, previous: &Status, halt: Halt, now: Timestamp) -> Status {
    let Halt { state, cause, mut others, delivery } = halt;
    let mut status = Status { observed_generation: generation, state, conditions: Vec::new(), ..previous.clone() };
    if let Some(report) = delivery {
        add_delivery(&mut status, &mut others, report, previous);
    }
    let problems: Vec<_> = [&cause].into_iter().chain(worst_first(&others)).collect();
    status.conditions.splice(..0, summary(&problems));
    stamp(&mut status, previous, now);
    let summaries = [status::READY, status::RECONCILING, status::STALLED];
    for old in previous.conditions.iter().filter(|old| !summaries.contains(&&*old.kind)) {
        match status.conditions.iter_mut().find(|new| new.kind == old.kind) {
            // Delivery's news is not about the generation that was halted.
            Some(new) => new.observed_generation = old.observed_generation,
            None => status.conditions.push(old.clone()),
        }
    }
    status
}

fn component(name: &str, counts: Option<&PodCounts>, problems: &[Problem]) -> ComponentStatus {
    let own: Vec<_> = problems.iter().filter(|problem| problem.component == name).collect();
    let counts = counts.copied().unwrap_or_default();
    ComponentStatus {
        name: name.to_owned(),
        ready: own.iter().all(|problem| problem.severity == Severity::Notice),
        desired_replicas: counts.desired,
        ready_replicas: counts.ready,
        reason: own.first().map_or("", |problem| problem.reason).to_owned(),
        message: digest(own.iter().map(|problem| clip(&problem.message, 900))),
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
        Condition::new(&kind, ready.into(), reason, &message)
    };
    groups.into_iter().map(sum_up).collect()
}

/// Without the notices.
fn worst_first(problems: &[Problem]) -> Vec<&Problem> {
    let mut worst: Vec<_> = problems.iter().filter(|problem| problem.severity > Severity::Notice).collect();
    worst.sort_by_key(|problem| (std::cmp::Reverse(problem.severity), !is_core(&problem.component)));
    worst
}

/// Ready, and Reconciling or Stalled, which are present only while true. The first problem gives the reason.
fn summary(worst: &[&Problem]) -> Vec<Condition> {
    let Some(first) = worst.first() else {
        return vec![Condition::new(status::READY, Truth::True, "Succeeded", "every component is ready")];
    };
    let kind = if first.severity == Severity::Stalled { status::STALLED } else { status::RECONCILING };
    let message = digest(worst.iter().map(|problem| clip(&problem.message, 600)));
    vec![
        Condition::new(status::READY, Truth::False, first.reason, &message),
        Condition::new(kind, Truth::True, first.reason, &message),
    ]
}

fn stamp(status: &mut Status, previous: &Status, now: Timestamp) {
    for condition in &mut status.conditions {
        condition.observed_generation = status.observed_generation;
        condition.last_transition_time = match previous.condition(&condition.kind) {
            Some(old) if old.status == condition.status => old.last_transition_time.clone(),
            _ => format!("{now:.0}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::testing::with_stack;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn findings(problems: Vec<Problem>, loaded_generation: i64) -> Findings {
        let conditions = vec![Condition::new(status::CONFIG_LOADED, Truth::True, "Loaded", "")];
        Findings {
            members: None,
            pod_counts: [("prometheus".to_owned(), PodCounts { desired: 1, ready: 1 })].into(),
            problems,
            delivery: Some(Report {
                loaded_generation,
                delivered_generation: loaded_generation,
                conditions,
                ..Report::default()
            }),
            has_prometheus_pods: true,
        }
    }

    /// The first status of generation 2.
    fn status_with(problems: Vec<Problem>, loaded_generation: i64) -> Status {
        let findings = findings(problems, loaded_generation);
        with_stack(json!({}), |stack| of_pass(stack, 2, &Status::default(), findings, at(0)))
    }

    #[test]
    fn an_add_on_is_reported_without_holding_installed_back() {
        let status = status_with(vec![Problem::stalled("exporter/disk", "CrashLoop", "it crashed")], 2);
        assert_eq!(status.state, State::Installed);
        assert_eq!(status.condition("ExportersReady").unwrap().status, Truth::False);
        assert_eq!(status.condition("Stalled").unwrap().message, "it crashed");
        assert_eq!(status_with(vec![Problem::waiting("thanos-query", "Progressing", "")], 2).state, State::Updating);
    }

    #[test]
    fn an_older_generations_config_is_not_installed() {
        let status = status_with(Vec::new(), 1);
        assert_eq!(status.state, State::Updating);
        assert_eq!(status.condition("Reconciling").unwrap().reason, "LoadingConfig");
    }

    #[test]
    fn a_generation_that_cant_be_confirmed_is_installed_and_not_loaded() {
        let mut findings = findings(Vec::new(), 1);
        findings.delivery.as_mut().unwrap().delivered_generation = 2;
        let status = with_stack(json!({}), |stack| of_pass(stack, 2, &Status::default(), findings, at(0)));
        assert_eq!((status.state, status.loaded_generation, last_delivered(&status)), (State::Installed, 1, 2));
    }

    #[test]
    fn a_restart_changes_nothing_before_delivery_has_looked() {
        let previous = status_with(Vec::new(), 2);
        let findings = Findings { delivery: None, ..findings(Vec::new(), 0) };
        assert_eq!(with_stack(json!({}), |stack| of_pass(stack, 2, &previous, findings, at(60))), previous);
    }

    #[test]
    fn a_halt_gives_the_reason_and_hides_no_other_failure() {
        let previous = status_with(Vec::new(), 2);
        let cause = Problem::waiting("spec", "Suspended", "paused");
        let others = vec![Problem::stalled("history", "HistoryFailing", "no revisions")];
        let conditions = vec![Condition::new(status::CONFIG_LOADED, Truth::False, "Hung", "")];
        let delivery = Some(Report { conditions, ..Report::default() });
        let status = halted(3, &previous, Halt { state: State::Installed, cause, others, delivery }, at(60));
        let loaded = status.condition(status::CONFIG_LOADED).unwrap();
        assert_eq!((loaded.status, loaded.observed_generation), (Truth::False, 2));
        let ready = status.condition("Ready").unwrap();
        assert_eq!([&ready.reason, &ready.message], ["Suspended", "paused; no revisions"]);
        assert_eq!(status.condition("PrometheusReady"), previous.condition("PrometheusReady"));
    }
}
