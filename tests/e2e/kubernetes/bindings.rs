//! CRDs of prometheus-operator's own kind, which have a status. They get an API server to themselves.

use super::control_plane::ControlPlane;
use crate::fixtures::*;
use crate::support::*;
use crate::teams::team_route;

pub fn a_status_subresource_gets_bindings_unless_prometheus_operator_runs() {
    let w = World::new();
    let s = w.serve();
    let plane = ControlPlane::start_for(&w, &s);
    let change_crd = |plural: &str, patch: Value| {
        let name = format!("{plural}.monitoring.coreos.com");
        eventually(plural, || {
            plane.kubectl(&["patch", "crd", &name, "--type=json", "-p", &patch.to_string()], "").into_result()
        });
    };
    let status = |version: u8| json!({"op": "add", "path": format!("/spec/versions/{version}/subresources"), "value": {"status": {}}});
    change_crd("prometheusrules", json!([status(0)]));
    change_crd(
        "alertmanagerconfigs",
        json!([status(1), {"op": "replace", "path": "/spec/versions/0/served", "value": false}]),
    );
    let mut route = team_route("routes", json!({"url": "nowhere"}));
    route["apiVersion"] = json!("monitoring.coreos.com/v1beta1");
    [recording("sales", "vector(1)"), static_job("plain", "a:1", json!({})), route]
        .into_iter()
        .for_each(|object| plane.apply(object));
    s.configure(json!({"alerting": {"enabled": true}}));

    let bindings = |object: &str| plane.get(&[object])["status"]["bindings"].clone();
    let wait = |object: &str, status: &str, generation: u64| {
        eventually(&format!("{object} to be {status}"), || {
            let binding = bindings(object)[0].clone();
            let condition = &binding["conditions"][0];
            let is_it = condition["status"] == status && condition["observedGeneration"] == generation;
            if is_it { Ok(binding) } else { Err(binding.to_string()) }
        })
    };
    let binding = wait("promrule/sales", "True", 1);
    assert_eq!(["resource", "namespace", "name"].map(|field| binding[field].text()), ["prometheuses", &w.ns, "main"]);
    let binding = wait("amcfg/routes", "False", 1);
    assert_eq!([&binding["resource"], &binding["conditions"][0]["reason"]], ["alertmanagers", "InvalidConfiguration"]);
    plane.apply(recording("sales", "sum("));
    assert_contains(wait("promrule/sales", "False", 2), "Its last good version keeps running");
    assert_eq!(bindings("scfg/plain"), Value::Null);

    let writes =
        || plane.answers(&format!("/apis/monitoring.coreos.com/v1/namespaces/{}/prometheusrules/sales/status", w.ns));
    s.restart();
    consistently("no write without a change", 8, || {
        (writes() == [200, 200]).then_some(()).ok_or(format!("{:?}", writes()))
    });

    plane.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}));
    let mut operator = shell_pod("operator", "");
    operator["metadata"]["labels"] = json!({"app.kubernetes.io/name": "prometheus-operator"});
    plane.apply(operator);
    plane.apply(recording("sales", "vector(2)"));
    consistently("no write beside the operator", 5, || {
        (writes().len() == 2).then_some(()).ok_or(format!("{:?}", writes()))
    });
    plane.kubectl(&["delete", "pod", "operator"], "").success();
    wait("promrule/sales", "True", 3);

    let erase = r#"{"status": {"bindings": null}}"#;
    plane.kubectl(&["patch", "promrule/sales", "--subresource=status", "--type=merge", "-p", erase], "").success();
    wait("promrule/sales", "True", 3);

    plane.kubectl(&["delete", "monitoringcluster", "main"], "").success();
    eventually("the bindings to go", || bindings("promrule/sales").is_null() && bindings("amcfg/routes").is_null());
}
