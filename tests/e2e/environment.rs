//! What the other tests take for granted about the testbed.

use crate::support::*;

tests! {
    a_volume_outlives_its_pod,
    pods_reach_services_by_name_and_the_receiver,
    a_retagged_prometheus_scrapes_a_target,
    namespaces_enforce_pod_security,
    service_accounts_are_authorized_and_audited,
    objects_survive_an_api_server_restart: exclusive,
}

fn a_volume_outlives_its_pod() {
    let w = World::new();
    w.apply(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    );
    for (name, script) in [("writer", "echo kept >/data/file; echo written"), ("reader", "cat /data/file")] {
        let mut pod = shell_pod(name, script);
        pod["spec"]["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        pod["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
        w.apply(pod);
        let expected = if name == "writer" { "written\n" } else { "kept\n" };
        eventually_eq("the pod's output", Ok(expected.to_owned()), || kube().logs(&w.ns, name, None));
        w.delete("pod", name);
        w.wait_gone("pod", name);
    }
}

fn pods_reach_services_by_name_and_the_receiver() {
    let w = World::new();
    let receiver = Receiver::start();
    w.target("web", "answer 42\n");
    w.apply(shell_pod("client", "true"));
    w.wait_ready("client");

    let url = format!("http://web.{}.svc.cluster.local:9100/metrics", w.ns);
    let page = eventually("the Service", || w.exec("client", &["timeout", "5", "wget", "-qO-", &url]).into_result());
    assert_contains(page, "answer 42");

    w.exec("client", &["wget", "-qO-", "--post-data", r#"{"a": 1}"#, &receiver.url("/hook")]).success();
    let received: Vec<_> = receiver.requests().iter().map(|request| (request.path.clone(), request.json())).collect();
    assert_eq!(received, [("/hook".to_owned(), json!({"a": 1}))]);
}

fn a_retagged_prometheus_scrapes_a_target() {
    let w = World::new();
    w.target("web", "answer 42\n");
    let image = format!("testbed.test/{}:1", w.ns);
    testbed::tag(&testbed::image("prometheus"), &image);
    let config = json!({"scrape_configs": [{
        "job_name": "web", "scrape_interval": "2s", "static_configs": [{"targets": ["web:9100"]}],
    }]});
    let script =
        format!("cd /tmp; echo '{config}' >config; exec prometheus --config.file=config --storage.tsdb.path=data");
    let mut pod = shell_pod("prometheus", &script);
    pod["spec"]["containers"][0]["image"] = json!(image);
    w.apply(pod);

    let prometheus = w.pod("prometheus", 9090);
    eventually_eq("the sample", Ok(42.0), || prometheus.value(r#"answer{job="web"} + 0"#));
    assert_eq!(prometheus.targets().unwrap()[0]["scrapePool"], "web");
}

fn namespaces_enforce_pod_security() {
    let w = World::new();
    let mut pod = shell_pod("on-host", "true");
    pod["spec"]["hostNetwork"] = json!(true);
    assert_contains(w.try_apply(&pod).unwrap_err().message, "violates PodSecurity");
    assert!(World::privileged().try_apply(&pod).is_ok());
}

fn service_accounts_are_authorized_and_audited() {
    let w = World::new();
    w.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody}}");
    let audit = Audit::from_now(&w.ns, "nobody");
    let token = format!("Bearer {}", kube().token(&w.ns, "nobody"));
    let url = format!("{}/api/v1/namespaces/{}/secrets/other", kube().url(), w.ns);
    assert_eq!(http("DELETE", &url, &[("Authorization", &token)], "").unwrap().status, 403);

    let writes = eventually("the audit entry", || non_empty(audit.writes()));
    let seen: Vec<_> = writes.iter().map(|write| (&*write.verb, &*write.resource, &*write.name, write.code)).collect();
    assert_eq!(seen, [("delete", "secrets", "other", 403)]);
}

fn objects_survive_an_api_server_restart() {
    let w = World::new();
    let before = w.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}");
    let started = || {
        let metrics = http("GET", &format!("{}/metrics/slis", kube().url()), &[], "").unwrap().body;
        metrics.lines().find(|line| line.starts_with("process_start_time_seconds")).unwrap().to_owned()
    };
    let first_start = started();
    testbed::restart_apiserver();
    assert_ne!(started(), first_start);
    assert_eq!(w.get("configmap", "kept")["metadata"]["uid"], before[0]["metadata"]["uid"]);
    w.apply(shell_pod("later", "true"));
    w.wait_ready("later");
}
