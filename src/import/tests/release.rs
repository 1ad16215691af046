//! The Helm release in tests/import/release.yaml.

use serde_json::{Value, json};

use super::{Outcome, imported};
use crate::model::object::{items, text};
use crate::syntax::yaml;

fn release() -> Outcome {
    let documents = yaml::documents(include_bytes!("../../../tests/import/release.yaml")).unwrap();
    let unpacked = |document: Value| match document["items"].as_array().cloned() {
        None => vec![document],
        Some(mut objects) => {
            for object in objects.iter_mut().filter(|object| object["kind"].is_null()) {
                (object["kind"], object["apiVersion"]) = (json!("ServiceMonitor"), document["apiVersion"].clone());
            }
            objects
        }
    };
    imported(documents.into_iter().flat_map(unpacked).collect())
}

#[test]
fn counts_and_spellings_survive_and_defaults_stay_out() {
    let Outcome { spec, .. } = release();
    let prometheus = &spec["prometheus"];
    let fields =
        ["replicas", "shards", "retention", "retentionSize", "scrapeInterval", "evaluationInterval", "version"];
    assert_eq!(json!(fields.map(|field| &prometheus[field])), json!([3, 2, "336h", "40GB", "1m", "30s", "v3.5.3"]));
    assert_eq!(prometheus["externalLabels"], json!({"region": "north", "prometheus": "watch/obs-prometheus"}));
    assert_eq!(prometheus["alertRelabelings"], json!([{"sourceLabels": ["team"], "targetLabel": "owner"}]));
    assert_eq!(prometheus["extraArgs"], Value::Null);
    let ingress = json!({"enabled": true, "className": "inside", "tlsSecret": "alerts-tls"});
    let alerting = json!({
        "enabled": true, "replicas": 2, "configSecret": "alertmanager-obs-alertmanager", "subPath": "alertmanager-db",
        "externalUrl": "https://alerts.example.test", "ingress": ingress, "defaultAlerts": {"enabled": false},
        "alertmanagers": [{"name": "central", "namespace": "paging", "port": "web"}],
        "alertmanagerConfigs": {"skipDefaultReceiver": true},
    });
    assert_eq!((&spec["alerting"], &spec["mode"]), (&alerting, &json!("HighlyAvailable")));
}

#[test]
fn the_pod_keeps_its_sidecar_its_user_and_its_spread() {
    let outcome = release();
    let pod = &outcome.spec["prometheus"]["podTemplate"]["spec"];
    let backup = json!({
        "name": "backup", "image": "registry.example.test/backup:1", "args": ["--every=1h"],
        "volumeMounts": [{"name": "data", "mountPath": "/source"}],
    });
    assert_eq!(
        (&pod["containers"], &pod["securityContext"]),
        (&json!([backup]), &json!({"runAsUser": 1000, "fsGroup": 2000}))
    );
    let term = &pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0];
    let ours = json!({"app.kubernetes.io/name": "prometheus", "app.kubernetes.io/instance": "main"});
    assert_eq!(term["labelSelector"]["matchLabels"], ours);
    outcome.assert_says(&["not carried", "volumeMounts[config-out]"]);
}

#[test]
fn no_secret_is_printed_and_each_that_is_left_out_is_named() {
    let outcome = release();
    assert!(!format!("{}{}{}", outcome.spec, json!(outcome.copies), outcome.report).contains("hunter2"));
    for place in ["remoteWrite[0].bearerToken", "containers[0].args[1]", "client_secret", "containers[0].env[0]"] {
        outcome.assert_says(&["not carried", place, "credential"]);
    }
}

#[test]
fn an_ingress_through_a_sidecar_is_not_turned_into_one_without_it() {
    let outcome = release();
    assert_eq!(outcome.spec["prometheus"]["ingress"], Value::Null);
    outcome.assert_says(&["not carried", "Ingress watch/obs-guarded", "sidecar"]);
}

