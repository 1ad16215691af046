//! What our CRDs refuse, and how they fare while two releases run side by side.

use crate::fixtures::*;
use crate::support::*;

tests! {
    the_api_server_refuses_a_bad_duration_size_or_name,
    a_newer_crd_is_never_downgraded: exclusive,
    any_replica_restores_what_an_older_release_overwrites: exclusive,
}

const NAME: &str = "monitoringclusters.narthex.dev";
const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";

/// Puts this build's CRD back when it is dropped.
struct Crd(Value);

impl Crd {
    fn ours() -> Self {
        Self(documents(&narthex(&["crds"]).success()).into_iter().find(|crd| crd.name() == NAME).unwrap())
    }

    /// Writes it with other fields, the way in which the first release writes its own at start.
    fn overwrite(&self, edit: impl FnOnce(&mut serde_json::Map<String, Value>)) -> Result<Value, ApiError> {
        let mut crd = self.0.clone();
        edit(crd.pointer_mut(FIELDS).unwrap().as_object_mut().unwrap());
        let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{NAME}");
        let path = format!("{path}?fieldManager=narthex&force=true");
        kube().request("PATCH", &path, "application/apply-patch+yaml", &crd.to_string())
    }

    fn downgrade(&self) {
        let written = self.overwrite(|fields| assert!(fields.remove("grafana").is_some())).unwrap();
        assert!(written.pointer(FIELDS).unwrap()["grafana"].is_null());
    }
}

impl Drop for Crd {
    fn drop(&mut self) {
        // It may run during a panic.
        let _ = self.overwrite(|_| {});
    }
}

fn has_field(name: &str) -> bool {
    kube().get("customresourcedefinition", "", NAME).pointer(FIELDS).unwrap()[name].is_object()
}

fn the_api_server_refuses_a_bad_duration_size_or_name() {
    let w = World::new();
    let _s = w.serve();
    let cluster = |spec: Value| json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": {"name": "main"}, "spec": spec});
    for (spec, field, advice) in [
        (json!({"storage": {"retentionPeriod": "30 days"}}), "storage.retentionPeriod", "such as 30s or 15d"),
        (json!({"storage": {"volumeSize": "20 GB"}}), "storage.volumeSize", "such as 20Gi"),
        (json!({"thanos": {"resources": {"limits": {"memory": "2GB"}}}}), "thanos.resources.limits.memory", "match"),
        (
            json!({"prometheus": {"remoteWrite": [{"remoteTimeout": "30"}]}}),
            "prometheus.remoteWrite[0].remoteT",
            "match",
        ),
        (json!({"alerting": {"configSecret": "My Routes"}}), "alerting.configSecret", "lower-case letters"),
        (json!({"exporters": [{"name": "a.b"}]}), "exporters[0].name", "up to 63"),
        (json!({"storage": {"s3": {"bucketName": "s3://metrics"}}}), "storage.s3.bucketName", "bare name"),
    ] {
        let refusal = w.try_apply(cluster(spec)).unwrap_err().to_string();
        assert_contains(&refusal, &format!("spec.{field}"));
        assert_contains(&refusal, advice);
    }
    let mut valid = suspended(json!({"retentionPeriod": "1d12h", "volumeSize": "1.5Ti"}));
    valid["prometheus"] = json!({"resources": {"limits": {"cpu": 0.5, "memory": "2Gi"}, "requests": {"cpu": 1}}});
    assert_eq!(w.apply(cluster(valid.clone()))[0]["spec"], valid);
}

fn a_newer_crd_is_never_downgraded() {
    let (w, crd) = (World::new(), Crd::ours());
    crd.overwrite(|fields| assert!(fields.insert("future".into(), json!({"type": "string"})).is_none())).unwrap();
    let cluster = json!({
        "apiVersion": "narthex.dev/v1beta1",
        "kind": "MonitoringCluster",
        "metadata": {"name": "main"},
        "spec": {"future": "kept"},
    });
    eventually("the newer CRD to be served", || w.try_apply(&cluster));

    let s = w.serve();
    assert_contains(&s.wait_condition("Stalled", "True", "InvalidSpec")["message"], "future");
    assert_contains(s.cli(&["configure", "--retention", "30d"]).failure(), "future");
    assert_settles(&s, 0);
    assert!(has_field("future"));
    assert_eq!(w.get("monitoringcluster", "main")["spec"], json!({"future": "kept"}));

    // Without that field in its spec, this release runs the cluster under the newer CRD.
    w.patch("monitoringcluster", "main", json!({"spec": {"future": null, "suspend": true}}));
    s.wait_condition("Ready", "False", "Suspended");
    assert!(has_field("future"));
}

fn any_replica_restores_what_an_older_release_overwrites() {
    let (w, proxy, crd) = (World::new(), FaultProxy::start(), Crd::ours());
    crd.downgrade();
    let s = w.server().api_server(&proxy.url).start();
    assert!(has_field("grafana"));
    s.install(quiet(&w, json!({})));

    crd.downgrade();
    eventually("the CRD to be restored", || has_field("grafana"));

    let is_crd_write = |line: &str| line.starts_with("PATCH ") && line.contains("/customresourcedefinitions/");
    proxy.fail(move |line| is_crd_write(line).then_some(Fault::Status(403)));
    crd.downgrade();
    assert_contains(s.wait_condition("Stalled", "True", "CrdOutdated"), "injected 403");

    // During a rolling upgrade, the replica that can restore it is often not the leader.
    let _follower = w.serve();
    assert!(has_field("grafana"));
    s.wait_condition("Ready", "True", "");
    crd.downgrade();
    eventually("the follower to restore the CRD", || has_field("grafana"));
}
