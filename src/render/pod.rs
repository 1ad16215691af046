//! Pods and containers that meet the `restricted` Pod Security level.

mod extras;

use serde_json::{Value, json};

pub use self::extras::literal;
use super::stack::Stack;
use crate::model::component::{Component, Port, Program};
use crate::model::workload::Workload;
use crate::model::{StringMap, labels, short_hash};
use crate::syntax::strategic_merge;

/// The kubelet refuses `runAsNonRoot` when an image names its user, so the number is always given.
pub const NOBODY: u32 = 65534;
pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// A pod template in the making. Workloads take nothing else, so every pod passes through [`Pod::finish`].
#[derive(Clone)]
pub struct Pod<'a> {
    selector: StringMap,
    /// Those of the pod and its first container. A later one wins.
    settings: Vec<Workload<'a>>,
    /// Another program's container, with its settings.
    guest: Option<(&'a str, Vec<Workload<'a>>)>,
    needs_trial: bool,
    pull_secrets: &'a [String],
    annotations: StringMap,
    /// The `HOSTNAME` label of the one node on which it may run.
    node: Option<String>,
    containers: Vec<Value>,
    init_containers: Vec<Value>,
    volumes: Vec<Value>,
    fields: Value,
}

impl Stack<'_> {
    /// A pod with a component's labels, and the user's settings for its program.
    pub(super) fn pod(&self, component: Component) -> Pod<'_> {
        let account = self.asks_for_account(component).then(|| self.id.child_name(component.name()));
        Pod::new(self.labels(component), component.settings(self.spec), &self.spec.image_pull_secrets)
            .with(json!({"serviceAccountName": account}))
    }

    /// A container with a program's image, and the user's resources for it.
    pub(super) fn container(&self, program: Program, name: &str, fields: Value) -> Value {
        let resources = json!({"resources": program.workload(self.spec).map(|settings| settings.resources)});
        merged(container(name, &self.image(program), fields), resources)
    }
}

impl<'a> Pod<'a> {
    pub fn new(selector: StringMap, settings: Vec<Workload<'a>>, pull_secrets: &'a [String]) -> Self {
        Self {
            selector,
            needs_trial: settings.iter().any(Workload::needs_trial),
            settings,
            guest: None,
            pull_secrets,
            annotations: StringMap::new(),
            node: None,
            containers: Vec::new(),
            init_containers: Vec::new(),
            volumes: Vec::new(),
            fields: json!({}),
        }
    }

    /// The labels by which its workload finds it.
    pub fn selector(&self) -> &StringMap {
        &self.selector
    }

