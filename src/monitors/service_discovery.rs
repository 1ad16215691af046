//! Static, file, HTTP, DNS and Kubernetes discovery, in either dialect, and the place of the providers among them.

use serde_json::{Value, json};

use super::fields::{Config, Fields, Section};
use super::providers::PROVIDERS;
use super::references::Scope;
use super::{Context, ENFORCED, http, selection, settings};
use crate::syntax::selector::Selector;
use crate::syntax::version::Version;
use crate::syntax::{names, shown};

const ROLES: [&str; 6] = ["pod", "service", "endpoints", "endpointslice", "node", "ingress"];
/// The release from which pods can be given the names of their Deployments, Jobs and CronJobs.
pub const OWNER_METADATA: Version = Version::new(3, 11, 0);
pub const NAMESPACE_METADATA: Version = Version::new(3, 6, 0);

/// `is_relabeled` says whether the job has rules that could turn any text into an address.
pub fn read(job: &mut Fields, is_relabeled: bool, scope: &Scope) -> Config {
    let mut out = Config::new();
    out.put("staticConfigs", job.objects("staticConfigs", |group| static_group(group, is_relabeled)));
    let mut kind = |operator, native, read: fn(&mut Fields, &Scope) -> Config| {
        out.put(native, job.objects(job.either(operator, native), |entry| read(entry, scope)));
    };
    kind("fileSDConfigs", "file_sd_configs", file);
    kind("httpSDConfigs", "http_sd_configs", endpoint);
    kind("dnsSDConfigs", "dns_sd_configs", dns);
    kind("kubernetesSDConfigs", "kubernetes_sd_configs", kubernetes);
    if !job.is_native() {
        for (name, key, table) in &PROVIDERS {
            out.put(key, job.objects(name, |entry| table.read(entry, scope)));
        }
    }
    out
}

fn static_group(group: &mut Fields, is_relabeled: bool) -> Config {
    let targets = group.texts("targets");
    if let Some(index) = targets.iter().position(|target| target.contains('/') && !is_relabeled) {
        group.fault(&format!("targets[{index}]"), "must be a host and port; the scheme and path have their own fields");
    }
    let mut out = Config::new();
    out.put("targets", targets);
    out.put("labels", json!(settings::labels(group, "labels")));
    out
}

fn file(entry: &mut Fields, scope: &Scope) -> Config {
    let files = non_empty(entry, "files");
    for file in &files {
        scope.check_file(entry, "files", file);
        let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
        let globs_directory = file.split_once('*').is_some_and(|(_, rest)| rest.contains('/'));
        if globs_directory || !["json", "yml", "yaml", "JSON", "YML", "YAML"].contains(&extension) {
            entry.fault(
                "files",
                format!("{} must end in .json, .yml or .yaml, with * only in its last part", shown(file)),
            );
        }
    }
    let mut out = Config::new();
    out.put("files", files);
    entry.copy_durations(&["refreshInterval"], &mut out);
    out
}

fn endpoint(entry: &mut Fields, scope: &Scope) -> Config {
    let mut out = http::client(entry, scope);
    out.put("url", http::required_url(entry, "url"));
    entry.copy_durations(&["refreshInterval"], &mut out);
    out
}

fn dns(entry: &mut Fields, _: &Scope) -> Config {
    let record = entry.choice("type", &["SRV", "A", "AAAA", "MX", "NS"]).filter(|record| *record != "SRV");
    let port = selection::port_number(entry, "port");
    if let (Some(record), None) = (record, port) {
        entry.fault("port", format!("is required for {record} records"));
    }
    let mut out = Config::new();
    out.put("names", non_empty(entry, "names"));
    out.put("type", record);
    out.put("port", port);
    entry.copy_durations(&["refreshInterval"], &mut out);
    out
}

fn non_empty(entry: &mut Fields, name: &str) -> Vec<String> {
    let texts = entry.texts(name);
    if texts.is_empty() {
        entry.fault(name, "needs at least one entry");
    }
    texts
}

fn kubernetes(entry: &mut Fields, scope: &Scope) -> Config {
    let mut out = http::client(entry, scope);
    let server = http::url(entry, "apiServer", &["http", "https"]);
    if server.is_none() && !out.is_empty() {
        entry.fault("apiServer", "is required with authentication, TLS, proxy or other client settings");
    }
    let kubeconfig = if entry.is_native() { scope.file(entry, "kubeconfigFile") } else { None };
    if server.is_some() && kubeconfig.is_some() {
        entry.fault("kubeconfigFile", "can't be combined with api_server; keep one");
    }
    entry.require("role");
    let role = entry.choice("role", &ROLES);
    let mut namespaces = entry.object("namespaces", |namespaces| {
        let mut out = Config::new();
        out.put("names", selection::namespaces(namespaces, "names"));
        namespaces.copy_flags(&["ownNamespace"], false, &mut out);
        if out.contains_key("own_namespace") && server.or(kubeconfig).is_some() {
            namespaces.fault("ownNamespace", "has no meaning for another API server; list the names");
        }
        out
    });
    // Another API server is asked with the object's own credentials.
    if scope.context.limits.ignores_namespace_selectors && server.is_none() {
        namespaces = Some(own_namespace(entry, role, namespaces, scope));
    }
    out.put("apiServer", server);
    out.put("kubeconfigFile", kubeconfig);
    out.put("role", role);
    out.put("namespaces", namespaces);
    out.put("attachMetadata", attach_metadata(entry, scope.context));
    out.put("selectors", selectors(entry, role, scope.context));
    out
}