#[test]
fn the_content_is_copied_once_and_its_jobs_match() {
    let outcome = release();
    let names = Vec::from_iter(outcome.copies.iter().map(|copy| text(&copy["metadata"]["name"])));
    assert_eq!(names, ["main-obs-apiserver", "main-obs-proxies", "main-obs-rules", "main-obs-board"]);
    let [_, pods, rules, board] = &outcome.copies[..] else { panic!() };
    assert_eq!(rules["metadata"]["labels"], json!({"team": "platform", "narthex.dev/imported": "main"}));
    let corrected = r#"prometheus_config_last_reload_successful{job="prometheus"} == 0"#;
    assert_eq!(rules["spec"]["groups"][0]["rules"], json!([{"alert": "ReloadFailed", "expr": corrected}]));
    assert!(text(&board["data"]["board.json"]).contains(r#"up{job=\"prometheus\"}"#));
    assert_eq!(pods["spec"]["podMetricsEndpoints"][0]["relabelings"][0]["replacement"], "watch/obs-proxies");

    let monitors = &outcome.spec["monitors"];
    assert_eq!(items(&monitors["excluded"]).len(), 6);
    assert!(!monitors["excluded"].to_string().contains("tills"));
    assert_eq!(monitors["fileAccessNamespaces"], json!(["shop"]));
    assert_eq!(monitors["enforced"]["exemptions"][0]["name"], "main-obs-rules");
    let scrape = json!({
        "apiServer": false, "cadvisor": false, "probes": true,
        "etcd": {"enabled": true, "endpoints": ["192.0.2.1"], "port": 2379},
        "metricRelabelings": {"probes": [{"action": "labeldrop", "regex": "pod_uid"}]},
    });
    assert_eq!(outcome.spec["prometheus"]["scrape"], scrape);
}

#[test]
fn each_kind_keeps_its_selectors_and_the_copies_are_selected() {
    let Outcome { spec, .. } = release();
    let labelled = |key: &str, value: &str| json!({"matchLabels": {key: value}});
    assert_eq!(
        spec["monitors"]["selectors"],
        json!([labelled("release", "obs"), labelled("narthex.dev/imported", "main")])
    );
    let at_home = json!([{"namespaceSelector": labelled("kubernetes.io/metadata.name", "watch")}]);
    let kinds = json!({"PrometheusRule": at_home, "Probe": [], "ScrapeConfig": [], "AlertmanagerConfig": []});
    assert_eq!(spec["monitors"]["kinds"], kinds);
}

#[test]
fn the_exporter_and_grafana_keep_their_settings() {
    let Outcome { spec, .. } = release();
    let node_exporter = json!({
        "enabled": true, "version": "v1.9.0", "port": 9110, "collectors": {"disabled": ["hwmon"]},
        "extraArgs": ["--collector.textfile.directory=/host/var/lib/text"],
    });
    assert_eq!(spec["nodeExporter"], node_exporter);
    let pod = &spec["grafana"]["podTemplate"]["spec"];
    assert_eq!(pod["volumes"], json!([{"name": "imported-config", "emptyDir": {}}]));
    let mounts = json!([{"name": "data", "mountPath": "/to"}, {"name": "imported-config", "mountPath": "/from"}]);
    assert_eq!(pod["initContainers"][0]["volumeMounts"], mounts);
    assert_eq!(spec["grafana"]["plugins"], json!(["clock@2.1.0"]));
    assert_eq!(spec["grafana"]["settings"], json!({"auth.github": {"enabled": true}}));
}

#[test]
fn the_data_is_kept_and_the_steps_guard_it() {
    let outcome = release();
    let (claims, storage) = (&outcome.spec["takeover"]["claims"], &outcome.spec["storage"]);
    assert_eq!(claims.as_object().unwrap().len(), 6 + 2 + 1);
    assert_eq!(claims["prometheus-shard-1-2"], "tsdb-prometheus-obs-prometheus-shard-1-2");
    assert_eq!(claims["alertmanager-1"], "alertmanager-obs-alertmanager-db-alertmanager-obs-alertmanager-1");
    let bucket = json!({"name": "obs-bucket", "key": "bucket.yaml"});
    assert_eq!(
        *storage,
        json!({"objstoreSecret": bucket, "storageClass": "fast", "subPath": "prometheus-db", "volumeSize": "50Gi"})
    );
    assert_eq!(outcome.spec["thanos"]["compactor"], json!({"enabled": false, "retention": {"raw": "90d"}}));
    outcome.assert_says(&["Two Compactors", "StatefulSet watch/compactor"]);
    outcome.assert_says(&["patch prometheus/obs-prometheus", r#""whenScaled":"Retain""#, r#""replicas":0"#]);
    outcome.assert_says(&["patch prometheus/obs-prometheus", "ruleSelector", "narthex.dev/imported"]);
    outcome.assert_says(&["umask", "secret/alertmanager-obs-alertmanager"]);
    outcome.assert_says(&["narthex compare", ":19090/prometheus", ":19091/prometheus"]);
    outcome.assert_says(&["helm uninstall obs -n watch"]);
}
