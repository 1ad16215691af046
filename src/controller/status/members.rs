//! Counts a hub's members by state.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::k8s::Query;
use crate::mirror::Mirror;
use crate::mirror::on_demand::WatchGuards;
use crate::model::fleet::member::{Member, MemberCounts, MemberStatus};
use crate::model::fleet::state::MemberState;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::status::{Problem, digest};
use crate::render::Stack;

const MEMBERS: &str = "members";
/// No member's status starts a pass, or a thousand members would start one every moment.
pub const RECOUNT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct MemberWatch(WatchGuards);

/// Only what its state depends on, as text, which takes a fraction of the memory.
fn extract(resource: &Object) -> Option<Value> {
    let mut member = Member::of(resource);
    let MemberStatus { state, reported, observed_generation, .. } = member.status;
    member.status = MemberStatus { state, reported, observed_generation, ..MemberStatus::default() };
    member.spec.settings = Default::default();
    Some(json!(member).to_string().into())
}

impl MemberWatch {
    /// None for a cluster that is no hub, and while the members can't be listed.
    pub async fn count(
        &mut self,
        mirror: &Mirror,
        stack: &Stack<'_>,
        problems: &mut Vec<Problem>,
    ) -> Option<MemberCounts> {
        let mut guards = WatchGuards::default();
        let query = Query::within(kinds::FLEET_MEMBER, &stack.id.namespace);
        let snapshot =
            if stack.spec.hub.enabled { mirror.on_demand.read(query, extract, &mut guards).await } else { None };
        self.0 = guards;
        let (mut counts, mut troubled, now) = (MemberCounts::default(), Vec::new(), Timestamp::now().into());
        for text in snapshot?.by_name.values().filter_map(Value::as_str) {
            let member: Member = serde_json::from_str(text).unwrap_or_default();
            let (state, _) = member.standing(now);
            counts.add(state);
            if matches!(state, MemberState::Silent | MemberState::Refused | MemberState::Conflict) {
                troubled.push(format!("{} is {state:?}", member.name));
            }
        }
        if !troubled.is_empty() {
            let message = format!("{}. `narthex members` says why", digest(troubled.into_iter()));
            problems.push(Problem::notice(MEMBERS, "NotSending", message));
        }
        Some(counts)
    }
}
