//! Many teams on one cluster: their own routes, and the limits that keep them apart.

use crate::alerting::{notified, routes};
use crate::fixtures::*;
use crate::isolation::wait_counts;
use crate::support::*;

tests! {
    two_teams_get_only_their_own_alerts_and_neither_reads_or_poses_as_the_other,
    a_bad_alertmanager_config_harms_no_other_and_the_last_good_one_outlives_a_restart,
    a_class_lends_its_credentials_and_explain_names_the_limit_that_is_hit,
}

const ALERTMANAGER: &str = "main-alertmanager-0";

/// An AlertmanagerConfig that sends each alert at once to one webhook.
pub fn team_route(name: &str, webhook: Value) -> Value {
    let route = json!({"receiver": "hook", "groupBy": ["..."], "groupWait": "1s"});
    let spec = json!({"route": route, "receivers": [{"name": "hook", "webhookConfigs": [webhook]}]});
    monitor("AlertmanagerConfig", name, spec)
}

/// Raises an alert of a namespace, and returns the path at which it arrives.
#[track_caller]
fn arrives_at(w: &World, receiver: &Receiver, namespace: &str, name: &str) -> String {
    let body = json!([{"labels": {"alertname": name, "namespace": namespace}}]).to_string();
    let post =
        || w.pod(ALERTMANAGER, 9093).request("POST", "/api/v2/alerts", &[("Content-Type", "application/json")], &body);
    eventually("Alertmanager", || post()?.into_result());
    eventually(name, || non_empty(notified(receiver, name))).remove(0).0
}

#[track_caller]
fn wait_loaded(s: &Server, namespace: &str, name: &str) {
    explained(s, &format!("AlertmanagerConfig/{namespace}/{name}"), "every ready replica has loaded it");
}

