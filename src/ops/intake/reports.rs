//! Writes each member's status: on a change, and otherwise once a minute.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;
use tracing::{info, warn};

use super::roster::SharedSeat;
use super::{Intake, limits, now, verdict};
use crate::k8s;
use crate::k8s::retry::Backoff;
use crate::model::fleet::member::{HEARTBEAT, MemberStatus};
use crate::model::fleet::state::MemberState;

const ROUND: Duration = Duration::from_millis(500);
/// A rate that is taken over less says little.
const SETTLED_RATE: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq)]
enum News {
    None,
    Heartbeat,
    Change,
}

fn news(stored: &MemberStatus, status: &MemberStatus, follows_from_spec: bool) -> News {
    let age = status.reported.unwrap_or_default().since(stored.reported.unwrap_or_default());
    let refusal = |status: &MemberStatus| status.last_refusal.as_ref().map(|refusal| refusal.reason.clone());
    let has_jumped = stored.rate.max(status.rate) > 2 * stored.rate.min(status.rate) && age >= SETTLED_RATE;
    // A reader takes these on trust. Any other state that is not written again counts as outdated.
    let lasts = follows_from_spec || status.state == MemberState::Silent;
    if age >= HEARTBEAT && !(lasts && *stored == MemberStatus { reported: stored.reported, ..status.clone() }) {
        News::Heartbeat
    } else if stored.state != status.state
        || stored.observed_generation != status.observed_generation
        || refusal(stored) != refusal(status)
        || has_jumped
    {
        News::Change
    } else {
        News::None
    }
}

impl Intake {
    /// Runs until it is dropped.
    pub async fn report(&self) {
        let mut backoff = Backoff::default();
        loop {
            sleep(ROUND).await;
            let mut failure = None;
            for seat in self.roster.seats().iter().filter(|_| self.is_ready()) {
                failure = self.report_on(seat).await.err().or(failure);
            }
            match failure {
                Some(error) => {
                    warn!(%error, "writing a member's status failed, retrying");
                    sleep(backoff.delay()).await;
                }
                None => backoff.reset(),
            }
        }
    }

    async fn report_on(&self, seat: &SharedSeat) -> k8s::Result<()> {
        let closure = self.hub.closure();
        let (name, uid, before, status) = {
            let seat = &mut *seat.lock();
            let status = verdict::status(&seat.member, &seat.traffic, closure.as_deref(), now());
            let stored = seat.written.as_ref().unwrap_or(&seat.member.status);
            let is_due = match news(stored, &status, seat.member.standing_by_spec(now()).is_some()) {
                News::None => false,
                News::Heartbeat => true,
                News::Change => seat.state_changes.take(1.0, limits::MEMBER_STATE_CHANGES, Instant::now()),
            };
            if !is_due {
                return Ok(());
            }
            let before = stored.state;
            // Also after a failure, so that one member that can't be written doesn't slow the rounds.
            seat.written = Some(status.clone());
            (seat.member.name.clone(), seat.uid.clone(), before, status)
        };
        if status.state != before {
            info!(member = name, state = ?status.state, cause = ?status.cause, "a member's state has changed");
        }
        match self.kube.set_status(&self.key_of(&name), &uid, json!(status)).await {
            Err(error) if !error.is_not_found() => {
                seat.lock().written.take_if(|_| !error.is_permanent());
                Err(error)
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fleet::Time;

    fn at(second: i64, state: MemberState, rate: u64) -> MemberStatus {
        MemberStatus { state, rate, reported: Some(Time(second)), ..MemberStatus::default() }
    }

    #[test]
    fn a_steady_member_is_written_once_a_minute_and_a_silent_one_never() {
        let news = |stored: &MemberStatus, status: &MemberStatus| news(stored, status, false);
        let stored = at(1000, MemberState::Sending, 100);
        assert_eq!(news(&stored, &at(1059, MemberState::Sending, 150)), News::None);
        assert_eq!(news(&stored, &at(1060, MemberState::Sending, 100)), News::Heartbeat);
        assert_eq!(news(&stored, &at(1001, MemberState::Refused, 100)), News::Change);
        assert_eq!(news(&stored, &at(1001, MemberState::Sending, 900)), News::None);
        assert_eq!(news(&stored, &at(1015, MemberState::Sending, 900)), News::Change);
        assert_eq!(news(&at(1000, MemberState::Silent, 0), &at(9000, MemberState::Silent, 0)), News::None);
    }
}
