use super::*;
use crate::model::testing::child;
use crate::render::testing::with_stack;

/// The verdict on the entry `web`, which scales the Deployment `web`, with the reasons of its problems.
fn verdict(mut entry: Value, surroundings: Surroundings, prepare: impl FnOnce(&mut Survey)) -> String {
    entry["name"] = json!("web");
    entry["target"] = json!({"name": "web"});
    with_stack(json!({"autoscalers": [entry]}), |stack| {
        let mut survey = Survey {
            stack: *stack,
            scalers: BTreeMap::new(),
            has_keda: true,
            registration: Registration::Available,
            requests: Vec::new(),
            adapter_trouble: None,
        };
        prepare(&mut survey);
        let (verdict, problems) = match survey.decide(&stack.spec.autoscalers[0], &surroundings) {
            Verdict::Frozen(problem) => ("frozen", vec![problem]),
            Verdict::LeftOut(problems) => ("left out", problems),
            Verdict::Cleared(_, problems) => ("cleared", problems),
        };
        problems.iter().fold(verdict.to_owned(), |all, problem| format!("{all}: {}", problem.reason))
    })
}

fn verdict_beside(entry: Value, scaler: Object) -> String {
    verdict(entry, Surroundings::default(), |survey| {
        survey.scalers = [(scaler.key(), summary(&scaler).unwrap())].into()
    })
}

fn hpa(suffix: &str) -> Object {
    child(kinds::HPA, "autoscaler", suffix, json!({"spec": {"scaleTargetRef": {"name": "web"}}}))
}

#[test]
fn a_workload_never_gets_a_second_scaler() {
    assert_eq!(verdict_beside(json!({}), hpa("autoscaler-web")), "cleared");
    assert_eq!(verdict_beside(json!({"type": "keda"}), hpa("autoscaler-web")), "left out: Switching");
    assert_eq!(verdict_beside(json!({}), hpa("autoscaler-renamed")), "left out: Switching");
    let mut with_copied_labels = hpa("theirs");
    with_copied_labels.json["metadata"]["ownerReferences"].take();
    assert_eq!(verdict_beside(json!({}), with_copied_labels), "frozen: Conflict");
}

#[test]
fn an_entry_that_cannot_work_keeps_its_old_scaler() {
    let alone = Surroundings::default;
    assert_eq!(verdict(json!({"type": "keda"}), alone(), |survey| survey.has_keda = false), "frozen: KedaMissing");
    assert_eq!(verdict(json!({"source": {"secret": "absent"}}), alone(), |_| {}), "frozen: SecretMissing");
    let on = |component| {
        let target = Live::new(child(kinds::DEPLOYMENT, component, "web", json!({})));
        verdict(json!({}), Surroundings { target: Some(Arc::new(target)), ..alone() }, |_| {})
    };
    assert_eq!([on("grafana"), on("thanos-query")], ["frozen: NotScalable", "cleared"]);
}

#[test]
fn a_query_needs_our_adapter_and_its_source() {
    let with = |registration: Registration, requests: Vec<Arc<Live>>| {
        verdict(json!({"query": "up"}), Surroundings::default(), |survey| {
            survey.registration = registration;
            survey.requests = requests;
        })
    };
    assert_eq!(with(Registration::Unknown, Vec::new()), "frozen: Listing");
    assert_eq!(with(Registration::Foreign("theirs".into()), Vec::new()), "frozen: ApiServiceTaken");
    assert_eq!(with(Registration::Unavailable, Vec::new()), "cleared: AdapterStarting");
    let request_of = |cluster| {
        let secret = ClusterId::new("ns", cluster).object("uid", kinds::SECRET, "autoscaler", "request", json!({}));
        let secret = secret.with_label(labels::ENTRY, "web").with_annotation(labels::SOURCE, "http://other.test");
        vec![Arc::new(Live::new(secret))]
    };
    assert_eq!(with(Registration::Available, request_of("neighbour")), "frozen: SourceConflict");
    // The entry that holds the source may change it.
    assert_eq!(with(Registration::Available, request_of("main")), "cleared");
}
