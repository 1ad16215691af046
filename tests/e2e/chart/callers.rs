//! Who may call the chart's server, and by which ways.

use super::release::Release;
use crate::certificates::Pair;
use crate::fixtures::*;
use crate::support::*;

const ORIGIN: &str = "https://dashboard.test";
const READS: [&str; 8] = [
    "GetClusterConfiguration",
    "GetClusterStatus",
    "CheckNode",
    "ListMonitors",
    "ListRevisions",
    "ListClusters",
    "cortexops.CortexOps/GetClusterConfiguration",
    "cortexops.CortexOps/GetClusterStatus",
];
const WRITES: [&str; 5] = [
    "ConfigureCluster",
    "RollbackCluster",
    "UninstallCluster",
    "cortexops.CortexOps/ConfigureCluster",
    "cortexops.CortexOps/UninstallCluster",
];

pub fn check() {
    let w = World::new();
    let other = w.namespace("b");
    let ca = Pair::authority(&w, "first");
    store_certificate(&w, &ca);
    let connect =
        json!([{"kind": "Group", "name": format!("system:serviceaccounts:{}", w.ns)}, {"kind": "Group", "name": w.ns}]);
    let values =
        json!({"namespaces": [other], "tls": {"secretName": "own"}, "allowOrigins": [ORIGIN], "connect": connect});
    let r = Release::install(&w, values);
    let [admin, viewer] = ["admin", "viewer"].map(|role| r.account(role, role, &w.ns));
    let (neighbour, leaver) = (r.account("neighbour", "admin", &other), r.account("leaver", "viewer", &w.ns));

    let watch = r.grpc(&leaver).stream("WatchClusterStatus", json!({}));
    eventually("the first status", || non_empty(watch.messages()));
    w.delete("rolebinding", "leaver-viewer");

    strangers_get_only_health(&r);
    roles_decide(&w, &r, &admin, &viewer);
    namespaces_are_apart(&w, &r, &other, &admin, &neighbour);
    the_dashboards_bodies_round_trip(&w, &r, &admin, &viewer);
    the_cli_needs_only_a_kubeconfig(&w, &r, &viewer);
    assert_eq!(watch.finish().unwrap_err().code, "PERMISSION_DENIED");

    let log = r.log();
    assert_contains(&log, &format!(r#""caller":"system:serviceaccount:{}:admin""#, w.ns));
    [&admin, &viewer, "hunter2"].iter().for_each(|secret| assert_lacks(&log, secret));
    assert_eq!(r.https(&admin, "/CortexOps/uninstall", &["-X", "POST"]), (200, json!({})));
    a_new_certificate_needs_no_restart(&w, &r);
    r.assert_nothing_was_forbidden();
}

fn store_certificate(w: &World, ca: &Pair) {
    let [certificate, key] = Pair::new(w, "server", "/CN=narthex", &format!("DNS:{0}.{0}.svc", w.ns), Some(ca)).pem();
    w.secret("own", json!({"tls.crt": certificate, "tls.key": key, "ca.crt": ca.pem()[0]}));
}

#[track_caller]
fn assert_refused(client: &Grpcurl, methods: &[&str], request: Value, code: &str) {
    for method in methods {
        assert_eq!(client.call(method, request.clone()).map_err(|error| error.code), Err(code), "{method}");
    }
}

fn strangers_get_only_health(r: &Release) {
    let all =
        [&READS[..], &WRITES, &["WatchClusterStatus", "ExplainMonitor", "ExplainAlert", "SurveyCluster"]].concat();
    assert_refused(&r.grpc(""), &all, json!({}), "UNAUTHENTICATED");
    assert_refused(&r.grpc("not-a-token"), &["GetClusterStatus"], json!({}), "UNAUTHENTICATED");
    let (status, body) = r.https("", "/CortexOps/status", &[]);
    assert_eq!((status, &body["code"]), (401, &json!(16)));
    assert_eq!(r.grpc("").call("grpc.health.v1.Health/Check", json!({})), Ok(json!({"status": "SERVING"})));
    assert_eq!(["/healthz", "/metrics"].map(|path| r.https("", path, &[]).0), [200, 200]);
}

fn roles_decide(w: &World, r: &Release, admin: &str, viewer: &str) {
    let (admin, viewer) = (r.grpc(admin), r.grpc(viewer));
    let install = json!({"configuration": {"suspend": true}});
    assert_refused(&viewer, &["ConfigureCluster"], install.clone(), "PERMISSION_DENIED");
    admin.call("ConfigureCluster", install).unwrap();
    for method in READS {
        eventually(method, || viewer.call(method, json!({})));
    }
    assert_refused(&viewer, &WRITES, json!({}), "PERMISSION_DENIED");
    assert_refused(&viewer, &WRITES[..2], json!({"dryRun": true}), "PERMISSION_DENIED");
    let history = viewer.call("ListRevisions", json!({})).unwrap();
    assert_eq!(history["revisions"][0]["author"], format!("system:serviceaccount:{}:admin", w.ns));

    for (verb, allowed, refused) in [("create", "absent", "main"), ("update", "main", "absent")] {
        w.apply(format!(
            "
            {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: $NS-{verb}}},
             rules: [{{apiGroups: [narthex.dev], resources: [monitoringclusters], verbs: [{verb}]}}]}}"
        ));
        let client = r.grpc(&r.account(verb, verb, &w.ns));
        let request = |name| json!({"name": name, "dryRun": true, "configuration": {"mode": "HighlyAvailable"}});
        eventually(verb, || client.call("ConfigureCluster", request(allowed)));
        assert_refused(&client, &["ConfigureCluster"], request(refused), "PERMISSION_DENIED");
    }
}

