//! Grafana. Without a volume it keeps no state: its data sources, dashboards and password all come from Kubernetes.

mod own_dashboards;
mod provisioning;
mod settings;
pub mod user_dashboards;

use serde_json::{Value, json};

use self::provisioning::{OWN_DIRECTORY, folder_directory};
pub(super) use self::settings::root_url;
pub use self::settings::{ADMIN_SECRET, PASSWORD_KEY};
use self::settings::{SETTINGS_DIRECTORY, SETTINGS_FILE};
use self::user_dashboards::{Folders, folder_id};
use super::objects::{DATA_VOLUME, Route, Volume, service_port};
use super::pod::{self, Pod, container_port, given, merged};
use super::stack::Stack;
use crate::model::component::{Component, Port, Program};
use crate::model::object::{Object, encode_data};
use crate::model::web::Ingress;
use crate::model::{Data, kinds, labels};

const GRAFANA: Component = Component::Grafana;
const NAME: &str = GRAFANA.name();
const HTTP: Port = Port::GRAFANA;
const DATA_SOURCES: &str = "grafana-datasources";
const PROVIDERS: &str = "grafana-providers";
const SETTINGS: &str = "grafana-settings";
const OWN_DASHBOARDS: &str = "grafana-own-dashboards";
pub const STATE_DIRECTORY: &str = "/var/lib/grafana";

#[derive(Clone, Default)]
pub struct GrafanaInputs {
    pub password: Vec<u8>,
    /// The resource version of the Secret that it was read from.
    pub password_version: Option<String>,
    pub dashboards: Folders,
    /// The content of `envFromSecret`.
    pub variables: Data,
}

pub fn render(stack: &Stack, inputs: &GrafanaInputs) -> Vec<Object> {
    let config_map =
        |suffix: &str, data: Value| stack.object(kinds::CONFIG_MAP, GRAFANA, suffix, json!({"data": data}));
    let admin = Data::from([("username".into(), "admin".into()), (PASSWORD_KEY.into(), inputs.password.clone())]);
    let admin = encode_data(&admin);
    let (data_sources, providers) = (provisioning::data_sources(stack), provisioning::providers(&inputs.dashboards));
    let ini = settings::file(&stack.spec.grafana.settings);
    let variables =
        if inputs.variables.is_empty() { String::new() } else { encode_data(&inputs.variables).to_string() };
    let hash = stack.salted_hash(format!("{admin}{data_sources}{providers}{ini}{variables}"));
    // The running pod would read them at its next start, so they wait for the trial.
    let tried = |files: Object| {
        if is_plain(stack) { files } else { files.with_annotation(labels::TRIED_TEMPLATE, "files") }
    };
    let mut secret = stack.object(kinds::SECRET, GRAFANA, ADMIN_SECRET, json!({"type": "Opaque", "data": admin}));
    if let Some(version) = &inputs.password_version {
        // So that no write undoes a password that the user has set since.
        secret.json["metadata"]["resourceVersion"] = json!(version);
    }
    let mut objects = vec![
        secret,
        tried(config_map(DATA_SOURCES, json!({"narthex.yaml": data_sources}))),
        config_map(PROVIDERS, json!({"narthex.yaml": providers})),
        config_map(OWN_DASHBOARDS, json!(own_dashboards::files(stack.spec.hub.enabled))),
    ];
    objects.extend(given(&ini).map(|ini| tried(config_map(SETTINGS, json!({SETTINGS_FILE: ini})))));
    for (folder, carriers) in &inputs.dashboards.0 {
        let filled = carriers.iter().enumerate().filter(|(_, files)| !files.is_empty());
        objects.extend(filled.map(|(index, files)| config_map(&carrier(folder, index), json!(files))));
    }
    objects.extend(stack.account_if_asked_for(GRAFANA));
    let volume = Volume::optional(&stack.spec.grafana.volume_size, &stack.spec.grafana.storage_class);
    let pod = pod(stack, &inputs.dashboards, volume.is_some()).restarting_on(&hash);
    objects.push(match volume {
        // Two must never write one database.
        Some(_) => stack.stateful_set(GRAFANA, NAME, 1, pod, volume),
        None => stack.deployment(GRAFANA, Some(1), pod),
    });
    objects.push(stack.service(GRAFANA, NAME, json!([service_port(HTTP)])));
    objects.extend(ingress(stack));
    objects
}

