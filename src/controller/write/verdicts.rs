//! What each cluster makes of the objects that it selects, for the task that writes that into their status.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::model::cluster::ClusterId;
use crate::monitors::{MonitorId, MonitorState, Reader};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub generation: i64,
    /// None for an object that is accepted.
    pub fault: Option<Box<str>>,
}

/// An object that is absent is not selected.
pub type OfCluster = BTreeMap<MonitorId, Verdict>;
pub type Posted = BTreeMap<(ClusterId, Reader), OfCluster>;

/// Which objects may have another verdict.
#[derive(Debug, Default, PartialEq)]
pub struct News {
    /// All that these read.
    pub readers: BTreeSet<Reader>,
    pub objects: BTreeSet<MonitorId>,
}

#[derive(Clone, Default)]
pub struct Verdicts {
    posted: watch::Sender<Posted>,
    news: Arc<Mutex<News>>,
}

impl Verdict {
    pub fn new(generation: i64, state: MonitorState, why: &str) -> Self {
        let fault = match state {
            MonitorState::Active => None,
            MonitorState::Stale => Some(format!("{why}. Its last good version keeps running").into()),
            MonitorState::Rejected | MonitorState::NotSelected(_) => Some(why.into()),
        };
        Self { generation, fault }
    }
}

impl Verdicts {
    /// Subscribers hear only of a change.
    pub fn post(&self, cluster: &ClusterId, reader: Reader, verdicts: OfCluster) {
        self.posted.send_if_modified(|all| {
            let key = (cluster.clone(), reader);
            let is_news = all.get(&key) != Some(&verdicts);
            if is_news {
                all.insert(key, verdicts);
                self.news.lock().readers.insert(reader);
            }
            is_news
        });
    }

    /// Changes part of what is posted. No verdict means that the object is no longer selected.
    pub fn amend(
        &self,
        cluster: &ClusterId,
        reader: Reader,
        changes: impl IntoIterator<Item = (MonitorId, Option<Verdict>)>,
    ) {
        self.posted.send_if_modified(|all| {
            let Some(posted) = all.get_mut(&(cluster.clone(), reader)) else { return false };
            let news: Vec<_> = changes.into_iter().filter(|(id, new)| posted.get(id) != new.as_ref()).collect();
            let has_news = !news.is_empty();
            for (id, verdict) in news {
                match verdict {
                    Some(verdict) => posted.insert(id.clone(), verdict),
                    None => posted.remove(&id),
                };
                self.news.lock().objects.insert(id);
            }
            has_news
        });
    }

    pub fn has(&self, cluster: &ClusterId, reader: Reader) -> bool {
        self.posted.borrow().contains_key(&(cluster.clone(), reader))
    }

    /// For a cluster that goes.
    pub fn withdraw(&self, cluster: &ClusterId) {
        self.posted.send_if_modified(|all| {
            let readers = Vec::from_iter(all.extract_if(.., |(poster, _), _| poster == cluster).map(|(key, _)| key.1));
            self.news.lock().readers.extend(&readers);
            !readers.is_empty()
        });
    }

    /// What has come since the last call, so that a change doesn't cost more among many objects.
    pub fn take_news(&self) -> News {
        std::mem::take(&mut self.news.lock())
    }

    pub fn subscribe(&self) -> watch::Receiver<Posted> {
        self.posted.subscribe()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::cluster;
    use crate::monitors::MonitorKind;

    #[test]
    fn an_amendment_leaves_the_rest_and_is_heard_only_if_it_is_news() {
        let id = |name| MonitorId::new(MonitorKind::Probe, "shop", name);
        let accepted = |generation| Verdict { generation, fault: None };
        let (verdicts, reader) = (Verdicts::default(), Reader::Prometheus);
        verdicts.post(&cluster(), reader, ["a", "b", "c"].map(|name| (id(name), accepted(1))).into());
        let subscriber = verdicts.subscribe();
        assert_eq!(verdicts.take_news(), News { readers: [reader].into(), objects: [].into() });

        verdicts.amend(&cluster(), reader, [(id("a"), Some(accepted(1))), (id("unknown"), None)]);
        assert!(!subscriber.has_changed().unwrap());
        verdicts.amend(&cluster(), reader, [(id("a"), Some(accepted(2))), (id("b"), None)]);
        assert!(subscriber.has_changed().unwrap());
        let wanted = OfCluster::from([(id("a"), accepted(2)), (id("c"), accepted(1))]);
        assert_eq!(subscriber.borrow()[&(cluster(), reader)], wanted);
        verdicts.post(&cluster(), reader, wanted);
        assert_eq!(verdicts.take_news(), News { readers: [].into(), objects: [id("a"), id("b")].into() });
        verdicts.withdraw(&cluster());
        assert_eq!(verdicts.take_news().readers, [reader].into());
    }
}
