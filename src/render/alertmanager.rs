//! The managed Alertmanager, our copy of its config, and the list of all that receive alerts.

use serde_json::{Value, json};

use super::pod::{self, merged};
use super::shared::DATA_VOLUME;
use super::{Stack, jobs};
use crate::model::object::{Object, encode_data};
use crate::model::spec::AlertmanagerService;
use crate::model::{Data, kinds};
use crate::syntax::duration;

pub const NAME: &str = "alertmanager";
pub const PORT: u16 = 9093;
pub const MAIN_FILE: &str = "alertmanager.yaml";
/// The Secret that the pods mount, and the one that keeps the last config that loaded.
pub const COPY: &str = "alertmanager-mounted";
pub const LAST_GOOD: &str = "alertmanager-last-good";
/// On both Secrets: the `digest` of their files.
pub const DIGEST: &str = "narthex.dev/digest";
/// On the copy: the `ConfigCopy::attempt` that Alertmanager refused, and why.
pub const REFUSED: &str = "narthex.dev/refused";
pub const REFUSAL: &str = "narthex.dev/refusal";

const MESH_PORT: u16 = 9094;
const CLUSTERED_REPLICAS: u32 = 3;
const CONFIG_DIRECTORY: &str = "/etc/alertmanager";
const DATA_DIRECTORY: &str = "/alertmanager";
const VOLUME_SIZE: &str = "1Gi";
const NO_RECEIVERS: &str = "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n";

/// Which files the pods get.
#[derive(Clone)]
pub struct ConfigCopy {
    pub wanted: Data,
    pub last_good: Option<Data>,
    /// Why Alertmanager refused `wanted`.
    pub refusal: Option<String>,
    /// `wanted` has to wait for its turn.
    pub held_back: bool,
}

impl Default for ConfigCopy {
    fn default() -> Self {
        let wanted = Data::from([(MAIN_FILE.to_owned(), NO_RECEIVERS.into())]);
        Self { wanted, last_good: None, refusal: None, held_back: false }
    }
}

impl ConfigCopy {
    /// Alertmanager reports the hash of its main file alone, so a comment there stands for the other files.
    pub fn want(&mut self, stack: &Stack, files: &Data) {
        self.wanted = files.clone();
        if let Some(main) = self.wanted.get_mut(MAIN_FILE).filter(|_| files.len() > 1) {
            let gap = if main.ends_with(b"\n") { "" } else { "\n" };
            main.extend(format!("{gap}# {}\n", digest(stack, files)).bytes());
        }
    }

    pub fn fallback(&self) -> Data {
        self.last_good.clone().unwrap_or_else(|| Self::default().wanted)
    }

    pub fn mounted(&self) -> Data {
        if self.refusal.is_some() || self.held_back { self.fallback() } else { self.wanted.clone() }
    }

    /// Names the wanted files together with the image, because another version may accept them.
    pub fn attempt(&self, stack: &Stack) -> String {
        stack.salted_hash(digest(stack, &self.wanted) + &image(stack))
    }

    pub fn secrets(&self, stack: &Stack) -> Vec<Object> {
        let secret = |suffix, files: &Data| {
            let body = json!({"type": "Opaque", "data": encode_data(files)});
            stack.object(kinds::SECRET, NAME, suffix, body).with_annotation(DIGEST, &digest(stack, files))
        };
        let mut copy = secret(COPY, &self.mounted());
        if let Some(refusal) = &self.refusal {
            copy = copy.with_annotation(REFUSED, &self.attempt(stack)).with_annotation(REFUSAL, refusal);
        }
        self.last_good.iter().map(|files| secret(LAST_GOOD, files)).chain([copy]).collect()
    }
}

pub fn digest(stack: &Stack, files: &Data) -> String {
    stack.salted_hash(encode_data(files).to_string())
}

fn image(stack: &Stack) -> String {
    stack.environment.image(NAME, &stack.spec.alerting.version)
}

pub fn render(stack: &Stack, config: &ConfigCopy) -> Vec<Object> {
    let (selector, clustered) = (stack.id.labels(NAME), stack.spec.is_highly_available());
    let web = json!({"name": "web", "port": PORT, "targetPort": "web"});
    let mesh = |name, protocol| json!({"name": name, "port": MESH_PORT, "targetPort": name, "protocol": protocol});
    let replicas = if clustered { CLUSTERED_REPLICAS } else { 1 };
    let mut objects = config.secrets(stack);
    objects.extend([
        stack.governing_service(NAME, json!([web, mesh("mesh-tcp", "TCP"), mesh("mesh-udp", "UDP")])),
        stack.service(NAME, NAME, json!([web])),
        stack.stateful_set(NAME, NAME, &selector, replicas, template(stack), Some(VOLUME_SIZE)),
    ]);
    objects.extend(clustered.then(|| stack.disruption_budget(NAME, NAME, &selector)));
    objects
}