fn own_namespace(entry: &mut Fields, role: Option<&str>, asked: Option<Config>, scope: &Scope) -> Config {
    if role == Some("node") {
        entry.fault("role", format!("nodes are in no namespace, and {ENFORCED}.ignoreNamespaceSelectors is set"));
    }
    let own = Config::from_iter([("names".into(), json!([scope.namespace]))]);
    if asked.as_ref() != Some(&own) {
        selection::warn_of_ignored_namespaces(entry, "namespaces", scope);
    }
    own
}

pub fn attach_metadata(fields: &mut Fields, context: &Context) -> Option<Config> {
    fields.object("attachMetadata", |attach| {
        let mut out = Config::new();
        attach.copy_flags(&["node"], false, &mut out);
        out.put("namespace", settings::newer_flag(attach, "namespace", NAMESPACE_METADATA, context));
        if attach.is_native() {
            for owner in ["deployment", "job", "cronjob"] {
                out.put(owner, settings::newer_flag(attach, owner, OWNER_METADATA, context));
            }
        }
        out
    })
}

fn selectors(entry: &mut Fields, role: Option<&'static str>, context: &Context) -> Vec<Config> {
    let allowed = match role {
        Some(role @ ("endpoints" | "endpointslice")) => vec![role, "pod", "service"],
        Some("pod") if context.version >= Version::new(3, 11, 0) => vec!["pod", "node"],
        Some(role) => vec![role],
        None => ROLES.into(),
    };
    let mut seen = Vec::new();
    entry.objects("selectors", |selector| {
        selector.require("role");
        let role = selector.choice("role", &allowed);
        match role {
            Some(role) if seen.contains(&role) => {
                selector.fault("role", format!("{role} appears twice; merge the two"))
            }
            role => seen.extend(role),
        }
        let mut out = Config::new();
        out.put("role", role);
        selector.copy_texts(&["label", "field"], &mut out);
        if let Some(text) = out.get("label").and_then(|label| label.as_str()).filter(|text| !is_label_selector(text)) {
            selector.fault("label", format!("{} is not a label selector, such as app=web,tier in (a,b)", shown(text)));
        }
        if let Some(text) = out.get("field").and_then(|field| field.as_str()).filter(|text| !is_field_selector(text)) {
            selector.fault("field", format!("{} is not a field selector, such as spec.nodeName=a", shown(text)));
        }
        out
    })
}

/// For a watch of its own, in which the API server sends only the pods that match.
pub fn pod_selectors(selector: &Selector) -> Option<Value> {
    let label = Some(selector.to_string()).filter(|text| !selector.is_empty() && is_label_selector(text));
    label.map(|label| json!([{"role": "pod", "label": label}]))
}

fn is_label_selector(text: &str) -> bool {
    let mut in_set = false;
    let mut requirements = text.split(|c| {
        in_set = c == '(' || (in_set && c != ')');
        c == ',' && !in_set
    });
    requirements.all(|requirement| is_requirement(requirement.trim_matches(' ')))
}

fn is_requirement(text: &str) -> bool {
    // Kubernetes reads these two as operators in most places.
    let is_key = |key: &str| names::label_key(key).is_ok() && !["in", "notin"].contains(&key);
    let is_value = |value: &str| names::label_value(value.trim_matches(' ')).is_ok();
    if let Some(key) = text.strip_prefix('!') {
        return is_key(key.trim_start_matches(' '));
    }
    let (key, rest) = text.split_at(text.find([' ', '=', '!', '<', '>']).unwrap_or(text.len()));
    let rest = rest.trim_start_matches(' ');
    let after =
        |operators: &[&str]| operators.iter().find_map(|op| rest.strip_prefix(op)).map(|rest| rest.trim_matches(' '));
    let set = after(&["in", "notin"]).and_then(|set| set.strip_prefix('(')?.strip_suffix(')'));
    is_key(key)
        && (rest.is_empty()
            || after(&["==", "!=", "="]).is_some_and(is_value)
            || after(&["<", ">"]).is_some_and(|number| is_value(number) && number.parse::<i64>().is_ok())
            || set.is_some_and(|set| set.split(',').all(|value| is_value(value) && !value.trim().is_empty())))
}

fn is_field_selector(text: &str) -> bool {
    text.split(',').all(|term| {
        let value = term.split_once('=').map(|(_, value)| value.strip_prefix('=').unwrap_or(value));
        !term.contains('\\') && !term.contains("!==") && value.is_some_and(|value| !value.contains('='))
    })
}
