//! The Ingresses that lead to the old programs.

use serde_json::{Value, json};
use url::Url;

use super::draft::{Draft, Reading, section};
use super::manifest::{Manifest, users_own};
use super::old_stack::OldStack;
use super::report::Verdict;
use crate::model::component::{Component, Port};
use crate::model::object::{items, text};

/// What a backend's port leads to.
#[derive(Clone, Copy, PartialEq)]
enum Door {
    Pages(Component),
    Grpc,
    /// A sidecar, which may be what authenticates.
    Other(Component),
}

pub fn carry(old: &OldStack, draft: &mut Draft) {
    for ingress in old.inventory.within("Ingress", old.namespace()) {
        let paths =
            Vec::from_iter(items(&ingress.spec()["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"])));
        let doors = Vec::from_iter(paths.iter().map(|path| door(old, &path["backend"]["service"])));
        let Some(first) = doors.iter().flatten().next().copied() else { continue };
        let (component, target) = match first {
            Door::Pages(component) | Door::Other(component) => (component, format!("{}.ingress", section(component))),
            Door::Grpc => (Component::Prometheus, "thanos.query.grpcIngress".to_owned()),
        };
        let has_thanos = !draft.get("storage.objstoreSecret").is_null() || !draft.get("prometheus.shards").is_null();
        let obstacle = match first {
            Door::Other(_) => {
                "it leads to a sidecar or a pod that Narthex's Services don't. Give it a Service of your own".to_owned()
            }
            Door::Grpc if !has_thanos => "Narthex runs Thanos only with a bucket or several shards".to_owned(),
            _ if doors.iter().any(|door| *door != Some(first)) || !draft.get(&target).is_null() => {
                format!(
                    "Narthex makes one Ingress for one program. Keep this one, and point it at {}",
                    draft.id.child_name(component.name())
                )
            }
            _ => String::new(),
        };
        if obstacle.is_empty() {
            translate(ingress, component, first, &target, draft);
        } else {
            draft.report.add(ingress, "", Verdict::NotCarried, obstacle);
        }
    }
}

fn door(old: &OldStack, backend: &Value) -> Option<Door> {
    let name = text(&backend["name"]);
    let component = old.behind(old.namespace(), name)?;
    let wanted = &backend["port"];
    let ports = old.inventory.get("Service", old.namespace(), name).map_or(&[][..], |it| items(&it.spec()["ports"]));
    let is_wanted = |port: &&Value| {
        port["port"] == wanted["number"] || (port["name"].is_string() && port["name"] == wanted["name"])
    };
    let target = match ports.iter().find(is_wanted) {
        Some(port) => port.get("targetPort").unwrap_or(&port["port"]),
        None => wanted.get("number").unwrap_or(&wanted["name"]),
    };
    let program = old.program(component)?;
    let (number, names) = match component {
        Component::Prometheus if *target == Port::THANOS_GRPC.number || target == "grpc" => return Some(Door::Grpc),
        Component::Prometheus => (Port::PROMETHEUS.number, &["web"][..]),
        Component::Alertmanager => (Port::ALERTMANAGER.number, &["web"][..]),
        Component::Grafana if ports.is_empty() => return Some(Door::Pages(component)),
        Component::Grafana => (Port::GRAFANA.number, &["grafana", "http"][..]),
        _ => return Some(Door::Other(component)),
    };
    let is_own = *target == number || names.contains(&text(target)) || *target == program.spec()["portName"];
    Some(if is_own && program.spec()["listenLocal"] != true { Door::Pages(component) } else { Door::Other(component) })
}

fn translate(ingress: &Manifest, component: Component, door: Door, target: &str, draft: &mut Draft) {
    let at = |field: &str| format!("{target}.{field}");
    let (rules, tls) = (items(&ingress.spec()["rules"]), items(&ingress.spec()["tls"]));
    let url_field = if door == Door::Grpc {
        "thanos.query.grpcHostname".into()
    } else {
        format!("{}.externalUrl", section(component))
    };
    let known = Url::parse(text(draft.get(&url_field))).ok();
    let is_known = |rule: &&Value| known.as_ref().is_none_or(|url| url.host_str() == rule["host"].as_str());
    let Some(rule) = rules.iter().filter(|rule| rule["host"].is_string()).find(is_known) else {
        let advice =
            format!("Narthex's Ingress has the host of {url_field}. Make the two agree, and set {}", at("enabled"));
        return draft.report.add(ingress, "", Verdict::NotCarried, advice);
    };
    let (host, path) = (text(&rule["host"]), text(&rule["http"]["paths"][0]["path"]).trim_end_matches(['*', '/']));
    let certificate = tls.iter().find(|entry| items(&entry["hosts"]).contains(&rule["host"])).or(tls.first());
    if door == Door::Grpc {
        draft.set(&url_field, host);
    } else if known.is_none() {
        draft.set(&url_field, format!("{}://{host}{path}", if certificate.is_some() { "https" } else { "http" }));
    }
    draft.set(&at("enabled"), true);
    draft.ingresses.push(ingress.name().to_owned());
    let mut annotations = users_own(&ingress.0["metadata"]["annotations"]);
    // Narthex serves under the path itself.
    if annotations.extract_if(.., |key, _| key.ends_with("/rewrite-target")).count() > 0 {
        draft.report.add(
            ingress,
            "metadata.annotations[rewrite-target]",
            Verdict::NotNeeded,
            "Narthex serves under the path",
        );
    }
    if !annotations.is_empty() {
        draft.set(&at("annotations"), annotations);
        draft.report.add(ingress, "metadata.annotations", Verdict::Carried, at("annotations"));
    }
    draft.read(ingress, component, |spec| {
        spec.carry("ingressClassName", &at("className"));
        spec.take("tls", Value::is_array, &at("tlsSecret"));
        spec.draft.set(&at("tlsSecret"), certificate.map_or(json!(null), |entry| entry["secretName"].clone()));
        spec.each("rules", |other| account_for_rule(other, host, &url_field));
        spec.give_up("keep an Ingress of your own for this");
    });
}

fn account_for_rule(rule: &mut Reading, host: &str, url_field: &str) {
    if rule.peek("host") == host && items(rule.peek("http.paths")).len() == 1 {
        rule.whole(Verdict::Carried, url_field);
    } else {
        rule.whole(
            Verdict::NotCarried,
            format!("Narthex's Ingress has the one host and path of {url_field}; add one of your own for the rest"),
        );
    }
}
