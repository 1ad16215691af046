//! A hub as users install it: the chart, with its intake in a pod.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::link::Link;
use crate::chart::release::Release;
use crate::object_storage::{KEY, start_minio};
use crate::support::*;

pub struct Hub<'w> {
    pub w: &'w World,
    pub link: Link,
    pub release: Release<'w>,
    intake: Audit,
    token: String,
    has_bucket: bool,
}

pub fn on_volume(w: &World) -> Value {
    let (prometheus, grafana) = (json!({"scrapeInterval": "2s"}), json!({"enabled": true}));
    json!({"hub": {"enabled": true}, "prometheus": prometheus, "grafana": grafana, "monitors": w.own_monitors()})
}

pub fn bucket(w: &World) -> Value {
    start_minio(w);
    w.secret("keys", json!({"secretAccessKey": KEY}));
    let s3 = json!({"endpoint": "s3:9000", "insecure": true, "bucketName": "metrics", "accessKeyID": "root"});
    let mut spec = on_volume(w);
    spec["storage"] = json!({"backend": "s3", "s3": s3, "credentialsSecret": "keys"});
    spec
}

pub fn join(w: &World, server: &Server, token: &str, more: &[&str]) -> Output {
    server.cli(&[&["join", "--token-file", &w.file("token", token), "--wait"], more].concat())
}

/// The random part of a token.
pub fn secret_of(token: &str) -> String {
    let payload = URL_SAFE_NO_PAD.decode(token.trim().split_once('.').unwrap().1).unwrap();
    serde_json::from_slice::<Value>(&payload).unwrap()["secret"].text().to_owned()
}

/// One series that a member always has.
pub fn own_series(member: &str) -> String {
    format!(r#"up{{cluster="{member}", job="prometheus", pod="main-prometheus-0"}}"#)
}

/// Waits until `narthex members NAME`, run by `cli`, shows this state.
#[track_caller]
pub fn wait_member(cli: impl Fn(&[&str]) -> Output, name: &str, state: &str) -> Value {
    eventually(&format!("{name} to be {state}"), || match cli(&["members", name, "-o", "json"]).json() {
        member if member["state"] == format!("MEMBER_STATE_{}", state.to_uppercase()) => Ok(member),
        member => Err(member),
    })
}

impl<'w> Hub<'w> {
    pub fn install(w: &'w World, spec: Value) -> Self {
        let (link, intake) = (Link::new(), Audit::from_now(&w.ns, &format!("{}-intake", w.ns)));
        let release = Release::install(w, values(&format!("https://{}", link.address)));
        w.apply_cluster("main", spec.clone());
        link.lead_to(w.service(&format!("{}-intake", w.ns), 11443).address().unwrap());
        w.wait("deployment", &format!("{}-intake", w.ns), |deployment| deployment["status"]["readyReplicas"] == 1);
        w.wait_installed("main");
        let token = release.account("admin", "admin", &w.ns);
        Self { w, link, release, intake, token, has_bucket: spec["storage"].is_object() }
    }

    /// Gives the intake another name, and more values.
    pub fn upgrade(&self, url: &str, tls: Value) {
        let mut values = values(url);
        values["intake"]["tls"] = tls;
        self.release.upgrade(values);
    }

    pub fn cli(&self, args: &[&str]) -> Output {
        let mut command = narthex_command();
        command.args(args).args(["--address", &self.release.address(), "--server-name", &self.release.host()]);
        run_command(command.args(["--ca", &self.release.ca()]).env("NARTHEX_TOKEN", &self.token), "")
    }

    pub fn assert_a_viewer_only_reads(&self, member: &str) {
        let viewer = self.release.grpc(&self.release.account("viewer", "viewer", &self.w.ns));
        eventually("the list", || viewer.call("ListMembers", json!({})));
        viewer.call("GetMember", json!({"member": member})).unwrap();
        for method in ["InviteMember", "ConfigureMember", "RevokeMember", "RemoveMember"] {
            let refusal = viewer.call(method, json!({"member": member})).unwrap_err();
            assert!(refusal.code == "PERMISSION_DENIED" && refusal.message.contains("fleetmembers"), "{refusal}");
        }
    }

    pub fn invite(&self, name: &str) -> String {
        let token = self.cli(&["members", "invite", name]).success();
        assert_eq!(token.lines().count(), 1, "the token is alone on standard output");
        token
    }

    #[track_caller]
    pub fn wait_member(&self, name: &str, state: &str) -> Value {
        wait_member(|args| self.cli(args), name, state)
    }

    pub fn query(&self) -> Endpoint {
        if self.has_bucket { self.w.service("main-thanos-query", 10902) } else { self.w.prometheus() }
    }

    pub fn intake_pods(&self) -> Vec<Value> {
        self.w.list("pod", "app.kubernetes.io/name=narthex-intake")
    }

    pub fn log(&self) -> String {
        let pods = self.intake_pods();
        self.release.log() + &kube().logs(&self.w.ns, pods[0].name(), None).unwrap()
    }

    pub fn assert_nothing_was_forbidden(&self) {
        self.release.assert_nothing_was_forbidden();
        let requests = self.intake.requests();
        assert!(!requests.is_empty());
        assert!(requests.iter().all(|request| request.code != 403), "{requests:?}");
    }
}

fn values(url: &str) -> Value {
    json!({"replicas": 1, "intake": {"enabled": true, "url": url, "syncInterval": "1s"}})
}
