//! Restores of etcd from a backup, after which all that was read before may be wrong.

use tokio::sync::watch;
use tracing::warn;

/// Counts the restores that were noticed.
#[derive(Default)]
pub struct Restores(watch::Sender<u64>);

impl Restores {
    pub fn count(&self) -> u64 {
        *self.0.borrow()
    }

    /// Reports a resourceVersion below one that was seen when the count was `since`. Many can notice the same restore.
    pub fn report(&self, since: u64) {
        let is_new = self.0.send_if_modified(|count| {
            let is_new = *count == since;
            *count += u64::from(is_new);
            is_new
        });
        if is_new {
            warn!("resourceVersions went back, as after a restore of etcd; reading everything again");
        }
    }

    /// Returns once the count has passed `since`.
    pub async fn after(&self, since: u64) {
        // The sender lives in `self`, so the channel can't close.
        let _ = self.0.subscribe().wait_for(|count| *count > since).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restore_that_many_notice_counts_once() {
        let restores = Restores::default();
        [0, 0, 1, 0].into_iter().for_each(|since| restores.report(since));
        assert_eq!(restores.count(), 2);
    }
}
