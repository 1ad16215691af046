//! The memory that each connection holds, and which connection gives way when there is no more.
//!
//! Refusing the newcomer would let whoever came first keep everybody out, and a refusal is one more unread reply.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::api::limits;

/// Until this age a connection counts for less, so that one which has just arrived outlives those which sit there.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Port {
    Grpc,
    Http,
}

/// Each has its own memory, so that strangers can take none from callers.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Stranger,
    Caller,
}

/// Later connections have higher numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(u64);

struct Account {
    port: Port,
    standing: Standing,
    opened: Instant,
    bytes: usize,
    cut: CancellationToken,
}

#[derive(Default)]
pub struct Ledger {
    accounts: BTreeMap<Id, Account>,
    /// By standing.
    totals: [usize; 2],
    opened: u64,
}

impl Standing {
    fn limit(self) -> usize {
        match self {
            Self::Stranger => limits::STRANGERS_BYTES,
            Self::Caller => limits::CALLERS_BYTES,
        }
    }
}

impl Ledger {
    /// `cut` is cancelled when the account is closed.
    pub fn open(&mut self, port: Port, cut: CancellationToken, now: Instant) -> Id {
        self.opened += 1;
        let id = Id(self.opened);
        self.accounts.insert(id, Account { port, standing: Standing::Stranger, opened: now, bytes: 0, cut });
        id
    }

    pub fn close(&mut self, id: Id) {
        if let Some(account) = self.accounts.remove(&id) {
            self.totals[account.standing as usize] -= account.bytes;
            account.cut.cancel();
        }
    }

    /// Closes accounts until the rest fit, which may include this one.
    pub fn add(&mut self, id: Id, bytes: usize, now: Instant) {
        let Some(account) = self.accounts.get_mut(&id) else { return };
        let standing = account.standing;
        account.bytes += bytes;
        self.totals[standing as usize] += bytes;
        while self.totals[standing as usize] > standing.limit()
            && let Some(heaviest) = self.heaviest(standing, now)
        {
            self.close(heaviest);
        }
    }

    pub fn remove(&mut self, id: Id, bytes: usize) {
        if let Some(account) = self.accounts.get_mut(&id) {
            account.bytes -= bytes;
            self.totals[account.standing as usize] -= bytes;
        }
    }

    /// A call on this connection has been authenticated.
    pub fn trust(&mut self, id: Id, now: Instant) {
        let Some(account) = self.accounts.get_mut(&id).filter(|account| account.standing == Standing::Stranger) else {
            return;
        };
        let bytes = std::mem::take(&mut account.bytes);
        account.standing = Standing::Caller;
        self.totals[Standing::Stranger as usize] -= bytes;
        self.add(id, bytes, now);
    }

    /// Makes room on a full port, unless strangers have only a few of its places.
    pub fn close_oldest_stranger(&mut self, port: Port) -> bool {
        let is_stranger = |account: &Account| account.port == port && account.standing == Standing::Stranger;
        let mut strangers = self.accounts.iter().filter(|(_, account)| is_stranger(account)).map(|(id, _)| *id);
        let oldest = strangers.next().filter(|_| strangers.count() >= limits::SPARED_STRANGERS);
        oldest.inspect(|oldest| self.close(*oldest)).is_some()
    }

    fn heaviest(&self, standing: Standing, now: Instant) -> Option<Id> {
        let weight = |account: &Account| {
            let age = now.saturating_duration_since(account.opened).min(SETTLED);
            account.bytes as u128 * (age.as_millis() + 1)
        };
        let accounts = self.accounts.iter().filter(|(_, account)| account.standing == standing);
        accounts.max_by_key(|(_, account)| weight(account)).map(|(id, _)| *id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(ledger: &mut Ledger, bytes: usize, now: Instant) -> (Id, CancellationToken) {
        let cut = CancellationToken::new();
        let id = ledger.open(Port::Http, cut.clone(), now);
        ledger.add(id, bytes, now);
        (id, cut)
    }

    #[test]
    fn the_connection_that_holds_most_gives_way() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let (_, small) = open(&mut ledger, 1000, now);
        let (large_id, large) = open(&mut ledger, limits::STRANGERS_BYTES - 1000, now);
        assert!(!large.is_cancelled());
        let (_, last) = open(&mut ledger, 1, now);
        assert_eq!([small, large, last].map(|cut| cut.is_cancelled()), [false, true, false]);
        ledger.remove(large_id, 5);
        assert_eq!(ledger.totals, [1001, 0]);
    }

    #[test]
    fn a_newcomer_outlives_a_crowd_of_smaller_connections() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let crowd: Vec<_> = (0..2048).map(|_| open(&mut ledger, limits::STRANGERS_BYTES / 2048, now).1).collect();
        let (_, newcomer) = open(&mut ledger, limits::STRANGERS_BYTES / 512, now + SETTLED);
        assert!(!newcomer.is_cancelled());
        assert_eq!(crowd.iter().filter(|cut| cut.is_cancelled()).count(), 4);
    }

    #[test]
    fn strangers_take_nothing_from_callers() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let (id, caller) = open(&mut ledger, 1000, now);
        ledger.trust(id, now);
        ledger.add(id, limits::CALLERS_BYTES - 1000, now);
        let (_, stranger) = open(&mut ledger, limits::STRANGERS_BYTES + 1, now);
        assert_eq!((caller.is_cancelled(), stranger.is_cancelled()), (false, true));
        ledger.add(id, 1, now);
        assert_eq!((caller.is_cancelled(), ledger.totals), (true, [0, 0]));
    }

    #[test]
    fn a_full_port_closes_its_oldest_stranger_but_not_its_last_few() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let all: Vec<_> = (0..limits::SPARED_STRANGERS + 2).map(|_| open(&mut ledger, 0, now)).collect();
        ledger.trust(all[0].0, now);
        let closed = [Port::Grpc, Port::Http, Port::Http].map(|port| ledger.close_oldest_stranger(port));
        assert_eq!(closed, [false, true, false]);
        assert_eq!(all.iter().position(|(_, cut)| cut.is_cancelled()), Some(1));
    }
}
