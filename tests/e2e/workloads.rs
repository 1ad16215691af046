//! The settings that every workload takes: flags, pod templates and Secrets.

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_wrong_flag_or_template_leaves_the_running_pods_alone,
    a_template_adds_merges_and_removes,
    each_thanos_role_has_its_own_settings: thanos,
}

const PODS: [&str; 2] = ["main-prometheus-0", "main-alertmanager-0"];

fn with_containers(containers: Value) -> Value {
    json!({"podTemplate": {"spec": {"containers": containers}}})
}

fn wait_no_trial(w: &World) {
    eventually_eq("the trial pods to go", 0, || w.list("pod", "app.kubernetes.io/name=trial").len());
}

fn a_wrong_flag_or_template_leaves_the_running_pods_alone() {
    let w = World::new();
    let s = w.serve();
    let spec = |section: &str, settings: Value| {
        let mut spec = quiet(&w, json!({"alerting": {"enabled": true}}));
        settings.as_object().unwrap().iter().for_each(|(name, value)| spec[section][name] = value.clone());
        spec
    };
    w.apply_cluster("main", spec("prometheus", json!({})));
    s.wait_condition("Ready", "True", "");
    let (uids, oldest) = (PODS.map(|pod| pod_uid(&w, pod)), first_sample(&w.prometheus()));

    let refused = s.try_configure(spec("prometheus", json!({"extraArgs": ["--storage.tsdb.path=/tmp"]}))).unwrap_err();
    assert_contains(refused.fields()[0], "prometheus.extraArgs[0]");
    let as_root = with_containers(json!([{"name": "prometheus", "securityContext": {"runAsUser": 0}}]));
    let dry_run = s.cli(&["diff", "-f", &w.file("root.json", spec("prometheus", as_root.clone()))]);
    assert_contains(format!("{}{}", dry_run.stdout, dry_run.stderr), "violates PodSecurity");

    let claim = json!({"name": "mine", "persistentVolumeClaim": {"claimName": "typo"}});
    for (section, settings, cause) in [
        ("prometheus", json!({"extraArgs": ["--no-such-flag"]}), "such-flag"),
        ("prometheus", as_root, "violates PodSecurity"),
        ("prometheus", json!({"podTemplate": {"spec": {"nodeSelector": {"no": "node"}}}}), "node affinity/selector"),
        ("prometheus", json!({"podTemplate": {"spec": {"volumes": [claim]}}}), "typo"),
        ("alerting", json!({"extraArgs": ["--log.level=loud"]}), "loud"),
        ("alerting", json!({"secrets": ["absent"]}), "absent"),
    ] {
        w.apply_cluster("main", spec(section, settings));
        eventually(cause, || {
            let stalled = s.wait_condition("Stalled", "True", "");
            stalled["message"].text().contains(cause).then_some(()).ok_or(stalled)
        });
        assert_eq!(PODS.map(|pod| pod_uid(&w, pod)), uids, "{cause}");
    }

    // A flag that works replaces ours, and reaches the real pod once there is room to try it.
    w.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: {pods: 2}}}");
    w.wait("resourcequota", "tight", |quota| quota["status"]["used"].is_object());
    w.apply_cluster("main", spec("prometheus", json!({"extraArgs": ["--storage.tsdb.retention.size=1GB"]})));
    assert_contains(s.wait_condition("Stalled", "True", "TrialFailed"), "Raise the quota");
    w.delete("resourcequota", "tight");
    s.wait_installed();
    assert_eq!(eventually("the flags", || w.prometheus().api("status/flags"))["storage.tsdb.retention.size"], "1GiB");
    assert_eq!((first_sample(&w.prometheus()), pod_uid(&w, PODS[1])), (oldest, uids[1].clone()));
    wait_no_trial(&w);
    assert_settles(&s, 5);
}

