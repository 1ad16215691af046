//! Members, for people.

use indicatif::HumanCount;

use crate::api::convert::to_json;
use crate::api::proto::v1::Member;
use crate::cli::output::{self, ago};
use crate::model::diff;

pub fn table(members: &[Member]) -> String {
    if members.is_empty() {
        return "No members. `narthex members invite NAME` invites one.".into();
    }
    let row = |member: &Member| {
        let (write, sync) = (ago(&member.last_write), ago(&member.last_sync));
        [member.name.clone(), state(member), rate(member), write, sync, member.cause.clone()]
    };
    output::table(["NAME", "STATE", "RATE", "LAST WRITE", "LAST SYNC", "CAUSE"], members.iter().map(row))
}

pub fn one(member: &Member) -> String {
    let mut lines = vec![("Member", format!("{}/{}", member.namespace, member.name)), ("State", state(member))];
    lines.extend([("Cause", member.cause.clone()), ("Rate", rate(member))]);
    lines.extend([("Last write", ago(&member.last_write)), ("Last sync", ago(&member.last_sync))]);
    if let Some(refusal) = &member.last_refusal {
        lines.push(("Last refusal", format!("{}, {}: {}", ago(&refusal.time), refusal.reason, refusal.message)));
    }
    if !member.invitation_expires.is_empty() {
        lines.push(("Invitation", format!("unused, expires {}", member.invitation_expires)));
    }
    if let Some(report) = &member.report {
        let managed = if report.managed { "managed" } else { "not managed" };
        lines.push(("Its Narthex", format!("{}, {}, {managed}", report.version, report.state)));
        lines.extend(report.problems.iter().map(|problem| ("Its problem", problem.clone())));
    }
    let configuration = member.configuration.as_ref().and_then(|it| to_json(it).ok()).unwrap_or_default();
    let settings = diff::changes(&serde_json::json!({}), &configuration).into_iter();
    lines.extend(settings.map(|field| ("Set", format!("{}: {}", field.path, field.after))));
    lines.retain(|(_, text)| !text.is_empty());
    let line = |(title, text): &(&str, String)| format!("{:14}{}", format!("{title}:"), output::plain(text));
    Vec::from_iter(lines.iter().map(line)).join("\n")
}

/// `MEMBER_STATE_SENDING` as `Sending`.
fn state(member: &Member) -> String {
    format!("{:?}", member.state())
}

fn rate(member: &Member) -> String {
    format!("{} samples/s", HumanCount(member.rate))
}
