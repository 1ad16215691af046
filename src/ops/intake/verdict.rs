//! A member's state, and its cause. Only accepted writes make it Sending.

use std::time::Duration;

use super::traffic::{Traffic, WINDOW};
use crate::model::fleet::Time;
use crate::model::fleet::member::{Member, MemberStatus, SILENCE, Standing};
use crate::model::fleet::protocol::Reason;
use crate::model::fleet::state::MemberState::{Behind, Conflict, Invited, Refused, Sending, Silent, Withdrawn};
use crate::syntax::duration;

/// Prometheus sends a sample within seconds.
const LONGEST_LAG: Duration = Duration::from_secs(60);
/// A store that fails for less than this is restarting.
const BLIP: Duration = Duration::from_secs(10);

/// `closure` says why the hub takes no samples, if it takes none.
pub fn status(member: &Member, traffic: &Traffic, closure: Option<&str>, now: Time) -> MemberStatus {
    let (state, cause) = member
        .standing_by_spec(now)
        .or_else(|| apart_from_writes(traffic, closure, now))
        .or_else(|| by_refusals(traffic, now))
        .unwrap_or_else(|| by_writes(member, traffic, now));
    MemberStatus {
        state,
        cause,
        observed_generation: member.generation,
        reported: Some(now),
        last_sync: traffic.last_sync,
        last_write: traffic.last_write,
        rate: traffic.rate(now),
        last_refusal: traffic.last_refusal.clone(),
        member: traffic.report.clone(),
    }
}

fn apart_from_writes(traffic: &Traffic, closure: Option<&str>, now: Time) -> Option<Standing> {
    if let Some(closure) = closure {
        return Some((Withdrawn, closure.to_owned()));
    }
    if now.is_within(SILENCE, traffic.conflict) {
        let fix = "invite a copy under another name, or a rebuilt cluster under this one";
        return Some((Conflict, format!("another Kubernetes cluster uses its key; {fix}")));
    }
    let is_off = ["NotInstalled", "Uninstalling"].contains(&&*traffic.report.state);
    (is_off && now.is_within(SILENCE, traffic.last_sync)).then(|| {
        let by_hub = if traffic.report.managed { "the hub's settings.monitoring, or else by " } else { "" };
        (Withdrawn, format!("its Prometheus is switched off, by {by_hub}its own prometheus.enabled"))
    })
}

fn by_refusals(traffic: &Traffic, now: Time) -> Option<Standing> {
    if let Some((time, refusal)) = &traffic.dropped
        && now.since(*time) < WINDOW
    {
        return Some((Refused, format!("samples are lost: {}", refusal.message)));
    }
    let (time, refusal) = traffic.delayed.as_ref().filter(|(time, _)| now.since(*time) < WINDOW)?;
    let cause = format!("samples wait on the member: {}", refusal.message);
    match refusal.reason {
        Reason::TooFast | Reason::Busy if now.is_within(WINDOW, traffic.last_write) => Some((Behind, cause)),
        _ if time.is_within(BLIP, traffic.last_write) => None,
        _ => Some((Refused, cause)),
    }
}

fn by_writes(member: &Member, traffic: &Traffic, now: Time) -> Standing {
    let joined = member.spec.identity.joined;
    // What an earlier cluster wrote under this name says nothing of this one.
    let last_write = traffic.last_write.filter(|write| Some(*write) >= joined);
    let usual_pause = WINDOW.max(Duration::from_secs(traffic.report.scrape_seconds.saturating_mul(2)));
    match last_write {
        Some(write) if now.since(write) <= usual_pause => match traffic.lag(now).filter(|lag| *lag > LONGEST_LAG) {
            Some(lag) => {
                let lag = duration::format(lag);
                (Behind, format!("its samples are {lag} old as they arrive: it is catching up, or its clock is slow"))
            }
            None => (Sending, String::new()),
        },
        Some(write) => {
            let state = if now.since(write) <= SILENCE { Behind } else { Silent };
            (state, format!("no samples since {write}; {}", other_signs(traffic, now)))
        }
        None if now.is_within(SILENCE, joined) => (Invited, "it has joined, and its first samples are awaited".into()),
        None => (Silent, format!("no samples since it joined; {}", other_signs(traffic, now))),
    }
}

