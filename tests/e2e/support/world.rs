//! One test's part of the cluster.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::kube::qualified_kind;
use super::{ApiError, Endpoint, Json, Output, documents, eventually, kube, report, testbed};

pub const WORLD_LABEL: &str = "e2e.narthex.dev/world";

/// A fresh namespace. Dropping it removes the namespace and whatever was applied through it elsewhere.
pub struct World {
    pub ns: String,
    pod_security: &'static str,
    namespaces: Mutex<Vec<String>>,
    /// Kind, namespace and name of what deleting the namespaces would leave behind.
    outside: Mutex<Vec<[String; 3]>>,
    files: TempDir,
}

impl World {
    /// Its namespaces enforce the `restricted` Pod Security level.
    pub fn new() -> Self {
        Self::with_pod_security("restricted")
    }

    pub fn privileged() -> Self {
        Self::with_pod_security("privileged")
    }

    fn with_pod_security(pod_security: &'static str) -> Self {
        let test = thread::current().name().and_then(|path| path.rsplit("::").next()).unwrap_or("e2e").to_lowercase();
        let stem: String = test.replace('_', "-").chars().take(24).collect();
        let ns = format!("{}-{:06x}", stem.trim_matches('-'), RandomState::new().hash_one(0) & 0xff_ffff);
        let files = TempDir::new().unwrap();
        let world = Self { ns, pod_security, namespaces: Mutex::default(), outside: Mutex::default(), files };
        world.create_namespace(&world.ns);
        world
    }

    /// Creates the namespace `NS-SUFFIX`, and returns its name.
    pub fn namespace(&self, suffix: &str) -> String {
        let name = format!("{}-{suffix}", self.ns);
        self.create_namespace(&name);
        name
    }

    /// Deletes the namespace with all in it, and makes it anew.
    pub fn start_over(&self) {
        kube().delete("namespace", "", &self.ns);
        eventually("the namespace to go", || kube().try_get("namespace", "", &self.ns).is_none());
        self.create_namespace(&self.ns);
    }

    fn create_namespace(&self, name: &str) {
        let labels = json!({"pod-security.kubernetes.io/enforce": self.pod_security, WORLD_LABEL: self.ns});
        kube()
            .apply("", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
        self.namespaces.lock().unwrap().push(name.to_owned());
        eventually("the default ServiceAccount", || kube().fetch("serviceaccount", name, "default"));
    }

    /// A value for `spec.monitors` that hides other tests' monitors.
    pub fn own_monitors(&self) -> Value {
        json!({"namespaceSelector": {"matchLabels": {WORLD_LABEL: self.ns}}})
    }

    /// Writes a file that lasts as long as the world, and returns its path.
    pub fn file(&self, name: &str, content: impl ToString) -> String {
        let path: PathBuf = self.files.path().join(name);
        fs::write(&path, content.to_string()).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Applies JSON or YAML documents, in which `$NS` and `$BUSYBOX` stand for the namespace and that image.
    #[track_caller]
    pub fn apply(&self, manifests: impl ToString) -> Vec<Value> {
        self.try_apply(manifests).unwrap()
    }

    #[track_caller]
    pub fn try_apply(&self, manifests: impl ToString) -> Result<Vec<Value>, ApiError> {
        let text = manifests.to_string().replace("$NS", &self.ns).replace("$BUSYBOX", testbed::BUSYBOX);
        let apply = |object| kube().apply_object(&self.ns, object).inspect(|applied| self.remember(applied));
        documents(&text).iter().map(apply).collect()
    }

    fn remember(&self, object: &Value) {
        let ns = object["metadata"]["namespace"].text().to_owned();
        if !self.namespaces.lock().unwrap().contains(&ns) {
            self.outside.lock().unwrap().push([qualified_kind(object), ns, object.name().to_owned()]);
        }
    }

    #[track_caller]
    pub fn secret(&self, name: &str, entries: Value) {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries});
        kube().apply(&self.ns, secret);
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        kube().get(kind, &self.ns, name)
    }

    #[track_caller]
    pub fn try_get(&self, kind: &str, name: &str) -> Option<Value> {
        kube().try_get(kind, &self.ns, name)
    }

    #[track_caller]
    pub fn list(&self, kind: &str, selector: &str) -> Vec<Value> {
        kube().list(kind, &self.ns, selector)
    }

    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, merge: Value) -> Value {
        kube().patch(kind, &self.ns, name, merge)
    }

    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        kube().delete(kind, &self.ns, name);
    }

    #[track_caller]
    pub fn exec(&self, pod: &str, command: &[&str]) -> Output {
        kube().exec(&self.ns, pod, command)
    }

    /// Waits until the object exists and `accept` takes it.
    #[track_caller]
    pub fn wait(&self, kind: &str, name: &str, accept: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{kind} {name}"), || {
            let mut object = kube().fetch(kind, &self.ns, name).map_err(|error| error.to_string())?;
            if accept(&object) {
                return Ok(object);
            }
            object["metadata"]["managedFields"].take();
            Err(object.to_string())
        })
    }

    #[track_caller]
    pub fn wait_ready(&self, pod: &str) -> Value {
        self.wait("pod", pod, |pod| {
            pod.condition("Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null()
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        eventually(&format!("{kind} {name} to go"), || match self.try_get(kind, name) {
            Some(object) => Err(format!("finalizers {}", object["metadata"]["finalizers"])),
            None => Ok(()),
        });
    }

    pub fn pod(&self, name: &str, port: u16) -> Endpoint {
        Endpoint::pod(&self.ns, name, port)
    }

    pub fn service(&self, name: &str, port: u16) -> Endpoint {
        Endpoint::service(&self.ns, name, port)
    }

    /// The query Service of the cluster `main`.
    pub fn prometheus(&self) -> Endpoint {
        self.service("main-prometheus", 9090)
    }
}

// It may run during a panic, so errors are ignored.
impl Drop for World {
    fn drop(&mut self) {
        let delete = |kind: &str, ns: &str, name: &str| drop(kube().try_delete(kind, ns, name, json!({})));
        let namespaces = self.namespaces.get_mut().map(std::mem::take).unwrap_or_default();
        if thread::panicking() {
            namespaces.iter().for_each(|ns| report::namespace(ns));
        }
        // The server is gone by now, so nothing else sweeps what it made outside its namespaces.
        let selector = format!("narthex.dev/namespace in ({})", namespaces.join(","));
        for kind in ["apiservices", "clusterrolebindings", "clusterroles", "rolebindings", "roles"] {
            for object in kube().try_list(kind, "", &selector).unwrap_or_default() {
                delete(kind, object["metadata"]["namespace"].text(), object.name());
            }
        }
        for [kind, ns, name] in self.outside.get_mut().map(std::mem::take).unwrap_or_default().iter().rev() {
            delete(kind, ns, name);
        }
        namespaces.iter().for_each(|ns| delete("namespace", "", ns));
    }
}
