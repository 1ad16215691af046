//! Reads a replica's pod for the machine.

use std::time::Duration;

use serde_json::{Value, json};

use super::machine::{Crash, Pod, Run, Time};
use crate::compile::versions::Harm;
use crate::model::component::Component;
use crate::model::object::{Object, items, text, time};
use crate::model::{labels, short_hash};

pub fn read(pod: &Object, component: Component) -> Pod {
    let status = pod.container_status(component.name()).unwrap_or(&Value::Null);
    let restarts = status["restartCount"].as_u64().unwrap_or_default();
    Pod {
        name: pod.name().to_owned(),
        run: Run { uid: pod.uid().to_owned(), restarts },
        created: moment(&pod.json["metadata"]["creationTimestamp"]).unwrap_or_default(),
        started: moment(&status["state"]["running"]["startedAt"]),
        // A pod whose containers are ready while it is not has lost its node, and its status is old.
        is_ready: pod.is_true("Ready") || (status["ready"] == true && !pod.is_true("ContainersReady")),
        is_terminating: pod.is_terminating(),
        was_refreshed: !pod.annotation(labels::REFRESH).is_empty(),
        crash: last_crash(status, restarts),
        runtime: pod.container(component.name()).map(runtime).unwrap_or_default(),
    }
}

/// The log is not read: Kubernetes keeps only its end, and any word in it may be a user's.
fn last_crash(status: &Value, restarts: u64) -> Option<Crash> {
    let endings = [&status["state"]["terminated"], &status["lastState"]["terminated"]];
    let ending = endings.into_iter().find(|ending| ending.is_object()).filter(|ending| ending["exitCode"] != 0)?;
    let (began, ended) = (moment(&ending["startedAt"])?, moment(&ending["finishedAt"])?);
    let is_out_of_memory = ending["reason"] == "OOMKilled";
    let earlier_runs = restarts.saturating_sub(status["state"]["running"].is_object().into());
    Some(Crash {
        began,
        ended,
        harm: if is_out_of_memory { Harm::OutOfMemory } else { Harm::Crashed },
        was_killed: !is_out_of_memory && ending["exitCode"].as_i64() >= Some(128),
        follows_another: earlier_runs > 0,
        start_took: Duration::ZERO,
    })
}

/// All that decides whether a program can bear a config.
fn runtime(container: &Value) -> String {
    let features = items(&container["args"]).iter().filter(|arg| text(arg).starts_with("--enable-feature"));
    let parts = json!([container["image"], container["resources"]["limits"]["memory"], Vec::from_iter(features)]);
    short_hash(parts.to_string(), 12)
}

fn moment(value: &Value) -> Option<Time> {
    Some(Time::from_secs(time(value)?.as_second().try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::pod;

    fn crash(container: &str, restarts: u64, state: &str, code: i64, reason: &str) -> Option<Crash> {
        let ending = json!({
            "exitCode": code,
            "reason": reason,
            "startedAt": "1970-01-01T00:01:40Z",
            "finishedAt": "1970-01-01T00:01:50Z",
        });
        let status = json!({
            "name": container,
            "restartCount": restarts,
            "state": {state: {}},
            "lastState": {"terminated": ending},
        });
        read(&pod("prometheus", 0, json!({"containerStatuses": [status]})), Component::Prometheus).crash
    }

    #[test]
    fn only_a_failure_of_the_main_container_is_a_crash() {
        assert_eq!(crash("thanos-sidecar", 5, "waiting", 1, "Error"), None);
        assert_eq!(crash("prometheus", 5, "waiting", 0, "Completed"), None);
        let facts = |code, reason| crash("prometheus", 5, "waiting", code, reason).map(|it| (it.harm, it.was_killed));
        assert_eq!(facts(2, "Error"), Some((Harm::Crashed, false)));
        assert_eq!(facts(137, "Error"), Some((Harm::Crashed, true)));
        assert_eq!(facts(137, "OOMKilled"), Some((Harm::OutOfMemory, false)));
    }

    #[test]
    fn a_failing_sidecar_leaves_a_replica_ready_and_a_lost_node_does_not() {
        let is_ready = |containers_ready: &str| {
            let status = json!({
                "conditions": [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": containers_ready}],
                "containerStatuses": [{"name": "prometheus", "ready": true}],
            });
            read(&pod("prometheus", 0, status), Component::Prometheus).is_ready
        };
        assert_eq!(["False", "True"].map(is_ready), [true, false]);
    }

    #[test]
    fn the_crash_of_a_pods_first_run_is_no_repeat() {
        let is_repeat = |restarts, state| crash("prometheus", restarts, state, 2, "Error").unwrap().is_repeat();
        assert_eq!([is_repeat(0, "waiting"), is_repeat(1, "running")], [false; 2]);
        assert_eq!([is_repeat(1, "waiting"), is_repeat(2, "running")], [true; 2]);
    }
}
