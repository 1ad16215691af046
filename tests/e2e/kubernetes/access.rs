//! Proxies and OIDC, for the server and the CLI.

use std::fs;
use std::process::Command;
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::listeners::{ForwardProxy, Https};
use crate::chart::release::Release;
use crate::support::*;

/// A kubeconfig's user whose ID token has expired. Its issuer accepts each refresh token once, and answers with
/// `token`, which is a ServiceAccount's so that the testbed accepts it.
fn oidc_user(w: &World, token: String) -> Value {
    let issued = Mutex::new(0);
    let issuer = Https::start(w, move |url, form| {
        let mut issued = issued.lock().unwrap();
        if form.is_empty() {
            (200, json!({"token_endpoint": format!("{url}/token")}))
        } else if form == format!("grant_type=refresh_token&refresh_token=refresh-{issued}&client_id=kubectl") {
            *issued += 1;
            (200, json!({"id_token": token, "refresh_token": format!("refresh-{issued}")}))
        } else {
            (400, json!({"error": "invalid_grant", "message": form}))
        }
    });
    let config = json!({
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority-data": issuer.ca,
        "client-id": "kubectl",
        "id-token": format!("head.{}.signature", URL_SAFE_NO_PAD.encode(r#"{"exp": 1}"#)),
        "refresh-token": "refresh-0",
    });
    json!({"auth-provider": {"name": "oidc", "config": config}})
}

pub fn proxies_and_oidc_serve_the_server() {
    let (w, proxy) = (World::new(), ForwardProxy::start());
    let behind_proxy = || w.server().env("HTTPS_PROXY", &proxy.url("http"));
    let direct = behind_proxy().env("NO_PROXY", &format!("other.test,,{}/24", testbed::NODE_IP)).start();
    assert_eq!((direct.terminate(), proxy.take_count()), (0, 0));

    let malformed = w.server().env("HTTPS_PROXY", "http://a b:c@127.0.0.1:9").env("NO_PROXY", "*").start();
    assert_eq!(malformed.terminate(), 0);

    let s = behind_proxy().env("NO_PROXY", "other.test,").env("RUST_LOG", "debug").start();
    assert!(proxy.take_count() > 0);
    let socks = ForwardProxy::start();
    s.restart_with(|kubeconfig| {
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = json!(socks.url("socks5"));
        kubeconfig["users"][0]["user"] = oidc_user(&w, kube().token(&w.ns, &s.account));
    });
    s.configure(json!({"suspend": true}));
    s.wait_condition("Ready", "False", "Suspended");
    assert!(socks.take_count() > 0);

    let mut hook = narthex_command();
    hook.args(["pre-delete", "--namespace", &w.ns, "--cluster", "main"]).env("KUBECONFIG", &s.kubeconfig);
    run_command(&mut hook, "").success();
    assert_eq!(w.try_get("monitoringcluster", "main"), None);
    ["hunter2", "refresh-"].iter().for_each(|secret| assert_lacks(s.log(), secret));
}

pub fn proxies_and_oidc_serve_the_cli() {
    let (w, proxy) = (World::new(), ForwardProxy::start());
    let connect = json!([{"kind": "Group", "name": format!("system:serviceaccounts:{}", w.ns)}]);
    let r = Release::install(&w, json!({"replicas": 1, "connect": connect}));
    let state = testbed::state().unwrap();
    let server = format!("https://{}:6443", testbed::NODE_IP);
    let original = json!({
        "clusters": [{"name": "c", "cluster": {"server": server, "certificate-authority": state.join("ca.crt")}}],
        "users": [{"name": "u", "user": oidc_user(&w, r.account("viewer", "viewer", &w.ns))}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "c",
    });
    let kubeconfig = w.file("kubeconfig", &original);
    let status = |proxy: &str| {
        let mut command = narthex_command();
        command.args(["status", "--release", &w.ns]).env("KUBECONFIG", &kubeconfig).env("https_proxy", proxy);
        run_command(&mut command, "")
    };

    // socat puts TLS in front of the proxy.
    let secure = free_address();
    let (port, files) = (secure.rsplit(':').next().unwrap(), state.display());
    let listen = format!("OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,verify=0,cert={files}/tls.crt,key={files}/tls.key");
    let _socat = Process::spawn(Command::new("socat").args([listen, format!("TCP:{}", proxy.address)]), "");
    eventually("socat", || std::net::TcpStream::connect(&secure));
    let over_tls = proxy.url("https").replace(&proxy.address.to_string(), &secure);

    for url in [proxy.url("http"), proxy.url("socks5"), over_tls] {
        assert_contains(status(&url).success(), "NotInstalled");
        assert!(proxy.take_count() > 0, "{url}");
    }
    assert_contains(fs::read_to_string(&kubeconfig).unwrap(), r#""refresh-token":"refresh-1""#);

    for (url, cause) in [
        (proxy.url("http").replace("home", "work"), format!("the proxy {} failed", proxy.address)),
        (proxy.url("socks5").replace("home", "work"), "Check HTTPS_PROXY".into()),
        (proxy.url("ftp"), "HTTPS_PROXY must be".into()),
    ] {
        let error = status(&url).failure();
        assert_contains(&error, &cause);
        assert_lacks(&error, "hunter2");
    }
    w.file("kubeconfig", &original);
    let error = status("").failure();
    assert_contains(&error, "HTTP status 400. Log in again");
    assert_lacks(&error, "refresh-0");
}
