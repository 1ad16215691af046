//! Says when a job for one of Kubernetes's own programs can find or reach nothing.

use serde_json::{Value, json};

use super::draft::Draft;
use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::mirror::Mirror;
use crate::model::jobs::{SYSTEM_NAMESPACE, System};
use crate::model::kinds;
use crate::model::object::{Object, items, text};
use crate::model::status::Problem;
use crate::render::Stack;

const COMPONENT: &str = "built-in-jobs";
const ADDRESS_FLAGS: [&str; 3] = ["--bind-address=", "--listen-metrics-urls=", "--metrics-bind-address="];

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) {
    for job in stack.spec.system_jobs().filter(|job| job.settings.endpoints.is_empty()) {
        let query = Query::within(kinds::POD, SYSTEM_NAMESPACE).labels(job.selector);
        let pods = mirror.on_demand.read(query, loopback_flag, &mut draft.guards.watches).await;
        draft.problems.extend(pods.and_then(|pods| trouble(&job, &pods)));
    }
}

/// The flag that keeps a pod's metrics on its loopback address, or null.
fn loopback_flag(pod: &Object) -> Option<Value> {
    let containers = items(&pod.spec()["containers"]).iter();
    let mut arguments = containers.flat_map(|it| items(&it["command"]).iter().chain(items(&it["args"]))).map(text);
    let is_loopback = |address: &str| ["127.0.0.1", "localhost", "::1"].iter().any(|host| address.contains(host));
    let binds_loopback = |argument: &&str| {
        ADDRESS_FLAGS.iter().filter_map(|flag| argument.strip_prefix(flag)).any(|all| all.split(',').all(is_loopback))
    };
    Some(json!(arguments.find(binds_loopback)))
}

fn trouble(job: &System, pods: &Snapshot) -> Option<Problem> {
    let (path, selector) = (job.path(), job.selector);
    if pods.by_name.is_empty() {
        let message = format!(
            "{path}: no pod in {SYSTEM_NAMESPACE} has the label {selector}. A managed control plane doesn't show its \
             programs, so switch the job off there. Elsewhere, give its endpoints"
        );
        return Some(Problem::notice(COMPONENT, "NoTargets", message));
    }
    let (pod, flag) = pods.by_name.iter().find_map(|(pod, flag)| Some((pod, flag.as_str()?)))?;
    let message =
        format!("{path}: pod {pod} can't be reached, because it has {flag}. Let it listen on its node's address");
    Some(Problem::notice(COMPONENT, "LoopbackOnly", message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::jobs::BuiltInJobs;

    fn reason(flags: &[&str]) -> Option<&'static str> {
        let pod = |flag: &&str| {
            let pod = Object::of(kinds::POD, json!({"spec": {"containers": [{"command": ["etcd", flag]}]}}));
            ((*flag).to_owned(), loopback_flag(&pod).unwrap())
        };
        let pods = Snapshot { is_served: true, by_name: flags.iter().map(pod).collect() };
        trouble(&BuiltInJobs::default().system()[4], &pods).map(|problem| problem.reason)
    }

    #[test]
    fn a_program_that_is_hidden_or_listens_only_to_itself_is_named() {
        assert_eq!(reason(&[]), Some("NoTargets"));
        assert_eq!(reason(&["--listen-metrics-urls=http://127.0.0.1:2381"]), Some("LoopbackOnly"));
        assert_eq!(reason(&["--listen-metrics-urls=http://127.0.0.1:2381,http://192.0.2.1:2381"]), None);
        assert_eq!(reason(&["--bind-address=0.0.0.0"]), None);
    }
}
