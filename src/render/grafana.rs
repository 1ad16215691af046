//! Grafana. It keeps no state: its data source, its dashboards and its password all come from Kubernetes objects.

mod own_dashboards;
pub mod user_dashboards;

use serde_json::{Value, json};

use super::objects::service_port;
use super::pod::{self, Pod, container_port, given, merged};
use super::stack::Stack;
use crate::model::component::{Component, Port, Program};
use crate::model::object::{Object, encode_data};
use crate::model::{Data, StringMap, kinds};
use crate::syntax::version::Version;
use crate::syntax::yaml;

pub const ADMIN_SECRET: &str = "grafana-admin";
pub const PASSWORD_KEY: &str = "password";
const GRAFANA: Component = Component::Grafana;
const NAME: &str = GRAFANA.name();
const HTTP: Port = Port::GRAFANA;
const DATA_SOURCE_UID: &str = "prometheus";
const DATA_SOURCES: &str = "grafana-datasources";
const PROVIDERS: &str = "grafana-providers";
const OWN_DASHBOARDS: &str = "grafana-own-dashboards";
const OWN_DIRECTORY: &str = "/etc/dashboards/narthex";
const USER_DIRECTORY: &str = "/etc/dashboards/user";
/// From this release the Prometheus data source is a plugin. Updating it at start unloads it, and then fails on the
/// read-only image.
const PLUGIN_DATA_SOURCES: Version = Version::new(13, 2, 0);

#[derive(Clone, Default)]
pub struct GrafanaInputs {
    pub password: Vec<u8>,
    /// Users' dashboard files, by the number of the ConfigMap that carries them.
    pub dashboards: Vec<StringMap>,
}

pub fn render(stack: &Stack, inputs: &GrafanaInputs) -> Vec<Object> {
    let config_map =
        |suffix: &str, data: Value| stack.object(kinds::CONFIG_MAP, GRAFANA, suffix, json!({"data": data}));
    let admin = Data::from([("username".into(), "admin".into()), (PASSWORD_KEY.into(), inputs.password.clone())]);
    let (admin, data_sources, providers) = (encode_data(&admin), data_sources(stack), providers());
    let pod = pod(stack).restarting_on(&stack.salted_hash(format!("{admin}{data_sources}{providers}")));
    let mut objects = vec![
        stack.object(kinds::SECRET, GRAFANA, ADMIN_SECRET, json!({"type": "Opaque", "data": admin})),
        config_map(DATA_SOURCES, json!({"narthex.yaml": data_sources})),
        config_map(PROVIDERS, json!({"narthex.yaml": providers})),
        config_map(OWN_DASHBOARDS, json!(own_dashboards::files())),
    ];
    let filled = inputs.dashboards.iter().enumerate().filter(|(_, files)| !files.is_empty());
    objects.extend(filled.map(|(index, files)| config_map(&carrier(index), json!(files))));
    objects.push(stack.deployment(GRAFANA, Some(1), pod));
    objects.push(stack.service(GRAFANA, NAME, json!([service_port(HTTP)])));
    if !stack.spec.grafana.hostname.is_empty() {
        objects.push(ingress(stack));
    }
    objects
}

fn carrier(index: usize) -> String {
    format!("grafana-dashboards-{index:02}")
}

fn data_sources(stack: &Stack) -> String {
    let source = json!({
        "name": "Prometheus",
        "uid": DATA_SOURCE_UID,
        "type": "prometheus",
        "access": "proxy",
        "url": stack.query_url(),
        "isDefault": true,
        "editable": false,
        "jsonData": {"timeInterval": format!("{}s", stack.spec.scrape_interval().as_secs()), "httpMethod": "POST"},
    });
    yaml::to_string(&json!({"apiVersion": 1, "datasources": [source]}))
}

