//! Bounds the connections of each member, and those of all strangers together. The one used longest ago gives way.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ops::intake::limits::MEMBER_REQUESTS;

const OF_STRANGERS: usize = 512;
const OF_A_MEMBER: usize = 2 * MEMBER_REQUESTS;
/// No member has this name.
const STRANGER: &str = "";

/// For each owner, the signals that close its connections, in the order of their last use.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, VecDeque<Arc<Notify>>>>);

pub struct Connection {
    all: Arc<Connections>,
    close: Arc<Notify>,
    /// Who last used it. Behind a proxy, members share connections.
    owner: Mutex<String>,
}

impl Connections {
    pub fn open(self: &Arc<Self>) -> Connection {
        let connection = Connection { all: Arc::clone(self), close: Arc::default(), owner: Mutex::default() };
        self.add(STRANGER, &connection.close);
        connection
    }

    fn add(&self, owner: &str, close: &Arc<Notify>) {
        let mut all = self.0.lock();
        let own = all.entry(owner.to_owned()).or_default();
        own.push_back(Arc::clone(close));
        if own.len() > if owner == STRANGER { OF_STRANGERS } else { OF_A_MEMBER } {
            own.pop_front().inspect(|oldest| oldest.notify_one());
        }
    }

    fn remove(&self, owner: &str, close: &Arc<Notify>) {
        let mut all = self.0.lock();
        let Some(own) = all.get_mut(owner) else { return };
        own.retain(|other| !Arc::ptr_eq(other, close));
        if own.is_empty() {
            all.remove(owner);
        }
    }
}

impl Connection {
    pub fn used_by(&self, member: &str) {
        let mut owner = self.owner.lock();
        self.all.remove(&owner, &self.close);
        member.clone_into(&mut owner);
        self.all.add(member, &self.close);
    }

    pub fn is_known(&self) -> bool {
        *self.owner.lock() != STRANGER
    }

    pub async fn closed(&self) {
        self.close.notified().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.all.remove(self.owner.get_mut(), &self.close);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn strangers_and_a_greedy_member_close_only_their_own() {
        let all = Arc::new(Connections::default());
        let open = |owner: &str| {
            let connection = all.open();
            connection.used_by(owner);
            connection
        };
        let modest = open("west");
        let greedy = Vec::from_iter((0..OF_A_MEMBER + 2).map(|_| open("east")));
        let strangers = Vec::from_iter((0..OF_STRANGERS + 3).map(|_| all.open()));
        let closed = |own: &[Connection]| own.iter().take_while(|it| it.closed().now_or_never().is_some()).count();
        assert_eq!([closed(&[modest]), closed(&greedy), closed(&strangers)], [0, 2, 3]);
        drop((greedy, strangers));
        assert!(all.0.lock().is_empty());
    }
}