fn other_signs(traffic: &Traffic, now: Time) -> String {
    let syncs = match (traffic.last_sync, traffic.report.problems.first()) {
        (None, _) => "its Narthex has never synced".to_owned(),
        (Some(sync), _) if now.since(sync) > WINDOW => {
            format!("its Narthex last synced at {sync}, so the cluster is down, has left, or can't reach the intake")
        }
        (_, Some(problem)) => format!("its Narthex reports: {problem}"),
        (_, None) => "its Narthex syncs and reports no problem, so check its keep and drop".to_owned(),
    };
    let keys = if now.is_within(WINDOW, traffic.wrong_key) { ". Requests in its name have a wrong key" } else { "" };
    syncs + keys
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fleet::state::MemberReport;
    use crate::syntax::write_request::Contents;

    const JOINED: i64 = 1000;

    fn judged(traffic: &Traffic, closure: Option<&str>, now: i64) -> String {
        let mut member = Member::default();
        (member.spec.identity.keys, member.spec.identity.joined) = (vec!["k".into()], Some(Time(JOINED)));
        let MemberStatus { state, cause, .. } = status(&member, traffic, closure, Time(now));
        format!("{state:?}: {cause}")
    }

    #[track_caller]
    fn assert_judged(traffic: &Traffic, now: i64, start: &str, part: &str) {
        let verdict = judged(traffic, None, now);
        assert!(verdict.starts_with(start) && verdict.contains(part), "{verdict}");
    }

    fn wrote(now: i64, age: i64) -> Traffic {
        let mut traffic = Traffic::default();
        traffic.accepted(Contents { samples: 1, newest: Some((now - age) * 1000), elements: 1 }, Time(now));
        traffic
    }

    #[test]
    fn a_sync_alone_is_not_sending() {
        let mut traffic = Traffic::default();
        assert_judged(&traffic, JOINED + 1, "Invited", "has joined");
        traffic.synced(&MemberReport { problems: vec!["no volume".into()], ..Default::default() }, Time(2000));
        assert_judged(&traffic, 2000, "Silent", "reports: no volume");
        assert_judged(&wrote(JOINED - 1, 0), JOINED + 1, "Invited", "has joined");
    }

    #[test]
    fn a_member_that_stops_is_behind_and_then_silent() {
        let mut traffic = wrote(2000, 2);
        assert_judged(&traffic, 2060, "Sending", "");
        assert_judged(&traffic, 2061, "Behind", "never synced");
        assert_judged(&traffic, 2181, "Silent", "no samples since");
        traffic.synced(&MemberReport { scrape_seconds: 120, ..Default::default() }, Time(2000));
        assert_judged(&traffic, 2181, "Sending", "");
        assert_judged(&traffic, 2241, "Silent", "last synced");
        assert_judged(&wrote(2000, 600), 2000, "Behind", "10m old");
    }

    #[test]
    fn a_refusal_shows_for_a_minute_unless_anyone_could_have_caused_it() {
        let refused = |reason: Reason, at| {
            let mut traffic = wrote(2000, 0);
            traffic.refused(&reason.because("why"), Time(at));
            traffic
        };
        assert_judged(&refused(Reason::WrongLabel, 1990), 2000, "Refused", "lost: why");
        assert_judged(&refused(Reason::WrongLabel, 1990), 2050, "Sending", "");
        assert_judged(&refused(Reason::TooFast, 2000), 2001, "Behind", "wait on the member: why");
        assert_judged(&refused(Reason::StoreDown, 2005), 2005, "Sending", "");
        assert_judged(&refused(Reason::StoreDown, 2015), 2015, "Refused", "wait on the member: why");
        assert_judged(&refused(Reason::WrongKey, 2000), 2000, "Sending", "");
        assert_judged(&refused(Reason::WrongKey, 2500), 2500, "Silent", "wrong key");
    }

    #[test]
    fn a_closed_gate_a_withdrawal_and_a_copy_outrank_the_writes() {
        let mut traffic = wrote(2000, 0);
        assert_eq!(judged(&traffic, Some("not installed"), 2000), "Withdrawn: not installed");
        traffic.synced(&MemberReport { state: "NotInstalled".into(), ..Default::default() }, Time(2000));
        assert_judged(&traffic, 2000, "Withdrawn", "switched off");
        assert_judged(&traffic, 2181, "Silent", "last synced");
        traffic.conflict = Some(Time(2000));
        assert_judged(&traffic, 2000, "Conflict", "");
    }
}
