//! What a member tells its hub of itself, and what its own status says of the hub's answer.

use crate::k8s::hub_client::Failure;
use crate::model::clip;
use crate::model::fleet::protocol::{Reason, SyncReply};
use crate::model::fleet::state::{MemberReport, MemberState};
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::{CONFIG_LOADED, INVALID_SPEC, Problem, STALLED, State, Status, Truth, UPSTREAM};

/// `spec` is the one that is carried out.
pub fn report(resource: &Object, spec: &Spec) -> MemberReport {
    let status = Status::of(resource);
    let invalid = status.condition(STALLED).filter(|stalled| stalled.reason == INVALID_SPEC);
    // That component repeats the hub's own words.
    let unready = status.components.iter().filter(|component| !component.ready && component.name != UPSTREAM);
    let held = spec.takeover.side_by_side.then(|| "takeover.sideBySide holds back every remote write".to_owned());
    let problems = invalid.map(|stalled| stalled.message.clone()).into_iter().chain(held);
    let problems = problems.chain(unready.map(|component| format!("{}: {}", component.name, component.message)));
    MemberReport {
        version: env!("CARGO_PKG_VERSION").into(),
        state: format!("{:?}", status.state),
        managed: spec.upstream.managed,
        scrape_seconds: spec.scrape_interval().as_secs(),
        problems: problems.take(3).map(|problem| clip(&problem, 400)).collect(),
    }
}

/// Whether every Prometheus runs the current config, and so has the current key.
pub fn is_config_loaded(resource: &Object) -> bool {
    let status = Status::of(resource);
    let is_loaded = status.condition(CONFIG_LOADED).is_some_and(|condition| condition.status == Truth::True);
    resource.is_observed() && status.state == State::Installed && is_loaded
}

/// None only if the hub has accepted samples.
pub fn of_reply(member: &str, reply: &SyncReply) -> Option<Problem> {
    let message = format!("the hub says of member {member}: {}", clip(&reply.cause, 600));
    let waiting = |reason| Problem::waiting(UPSTREAM, reason, &message);
    let stalled = |reason| Problem::stalled(UPSTREAM, reason, &message);
    Some(match reply.state {
        MemberState::Sending => return None,
        MemberState::Invited => waiting("Joined"),
        MemberState::Behind => waiting("Behind"),
        MemberState::Silent => waiting("Silent"),
        MemberState::Suspended => waiting("MemberSuspended"),
        MemberState::Withdrawn => waiting("Withdrawn"),
        MemberState::Refused => stalled("WritesRefused"),
        MemberState::Revoked => stalled("Revoked"),
        MemberState::Conflict => stalled("Conflict"),
    })
}

/// Whether the hub has said that this cluster is not, or no longer, its member.
pub fn is_final(failure: &Failure) -> bool {
    let reasons = [Reason::WrongKey, Reason::InvitationUsed, Reason::InvitationExpired, Reason::Conflict];
    matches!(failure, Failure::Refused(refusal) if reasons.contains(&refusal.reason))
}

pub fn of_failure(url: &str, failure: &Failure, is_join: bool) -> Problem {
    match failure {
        Failure::NoAnswer(why) => Problem::waiting(UPSTREAM, "HubUnreachable", format!("can't reach {url}: {why}")),
        Failure::Refused(refusal) => {
            let message = clip(&refusal.message, 600);
            match refusal.reason {
                _ if !is_final(failure) => Problem::waiting(UPSTREAM, "HubUnavailable", format!("{url}: {message}")),
                _ if is_join => Problem::stalled(UPSTREAM, "InvitationRefused", message),
                Reason::Conflict => Problem::stalled(UPSTREAM, "Conflict", message),
                _ => Problem::stalled(UPSTREAM, "Revoked", message),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::cluster;

    #[test]
    fn the_hub_hears_the_first_problems_but_not_its_own_words() {
        let component = |name, ready| json!({"name": name, "ready": ready, "message": "why"});
        let components = [component("grafana", true), component("prometheus", false), component(UPSTREAM, false)];
        let resource = Object::new(&cluster().key(), json!({"status": {"components": components}}));
        assert_eq!(report(&resource, &Spec::default()).problems, ["prometheus: why"]);
    }

    #[test]
    fn only_the_hubs_own_verdict_on_the_key_stops_a_member() {
        let refused = |reason: Reason| Failure::Refused(reason.because(""));
        assert!(is_final(&refused(Reason::WrongKey)) && is_final(&refused(Reason::Conflict)));
        assert!(!is_final(&refused(Reason::Unavailable)) && !is_final(&Failure::NoAnswer("HTTP 401".into())));
    }
}
