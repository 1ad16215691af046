//! Whether remote writes get their samples through. Prometheus's counters say that one fails, and its log says why.

mod cause;
mod queue;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout};

use self::queue::{Counters, Queue, QueueId};
use crate::mirror::Mirror;
use crate::model::component::{Component, Port};
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::status::{Problem, REMOTE_WRITE};
use crate::render::Stack;

const PROMETHEUS: &str = Component::Prometheus.name();
const PAUSE: Duration = Duration::from_secs(30);
/// The reconciler waits for a look.
const DEADLINE: Duration = Duration::from_secs(4);
/// Prometheus repeats an error once a minute.
const RECENT_SECONDS: u32 = 90;

#[derive(Default)]
pub struct RemoteWriteWatch {
    looked: Option<Instant>,
    /// By the pod's name, so that a restart doesn't hide a failure.
    pods: BTreeMap<String, BTreeMap<QueueId, Queue>>,
}

impl RemoteWriteWatch {
    /// Adds the remote writes that fail. Returns when to come back.
    pub async fn check(&mut self, mirror: &Mirror, stack: &Stack<'_>, problems: &mut Vec<Problem>) -> Option<Duration> {
        let entries = &stack.spec.prometheus.remote_write;
        if entries.is_empty() || stack.spec.takeover.side_by_side || !Component::Prometheus.runs(stack.spec) {
            *self = Self::default();
            return None;
        }
        let mut pods = mirror.store.list(kinds::POD, stack.id);
        pods.retain(|pod| pod.component() == PROMETHEUS);
        self.pods.retain(|name, _| pods.iter().any(|pod| pod.name() == name));
        pods.retain(|pod| pod.is_serving());
        if self.looked.is_none_or(|looked| looked.elapsed() >= PAUSE) && !pods.is_empty() {
            self.looked = Some(Instant::now());
            let looks = pods.iter().map(|pod| look(mirror, pod, self.pods.remove(pod.name()).unwrap_or_default()));
            let looks = join_all(looks).await;
            self.pods.extend(pods.iter().map(|pod| pod.name().to_owned()).zip(looks));
        }
        let failing = self.pods.values().flatten().filter_map(|(id, queue)| Some((id.title(entries)?, queue.cause()?)));
        // One line for each remote write, however many pods it fails on.
        problems.extend(BTreeMap::from_iter(failing).into_iter().map(|(title, cause)| {
            Problem::stalled(REMOTE_WRITE, "SamplesFailing", format!("samples for remote write {title} fail: {cause}"))
        }));
        Some(self.looked.map_or(PAUSE, |looked| PAUSE.saturating_sub(looked.elapsed())))
    }
}

/// Where a pod doesn't answer, what was `known` stands. Delivery reports such a pod.
async fn look(mirror: &Mirror, pod: &Object, mut known: BTreeMap<QueueId, Queue>) -> BTreeMap<QueueId, Queue> {
    let Ok(Ok(metrics)) = timeout(DEADLINE, mirror.pods.get(pod, Port::PROMETHEUS.number, "/metrics")).await else {
        return known;
    };
    let counters = Counters::read(&String::from_utf8_lossy(&metrics));
    let needs_log = counters.iter().any(|(id, counters)| counters.has_more_trouble_than(known.get(id)));
    let log = if needs_log { recent_log(mirror, pod).await } else { String::new() };
    let now = Instant::now();
    let follow = |(id, counters): (QueueId, Counters)| {
        let queue = Queue::after(known.remove(&id), counters, cause::in_log(&log, &id.name), now);
        (id, queue)
    };
    counters.into_iter().map(follow).collect()
}

/// Empty where the log can't be read.
async fn recent_log(mirror: &Mirror, pod: &Object) -> String {
    let path = format!(
        "/api/v1/namespaces/{}/pods/{}/log?container={PROMETHEUS}&sinceSeconds={RECENT_SECONDS}&tailLines=500\
         &limitBytes=1048576",
        pod.namespace(),
        pod.name()
    );
    let log = timeout(DEADLINE, mirror.reader.get_path(&path)).await.ok().and_then(Result::ok);
    String::from_utf8_lossy(&log.unwrap_or_default()).into_owned()
}
