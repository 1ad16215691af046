//! One remote write on one pod, from one look at its counters to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::model::clip;
use crate::model::object::text;
use crate::syntax::exposition::{label, samples};

/// A failure is over once samples have gone through for this long without another.
const RECOVERY: Duration = Duration::from_secs(55);
/// Or once there has been nothing to send for this long.
const FORGOTTEN: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId {
    /// The entry's, or a hash where it has none.
    pub name: String,
    url: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    /// Samples that were sent, in every attempt.
    attempted: f64,
    lost: f64,
    retried: f64,
    /// The time of the newest sample that is dealt with.
    reached: f64,
}

pub struct Queue {
    counters: Counters,
    /// Why it fails, and when it was last seen to.
    failure: Option<(String, Instant)>,
}

impl QueueId {
    /// Its name or its host, since the rest of a URL may be a secret. None when the spec no longer has it.
    pub fn title(&self, entries: &[Value]) -> Option<String> {
        let place = |url: &str| {
            let url = Url::parse(url).ok()?;
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            Some((format!("{}{port}", url.host_str()?), url.path().to_owned()))
        };
        let own = place(&self.url)?;
        let mut same = entries.iter().filter(|entry| place(text(&entry["url"])).as_ref() == Some(&own));
        if same.clone().any(|entry| entry["name"] == self.name) {
            return Some(format!("{:?} ({})", clip(&self.name, 100), own.0));
        }
        same.any(|entry| text(&entry["name"]).is_empty()).then_some(own.0)
    }
}

impl Counters {
    pub fn read(metrics: &str) -> BTreeMap<QueueId, Self> {
        let mut queues: BTreeMap<QueueId, Self> = BTreeMap::new();
        for (name, labels, value) in samples(metrics) {
            let Some(name) = name.strip_prefix("prometheus_remote_storage_") else { continue };
            let Some((remote_name, url)) = label(labels, "remote_name").zip(label(labels, "url")) else { continue };
            let counters = queues.entry(QueueId { name: remote_name, url }).or_default();
            match name.strip_prefix("samples_").or(name.strip_prefix("histograms_")).unwrap_or(name) {
                "total" => counters.attempted += value,
                "failed_total" => counters.lost += value,
                "dropped_total" if label(labels, "reason").as_deref() == Some("too_old") => counters.lost += value,
                "retried_total" => counters.retried += value,
                "queue_highest_sent_timestamp_seconds" => counters.reached = value,
                _ => {}
            }
        }
        queues
    }

    pub fn has_more_trouble_than(&self, known: Option<&Queue>) -> bool {
        let before = self.baseline(known).unwrap_or_default();
        self.lost > before.lost || self.retried > before.retried
    }

    /// A reload or a restart sets the counters back.
    fn baseline(&self, known: Option<&Queue>) -> Option<Self> {
        known.map(|known| if self.attempted < known.counters.attempted { Self::default() } else { known.counters })
    }
}

impl Queue {
    /// `logged` is the cause of a recent failure, if the log has one.
    pub fn after(known: Option<Self>, counters: Counters, logged: Option<String>, now: Instant) -> Self {
        let before = counters.baseline(known.as_ref());
        let is_failing = match before {
            // A retry that gets through loses nothing.
            Some(before) => {
                counters.lost > before.lost || (counters.retried > before.retried && counters.reached <= before.reached)
            }
            // The counters may be weeks old.
            None => logged.is_some() && (counters.lost > 0.0 || counters.reached == 0.0),
        };
        let earlier = known.and_then(|known| known.failure);
        let has_sent = before.is_some_and(|before| counters.reached > before.reached);
        let failure = if is_failing {
            // Prometheus logs one such error a minute for all its queues, so the counters may be all there is.
            let counted = match counters.lost > before.unwrap_or_default().lost {
                true => "it refuses them, or they are too old",
                false => "it can't be reached, or answers with a server error",
            };
            Some((logged.or(earlier.map(|(cause, _)| cause)).unwrap_or_else(|| counted.into()), now))
        } else {
            earlier.filter(|(_, seen)| now - *seen < if has_sent { RECOVERY } else { FORGOTTEN })
        };
        Self { counters, failure }
    }

    pub fn cause(&self) -> Option<&str> {
        self.failure.as_ref().map(|(cause, _)| cause.as_str())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether it fails after each look, 30 s apart, at its attempted, lost and retried samples and its progress.
    fn verdicts(looks: &[[u8; 4]]) -> Vec<bool> {
        let (mut known, start) = (None, Instant::now());
        let judge = |(look, index): (&[u8; 4], u32)| {
            let [attempted, lost, retried, reached] = look.map(f64::from);
            let now = start + Duration::from_secs(30) * index;
            let queue = Queue::after(known.take(), Counters { attempted, lost, retried, reached }, None, now);
            known.insert(queue).cause().is_some()
        };
        looks.iter().zip(0..).map(judge).collect()
    }

    #[test]
    fn lost_samples_and_a_stuck_queue_fail_until_samples_get_through() {
        assert_eq!(verdicts(&[[1, 1, 0, 1], [2, 2, 0, 2], [3, 2, 0, 3], [4, 2, 0, 4]]), [false, true, true, false]);
        assert_eq!(verdicts(&[[1, 0, 0, 1], [2, 0, 1, 1], [2, 0, 1, 1], [2, 0, 1, 1]]), [false, true, true, true]);
        assert_eq!(verdicts(&[[9, 9, 0, 9], [1, 1, 0, 9]]), [false, true]);
    }

    #[test]
    fn neither_a_retry_that_gets_through_nor_silence_is_a_failure() {
        assert_eq!(verdicts(&[[1, 0, 0, 1], [3, 0, 1, 2]]), [false; 2]);
        assert_eq!(verdicts(&[[0; 4]; 3]), [false; 3]);
    }

    #[test]
    fn a_queue_is_called_by_its_name_or_host_and_only_while_the_spec_has_it() {
        let url = "https://me:xxxxx@a.test:8443/push?key=hunter2";
        let metrics = format!(r#"prometheus_remote_storage_samples_failed_total{{remote_name="paid",url="{url}"}} 4"#);
        let (id, counters) = Counters::read(&metrics).pop_first().unwrap();
        assert_eq!(counters.lost, 4.0);
        let titles =
            [json!({"url": url, "name": "paid"}), json!({"url": url}), json!({"url": "https://a.test:8443/b"})];
        let expected = [Some(r#""paid" (a.test:8443)"#.to_owned()), Some("a.test:8443".into()), None];
        assert_eq!(titles.map(|entry| id.title(&[entry])), expected);
    }
}
