//! Lists of monitors that were made a moment ago, for callers who search and page.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::Survey;
use crate::model::cluster::ClusterId;
use crate::ops::audience::Audience;

/// No list is kept for longer.
pub const LONGEST_AGE: Duration = Duration::from_secs(60);
/// Of all lists together. One list always fits.
const MOST_MONITORS: usize = 50_000;
const MOST_LISTS: usize = 64;

struct Entry {
    cluster: ClusterId,
    audience: Audience,
    survey: Arc<Survey>,
}

#[derive(Default)]
pub struct Recent {
    /// The oldest comes first.
    entries: Arc<Mutex<Vec<Entry>>>,
    /// For the platform, and for all teams.
    renewals: [Arc<tokio::sync::Mutex<()>>; 2],
}

impl Recent {
    pub(super) async fn turn_to_renew(&self, audience: &Audience) -> OwnedMutexGuard<()> {
        Arc::clone(&self.renewals[usize::from(audience.team().is_some())]).lock_owned().await
    }

    pub(super) fn get(&self, cluster: &ClusterId, audience: &Audience, max_age: Duration) -> Option<Arc<Survey>> {
        let entries = self.entries.lock();
        let entry = entries.iter().find(|entry| entry.cluster == *cluster && entry.audience == *audience)?;
        (entry.survey.began.elapsed() <= max_age).then(|| Arc::clone(&entry.survey))
    }

    pub(super) fn put(&self, cluster: &ClusterId, audience: &Audience, survey: &Arc<Survey>) {
        let mut entries = self.entries.lock();
        entries.retain(|entry| entry.cluster != *cluster || entry.audience != *audience);
        let size = |entries: &[Entry]| entries.iter().map(|entry| entry.survey.page.items.len()).sum::<usize>();
        while entries.len() >= MOST_LISTS
            || (!entries.is_empty() && size(&entries) + survey.page.items.len() > MOST_MONITORS)
        {
            entries.remove(0);
        }
        entries.push(Entry { cluster: cluster.clone(), audience: audience.clone(), survey: Arc::clone(survey) });
        let (entries, end) = (Arc::clone(&self.entries), survey.began + LONGEST_AGE);
        tokio::spawn(async move {
            tokio::time::sleep_until(end).await;
            entries.lock().retain(|entry| entry.survey.began + LONGEST_AGE > Instant::now());
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::MonitorKind;
    use crate::ops::page::Page;

    #[tokio::test]
    async fn a_list_goes_only_to_its_own_audience_and_only_while_it_is_young_enough() {
        let (recent, id, second) = (Recent::default(), ClusterId::new("ns", "main"), Duration::from_secs(1));
        let team = |kind| Audience::Team { namespace: "shop".into(), kinds: vec![kind] };
        let page = Page { items: Vec::new(), total: 0, next: String::new() };
        let survey = Arc::new(Survey { page, notes: Vec::new(), began: Instant::now() - second * 5 });
        recent.put(&id, &team(MonitorKind::Probe), &survey);
        assert!(recent.get(&id, &team(MonitorKind::Probe), LONGEST_AGE).is_some());
        assert!(recent.get(&id, &team(MonitorKind::Probe), second).is_none());
        assert!(recent.get(&id, &team(MonitorKind::PodMonitor), LONGEST_AGE).is_none());
        assert!(recent.get(&id, &Audience::Platform, LONGEST_AGE).is_none());
        assert!(recent.get(&ClusterId::new("ns", "other"), &team(MonitorKind::Probe), LONGEST_AGE).is_none());
    }
}
