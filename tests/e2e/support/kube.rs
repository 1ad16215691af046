//! The API server, as an administrator, through one `kubectl proxy`.

use std::fmt;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use serde_json::{Value, json};

use super::discovery::{Resource, discover};
use super::http::encode;
use super::{Json, Output, Process, documents, eventually, http, run_command, testbed};

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

static KUBE: OnceLock<Kube> = OnceLock::new();

pub fn kube() -> &'static Kube {
    KUBE.get_or_init(Kube::connect)
}

pub fn disconnect() {
    if let Some(kube) = KUBE.get() {
        kube.proxy.lock().unwrap().kill();
    }
}

#[derive(Debug, PartialEq)]
pub struct ApiError {
    /// The HTTP status, or 0 when there was no answer.
    pub code: u16,
    pub message: String,
}

impl From<String> for ApiError {
    fn from(message: String) -> Self {
        Self { code: 0, message }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

/// `ns` is ignored for cluster-scoped kinds. In a list, an empty one means all namespaces.
pub struct Kube {
    url: String,
    proxy: Mutex<Process>,
    resources: Mutex<Vec<Resource>>,
}

impl Kube {
    fn connect() -> Self {
        let proxy = Process::spawn(kubectl_command().args(["proxy", "--port=0", "--reject-paths=^$"]), "");
        let url = eventually("kubectl proxy", || match proxy.stdout().strip_prefix("Starting to serve on ") {
            Some(address) if address.ends_with('\n') => Ok(format!("http://{}", address.trim())),
            _ => Err(proxy.stderr()),
        });
        Self { url, proxy: Mutex::new(proxy), resources: Mutex::default() }
    }

    /// The API server over plain HTTP. A request with a token of its own acts as that token's user.
    pub fn url(&self) -> &str {
        &self.url
    }

    fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> Result<String, ApiError> {
        let response = http(method, &format!("{}{path}", self.url), &[("Content-Type", content_type)], body)?;
        if response.status / 100 == 2 {
            return Ok(response.body);
        }
        let status: Value = serde_json::from_str(&response.body).unwrap_or_default();
        Err(ApiError { code: response.status, message: status["message"].as_str().unwrap_or(&response.body).into() })
    }

    pub fn request(&self, method: &str, path: &str, content_type: &str, body: &str) -> Result<Value, ApiError> {
        Ok(serde_json::from_str(&self.send(method, path, content_type, body)?).map_err(|error| error.to_string())?)
    }

    fn resource(&self, kind: &str) -> Result<Resource, ApiError> {
        let mut known = self.resources.lock().unwrap();
        if !known.iter().any(|resource| resource.is_called(kind)) {
            *known = discover(&self.url)?;
        }
        let found = known.iter().find(|resource| resource.is_called(kind)).cloned();
        found.ok_or_else(|| ApiError { code: 404, message: format!("the cluster serves no kind {kind}") })
    }

    fn call(&self, method: &str, [kind, ns, name]: [&str; 3], media: &str, body: &str) -> Result<Value, ApiError> {
        self.request(method, &self.resource(kind)?.path(ns, name), media, body)
    }

    /// Server-side applies JSON or YAML documents. `ns` is for those that name no namespace.
    #[track_caller]
    pub fn apply(&self, ns: &str, manifests: impl ToString) -> Vec<Value> {
        self.try_apply(ns, manifests).unwrap()
    }

    #[track_caller]
    pub fn try_apply(&self, ns: &str, manifests: impl ToString) -> Result<Vec<Value>, ApiError> {
        documents(&manifests.to_string()).iter().map(|object| self.apply_object(ns, object)).collect()
    }

    pub(super) fn apply_object(&self, ns: &str, object: &Value) -> Result<Value, ApiError> {
        let mut resource = self.resource(&qualified_kind(object))?;
        resource.version = object["apiVersion"].text().rsplit('/').next().unwrap_or_default().to_owned();
        let path = resource.path(object["metadata"]["namespace"].as_str().unwrap_or(ns), object.name());
        let path = format!("{path}?fieldManager=e2e&force=true&fieldValidation=Strict");
        let applied = self.request("PATCH", &path, "application/apply-patch+yaml", &object.to_string())?;
        if object["kind"] == "CustomResourceDefinition" {
            eventually("the CRD to be served", || self.try_list(object.name(), "", ""));
        }
        Ok(applied)
    }

    #[track_caller]
    pub fn get(&self, kind: &str, ns: &str, name: &str) -> Value {
        self.fetch(kind, ns, name).unwrap()
    }

    /// `None` only when the object or its kind is absent. Any other error panics.
    #[track_caller]
    pub fn try_get(&self, kind: &str, ns: &str, name: &str) -> Option<Value> {
        match self.fetch(kind, ns, name) {
            Err(ApiError { code: 404, .. }) => None,
            other => Some(other.unwrap()),
        }
    }

    pub fn fetch(&self, kind: &str, ns: &str, name: &str) -> Result<Value, ApiError> {
        self.call("GET", [kind, ns, name], JSON, "")
    }

    #[track_caller]
    pub fn list(&self, kind: &str, ns: &str, selector: &str) -> Vec<Value> {
        self.try_list(kind, ns, selector).unwrap()
    }

    pub fn try_list(&self, kind: &str, ns: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let path = format!("{}?labelSelector={}", self.resource(kind)?.path(ns, ""), encode(selector));
        Ok(self.request("GET", &path, JSON, "")?["items"].items().to_vec())
    }

    #[track_caller]
    pub fn patch(&self, kind: &str, ns: &str, name: &str, merge: Value) -> Value {
        self.try_patch(kind, ns, name, merge).unwrap()
    }

    pub fn try_patch(&self, kind: &str, ns: &str, name: &str, merge: Value) -> Result<Value, ApiError> {
        self.call("PATCH", [kind, ns, name], MERGE_PATCH, &merge.to_string())
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, ns: &str, name: &str, status: Value) -> Value {
        self.patch(kind, ns, &format!("{name}/status"), json!({"status": status}))
    }

    /// Deletes in the background, as kubectl does, and doesn't wait.
    #[track_caller]
    pub fn delete(&self, kind: &str, ns: &str, name: &str) {
        self.try_delete(kind, ns, name, json!({"propagationPolicy": "Background"})).unwrap();
    }

    /// `options` are DeleteOptions, such as `propagationPolicy` and `gracePeriodSeconds`.
    pub fn try_delete(&self, kind: &str, ns: &str, name: &str, options: Value) -> Result<Value, ApiError> {
        if name.is_empty() {
            return Err(format!("no name of a {kind} to delete").into());
        }
        self.call("DELETE", [kind, ns, name], JSON, &options.to_string())
    }

    pub fn logs(&self, ns: &str, pod: &str, container: Option<&str>) -> Result<String, ApiError> {
        let path = format!("/api/v1/namespaces/{ns}/pods/{pod}/log?container={}", container.unwrap_or_default());
        self.send("GET", &path, JSON, "")
    }

    /// The events about objects with this name, or all of them for an empty name.
    #[track_caller]
    pub fn events(&self, ns: &str, name: &str) -> Vec<Value> {
        let mut events = self.list("events", ns, "");
        events.retain(|event| name.is_empty() || event["involvedObject"]["name"] == name);
        events
    }

    #[track_caller]
    pub fn exec(&self, ns: &str, pod: &str, command: &[&str]) -> Output {
        self.kubectl(&[&["exec", "--namespace", ns, pod, "--"], command].concat(), "")
    }

    /// Too costly for polling.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str], input: &str) -> Output {
        run_command(kubectl_command().args(args), input)
    }

    #[track_caller]
    pub fn token(&self, ns: &str, service_account: &str) -> String {
        let request = json!({"spec": {"expirationSeconds": 86_400}}).to_string();
        let reply = self.call("POST", ["serviceaccounts", ns, &format!("{service_account}/token")], JSON, &request);
        reply.unwrap()["status"]["token"].text().to_owned()
    }
}

/// `KIND.GROUP`, which names a kind without ambiguity.
pub fn qualified_kind(object: &Value) -> String {
    let group = object["apiVersion"].text().split_once('/').map_or("", |(group, _)| group);
    format!("{}.{group}", object["kind"].text())
}

/// The kubeconfig is named outright, so that no test can reach a developer's own cluster.
fn kubectl_command() -> Command {
    let mut command = Command::new("kubectl");
    command.env("KUBECONFIG", testbed::state().expect("a testbed").join("kubeconfig"));
    command
}
