//! The targets that discovery offers a monitor, with the most used of their labels. Prometheus remembers only one
//! dropped target for each job, and that is seldom one of these.

use serde_json::Value;

use crate::model::object::{Object, items, text};
use crate::model::{StringMap, kinds};
use crate::monitors::relabel::sanitized;

const META: &str = "__meta_kubernetes_";
const MOST: usize = 1000;
/// Each after [`META`]. One that ends in `_` stands for all that begin so.
const KNOWN: &str = "namespace service_name service_label_ service_labelpresent_ service_annotation_ \
    service_annotationpresent_ pod_name pod_ip pod_phase pod_ready pod_node_name pod_label_ pod_labelpresent_ \
    pod_annotation_ pod_annotationpresent_ pod_container_name pod_container_port_name pod_container_port_number \
    endpointslice_port endpointslice_port_name endpointslice_address_type endpointslice_address_target_kind \
    endpointslice_address_target_name endpointslice_endpoint_conditions_ready \
    endpointslice_endpoint_conditions_terminating endpointslice_endpoint_node_name";

#[derive(Default)]
pub struct Candidates {
    pub targets: Vec<StringMap>,
    /// Why there are none, and the fix.
    pub lack: Option<(String, String)>,
}

/// Whether a candidate has this label wherever Prometheus's target would.
pub fn is_known(label: &str) -> bool {
    let Some(name) = label.strip_prefix(META) else { return !label.starts_with("__") || label.starts_with("__tmp") };
    KNOWN.split_whitespace().any(|known| name == known || (known.ends_with('_') && name.starts_with(known)))
}

#[derive(Clone, Default)]
struct Labels(StringMap);

impl Candidates {
    pub fn of_pods(pods: &[Object]) -> Self {
        let running = || pods.iter().filter(|pod| !text(&pod.status()["podIP"]).is_empty());
        let targets = running().flat_map(|pod| {
            container_ports(pod).map(move |(container, port)| {
                let labels = Labels::default().pod(pod).container(container, port);
                labels.at(text(&pod.status()["podIP"]), &port["containerPort"])
            })
        });
        let lack = || ("None of its pods has an address yet".into(), "Check why they don't start".into());
        Self { targets: targets.take(MOST).collect(), lack: running().next().is_none().then(lack) }
    }

    /// `behind` are the Services' EndpointSlices and Endpoints.
    pub fn of_services(services: &[Object], behind: &[Object], pods: &[Object], uses_endpoints: bool) -> Self {
        let mut targets = Vec::new();
        for slice in behind.iter().filter(|object| object.kind == kinds::ENDPOINT_SLICE && !uses_endpoints) {
            let name = (slice.namespace(), slice.label("kubernetes.io/service-name"));
            let Some(service) = services.iter().find(|it| (it.namespace(), it.name()) == name) else { continue };
            let pairs = items(&slice.json["endpoints"]).iter().flat_map(|endpoint| {
                items(&slice.json["ports"]).iter().map(move |port| of_endpoint(service, slice, endpoint, port, pods))
            });
            targets.extend(pairs.take(MOST - targets.len()));
        }
        let filled = behind.iter().find(|object| !items(&object.json["subsets"]).is_empty());
        let lack = match (filled, services.first()) {
            _ if !targets.is_empty() || (uses_endpoints && filled.is_some()) => None,
            (Some(endpoints), _) => Some((
                format!("Kubernetes has not copied {} to an EndpointSlice", endpoints.key()),
                "Set spec.serviceDiscoveryRole to Endpoints".into(),
            )),
            (None, service) => service.map(|service| {
                (format!("{} has no endpoints", service.key()), "Check that its selector matches running pods".into())
            }),
        };
        Self { targets, lack }
    }
}

fn of_endpoint(service: &Object, slice: &Object, endpoint: &Value, port: &Value, pods: &[Object]) -> StringMap {
    let (target, conditions) = (&endpoint["targetRef"], &endpoint["conditions"]);
    let mut labels = Labels::default().object("service", service);
    for (name, value) in [
        ("port", &port["port"]),
        ("port_name", &port["name"]),
        ("address_type", &slice.json["addressType"]),
        ("address_target_kind", &target["kind"]),
        ("address_target_name", &target["name"]),
        ("endpoint_conditions_ready", &conditions["ready"]),
        ("endpoint_conditions_terminating", &conditions["terminating"]),
        ("endpoint_node_name", &endpoint["nodeName"]),
    ] {
        labels = labels.with(&format!("endpointslice_{name}"), value);
    }
    let is_it = |pod: &&Object| target["kind"] == "Pod" && target["name"] == pod.name();
    if let Some(pod) = pods.iter().filter(|pod| pod.namespace() == slice.namespace()).find(is_it) {
        labels = labels.pod(pod);
        if let Some((container, port)) = container_ports(pod).find(|(_, own)| own["containerPort"] == port["port"]) {
            labels = labels.container(container, port);
        }
    }
    labels.at(text(&endpoint["addresses"][0]), &port["port"])
}

fn container_ports(pod: &Object) -> impl Iterator<Item = (&Value, &Value)> {
    let containers = items(&pod.spec()["containers"]).iter().chain(items(&pod.spec()["initContainers"]));
    containers.flat_map(|container| items(&container["ports"]).iter().map(move |port| (container, port)))
}

impl Labels {
    fn with(mut self, name: &str, value: &Value) -> Self {
        if !value.is_null() {
            self.0.insert(format!("{META}{name}"), value.as_str().map_or_else(|| value.to_string(), String::from));
        }
        self
    }

    fn object(mut self, role: &str, object: &Object) -> Self {
        let metadata = &object.json["metadata"];
        for part in ["label", "annotation"] {
            for (key, value) in metadata[format!("{part}s")].as_object().into_iter().flatten() {
                let key = sanitized(key);
                self = self.with(&format!("{role}_{part}_{key}"), value);
                self = self.with(&format!("{role}_{part}present_{key}"), &true.into());
            }
        }
        self.with("namespace", &metadata["namespace"]).with(&format!("{role}_name"), &metadata["name"])
    }

    fn pod(self, pod: &Object) -> Self {
        self.object("pod", pod)
            .with("pod_ip", &pod.status()["podIP"])
            .with("pod_phase", &pod.status()["phase"])
            .with("pod_ready", &pod.is_true("Ready").into())
            .with("pod_node_name", &pod.spec()["nodeName"])
    }

    fn container(self, container: &Value, port: &Value) -> Self {
        self.with("pod_container_name", &container["name"])
            .with("pod_container_port_name", &port["name"])
            .with("pod_container_port_number", &port["containerPort"])
    }

    fn at(mut self, host: &str, port: &Value) -> StringMap {
        let address = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        self.0.insert("__address__".into(), address);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn endpoints_without_a_slice_are_a_lack_unless_they_are_what_is_read() {
        let metadata = json!({"namespace": "shop", "name": "till"});
        let services = [Object::of(kinds::SERVICE, json!({"metadata": metadata}))];
        let endpoints = [Object::of(kinds::ENDPOINTS, json!({"metadata": metadata, "subsets": [{}]}))];
        let lack = |behind: &[Object], uses_endpoints| {
            Candidates::of_services(&services, behind, &[], uses_endpoints).lack.map(|(why, _)| why).unwrap_or_default()
        };
        assert_eq!(lack(&endpoints, false), "Kubernetes has not copied Endpoints shop/till to an EndpointSlice");
        assert_eq!([lack(&endpoints, true), lack(&[], true)], ["", "Service shop/till has no endpoints"]);
    }
}
