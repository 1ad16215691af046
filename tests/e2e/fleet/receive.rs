//! A hub on a bucket.

use super::hub::{Hub, bucket, join, own_series};
use super::outage::{assert_caught_up, now};
use crate::fixtures::*;
use crate::support::*;

const INGESTERS: &str = "app.kubernetes.io/name=thanos-ingester";

fn ring(w: &World) -> String {
    let ingesters = &w.get("statefulset", "main-thanos-ingester")["spec"]["replicas"];
    let flags = w.get("deployment", "main-thanos-router")["spec"]["template"].to_string();
    format!("{} of {ingesters}", flags.matches("main-thanos-ingester-pods").count())
}

pub fn the_objects_of_receive_are_accepted() {
    let w = World::new();
    let s = w.serve();
    let nowhere = json!({"nodeSelector": {"no": "node"}});
    let spec = json!({"mode": "HighlyAvailable", "storage": s3("key"), "prometheus": nowhere, "thanos": nowhere});
    s.configure(spec);
    s.configure(json!({"hub": {"enabled": true}}));
    // Each pod exists, so each meets the restricted Pod Security level.
    for (role, pods) in [("ingester", 3), ("router", 2), ("ruler", 2)] {
        eventually_eq(role, pods, || w.list("pod", &format!("app.kubernetes.io/name=thanos-{role}")).len());
    }
    let url = format!("http://main-thanos-router.{}.svc:19291/api/v1/receive", w.ns);
    eventually_eq("the store's address", json!(url), || s.status()["writeUrl"].take());
    assert_contains(s.status(), "knows of no intake");
    assert_contains(s.cli(&["members", "invite", "east"]).failure(), "intake.enabled=true");

    s.configure(json!({"hub": {"ingesters": 4}}));
    eventually_eq("the routers to wait for the new ingester", "3 of 4", || ring(&w));
    eventually("the status to say so", || s.status().to_string().contains("going to 4 ingesters"));
    assert_eq!(s.try_configure(json!({"hub": {"ingesters": 2}})).unwrap_err().fields(), ["hub.ingesters"]);
}

/// The pod stays, so that Kubernetes doesn't replace it, and Narthex doesn't either.
fn set_running(w: &World, ordinal: u32, is_running: bool) {
    let image = if is_running { testbed::image("thanos") } else { "testbed.test/absent:1".to_owned() };
    let pod = format!("main-thanos-ingester-{ordinal}");
    kube()
        .kubectl(&["set", "image", "-n", &w.ns, &format!("pod/{pod}"), &format!("thanos-ingester={image}")], "")
        .success();
    w.wait("pod", &pod, |pod| (pod.condition("Ready")["status"] == "True") == is_running);
}

pub fn ingesters_are_lost_and_resized() {
    let (w, east) = (World::new(), World::new());
    let server = east.serve();
    server.configure(quiet(&east, json!({})));
    let mut spec = bucket(&w);
    spec["mode"] = json!("HighlyAvailable");
    let hub = Hub::install(&w, spec);
    join(&east, &server, &hub.invite("east"), &[]).success();
    let from = now();
    let is_live = || hub.query().wait_for(&format!("timestamp({}) > {}", own_series("east"), now()));

    set_running(&w, 0, false);
    is_live();
    set_running(&w, 1, false);
    assert_contains(hub.wait_member("east", "Refused")["cause"].text(), "samples wait on the member");
    (0..2).for_each(|ordinal| set_running(&w, ordinal, true));
    hub.wait_member("east", "Sending");
    assert_caught_up(&hub, "east", &east, from);

    for (size, at_rest) in [("5", "5 of 5"), ("3", "3 of 3")] {
        hub.cli(&["configure", "--set", &format!("hub.ingesters={size}"), "--wait"]).success();
        assert_eq!((ring(&w), w.list("pod", INGESTERS).len().to_string()), (at_rest.to_owned(), size.to_owned()));
        is_live();
    }
    assert_contains(hub.cli(&["status"]).success(), "data-main-thanos-ingester-4");
    // A new pod spares the wait for Store Gateway to find the last uploads.
    w.list("pod", "app.kubernetes.io/name=thanos-store").iter().for_each(|pod| w.delete("pod", pod.name()));
    assert_caught_up(&hub, "east", &east, from);
}