fn providers() -> String {
    // At ten seconds or less Grafana waits for file events, which a mounted volume doesn't give.
    let provider = |name, folder, path| {
        json!({
            "name": name,
            "folder": folder,
            "type": "file",
            "updateIntervalSeconds": 15,
            "options": {"path": path},
        })
    };
    let providers = [provider("narthex", "Narthex", OWN_DIRECTORY), provider("user", "", USER_DIRECTORY)];
    yaml::to_string(&json!({"apiVersion": 1, "providers": providers}))
}

fn pod<'a>(stack: &'a Stack) -> Pod<'a> {
    let config_map = |suffix| json!({"configMap": {"name": stack.id.child_name(suffix)}});
    // The list is fixed, so that a new dashboard restarts nothing.
    let carriers: Vec<_> = (0..user_dashboards::CARRIERS)
        .map(|index| json!({"configMap": {"name": stack.id.child_name(&carrier(index)), "optional": true}}))
        .collect();
    let volumes = [
        ("state", "/var/lib/grafana", json!({"emptyDir": {}})),
        ("tmp", "/tmp", json!({"emptyDir": {}})),
        ("datasources", "/etc/grafana/provisioning/datasources", config_map(DATA_SOURCES)),
        ("providers", "/etc/grafana/provisioning/dashboards", config_map(PROVIDERS)),
        ("own-dashboards", OWN_DIRECTORY, config_map(OWN_DASHBOARDS)),
        ("user-dashboards", USER_DIRECTORY, json!({"projected": {"sources": carriers}})),
    ];
    let fields = json!({
        "env": environment(stack),
        "ports": [container_port(HTTP)],
        // Every start builds the database.
        "startupProbe": pod::http_probe("/api/health", HTTP.name, 2, 300),
        "readinessProbe": pod::http_probe("/api/health", HTTP.name, 5, 3),
        "livenessProbe": pod::http_probe("/api/health", HTTP.name, 10, 12),
        "volumeMounts": volumes.each_ref().map(|(name, path, _)| json!({"name": name, "mountPath": path})),
    });
    let mut pod = stack.pod(GRAFANA).container(stack.container(Program::Grafana, NAME, fields));
    for (name, _, source) in volumes {
        pod = pod.volume(merged(json!({"name": name}), source));
    }
    pod
}

fn environment(stack: &Stack) -> Vec<Value> {
    let settings = &stack.spec.grafana;
    let password = json!({"secretKeyRef": {"name": stack.id.child_name(ADMIN_SECRET), "key": PASSWORD_KEY}});
    let mut variables = vec![
        json!({"name": "GF_SECURITY_ADMIN_PASSWORD", "valueFrom": password}),
        json!({"name": "GF_ANALYTICS_REPORTING_ENABLED", "value": "false"}),
        json!({"name": "GF_ANALYTICS_CHECK_FOR_UPDATES", "value": "false"}),
    ];
    if stack.environment.version(Program::Grafana, stack.spec).is_none_or(|version| version >= PLUGIN_DATA_SOURCES) {
        variables.push(json!({"name": "GF_PLUGINS_PREINSTALL_AUTO_UPDATE", "value": "false"}));
    }
    if !settings.hostname.is_empty() {
        let scheme = if settings.tls_secret.is_empty() { "http" } else { "https" };
        variables.push(json!({"name": "GF_SERVER_ROOT_URL", "value": format!("{scheme}://{}/", settings.hostname)}));
    }
    variables
}

fn ingress(stack: &Stack) -> Object {
    let settings = &stack.spec.grafana;
    let backend = json!({"service": {"name": stack.id.child_name(NAME), "port": {"name": HTTP.name}}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
    let tls = json!([{"hosts": [settings.hostname], "secretName": settings.tls_secret}]);
    let optional = json!({
        "ingressClassName": given(&settings.ingress_class_name),
        "tls": (!settings.tls_secret.is_empty()).then_some(tls),
    });
    let spec = merged(json!({"rules": [{"host": settings.hostname, "http": {"paths": paths}}]}), optional);
    stack.object(kinds::INGRESS, GRAFANA, NAME, json!({"spec": spec}))
}
