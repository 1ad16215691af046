//! What the intake refuses.

use std::sync::atomic::Ordering;

use super::intake::{Intake, Wire, compressed, field, series};
use crate::support::*;

pub fn bad_requests_are_refused_and_shown() {
    let w = World::new();
    let intake = Intake::start(&w);
    let (mut east, mut west) = (intake.member("east"), intake.member("west"));
    assert_contains(intake.wait_member("east", "Invited")["cause"].text(), "first samples");

    let good = series(&["east"]);
    let forged = "THANOS-TENANT: west\r\nTHANOS-REPLICA: 1\r\n";
    assert_eq!(east.request("POST /api/v1/write?tenant=west", forged, &good).0, 204);
    let [passed_on] = &intake.store.requests()[..] else { panic!("{:?}", intake.store.requests()) };
    assert_eq!(
        (&*passed_on.path, &*passed_on.headers["thanos-tenant"], &passed_on.body),
        ("/api/v1/receive", "east", &good)
    );
    assert!(!passed_on.headers.contains_key("authorization") && !passed_on.headers.contains_key("thanos-replica"));
    intake.wait_member("east", "Sending");

    for clusters in [&["west"][..], &["east", ""], &["east", "east west"], &["east east"]] {
        assert_eq!(east.write(&series(clusters)), "403 WrongLabel", "{clusters:?}");
    }
    assert_contains(intake.wait_member("east", "Refused")["cause"].text(), r#"cluster="east""#);
    assert_eq!([east.write(b"\x05text"), east.write(&compressed(b"\x0a\xff"))], ["400 Malformed"; 2]);
    assert_eq!(east.write(b"\x81\x80\x80\x10"), "413 TooLarge", "it announces 32 MiB and one byte");
    let second_version = "Content-Type: application/x-protobuf;proto=io.prometheus.write.v2.Request\r\n";
    assert_eq!(east.request("POST /api/v1/write", second_version, &good).0, 415);
    for line in ["GET /api/v1/query?query=up", "POST /api/v1/read", "GET /metrics", "GET /federate", "GET /v1/sync"] {
        assert_eq!(east.request(line, "", b"").0, 404, "{line}");
    }
    let mut oversized = intake.process.connect(&east.key);
    oversized.begin("POST /api/v1/write", "", 1 << 30);
    assert_eq!(oversized.reply().0, 413);
    eventually("the last refusal", || intake.wait_member("east", "Refused")["lastRefusal"]["reason"] == "TooLarge");
    assert_eq!(intake.store.requests().len(), 1, "nothing that was refused reaches the store");
    assert_eq!(east.write(&series(&["east"; 100_000])), "204", "a large one is checked aside");

    let empty_labels = [b"\x0a\x07cluster\x12\x04east".to_vec(), Vec::new()].map(|label| field(1, &label));
    let crowded = compressed(&field(1, &[empty_labels[0].clone(), empty_labels[1].repeat(1_000_000)].concat()));
    assert_eq!(east.write(&crowded), "413 TooLarge");

    let mut stalled = Vec::from_iter((0..20).map(|_| intake.process.connect(&east.key)));
    stalled.iter_mut().for_each(|wire| wire.begin("POST /api/v1/write", "", 8 << 20));
    eventually_eq("one more", "429 Busy", || east.write(&good));
    assert_eq!(west.write(&series(&["west"])), "204");
    drop(stalled);
    eventually_eq("its places to be free", "204", || east.write(&good));

    intake.server.cli(&["members", "set", "west", "--samples-per-second", "10"]).success();
    eventually_eq("the limit", "429 TooFast", || west.write(&series(&["west"; 1000])));
    assert_contains(intake.wait_member("west", "Behind")["cause"].text(), "samplesPerSecond of 10");
    assert_eq!(east.write(&good), "204");

    for (status, answer) in [(404, "503 StoreDown"), (500, "503 StoreDown"), (400, "400 StoreRefused")] {
        intake.status.store(status, Ordering::SeqCst);
        assert_eq!(east.write(&good), answer);
    }
    eventually("the store's word", || intake.server.cli(&["members", "east"]).success().contains("too old sample"));
    assert_contains(intake.process.metrics(), r#"narthex_intake_refusals_total{member="east",reason="WrongLabel"} 4"#);
}

pub fn keys_and_the_gate_are_checked_on_each_request() {
    let w = World::new();
    let intake = Intake::start(&w);
    let (mut east, good) = (intake.member("east"), series(&["east"]));
    let cli = |args: &[&str]| intake.server.cli(args).success();
    assert_eq!(east.write(&good), "204");
    for key in ["east.wrong", "nobody.wrong", "east", "../x.y", ""] {
        assert_eq!(intake.process.connect(key).write(&good), "401 WrongKey", "{key}");
    }
    let mut stranger = intake.process.connect("");
    eventually("strangers to use up the live reads", || {
        (0..100).any(|number| {
            stranger.key = format!("east.{number}");
            stranger.write(&good) == "503 Unavailable"
        })
    });
    assert_eq!(east.write(&good), "204");
    intake.wait_member("east", "Sending");

    let sync = |wire: &mut Wire| wire.call("/v1/sync", json!({"clusterUid": "uid"})).1;
    for (change, is_open) in [
        (json!({"hub": {"enabled": false}}), false),
        (json!({"hub": {"enabled": true}}), true),
        (json!({"prometheus": {"enabled": false}}), false),
        (json!({"prometheus": {"enabled": true}}), true),
    ] {
        w.patch("monitoringcluster", "main", json!({"spec": change}));
        eventually_eq("a write", if is_open { "204" } else { "403 GateClosed" }, || east.write(&good));
        assert_eq!(sync(&mut east)["send"], is_open);
    }
    cli(&["members", "suspend", "east"]);
    eventually_eq("a write", "403 Suspended", || east.write(&good));
    cli(&["members", "resume", "east"]);
    eventually_eq("a write", "204", || east.write(&good));

    assert_eq!(east.call("/v1/sync", json!({"clusterUid": "of a copy"})).0, 409);
    intake.wait_member("east", "Conflict");
    let mut rebuilt = intake.member("east");
    assert_eq!([east.write(&good), rebuilt.write(&good)], ["503 Unavailable", "204"], "the old key's samples are kept");
    intake.wait_member("east", "Sending");

    let mut half_sent = intake.process.connect(&rebuilt.key);
    half_sent.begin("POST /api/v1/write", "", good.len());
    half_sent.send(&good[..5]);
    cli(&["members", "revoke", "east"]);
    eventually_eq("a write on the open connection", "401 WrongKey", || rebuilt.write(&good));
    let stored = intake.store.requests().len();
    half_sent.send(&good[5..]);
    assert_eq!((half_sent.reply().0, intake.store.requests().len()), (401, stored));
    assert_eq!(east.write(&good), "401 WrongKey");
    intake.wait_member("east", "Revoked");

    let mut west = intake.member("west");
    let blind = intake.without_kubernetes(&w);
    assert_eq!(blind.connect(&west.key).write(&series(&["west"])), "503 Unavailable");
    cli(&["members", "remove", "west"]);
    eventually_eq("a write", "401 WrongKey", || west.write(&series(&["west"])));
    assert_lacks(intake.process.metrics(), "west");
    assert_lacks(intake.process.log() + &intake.server.log(), &rebuilt.key);
}
