//! The monitors whose targets go with the old stack, and the built-in jobs that take their place.
//!
//! Every other monitor keeps its work, so the built-in job that would repeat it is off.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule};
use super::manifest::{Manifest, selector, string_map};
use super::old_stack::{OldStack, pod_labels};
use super::report::Verdict;
use super::selection::Selectors;
use crate::model::component::Component;
use crate::model::jobs::{BuiltInJobs, SYSTEM_NAMESPACE, System};
use crate::model::object::{items, text};
use crate::monitors::SERVICE_ACCOUNT_DIRECTORY;

const SCRAPE: &str = "prometheus.scrape";
const KUBELET_PATHS: [(&str, &str); 3] =
    [("/metrics", "kubelet"), ("/metrics/cadvisor", "cadvisor"), ("/metrics/probes", "probes")];
const NO_SETTING: &str =
    "the built-in job has no such setting; if you need it, switch the job off and write a ScrapeConfig";

/// Each old value of `job` whose series have another one now.
pub type Renamed = BTreeMap<String, &'static str>;

pub fn replace_monitors(old: &OldStack, selectors: &Selectors, draft: &mut Draft) -> Renamed {
    ["apiServer", "kubelet", "cadvisor"].iter().for_each(|job| draft.set(&format!("{SCRAPE}.{job}"), false));
    let (mut renamed, built_in) = (usual_names(old), BuiltInJobs::default());
    for monitor in old.inventory.of("ServiceMonitor").filter(|monitor| selectors.select(monitor)) {
        // A monitor of the user's that looks everywhere has work after the move.
        let is_open_ended = !old.owns(monitor) && monitor.spec()["namespaceSelector"]["any"] == true;
        let services = if is_open_ended { Vec::new() } else { services_of(old, monitor) };
        let job = services.first().map_or(monitor.name(), |service| job_name(monitor, service));
        let is_system = |system: &System| {
            system.name == job && services.iter().any(|it| old.owns(it) && it.namespace() == SYSTEM_NAMESPACE)
        };
        if is_of_kubelets(monitor) {
            kubelets(monitor, draft);
        } else if let Some(component) = program_behind(old, monitor, &services) {
            let is_sidecar = component == Component::Prometheus && monitor.name().contains("thanos");
            renamed.insert(job.to_owned(), if is_sidecar { "thanos-sidecar" } else { component.name() });
            program(monitor, component, is_sidecar, draft);
        } else if is_of_operator(old, monitor, &services) {
            draft.report.add(monitor, "", Verdict::NotNeeded, "it watches the operator, which goes");
        } else if let Some(system) = built_in.system().iter().find(|system| is_system(system)) {
            control_plane(old, monitor, services[0], system, draft);
        } else {
            continue;
        }
        exclude(monitor, draft);
    }
    for monitor in old.inventory.of("PodMonitor").filter(|monitor| old.owns(monitor) && selectors.select(monitor)) {
        let finds = |(component, program): &&(Component, &Manifest)| {
            selector(&monitor.spec()["selector"])
                .is_some_and(|it| !it.is_empty() && it.matches(&pod_labels(*component, program)))
        };
        if let Some((component, _)) = old.programs.iter().find(finds) {
            renamed.insert(format!("{}/{}", monitor.namespace(), monitor.name()), component.name());
            program(monitor, *component, false, draft);
            exclude(monitor, draft);
        }
    }
    renamed.retain(|old, new| old != new);
    renamed
}

pub fn path_of(object: &Manifest) -> String {
    format!("{}/{}/{}", object.kind(), object.namespace(), object.name())
}

pub fn exclude(object: &Manifest, draft: &mut Draft) {
    draft.push("monitors.excluded", path_of(object));
}

/// What a release's rules assume, whether or not its monitors are in the input.
fn usual_names(old: &OldStack) -> Renamed {
    let named = |(component, program): &(Component, &Manifest)| {
        let (kind, name) = (component.name(), program.name());
        (if name.contains(kind) { name.to_owned() } else { format!("{kind}-{name}") }, kind)
    };
    old.programs
        .iter()
        .filter(|(_, program)| old.owns(program) && !program.spec()["template"].is_object())
        .map(named)
        .collect()
}

pub fn services_of<'a>(old: &OldStack<'a>, monitor: &Manifest) -> Vec<&'a Manifest> {
    let Some(selector) = selector(&monitor.spec()["selector"]) else { return Vec::new() };
    let namespaces = &monitor.spec()["namespaceSelector"];
    let mut services = match items(&namespaces["matchNames"]) {
        _ if namespaces["any"] == true => Vec::from_iter(old.inventory.of("Service")),
        [] => Vec::from_iter(old.inventory.within("Service", monitor.namespace())),
        names => Vec::from_iter(names.iter().flat_map(|name| old.inventory.within("Service", text(name)))),
    };
    services.retain(|service| selector.matches(&service.labels()));
    services
}