fn two_teams_get_only_their_own_alerts_and_neither_reads_or_poses_as_the_other() {
    let (w, receiver) = (World::new(), Receiver::start());
    let (s, shop, bank) = (w.serve(), w.namespace("shop"), w.namespace("bank"));
    w.target_in(&bank, "vault", "balance 42");
    w.target_in(&shop, "till", &format!("balance{{namespace=\"{bank}\"}} 7"));
    let posing = json!([{"targetLabel": "namespace", "replacement": bank}]);
    let endpoint = json!({"port": "metrics", "honorLabels": true, "relabelings": posing, "metricRelabelings": posing});
    let everywhere = json!({"selector": {}, "namespaceSelector": {"any": true}, "endpoints": [endpoint]});
    kube().apply(&shop, monitor("ServiceMonitor", "greedy", everywhere));
    kube().apply(&bank, service_monitor("vault", "vault", json!({"port": "metrics"})));
    let rules = |rules: Value| monitor("PrometheusRule", "rules", json!({"groups": [{"name": "a", "rules": rules}]}));
    let peek = json!({"seen": "{{ query \"sum(balance)\" | first | value }}"});
    kube().apply(
        &shop,
        rules(json!([
            {"alert": "Shop", "expr": "sum(balance)", "labels": {"namespace": bank}, "annotations": peek},
            {"alert": "Stolen", "expr": format!("balance{{namespace=\"{bank}\"}} or balance == 42")},
            {"record": "forged", "expr": format!("label_replace(vector(1), 'namespace', '{bank}', '', '')")},
        ])),
    );
    kube().apply(&bank, rules(json!([{"alert": "Bank", "expr": "sum(balance) == 42"}])));
    let mut curious = team_route("routes", json!({"url": receiver.url("/shop")}));
    curious["spec"]["route"]["matchers"] = json!([{"name": "namespace", "value": ".*", "matchType": "=~"}]);
    curious["spec"]["inhibitRules"] = json!([{"targetMatch": [{"name": "alertname", "value": "Bank"}]}]);
    kube().apply(&shop, curious);
    kube().apply(&bank, team_route("routes", json!({"url": receiver.url("/bank")})));
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/platform")}));
    let enforced = json!({"namespaceLabel": "namespace", "ignoreNamespaceSelectors": true});
    let alerting = json!({"enabled": true, "configSecret": "routes", "defaultAlerts": {"enabled": false}});
    s.install(quiet(&w, json!({"monitors": {"enforced": enforced}, "alerting": alerting})));
    wait_counts(&w, 6, 0, 0);

    let paths = |name| {
        let mut paths = Vec::from_iter(notified(&receiver, name).into_iter().map(|(path, _)| path));
        paths.sort();
        paths
    };
    eventually_eq("the shop's alert", ["/platform", "/shop"], || paths("Shop"));
    eventually_eq("the bank's alert", ["/bank", "/platform"], || paths("Bank"));
    let of_shop = receiver.requests().into_iter().find(|request| request.path == "/shop").unwrap().json();
    assert_eq!([&of_shop["commonLabels"]["namespace"], &of_shop["commonAnnotations"]["seen"]], [&*shop, "7"]);
    let prometheus = w.prometheus();
    assert_eq!(prometheus.wait_for("forged")[0]["metric"]["namespace"], shop);
    assert_eq!(
        prometheus.value(&format!(r#"count({{namespace="{bank}", job!="vault", __name__!~"ALERTS.*"}}) or vector(0)"#)),
        Ok(0.0)
    );
    assert_eq!(prometheus.value(&format!(r#"sum(balance{{namespace="{shop}"}})"#)), Ok(7.0));
    consistently("no other notification", 5, || {
        (receiver.requests().len() == 4).then_some(()).ok_or(paths("Stolen").join(" "))
    });

    let told = s.cli(&["explain", "--alert", "alertname=Bank", &format!("namespace={bank}"), "-o", "json"]).json();
    let told = Vec::from_iter(told["notifications"].items().iter().map(|it| it["receiver"].text().to_owned()));
    assert_eq!(told, [format!("{bank}/routes/hook"), "hook".into()]);
    assert_contains(s.cli(&["monitors", "--in", &shop]).success(), &format!("only namespace {shop} is searched"));
    assert_settles(&s, 5);
}

fn a_bad_alertmanager_config_harms_no_other_and_the_last_good_one_outlives_a_restart() {
    let (w, receiver) = (World::new(), Receiver::start());
    let (s, shop, bank) = (w.serve(), w.namespace("shop"), w.namespace("bank"));
    let store_url = |path: &str| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hook"}, "stringData": {"url": receiver.url(path) + "\n"}});
        kube().apply(&shop, secret);
    };
    let url = json!({"name": "hook", "key": "url"});
    store_url("/hunter2-first");
    let mut newer = team_route("routes", json!({"urlSecret": url}));
    newer["apiVersion"] = json!("monitoring.coreos.com/v1beta1");
    kube().apply(&shop, &newer);
    kube().apply(&bank, team_route("routes", json!({"urlSecret": url})));
    s.install(quiet(&w, json!({"alerting": {"enabled": true}})));
    wait_counts(&w, 1, 0, 1);
    wait_loaded(&s, &shop, "routes");
    assert_eq!(arrives_at(&w, &receiver, &shop, "First"), "/hunter2-first");
    explained(&s, &format!("amcfg/{bank}/routes"), &format!("Secret {bank}/hook does not exist"));
    eventually("an event", || kube().events(&bank, "routes").iter().any(|event| event["reason"] == "Rejected"));
    let ready = s.wait_condition("Ready", "True", "");

    // Only Alertmanager itself knows that this takes another URL.
    newer["spec"]["receivers"][0]["slackConfigs"] = json!([{"apiURL": url, "updateMessage": true}]);
    s.signal("STOP");
    kube().apply(&shop, &newer);
    kube().apply(&bank, team_route("routes", json!({"url": receiver.url("/bank")})));
    s.signal("CONT");
    wait_counts(&w, 1, 1, 0);
    wait_loaded(&s, &bank, "routes");
    assert_eq!(arrives_at(&w, &receiver, &bank, "Second"), "/bank");
    explained(&s, &format!("amcfg/{shop}/routes"), "Alertmanager refused it: updating Slack messages");
    assert_eq!(s.wait_condition("Ready", "True", "")["lastTransitionTime"], ready["lastTransitionTime"]);

    // Neither a new Narthex nor a new pod tries the refused version again, and the last good one follows its Secret.
    assert_settles(&s, 0);
    let mounted = || w.get("secret", "main-alertmanager-mounted")["metadata"]["resourceVersion"].clone();
    let (before, deleted) = (mounted(), pod_uid(&w, ALERTMANAGER));
    s.restart();
    w.delete("pod", ALERTMANAGER);
    w.wait("pod", ALERTMANAGER, |pod| pod["metadata"]["uid"] != deleted);
    wait_loaded(&s, &bank, "routes");
    assert_eq!((arrives_at(&w, &receiver, &shop, "Third"), mounted()), ("/hunter2-first".into(), before));
    store_url("/hunter2-second");
    w.wait("secret", "main-alertmanager-last-good", |kept| decoded(kept, "alertmanager.yaml").contains("-second"));
    assert_eq!(arrives_at(&w, &receiver, &shop, "Fourth"), "/hunter2-second");
    wait_counts(&w, 1, 1, 0);
    let said = [
        s.log(),
        s.cli(&["monitors"]).stdout,
        s.status().to_string(),
        json!(kube().events(&shop, "routes")).to_string(),
    ];
    said.iter().for_each(|text| assert_lacks(text, "hunter2"));

    // A namespace's labels alone take its routes out and bring them back.
    for (world, is_selected) in [("other", false), (&*w.ns, true)] {
        assert_settles(&s, 0);
        kube().patch("namespace", "", &bank, json!({"metadata": {"labels": {WORLD_LABEL: world}}}));
        w.wait("secret", "main-alertmanager-last-good", |kept| {
            decoded(kept, "alertmanager.yaml").contains(&bank) == is_selected
        });
    }

    // A typo in the cluster's spec stops no team.
    w.patch("monitoringcluster", "main", json!({"spec": {"monitors": {"enforced": {"namespaceLabel": "job"}}}}));
    s.wait_condition("Stalled", "True", "InvalidSpec");
    kube().apply(&bank, team_route("routes", json!({"url": receiver.url("/bank-again")})));
    w.wait("secret", "main-alertmanager-last-good", |kept| decoded(kept, "alertmanager.yaml").contains("-again"));
    w.patch("monitoringcluster", "main", json!({"spec": {"monitors": {"enforced": null}}}));

    let off = ["--set", "alerting.alertmanagerConfigs.enabled=false"];
    assert_contains(
        s.cli(&[&["diff"], &off[..]].concat()).stdout,
        &format!("{bank}/routes would no longer be selected"),
    );
    s.cli(&[&["configure"], &off[..]].concat()).success();
    w.wait("secret", "main-alertmanager-last-good", |kept| !decoded(kept, "alertmanager.yaml").contains("hook"));
    wait_counts(&w, 0, 0, 0);
    explained(&s, &format!("amcfg/{bank}/routes"), "Set alerting.alertmanagerConfigs.enabled to true");
    assert_contains(s.cli(&["explain", "--alert", &format!("namespace={bank}")]).stdout, "nobody");
}

fn a_class_lends_its_credentials_and_explain_names_the_limit_that_is_hit() {
    let w = World::new();
    let (s, shop) = (w.serve(), w.namespace("shop"));
    let target = Receiver::answering(|request| match request.headers.get("authorization").map(String::as_str) {
        Some("Bearer hunter2") => (200, "a 1\nb 2\nc 3\n".into()),
        _ => (401, String::new()),
    });
    let class = json!({"name": "signed", "authorization": {"credentials": {"name": "platform", "key": "token"}}});
    for name in ["limited", "exempt"] {
        kube().apply(
            &shop,
            static_job(
                name,
                target.address,
                json!({"scrapeClass": "signed", "sampleLimit": 100, "metricsPath": format!("/{name}")}),
            ),
        );
    }
    let enforced = json!({"sampleLimit": 2, "exemptions": [{"namespace": shop, "name": "exempt"}]});
    s.install(quiet(&w, json!({"monitors": {"scrapeClasses": [class], "enforced": enforced}})));
    assert_contains(
        s.wait_condition("ConnectionsReady", "False", "Rejected"),
        "monitors.scrapeClasses[0].authorization",
    );
    assert_lacks(explained(&s, &format!("ScrapeConfig/{shop}/exempt"), "has a fault"), "platform");

    w.secret("platform", json!({"token": "hunter2"}));
    explained(&s, &format!("ScrapeConfig/{shop}/exempt"), "1 of 1 targets are up");
    let limited = explained(&s, &format!("ScrapeConfig/{shop}/limited"), "monitors.enforced.sampleLimit is 2");
    assert_contains(limited, "spec.sampleLimit: is lowered to 2");
    w.prometheus().wait_for(r#"up{job="prometheus"} == 1"#);
}