/// Whether the files that Grafana reads at its start are all our own.
fn is_plain(stack: &Stack) -> bool {
    let settings = &stack.spec.grafana;
    settings.settings.is_empty() && settings.plugins.is_empty() && settings.data_sources.is_empty()
}

/// Each with the name of its volume, and its path in that.
pub(super) fn tried_files(stack: &Stack) -> [(&'static str, &'static str, String); 2] {
    [
        ("datasources", "narthex.yaml", provisioning::data_sources(stack)),
        ("settings", SETTINGS_FILE, settings::file(&stack.spec.grafana.settings)),
    ]
}

fn carrier(folder: &str, index: usize) -> String {
    format!("grafana-dashboards{}-{index:02}", folder_id(folder))
}

/// Each with its name, its place and its source.
fn volumes(stack: &Stack, folders: &Folders) -> Vec<(String, String, Value)> {
    let config_map = |suffix| json!({"configMap": {"name": stack.id.child_name(suffix)}});
    let mut fixed = vec![
        ("tmp", "/tmp", json!({"emptyDir": {}})),
        ("datasources", "/etc/grafana/provisioning/datasources", config_map(DATA_SOURCES)),
        ("providers", "/etc/grafana/provisioning/dashboards", config_map(PROVIDERS)),
        ("own-dashboards", OWN_DIRECTORY, config_map(OWN_DASHBOARDS)),
    ];
    if !stack.spec.grafana.settings.is_empty() {
        fixed.push(("settings", SETTINGS_DIRECTORY, config_map(SETTINGS)));
    }
    let of_folders = folders.0.iter().map(|(folder, carriers)| {
        // The list is fixed, so that a new dashboard restarts nothing.
        let source =
            |index| json!({"configMap": {"name": stack.id.child_name(&carrier(folder, index)), "optional": true}});
        let sources = Vec::from_iter((0..carriers.len()).map(source));
        (
            format!("user-dashboards{}", folder_id(folder)),
            folder_directory(folder),
            json!({"projected": {"sources": sources}}),
        )
    });
    fixed.into_iter().map(|(name, path, source)| (name.into(), path.into(), source)).chain(of_folders).collect()
}

fn pod<'a>(stack: &'a Stack, folders: &Folders, has_claim: bool) -> Pod<'a> {
    let (settings, prefix) = (&stack.spec.grafana, GRAFANA.path_prefix(stack.spec));
    let (state, volumes) = (if has_claim { DATA_VOLUME } else { "state" }, volumes(stack, folders));
    let mut mounts = vec![json!({"name": state, "mountPath": STATE_DIRECTORY})];
    mounts.extend(volumes.iter().map(|(name, path, _)| json!({"name": name, "mountPath": path})));
    let health = format!("{prefix}/api/health");
    let fields = json!({
        "env": settings::environment(stack),
        "envFrom": given(&settings.env_from_secret).map(|name| json!([{"secretRef": {"name": name}}])),
        "ports": [container_port(HTTP)],
        // A start may build the database.
        "startupProbe": pod::http_probe(&health, HTTP.name, 2, 300),
        "readinessProbe": pod::http_probe(&health, HTTP.name, 5, 3),
        "livenessProbe": pod::http_probe(&health, HTTP.name, 10, 12),
        "volumeMounts": mounts,
    });
    let mut pod = stack.pod(GRAFANA).serving_under(&prefix).tried_if(!is_plain(stack)).container(stack.container(
        Program::Grafana,
        NAME,
        fields,
    ));
    if !has_claim {
        pod = pod.volume(json!({"name": state, "emptyDir": {}}));
    }
    volumes.into_iter().fold(pod, |pod, (name, _, source)| pod.volume(merged(json!({"name": name}), source)))
}

/// `hostname` alone asks for one too, with `ingressClassName` and `tlsSecret` beside it.
fn ingress(stack: &Stack) -> Option<Object> {
    let (settings, web) = (&stack.spec.grafana, GRAFANA.web(stack.spec)?);
    let of_url = Some(web.host()).filter(|host| web.ingress.enabled && !host.is_empty());
    let host = of_url.or(given(&settings.hostname).map(String::from))?;
    let ingress = Ingress {
        class_name: given(&web.ingress.class_name).unwrap_or(&settings.ingress_class_name).into(),
        tls_secret: given(&web.ingress.tls_secret).unwrap_or(&settings.tls_secret).into(),
        ..web.ingress.clone()
    };
    stack.ingress(GRAFANA, NAME, &ingress, Route { host, prefix: web.prefix(), port: HTTP })
}
