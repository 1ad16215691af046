//! A hub and its members: namespaces of one testbed, each with a server of its own.

mod guards;
pub mod hub;
mod intake;
mod link;
mod outage;
mod receive;

use self::guards::{bad_requests_are_refused_and_shown, keys_and_the_gate_are_checked_on_each_request};
use self::hub::{Hub, bucket, join, on_volume, own_series};
use self::link::Link;
use self::outage::{a_bucket_hub_misses_no_sample, a_hub_misses_no_sample, ten_minutes_lose_no_sample};
use self::receive::{ingesters_are_lost_and_resized, the_objects_of_receive_are_accepted};
use crate::chart::release::{CHART, helm};
use crate::fixtures::*;
use crate::support::*;

tests! {
    two_members_share_a_hub,
    two_members_share_a_bucket_hub: thanos,
    a_hub_misses_no_sample,
    a_bucket_hub_misses_no_sample: thanos,
    ten_minutes_lose_no_sample: slow,
    bad_requests_are_refused_and_shown,
    keys_and_the_gate_are_checked_on_each_request,
    the_objects_of_receive_are_accepted,
    ingesters_are_lost_and_resized: thanos,
    the_intakes_values_are_checked: offline,
}

fn two_members_share_a_hub() {
    two_members(on_volume);
}

fn two_members_share_a_bucket_hub() {
    two_members(bucket);
}

fn two_members(spec: fn(&World) -> Value) {
    let (w, east, west) = (World::new(), World::new(), World::new());
    let (of_east, of_west) = (east.serve(), west.serve());
    of_east.configure(quiet(&east, json!({"mode": "HighlyAvailable"})));
    of_west.configure(quiet(&west, json!({})));
    east.target("shop", "orders{cluster=\"own\"} 3");
    east.apply(service_monitor("shop", "shop", json!({"port": "metrics"})));
    let hub = Hub::install(&w, spec(&w));

    let token = a_lost_reply_is_made_up_for(&hub, &east, &of_east);
    an_invitation_works_once_and_not_for_ever(&hub, &west, &of_west, &token);
    let proxy = Link::proxy();
    let for_west = hub.invite("west");
    join(&west, &of_west, &for_west, &["--managed", "--proxy-url", &format!("http://{}", proxy.address)]).success();
    assert!(proxy.connections() >= 3, "the join, a sync and a write");

    one_query_and_one_rule_cover_both(&hub);
    hub.assert_a_viewer_only_reads("east");
    the_hub_filters_and_suspends(&hub, &of_east);
    the_hub_deploys_and_withdraws(&hub, &east, &west, &of_west);
    a_member_leaves_and_comes_back(&hub, &east, &of_east, &for_west);
    the_gate_closes_with_the_hub(&hub, &east, &of_east);

    hub.cli(&["members", "revoke", "west"]).success();
    assert_contains(&of_west.wait_condition("UpstreamReady", "False", "Revoked")["message"], "new invitation");
    hub.wait_member("west", "Revoked");
    hub.cli(&["members", "remove", "west"]).success();
    assert_contains(hub.cli(&["members", "west"]).failure(), "has no member west");

    let key = |member: &World| decoded(&member.get("secret", "main-upstream"), "key");
    let secrets = [hub::secret_of(&token), hub::secret_of(&for_west), key(&east), key(&west)];
    let stored = [&w, &east, &west].map(|world| {
        json!(["event", "monitoringcluster", "fleetmember", "controllerrevision"].map(|kind| world.list(kind, "")))
    });
    let shown = [hub.log(), of_east.log(), of_west.log(), json!(stored).to_string(), of_east.cli(&["get"]).success()];
    for secret in secrets.iter().map(|secret| &secret[secret.len() - 40..]).chain([&token[token.len() - 60..]]) {
        assert_lacks(shown.concat(), secret);
    }
    hub.assert_nothing_was_forbidden();
}

fn a_lost_reply_is_made_up_for(hub: &Hub, east: &World, server: &Server) -> String {
    let token = hub.invite("east");
    assert_contains(hub.wait_member("east", "Invited")["cause"].text(), "not joined yet");
    hub.link.lose_replies();
    server.cli(&["join", "--token-file", &east.file("token", &token)]).success();
    let keys = || hub.w.get("fleetmember", "east")["spec"]["identity"]["keys"].take();
    let recorded = eventually("the hub to spend the invitation", || non_empty(keys().items().to_vec()));
    assert_eq!(decoded(&east.get("secret", "main-upstream"), "key"), "");
    hub.link.cut();
    server.restart();
    hub.link.mend();
    join(east, server, &token, &[]).success();
    assert_eq!(keys(), json!(recorded));
    token
}