fn a_template_adds_merges_and_removes() {
    let w = World::new();
    let s = w.serve();
    w.secret("keys", json!({"token": "open sesame"}));
    let helper = shell_pod("helper", "")["spec"]["containers"][0].take();
    let helper_name = helper.get("name").unwrap().clone();
    let mut settings =
        with_containers(json!([{"name": "prometheus", "env": [{"name": "TZ", "value": "UTC"}]}, helper]));
    settings["podTemplate"]["metadata"] = json!({"annotations": {"mesh": "off"}});
    settings["podTemplate"]["spec"]["securityContext"] =
        json!({"runAsGroup": null, "fsGroupChangePolicy": {"$patch": "delete"}});
    settings["secrets"] = json!(["keys"]);
    settings["serviceAccountAnnotations"] = json!({"cloud.example.test/role": "reader"});
    s.install(quiet(&w, json!({"prometheus": settings})));

    let pod = w.get("pod", PODS[0]);
    let containers = Vec::from_iter(pod["spec"]["containers"].items().iter().map(|container| &container["name"]));
    assert_eq!(containers, [&json!("prometheus"), &helper_name]);
    assert_eq!(pod["metadata"]["annotations"]["mesh"], "off");
    assert!(
        pod["spec"]["securityContext"]["runAsGroup"].is_null() && pod["spec"]["securityContext"]["fsGroup"].is_u64()
    );
    assert_lacks(&pod["spec"]["securityContext"], "fsGroupChangePolicy");
    let seen = w.exec(PODS[0], &["sh", "-c", "echo $TZ $(cat /etc/prometheus/secrets/keys/token)"]).success();
    assert_eq!(seen.trim(), "UTC open sesame");
    assert_eq!(
        w.get("serviceaccount", "main-prometheus")["metadata"]["annotations"]["cloud.example.test/role"],
        "reader"
    );

    // A null outlasts an edit of another field, and the CLI can write one.
    s.cli(&["configure", "--set", "prometheus.podTemplate.spec.securityContext.fsGroup=null"]).success();
    let stored = &w.get("monitoringcluster", "main")["spec"]["prometheus"]["podTemplate"]["spec"];
    assert_eq!(["runAsGroup", "fsGroup"].map(|field| stored["securityContext"].get(field)), [Some(&Value::Null); 2]);
    w.wait("statefulset", "main-prometheus", |set| {
        set["spec"]["template"]["spec"]["securityContext"]["fsGroup"].is_null()
    });
    wait_no_trial(&w);
}

fn each_thanos_role_has_its_own_settings() {
    let w = World::new();
    let s = w.serve();
    crate::object_storage::start_minio(&w);
    let bucket = json!({
        "bucket": "metrics", "endpoint": "s3:9000", "insecure": true, "bucket_lookup_type": "path",
        "access_key": "root", "secret_key": crate::object_storage::KEY,
    });
    // Thanos would take the key's $(HOME) for a variable.
    let file = json!({"type": "S3", "config": bucket, "prefix": "eu"}).to_string().replace('$', r"\u0024");
    w.secret("objstore", json!({"objstore.yml": file}));
    let spec =
        |thanos: Value| quiet(&w, json!({"storage": {"objstoreSecret": {"name": "objstore"}}, "thanos": thanos}));
    s.install(spec(json!({})));
    s.wait_condition("Ready", "True", "");

    let flag = |role: &str| json!({"extraArgs": [format!("--log.level={role}")]});
    let mut thanos =
        json!({"sidecar": flag("debug"), "query": flag("warn"), "store": flag("error"), "compactor": flag("warn")});
    thanos["store"]["volumeSize"] = json!("1Gi");
    thanos["compactor"]["volumeSize"] = json!("1Gi");
    thanos["compactor"]["retention"] = json!({"raw": "30d", "fiveMinutes": "90d", "oneHour": "1y"});
    s.install(spec(thanos));
    s.wait_condition("Ready", "True", "");
    let only_pod = |name: &str| {
        let pods = || w.list("pod", &format!("app.kubernetes.io/name={name}"));
        eventually(name, || Some(pods()).filter(|pods| pods.len() == 1)).remove(0)["spec"].take()
    };
    assert_contains(&only_pod("prometheus")["containers"][1]["args"], "--log.level=debug");
    assert_contains(only_pod("thanos-query"), "--log.level=warn");
    assert_contains(only_pod("thanos-store"), "persistentVolumeClaim");
    let compactor = only_pod("thanos-compactor");
    assert_contains(&compactor, "persistentVolumeClaim");
    assert_contains(&compactor, "--retention.resolution-5m=90d");
    w.service("main-thanos-query", 10902).wait_for("up");
    assert_lacks(format!("{}{}", w.get("monitoringcluster", "main"), s.log()), "#word");
    wait_no_trial(&w);
}