fn job_name<'a>(monitor: &Manifest, service: &'a Manifest) -> &'a str {
    Some(service.label(text(&monitor.spec()["jobLabel"]))).filter(|job| !job.is_empty()).unwrap_or(service.name())
}

fn selected_values(monitor: &Manifest) -> Vec<String> {
    let mut labels = string_map(&monitor.spec()["selector"]["matchLabels"]);
    labels.retain(|key, _| ["app", "k8s-app", "app.kubernetes.io/name"].contains(&key.as_str()));
    labels.into_values().collect()
}

/// Their Service is the operator's work, and goes stale without it.
fn is_of_kubelets(monitor: &Manifest) -> bool {
    selected_values(monitor).iter().any(|name| name == "kubelet")
}

/// A monitor that finds other Services too still has work. Where the input lacks its Services, its selector decides.
fn program_behind(old: &OldStack, monitor: &Manifest, services: &[&Manifest]) -> Option<Component> {
    if !services.is_empty() {
        let behind: Option<Vec<_>> = services.iter().map(|it| old.behind(it.namespace(), it.name())).collect();
        return behind?.first().copied();
    }
    let (names, labels) = (selected_values(monitor), &monitor.spec()["selector"]["matchLabels"]);
    let is_meant = |component: &Component| {
        (monitor.namespace() == old.namespace() && labels[format!("operated-{}", component.name())] == "true")
            || (old.owns(monitor) && names.iter().any(|name| name.ends_with(component.name())))
    };
    old.programs.iter().map(|(component, _)| *component).find(is_meant)
}

fn is_of_operator(old: &OldStack, monitor: &Manifest, services: &[&Manifest]) -> bool {
    let pods = old.operator().map(|operator| pod_labels(Component::Exporter, operator));
    let is_named = |name: &String| ["prometheus-operator", "stack-operator"].iter().any(|end| name.ends_with(end));
    old.owns(monitor)
        && (pods.is_some_and(|pods| services.iter().any(|service| service.leads_to(&pods)))
            || selected_values(monitor).iter().any(is_named))
}

/// `endpoint` reads what is particular to the job, and returns its key in `metricRelabelings`, if it has one.
fn read(monitor: &Manifest, draft: &mut Draft, mut endpoint: impl FnMut(&mut Reading) -> Option<&'static str>) {
    const FINDS: Rule = Rule::NotNeeded("the built-in job finds and reaches its targets itself");
    let interval =
        Some(draft.get("prometheus.scrapeInterval").clone()).filter(|it| !it.is_null()).unwrap_or(json!("30s"));
    draft.read(monitor, Component::Prometheus, |spec| {
        spec.apply(&[("selector namespaceSelector jobLabel attachMetadata", FINDS)]);
        let endpoints = if monitor.kind() == "PodMonitor" { "podMetricsEndpoints" } else { "endpoints" };
        spec.each(endpoints, |settings| {
            let job = endpoint(settings);
            if let Some(job) = job {
                settings.carry("metricRelabelings", &format!("{SCRAPE}.metricRelabelings.{job}"));
            }
            settings.skip_if("interval", |given| *given == interval);
            let is_ours = |rule: &Value| is_built_in_relabeling(job.unwrap_or_default(), rule);
            if items(settings.peek("relabelings")).iter().all(is_ours) {
                settings.not_needed("relabelings", "the built-in job sets these labels");
            }
            settings.apply(&[
                ("port targetPort path scheme tlsConfig bearerTokenFile enableHttp2", FINDS),
                ("honorLabels honorTimestamps trackTimestampsStaleness", FINDS),
                (
                    "interval scrapeTimeout",
                    Rule::NotCarried("built-in jobs follow prometheus.scrapeInterval and .scrapeTimeout"),
                ),
            ]);
            settings.give_up(NO_SETTING);
        });
        spec.give_up(NO_SETTING);
    });
}

fn is_built_in_relabeling(job: &str, rule: &Value) -> bool {
    let (source, target) = (text(&rule["sourceLabels"][0]), text(&rule["targetLabel"]));
    match job {
        "kubelet" | "cadvisor" | "probes" => (source, target) == ("__metrics_path__", "metrics_path"),
        "nodeExporter" => source == "__meta_kubernetes_pod_node_name" && ["instance", "node"].contains(&target),
        "kubeStateMetrics" => {
            let mut dropped = text(&rule["regex"]).trim_matches(['(', ')']).split('|');
            rule["action"] == "labeldrop"
                && dropped.all(|it| ["pod", "service", "endpoint", "namespace", "container"].contains(&it))
        }
        _ => false,
    }
}