fn template(stack: &Stack) -> Value {
    let (settings, selector) = (&stack.spec.alerting, stack.id.labels(NAME));
    let fields = json!({
        "args": arguments(stack),
        "env": [pod::field_env("POD_IP", "status.podIP")],
        "ports": [
            {"name": "web", "containerPort": PORT},
            {"name": "mesh-tcp", "containerPort": MESH_PORT, "protocol": "TCP"},
            {"name": "mesh-udp", "containerPort": MESH_PORT, "protocol": "UDP"},
        ],
        "resources": settings.resources,
        "readinessProbe": pod::http_probe("/-/ready", "web", 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", "web", 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            {"name": DATA_VOLUME, "mountPath": DATA_DIRECTORY},
        ],
    });
    let fields = json!({
        "affinity": pod::spread(&selector),
        "containers": [pod::container(NAME, &image(stack), fields)],
        "volumes": [{"name": "config", "secret": {"secretName": stack.id.child_name(COPY)}}],
    });
    pod::template(stack, &selector, settings.workload(), fields)
}

fn arguments(stack: &Stack) -> Vec<String> {
    let mut arguments =
        vec![format!("--config.file={CONFIG_DIRECTORY}/{MAIN_FILE}"), format!("--storage.path={DATA_DIRECTORY}")];
    if let Ok(retention) = duration::parse_lenient(&stack.spec.alerting.retention) {
        arguments.push(format!("--data.retention={}", duration::format_go(retention)));
    }
    if !stack.spec.is_highly_available() {
        arguments.push("--cluster.listen-address=".to_owned());
        return arguments;
    }
    arguments.extend([
        format!("--cluster.listen-address=[$(POD_IP)]:{MESH_PORT}"),
        // Keeps a recycled pod address from merging two clusters.
        format!("--cluster.label={}", stack.id),
        "--cluster.reconnect-timeout=5m".to_owned(),
    ]);
    let (set, peers) = (stack.id.child_name(NAME), stack.host(&format!("{NAME}-pods")));
    arguments.extend((0..CLUSTERED_REPLICAS).map(|index| format!("--cluster.peer={set}-{index}.{peers}:{MESH_PORT}")));
    arguments
}

/// A Service whose every endpoint gets each alert, with its defaults filled in.
pub struct Receiver(AlertmanagerService);

pub fn receivers(stack: &Stack) -> Vec<Receiver> {
    let managed = stack.spec.alerting.enabled.then(|| AlertmanagerService {
        name: stack.id.child_name(&format!("{NAME}-pods")),
        port: "web".into(),
        ..Default::default()
    });
    let complete = |mut service: AlertmanagerService| {
        let defaults = [
            (&mut service.namespace, &*stack.id.namespace),
            (&mut service.scheme, "http"),
            (&mut service.path_prefix, "/"),
        ];
        defaults.into_iter().filter(|(field, _)| field.is_empty()).for_each(|(field, value)| field.push_str(value));
        Receiver(service)
    };
    managed.into_iter().chain(stack.spec.alerting.alertmanagers.iter().cloned()).map(complete).collect()
}

impl Receiver {
    fn host(&self) -> String {
        format!("{}.{}.svc", self.0.name, self.0.namespace)
    }

    /// Endpoints are reached by address, which no certificate names.
    fn tls(&self) -> Option<Value> {
        (self.0.scheme == "https").then(|| json!({"tls_config": {"server_name": self.host()}}))
    }

    pub fn for_prometheus(&self) -> Value {
        let config = json!({
            "scheme": self.0.scheme,
            "path_prefix": self.0.path_prefix,
            "kubernetes_sd_configs": [{"role": "endpointslice", "namespaces": {"names": [self.0.namespace]}}],
            "relabel_configs": [jobs::keep("service_name", &self.0.name), jobs::keep("endpointslice_port_name", &self.0.port)],
        });
        merged(config, json!(self.tls()))
    }

    pub fn for_ruler(&self) -> Value {
        let config = json!({
            "api_version": "v2",
            "scheme": self.0.scheme,
            "path_prefix": self.0.path_prefix,
            "static_configs": [format!("dnssrv+_{}._tcp.{}", self.0.port, self.host())],
        });
        merged(config, json!({"http_config": self.tls()}))
    }
}
