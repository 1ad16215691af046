//! Lets only a few calls at a time do work that takes much memory.

use tokio::sync::{Mutex, Semaphore};

use super::audience::Audience;

const AT_ONCE: usize = 2;

pub struct Turns {
    all: Semaphore,
    /// All teams together take one turn at most, so that they can't keep the platform waiting.
    teams: Mutex<()>,
}

impl Default for Turns {
    fn default() -> Self {
        Self { all: Semaphore::new(AT_ONCE), teams: Mutex::default() }
    }
}

impl Turns {
    /// The turn lasts while the result lives.
    pub async fn take<'a>(&'a self, audience: &Audience) -> impl Sized + use<'a> {
        let of_teams = if audience.team().is_some() { Some(self.teams.lock().await) } else { None };
        (self.all.acquire().await, of_teams)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn teams_leave_a_turn_for_the_platform() {
        let turns = Turns::default();
        let team = |namespace: &str| Audience::Team { namespace: namespace.into(), kinds: Vec::new() };
        let take = |audience| turns.take(&audience).now_or_never();
        let held = [team("shop"), team("bank"), Audience::Platform, Audience::Platform].map(take);
        assert_eq!(held.each_ref().map(Option::is_some), [true, false, true, false]);
    }
}