    pub fn selected_by(mut self, label: &str, value: &str) -> Self {
        self.selector.insert(label.into(), value.into());
        self
    }

    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.annotations.insert(key.into(), value.into());
        self
    }

    /// Makes the pod change with the hash of files that its process reads only at start.
    pub fn restarting_on(mut self, hash: &str) -> Self {
        self.annotations.entry(labels::CONFIG_HASH.into()).or_default().push_str(hash);
        self
    }

    /// Tells Narthex and Prometheus where this very pod serves, which during a rollout the spec doesn't.
    pub fn serving_under(self, prefix: &str) -> Self {
        if prefix.is_empty() { self } else { self.annotation(labels::PATH_PREFIX, prefix) }
    }

    /// For typed settings that only the program can judge.
    pub fn tried_if(mut self, needs_trial: bool) -> Self {
        self.needs_trial |= needs_trial;
        self
    }

    /// Of the `settings`, those that concern a container apply to this one.
    pub fn guest(mut self, name: &'a str, container: Value, settings: Vec<Workload<'a>>) -> Self {
        self.needs_trial |= settings.iter().any(Workload::needs_trial);
        self.guest = Some((name, settings));
        self.container(container)
    }

    pub fn pinned_to(mut self, hostname: &str) -> Self {
        self.node = Some(hostname.into());
        self
    }

    pub fn container(mut self, container: Value) -> Self {
        self.containers.push(container);
        self
    }

    pub fn init_container(mut self, container: Value) -> Self {
        self.init_containers.push(container);
        self
    }

    pub fn volume(mut self, volume: Value) -> Self {
        self.volumes.push(volume);
        self
    }

    /// Sets further fields of the PodSpec. They replace the defaults.
    pub fn with(mut self, fields: Value) -> Self {
        self.fields = merged(self.fields, fields);
        self
    }

    /// Prefers different nodes, and still schedules when there is only one. It is set for a single replica too, so
    /// that a change of mode restarts nothing.
    pub fn spread(self) -> Self {
        let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": self.selector}});
        self.with(json!({"affinity": {"podAntiAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}],
        }}}))
    }

    /// Appends to a list, such as `args`, of the container with this name.
    pub fn append(mut self, container: &str, list: &str, item: Value) -> Self {
        let found = self.containers.iter_mut().find(|found| found["name"] == container);
        debug_assert!(found.is_some(), "the pod has no container {container}");
        match found.map(|container| &mut container[list]) {
            Some(Value::Array(items)) => items.push(item),
            Some(absent) => *absent = json!([item]),
            None => {}
        }
        self
    }

    /// The last step of every pod: adds the defaults and the user's settings, and gives the template.
    pub fn finish(mut self) -> Value {
        let component = self.selector.get(labels::COMPONENT).map_or("", String::as_str);
        if let Some(first) = self.containers.first_mut() {
            extras::add(first, &mut self.volumes, component, &self.settings);
        }
        if let Some((name, settings)) = &self.guest
            && let Some(guest) = self.containers.iter_mut().find(|container| container["name"] == *name)
        {
            extras::add(guest, &mut self.volumes, name, settings);
        }
        let mut template = json!({"metadata": self.metadata(), "spec": self.spec()});
        let guests_own = self.guest.as_ref().and_then(|(_, settings)| settings.last());
        for patch in guests_own.into_iter().chain(&self.settings).filter_map(|settings| settings.pod_template) {
            strategic_merge::merge(&mut template, patch);
        }
        if self.needs_trial {
            let hash = short_hash(template.to_string(), 16);
            template["metadata"]["annotations"][labels::TRIED_TEMPLATE] = json!(hash);
        }
        template
    }

    /// Our labels and annotations win over the user's.
    fn metadata(&self) -> Value {
        let mut labels = self.all(|settings| settings.labels);
        labels.extend(self.selector.clone());
        let mut annotations = self.all(|settings| settings.annotations);
        annotations.extend(self.annotations.clone());
        merged(json!({"labels": labels}), json!({"annotations": (!annotations.is_empty()).then_some(annotations)}))
    }

    fn spec(&self) -> Value {
        let mut node_selector = StringMap::from([("kubernetes.io/os".into(), "linux".into())]);
        node_selector.extend(self.all(|settings| settings.node_selector));
        node_selector.extend(self.node.clone().map(|hostname| (HOSTNAME.into(), hostname)));
        let pull_secrets: Vec<_> = self.pull_secrets.iter().map(|name| json!({"name": name})).collect();
        let latest_first = || self.settings.iter().rev();
        let spec = json!({
            "containers": self.containers,
            "initContainers": listed(&self.init_containers),
            "volumes": listed(&self.volumes),
            "nodeSelector": node_selector,
            "tolerations": latest_first().find_map(|settings| listed(settings.tolerations)),
            "priorityClassName": latest_first().find_map(|settings| given(settings.priority_class_name)),
            "imagePullSecrets": listed(&pull_secrets),
        });
        merged(merged(defaults(), spec), self.fields.clone())
    }

    fn all(&self, map: impl Fn(&Workload<'a>) -> &'a StringMap) -> StringMap {
        self.settings.iter().flat_map(|settings| map(settings).clone()).collect()
    }
}

fn defaults() -> Value {
    json!({
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": NOBODY,
            "runAsGroup": NOBODY,
            "fsGroup": NOBODY,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    })
}

/// Adds `extra`'s top-level fields to an object, apart from those that are null.
pub fn merged(mut base: Value, extra: Value) -> Value {
    if let (Some(base), Value::Object(extra)) = (base.as_object_mut(), extra) {
        base.extend(extra.into_iter().filter(|(_, value)| !value.is_null()));
    }
    base
}

pub fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

pub fn listed<T>(list: &[T]) -> Option<&[T]> {
    (!list.is_empty()).then_some(list)
}

/// A locked-down container. `fields` are further fields of a Kubernetes Container.
pub fn container(name: &str, image: &str, fields: Value) -> Value {
    let base = json!({
        "name": name,
        "image": image,
        // Status quotes this when the container crashes.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    });
    merged(base, fields)
}

pub fn container_port(port: Port) -> Value {
    json!({"name": port.name, "containerPort": port.number})
}

pub fn http_probe(path: &str, port: &str, period_seconds: u32, failures: u32) -> Value {
    json!({
        "httpGet": {"path": path, "port": port},
        "periodSeconds": period_seconds,
        "timeoutSeconds": 3,
        "failureThreshold": failures,
    })
}

pub fn field_env(name: &str, field_path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": field_path}}})
}