fn kubelets(monitor: &Manifest, draft: &mut Draft) {
    read(monitor, draft, |endpoint| {
        let path = endpoint.peek("path").as_str().unwrap_or("/metrics").to_owned();
        let Some((_, job)) = KUBELET_PATHS.into_iter().find(|(known, _)| *known == path) else {
            endpoint.whole(
                Verdict::NotCarried,
                format!("no built-in job asks for {path}; write a ScrapeConfig with the role Node"),
            );
            return None;
        };
        endpoint.note("", Verdict::Carried, format!("{SCRAPE}.{job}"));
        endpoint.draft.set(&format!("{SCRAPE}.{job}"), true);
        Some(job)
    });
    draft
        .report
        .warn("the kubelets' series no longer have the labels service, endpoint and namespace of the old Service");
}

fn program(monitor: &Manifest, component: Component, is_sidecar: bool, draft: &mut Draft) {
    let mut job = match component {
        Component::Prometheus if !is_sidecar => Some("prometheus"),
        Component::KubeStateMetrics => Some("kubeStateMetrics"),
        Component::NodeExporter => Some("nodeExporter"),
        _ => None,
    };
    read(monitor, draft, |endpoint| {
        if text(endpoint.peek("port")).starts_with("reloader") {
            endpoint.whole(Verdict::NotNeeded, "Narthex has no reloader");
            return None;
        }
        endpoint.note("", Verdict::NotNeeded, format!("Narthex scrapes its own {}", component.name()));
        job.take()
    });
}

fn control_plane(old: &OldStack, monitor: &Manifest, service: &Manifest, system: &System, draft: &mut Draft) {
    let at = |field: &str| format!("{}.{field}", system.path());
    draft.set(&at("enabled"), true);
    draft.report.add(service, "", Verdict::Carried, system.path());
    let port = &service.spec()["ports"][0];
    if let Some(port) =
        port["targetPort"].as_u64().or(port["port"].as_u64()).filter(|port| *port != u64::from(system.port()))
    {
        draft.set(&at("port"), port);
    }
    let pods =
        Vec::from_iter(string_map(&service.spec()["selector"]).iter().map(|(key, value)| format!("{key}={value}")));
    if pods.is_empty() {
        listed_addresses(old, service, &at("endpoints"), draft);
    } else if pods != [system.selector] {
        let advice = format!(
            "the built-in job finds pods with {}; if yours lack that, set {}",
            system.selector,
            at("endpoints")
        );
        draft.report.add(service, "spec.selector", Verdict::NotCarried, advice);
    }
    read(monitor, draft, |endpoint| {
        endpoint.note("", Verdict::Carried, system.path());
        let is_https = text(endpoint.peek("scheme")).eq_ignore_ascii_case("https");
        if is_https != system.takes_token {
            endpoint.take("scheme", Value::is_string, &at("scheme"));
            endpoint.draft.set(&at("scheme"), if is_https { "https" } else { "http" });
        }
        let tls = endpoint.peek("tlsConfig");
        let is_ours = tls["insecureSkipVerify"] == true
            && (tls["caFile"].is_null() || text(&tls["caFile"]).starts_with(SERVICE_ACCOUNT_DIRECTORY));
        let has_identity = ["cert", "certFile"].iter().any(|field| !tls[field].is_null());
        if is_https && (has_identity || !(is_ours && system.takes_token)) {
            endpoint.carry("tlsConfig", &at("tlsConfig"));
        }
        Some(system.field)
    });
}

fn listed_addresses(old: &OldStack, service: &Manifest, target: &str, draft: &mut Draft) {
    if let Some(endpoints) = old.inventory.get("Endpoints", service.namespace(), service.name()) {
        let addresses = items(&endpoints.0["subsets"]).iter().flat_map(|subset| items(&subset["addresses"]));
        addresses.for_each(|address| draft.push(target, &address["ip"]));
        draft.report.add(endpoints, "", Verdict::Carried, target);
    }
    let slices = old.inventory.within("EndpointSlice", service.namespace());
    for slice in slices.filter(|slice| slice.label("kubernetes.io/service-name") == service.name()) {
        let addresses = items(&slice.0["endpoints"]).iter().flat_map(|endpoint| items(&endpoint["addresses"]));
        addresses.for_each(|address| draft.push(target, address));
        draft.report.add(slice, "", Verdict::Carried, target);
    }
}
