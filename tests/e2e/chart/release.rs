//! One install of the chart, named after its namespace.

use std::process::Command;

use crate::certificates::curl;
use crate::support::*;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/narthex");

pub struct Release<'w> {
    w: &'w World,
    /// The server's requests.
    pub audit: Audit,
}

pub fn helm(args: &[&str]) -> Output {
    let kubeconfig = testbed::state().map_or("/dev/null".into(), |state| state.join("kubeconfig"));
    run_command(Command::new("helm").env("KUBECONFIG", kubeconfig).args(args), "")
}

impl<'w> Release<'w> {
    pub fn install(w: &'w World, values: Value) -> Self {
        let release = Self { w, audit: Audit::from_now(&w.ns, &w.ns) };
        release.upgrade(values);
        release
    }

    /// Waits until every replica is new and ready.
    pub fn upgrade(&self, mut values: Value) {
        let (w, image) = (self.w, testbed::narthex_image());
        let (repository, tag) = image.rsplit_once(':').unwrap();
        values["image"] = json!({"repository": repository, "tag": tag});
        for (component, image) in testbed::images().iter().filter_map(|entry| entry.split_once('=')) {
            values["images"][component] = json!(image);
        }
        helm(&["upgrade", "--install", &w.ns, CHART, "-n", &w.ns, "-f", &w.file("values.json", values)]).success();
        w.wait("deployment", &w.ns, |deployment| {
            let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
            status["observedGeneration"] == deployment["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|count| status[count] == *wanted)
        });
        eventually("the Service", || self.https("", "/readyz", &[]).0 == 200);
    }

    pub fn uninstall(&self) {
        helm(&["uninstall", &self.w.ns, "-n", &self.w.ns]).success();
    }

    pub fn pods(&self) -> Vec<Value> {
        self.w.list("pod", "app.kubernetes.io/name=narthex")
    }

    pub fn log(&self) -> String {
        self.pods().iter().filter_map(|pod| kube().logs(&self.w.ns, pod.name(), None).ok()).collect()
    }

    pub fn host(&self) -> String {
        format!("{0}.{0}.svc", self.w.ns)
    }

    /// A file with the CA that the chart publishes.
    pub fn ca(&self) -> String {
        let published = self.w.get("configmap", &format!("{}-connect", self.w.ns));
        self.w.file("published.crt", published["data"]["ca.crt"].text())
    }

    pub fn address(&self) -> String {
        self.w.service(&self.w.ns, 11090).address().unwrap()
    }

    /// An empty token sends none.
    pub fn grpc(&self, token: &str) -> Grpcurl {
        self.grpc_at(&self.address(), token)
    }

    pub fn grpc_at(&self, address: &str, token: &str) -> Grpcurl {
        let flags = ["-cacert", &self.ca(), "-authority", &self.host(), "-rpc-header", &bearer(token)];
        Grpcurl::new(address, &flags[..if token.is_empty() { 4 } else { 6 }])
    }

    pub fn https(&self, token: &str, path: &str, more: &[&str]) -> (u16, Value) {
        let route = format!("::{}", self.w.service(&self.w.ns, 11080).address().unwrap());
        let url = format!("https://{}:11080{path}", self.host());
        let flags = ["--cacert", &self.ca(), "--connect-to", &route, &url, "--header", &bearer(token)];
        curl(&[&flags[..if token.is_empty() { 5 } else { 7 }], more].concat())
    }

    /// Binds the chart's `viewer` or `admin` role in a namespace.
    pub fn grant(&self, role: &str, ns: &str, subject: Value) {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": format!("{}-{role}", subject["name"].text())},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": format!("{}-{role}", self.w.ns)},
            "subjects": [subject],
        });
        kube().apply(ns, binding);
    }

    /// The token of a new ServiceAccount that has the role in `ns`.
    pub fn account(&self, name: &str, role: &str, ns: &str) -> String {
        self.w.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}));
        self.grant(role, ns, json!({"kind": "ServiceAccount", "namespace": self.w.ns, "name": name}));
        kube().token(&self.w.ns, name)
    }

    /// The CLI, with nothing but a kubeconfig for this `user`.
    pub fn cli(&self, user: Value, args: &[&str]) -> Output {
        run_command(&mut self.cli_command(user, args), "")
    }

    pub fn cli_command(&self, user: Value, args: &[&str]) -> Command {
        let cluster = json!({
            "server": format!("https://{}:6443", testbed::NODE_IP),
            "certificate-authority": testbed::state().unwrap().join("ca.crt"),
        });
        let kubeconfig = json!({
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "user", "user": user}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "user"}}],
            "current-context": "testbed",
        });
        let mut command = narthex_command();
        command.env("KUBECONFIG", self.w.file("kubeconfig", kubeconfig)).env("NARTHEX_RELEASE", &self.w.ns);
        command.args(args);
        command
    }

    /// What remains of the release and of its clusters, as `kind/name`.
    pub fn remains(&self) -> Vec<String> {
        let w = self.w;
        let namespaced = "configmap controllerrevision daemonset deployment horizontalpodautoscaler ingress job lease \
            monitoringcluster persistentvolumeclaim pod poddisruptionbudget replicaset role rolebinding secret service \
            serviceaccount servicemonitor statefulset";
        let mut found = Vec::new();
        for kind in namespaced.split_whitespace() {
            found.extend(names(&w.list(kind, "")).iter().map(|name| format!("{kind}/{name}")));
        }
        for kind in ["apiservice", "clusterrole", "clusterrolebinding", "rolebinding"] {
            for label in ["app.kubernetes.io/instance", "narthex.dev/namespace"] {
                let objects = kube().list(kind, "", &format!("{label}={}", w.ns));
                found.extend(names(&objects).iter().map(|name| format!("{kind}/{name}")));
            }
        }
        found.retain(|name| !["configmap/kube-root-ca.crt", "serviceaccount/default"].contains(&&**name));
        found
    }

    pub fn assert_nothing_was_forbidden(&self) {
        let requests = self.audit.requests();
        assert!(requests.iter().any(|request| request.verb == "watch"));
        assert_eq!(requests.iter().filter(|request| request.code == 403).collect::<Vec<_>>(), [&requests[0]; 0]);
    }
}

fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}")
}

/// The world removes the namespace, and this what the chart puts outside it.
impl Drop for Release<'_> {
    fn drop(&mut self) {
        let selector = format!("app.kubernetes.io/instance={}", self.w.ns);
        for kind in ["clusterrolebindings", "clusterroles"] {
            for object in kube().try_list(kind, "", &selector).unwrap_or_default() {
                let _ = kube().try_delete(kind, "", object.name(), json!({}));
            }
        }
    }
}