fn an_invitation_works_once_and_not_for_ever(hub: &Hub, west: &World, server: &Server, used: &str) {
    let expired = hub.cli(&["members", "invite", "west", "--ttl", "1s"]).success();
    assert_contains(join(west, server, used, &[]).failure(), "the invitation has been used");
    eventually("the expiry", || hub.wait_member("west", "Invited")["cause"].text().contains("expired"));
    assert_contains(join(west, server, &expired, &[]).failure(), "the invitation expired");
    assert_contains(join(west, server, &used[..200], &[]).failure(), "is cut short");
    server.wait_installed();
}

fn one_query_and_one_rule_cover_both(hub: &Hub) {
    let mut rule = recording("members", r#"count(group by (cluster) (up{cluster!=""}))"#);
    rule["metadata"]["labels"] = json!({"narthex.dev/fleet": "true"});
    hub.w.apply(rule);
    hub.w.apply(recording("local", "vector(1)"));
    eventually_eq("the fleet rule", Ok(2.0), || hub.query().value("members"));
    assert_contains(hub.cli(&["explain", &format!("PrometheusRule/{}/local", hub.w.ns)]).stdout, "narthex.dev/fleet");
    // Both replicas scrape it.
    let orders = r#"sum(orders{cluster="east", exported_cluster="own"})"#;
    eventually_eq("a member with two replicas", Ok(3.0), || hub.query().value(orders));
    consistently("it to count once", 5, || hub.query().value(orders) == Ok(3.0));
    let table = hub.cli(&["members"]).success();
    assert!(table.lines().skip(1).all(|line| line.contains(" Sending ") && !line.contains(" 0 samples/s")), "{table}");
    eventually("the counts", || hub.cli(&["status"]).success().contains("2 of 2 sending"));
    let own_jobs = hub.query().query(r#"group by (job) (up{cluster=""})"#).unwrap();
    assert_contains(json!(own_jobs), "narthex-intake");
    assert_lacks(json!(own_jobs), "kubelet");

    let boards = hub.w.get("configmap", "main-grafana-own-dashboards");
    let board: Value = serde_json::from_str(boards["data"]["narthex-fleet.json"].text()).unwrap();
    for query in board["panels"].items().iter().map(|panel| panel["targets"][0]["expr"].text()) {
        let query = query.replace("$cluster", ".*").replace("$__rate_interval", "1m");
        let is_absent = ["kubelet", "ALERTS", "refusals"].iter().any(|source| query.contains(source));
        eventually(&query, || hub.query().query(&query).is_ok_and(|series| is_absent || !series.is_empty()));
    }
}

fn the_hub_filters_and_suspends(hub: &Hub, server: &Server) {
    assert_contains(hub.cli(&["members", "set", "east", "--drop", "("]).failure(), "settings.drop[0]");
    assert_contains(hub.cli(&["members", "set", "east", "--drop", "x|orders", "--dry-run"]).success(), "Would change");
    assert_eq!(hub.w.get("fleetmember", "east")["spec"]["settings"], Value::Null);
    hub.cli(&["members", "set", "east", "--drop", "x|orders"]).success();
    hub.query().wait_for(
        r#"count(up{cluster="east"} and time() - timestamp(up) < 5) unless on () (time() - timestamp(orders) < 10)"#,
    );

    hub.cli(&["members", "suspend", "east"]).success();
    server.wait_condition("UpstreamReady", "False", "MemberSuspended");
    hub.wait_member("east", "Suspended");
    hub.cli(&["members", "resume", "east"]).success();
    server.wait_condition("UpstreamReady", "True", "");
}

fn the_hub_deploys_and_withdraws(hub: &Hub, east: &World, west: &World, server: &Server) {
    let warned = hub.cli(&["members", "set", "east", "--monitoring", "false"]).success();
    assert_contains(warned, "it has not joined with --managed");
    hub.cli(&["configure", "--set", "hub.memberDefaults.alerting=true"]).success();
    west.wait_ready("main-alertmanager-0");
    hub.cli(&["members", "set", "west", "--monitoring", "false", "--alerting", "false"]).success();
    assert_contains(hub.wait_member("west", "Withdrawn")["cause"].text(), "settings.monitoring");
    eventually("only what is stored to remain", || {
        let mut rest = inventory(west);
        rest.retain(|name| {
            !["controllerrevision/", "persistentvolumeclaim/", "secret/"].iter().any(|it| name.starts_with(it))
        });
        if rest.is_empty() { Ok(()) } else { Err(rest.join(" ")) }
    });
    eventually("the member's own gate", || server.grpc("CheckNode", json!({})).is_err());
    assert_eq!(names(&east.list("statefulset", "")), ["main-prometheus"]);

    hub.cli(&["members", "set", "west", "--unset", "settings.monitoring"]).success();
    server.wait_installed();
    hub.wait_member("west", "Sending");
    assert!(inventory(west).iter().any(|name| name.starts_with("clusterrolebinding/")));
}

fn sends(member: &World) -> bool {
    eventually("the config", || member.pod("main-prometheus-0", 9090).api("status/config"))["yaml"]
        .text()
        .contains("remote_write")
}

fn a_member_leaves_and_comes_back(hub: &Hub, east: &World, server: &Server, used_by_another: &str) {
    assert_contains(server.cli(&["diff", "--retention", "3d"]).success(), "would never be sent");
    assert_contains(server.cli(&["leave", "--wait"]).success(), "narthex members remove");
    assert!(!sends(east));
    assert_eq!(*east.get("monitoringcluster", "main").condition("UpstreamReady"), Value::Null);
    let joined = east.get("monitoringcluster", "main")["metadata"]["generation"].as_i64().unwrap() - 1;
    assert_contains(join(east, server, used_by_another, &[]).failure(), "has been used");
    server.wait_installed();
    assert!(!sends(east), "a join that fails doesn't bring back the hub that was left");
    server.cli(&["rollback", &joined.to_string(), "--wait"]).success();
    hub.query().wait_for(&format!("time() - timestamp({}) < 4", own_series("east")));
}

fn the_gate_closes_with_the_hub(hub: &Hub, east: &World, server: &Server) {
    let (pod, spec) = (pod_uid(east, "main-prometheus-0"), hub.w.get("monitoringcluster", "main")["spec"].take());
    hub.cli(&["uninstall", "--wait"]).success();
    assert_contains(&server.wait_condition("UpstreamReady", "False", "Withdrawn")["message"], "is not installed");
    assert_contains(hub.wait_member("east", "Withdrawn")["cause"].text(), "is not installed");
    eventually("the remote write to go", || !sends(east));
    server.wait_installed();
    hub.w.apply_cluster("main", spec);
    eventually("the remote write to come back", || sends(east));
    assert_eq!(pod_uid(east, "main-prometheus-0"), pod);
}

fn the_intakes_values_are_checked() {
    let render = |values: &str| helm(&["template", "n", CHART, "--kube-version", "1.29.0", "--set", values]);
    for (values, fault) in [
        ("intake.hub=fleet", "intake.enabled=true"),
        ("intake.enabled=true,intake.url=http://hub.test", "url"),
        ("intake.enabled=true,intake.syncInterval=5m", "syncInterval"),
        ("intake.enabled=true,intake.tls.public=true,intake.tls.ca=PEM", "keep one"),
    ] {
        assert_contains(render(values).failure(), fault);
    }
    // As after `helm upgrade --reuse-values` from a chart that had no intake.
    assert_lacks(render("intake=null").success(), "intake");
    let reused = render("intake.enabled=true,intake.service=null,intake.tls=null,intake.syncInterval=null");
    assert_contains(reused.success(), "--intake-url=https://n-intake.default.svc:11443");
    let by_default = render("intake.enabled=true").success();
    assert_contains(&by_default, "--intake-url=https://n-intake.default.svc:11443");
    let own = render("intake.enabled=true,intake.tls.secretName=own,intake.tls.public=true").success();
    for part in ["n-intake-tls", "--ca=", "--intake-ca="] {
        assert_contains(&by_default, part);
        assert_lacks(&own, part);
    }
}
