//! The results of operations as `narthex.v1` messages.

use serde_json::Value;

use crate::api::proto::v1;
use crate::model::diff::FieldChange;
use crate::model::fixes::likely_fix;
use crate::model::fleet::member::MemberCounts;
use crate::model::object::{Object, text};
use crate::model::status::State;
use crate::model::survey::Survey;
use crate::monitors::{MonitorReport, MonitorState};
use crate::ops::configure::Outcome;
use crate::ops::explain::Step;
use crate::ops::history::Difference;
use crate::ops::monitors::{Health, Listing};
use crate::ops::routing::Notifications;
use crate::ops::status::ClusterStatus;
use crate::render::Link;

impl From<Survey> for v1::SurveyClusterResponse {
    fn from(survey: Survey) -> Self {
        let targets = survey.targets.into_iter().map(|target| v1::SurveyedTarget {
            scrape_pool: target.scrape_pool,
            scrape_url: target.scrape_url,
            labels: target.labels.into_iter().collect(),
            health: target.health,
        });
        let rules = survey.rules.into_iter();
        let rules = rules.map(|rule| v1::SurveyedRule { group: rule.group, name: rule.name, health: rule.health });
        let alerts = survey.alerts.into_iter();
        let alerts =
            alerts.map(|alert| v1::SurveyedAlert { labels: alert.labels.into_iter().collect(), state: alert.state });
        Self { targets: targets.collect(), rules: rules.collect(), alerts: alerts.collect() }
    }
}

impl From<ClusterStatus> for v1::ClusterStatus {
    fn from(ClusterStatus { id, revision, status, problems }: ClusterStatus) -> Self {
        let state = match status.state {
            State::NotInstalled => v1::InstallState::NotInstalled,
            State::Updating => v1::InstallState::Updating,
            State::Installed => v1::InstallState::Installed,
            State::Uninstalling => v1::InstallState::Uninstalling,
        };
        let components = status.components.into_iter().map(|component| v1::ComponentStatus {
            fix: likely_fix(&component.reason).into(),
            name: component.name,
            ready: component.ready,
            desired_replicas: component.desired_replicas,
            ready_replicas: component.ready_replicas,
            reason: component.reason,
            message: component.message,
        });
        let conditions = status.conditions.into_iter().map(|condition| v1::Condition {
            r#type: condition.kind,
            status: format!("{:?}", condition.status),
            reason: condition.reason,
            message: condition.message,
            observed_generation: condition.observed_generation,
            last_transition_time: condition.last_transition_time,
        });
        let replicas = status.replicas.into_iter();
        let monitors = status.monitors;
        Self {
            namespace: id.namespace,
            name: id.name,
            state: state.into(),
            version: status.version,
            query_url: status.query_url,
            write_url: status.write_url,
            members: status.members.map(Into::into),
            revision,
            problems,
            components: components.collect(),
            conditions: conditions.collect(),
            monitors: Some(v1::MonitorCounts {
                active: monitors.active,
                stale: monitors.stale,
                rejected: monitors.rejected,
            }),
            replicas: replicas
                .map(|replica| v1::ReplicaStatus {
                    pod: replica.pod,
                    config_loaded: format!("{:?}", replica.config_loaded),
                })
                .collect(),
        }
    }
}

impl From<FieldChange> for v1::FieldChange {
    fn from(change: FieldChange) -> Self {
        let text = |value: Value| if value.is_null() { String::new() } else { value.to_string() };
        Self { path: change.path, before: text(change.before), after: text(change.after) }
    }
}

impl From<MemberCounts> for v1::MemberCounts {
    fn from(counts: MemberCounts) -> Self {
        let MemberCounts { total, sending, behind, refused, silent, invited, suspended, withdrawn, revoked, conflict } =
            counts;
        Self { total, sending, behind, refused, silent, invited, suspended, withdrawn, revoked, conflict }
    }
}

impl From<Outcome> for v1::ConfigureClusterResponse {
    fn from(outcome: Outcome) -> Self {
        Self {
            revision: outcome.revision,
            changes: outcome.changes.into_iter().map(Into::into).collect(),
            effects: outcome.effects.map(|effects| v1::Effects {
                created: effects.created,
                changed: effects.changed,
                deleted: effects.deleted,
                restarted_pods: effects.restarted_pods,
                data_loss: effects.data_loss,
                warnings: effects.warnings,
            }),
        }
    }
}

impl From<MonitorReport> for v1::Monitor {
    fn from(report: MonitorReport) -> Self {
        let state = match report.state {
            MonitorState::Active => v1::MonitorState::Active,
            MonitorState::Stale => v1::MonitorState::Stale,
            MonitorState::Rejected => v1::MonitorState::Rejected,
            MonitorState::NotSelected(_) => v1::MonitorState::NotSelected,
        };
        Self {
            kind: report.id.kind.name().into(),
            namespace: report.id.namespace.to_string(),
            name: report.id.name.to_string(),
            state: state.into(),
            message: report.message,
            jobs: count(report.jobs.len()),
            rules: count(report.rules),
            warnings: report.warnings,
            ..Self::default()
        }
    }
}

impl From<Listing> for v1::ListMonitorsResponse {
    fn from(listing: Listing) -> Self {
        let monitor = |(report, health): (MonitorReport, Health)| v1::Monitor {
            targets: health.targets.map(|(up, total)| v1::TargetCounts { up: count(up), total: count(total) }),
            failing_rules: health.failing_rules.map(|names| v1::FailingRules { names }),
            trouble: health.trouble.unwrap_or_default(),
            ..report.into()
        };
        Self {
            monitors: listing.page.items.into_iter().map(monitor).collect(),
            notes: listing.notes,
            total: count(listing.page.total),
            r#continue: listing.page.next,
            age_seconds: listing.age.as_secs().try_into().unwrap_or(u32::MAX),
        }
    }
}

impl From<Difference> for v1::DiffRevisionsResponse {
    fn from(Difference { from, to, changes }: Difference) -> Self {
        Self { from, to, changes: changes.into_iter().map(Into::into).collect() }
    }
}

impl From<Link> for v1::Link {
    fn from(Link { component, url, service, port, path }: Link) -> Self {
        Self { component: component.name().into(), url, service, port: port.into(), path }
    }
}

pub fn volume(claim: &Object) -> v1::Volume {
    v1::Volume { claim: claim.name().into(), component: claim.component(), size: text(claim.requested_size()).into() }
}

impl From<Notifications> for v1::ExplainAlertResponse {
    fn from(Notifications { destinations, notes }: Notifications) -> Self {
        let notifications = destinations.into_iter().map(|(destination, alertmanager_config)| v1::Notification {
            receiver: destination.receiver,
            alertmanager_config,
            integrations: destination.integrations,
            group_by: destination.group_by,
            mute_time_intervals: destination.mute_time_intervals,
            active_time_intervals: destination.active_time_intervals,
        });
        Self { notifications: notifications.collect(), notes }
    }
}

pub fn count(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

impl From<Step> for v1::Step {
    fn from(step: Step) -> Self {
        Self {
            name: step.name.into(),
            passed: step.fix.is_none(),
            detail: step.detail,
            fix: step.fix.unwrap_or_default(),
        }
    }
}