fn namespaces_are_apart(w: &World, r: &Release, other: &str, admin: &str, neighbour: &str) {
    let (admin, neighbour) = (r.grpc(admin), r.grpc(neighbour));
    neighbour.call("ConfigureCluster", json!({"namespace": other, "configuration": {"suspend": true}})).unwrap();
    let native =
        [&READS[..6], &WRITES[..3], &["WatchClusterStatus", "ExplainMonitor", "ExplainAlert", "SurveyCluster"]]
            .concat();
    assert_refused(&neighbour, &native, json!({"namespace": w.ns}), "PERMISSION_DENIED");
    assert_refused(&neighbour, &READS[6..], json!({}), "PERMISSION_DENIED");
    for absent in [json!({"name": "absent"}), json!({"namespace": "absent"})] {
        assert_refused(&neighbour, &["GetClusterConfiguration", "ConfigureCluster"], absent, "PERMISSION_DENIED");
    }
    for (client, own) in [(admin, &*w.ns), (neighbour, other)] {
        let listed = client.call("ListClusters", json!({})).unwrap();
        assert_eq!(listed["clusters"].items().iter().map(|cluster| &cluster["namespace"]).collect::<Vec<_>>(), [own]);
    }
}

fn the_dashboards_bodies_round_trip(w: &World, r: &Release, admin: &str, viewer: &str) {
    let origin = format!("Origin: {ORIGIN}");
    let post =
        |token: &str, body: &str| r.https(token, "/CortexOps/configure", &["--header", &origin, "--data-raw", body]);
    let read = || r.https(viewer, "/CortexOps/configuration", &[]).1;
    assert_eq!(read()["storage"]["retentionPeriod"], "0s");

    let s3 = json!({
        "endpoint": "127.0.0.1:9", "region": "eu", "bucketName": "metrics", "accessKeyID": "key", "secretAccessKey": "hunter2",
        "insecure": "true", "signatureVersion": "v4", "sse": {"type": "", "kmsKeyID": "", "kmsEncryptionContext": ""},
        "http": {"idleConnTimeout": "90s", "responseHeaderTimeout": "2m", "maxIdleConns": "100", "maxConnsPerHost": null},
    });
    let storage = json!({"backend": "s3", "s3": s3, "filesystem": {"directory": ""}, "retentionPeriod": "720h"});
    let body = json!({"mode": 0, "storage": storage, "grafana": {"enabled": false, "hostname": ""}}).to_string();
    assert_eq!(post(viewer, &body).0, 403);
    assert_eq!(post(admin, &body), (200, json!({})));
    let shown = read();
    for (path, value) in [
        ("/mode", json!("AllInOne")),
        ("/grafana/enabled", json!(false)),
        ("/storage/retentionPeriod", json!("2592000s")),
        ("/storage/s3/secretAccessKey", json!("***")),
        ("/storage/s3/accessKeyID", json!("key")),
        ("/storage/s3/insecure", json!(true)),
        ("/storage/s3/http/responseHeaderTimeout", json!("120s")),
        ("/storage/s3/http/maxIdleConns", json!(100)),
    ] {
        assert_eq!(shown.pointer(path), Some(&value), "{shown}");
    }
    assert_eq!(
        post(admin, &shown.to_string()),
        (400, json!({"code": 9, "message": "no changes to apply", "details": []}))
    );
    assert_eq!(post(admin, &shown.to_string().replace("2592000s", "0s")).0, 200);
    assert_eq!((read()["storage"]["retentionPeriod"].text(), &*stored_secret(w, "secretAccessKey")), ("0s", "hunter2"));
    assert_eq!(post(admin, "").0, 200);
    assert_eq!(read()["grafana"]["enabled"], true);
    let status = r.https(viewer, "/CortexOps/status", &[]).1;
    assert_eq!((status["state"].text(), status["metadata"]["Driver"].text()), ("Updating", "narthex"));

    let (status, unknown) = post(admin, r#"{"storage": {"bucket": "hunter2"}}"#);
    assert_eq!((status, unknown["details"][0]["fieldViolations"][0]["field"].text()), (400, "storage.bucket"));
    let (status, broken) = post(admin, r#"{"storage": hunter2"#);
    assert_eq!((status, &broken["code"]), (400, &json!(3)));
    assert_lacks(json!([unknown, broken]), "hunter2");
    let preflight = ["-X", "OPTIONS", "-H", &origin, "-H", "Access-Control-Request-Method: POST", "--include"];
    let (status, head) = r.https("", "/CortexOps/configure", &preflight);
    assert_eq!(status, 204);
    assert_contains(head, &format!("access-control-allow-origin: {ORIGIN}"));
}

fn the_cli_needs_only_a_kubeconfig(w: &World, r: &Release, viewer: &str) {
    assert_contains(r.cli(json!({"token": viewer}), &["list"]).success(), " main ");
    assert_contains(r.cli(json!({"token": viewer}), &["uninstall"]).failure(), ":viewer may not delete");
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": viewer}});
    let plugin = json!({"apiVersion": version, "command": "cat", "args": [w.file("credential", credential)], "interactiveMode": "Never"});
    assert_contains(r.cli(json!({"exec": plugin}), &["get"]).success(), "backend: s3");

    let file = |name| testbed::state().unwrap().join(name).to_str().unwrap().to_owned();
    let cluster_ca = Pair { certificate: file("ca.crt"), key: file("ca.key") };
    let Pair { certificate, key } =
        Pair::new(w, "carol", &format!("/CN=carol/O={}", w.ns), "DNS:carol.test", Some(&cluster_ca));
    r.grant("admin", &w.ns, json!({"kind": "Group", "name": w.ns}));
    let carol = json!({"client-certificate": certificate, "client-key": key});
    r.cli(carol.clone(), &["configure", "--retention", "3d"]).success();
    assert_eq!(r.cli(carol, &["history", "-o", "json"]).json()["revisions"][0]["author"], "carol");
    // A browser would lend its certificate to any page.
    let from_a_page = ["--cert", &certificate, "--key", &key, "-X", "POST", "-H", "Origin: https://page.test"];
    assert_eq!(r.https("", "/CortexOps/uninstall", &from_a_page).0, 403);
    assert_eq!(r.https("", "/CortexOps/status", &from_a_page[..4]).0, 200);

    let direct =
        ["list", "--address", &r.address(), "--server-name", &r.host(), "--token-file", &w.file("token", viewer)];
    assert_contains(narthex(&direct).failure(), "no verified server answers");
    assert_contains(narthex(&[&direct[..], &["--ca", &r.ca()]].concat()).success(), " main ");
    assert_contains(narthex(&direct[..3]).failure(), "If it uses TLS, give --ca");
}

fn a_new_certificate_needs_no_restart(w: &World, r: &Release) {
    let ca = Pair::authority(w, "second");
    store_certificate(w, &ca);
    for pod in r.pods() {
        // This makes the kubelet refresh the volume now, rather than within a minute or two.
        w.patch("pod", pod.name(), json!({"metadata": {"annotations": {"example.test/refresh": "1"}}}));
        let address = w.pod(pod.name(), 11090).address().unwrap();
        let client = Grpcurl::new(&address, &["-cacert", &ca.certificate, "-authority", &r.host()]);
        eventually("the new certificate", || client.call("grpc.health.v1.Health/Check", json!({})));
        assert_eq!(w.get("pod", pod.name())["status"]["containerStatuses"][0]["restartCount"], 0);
    }
    assert_eq!(r.https("", "/healthz", &[]).0, 0);
}
