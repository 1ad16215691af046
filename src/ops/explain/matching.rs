//! Whether a monitor's selector and ports find anything, judged from the Services and pods themselves.

use std::collections::BTreeSet;

use super::Step;
use super::candidates::Candidates;
use crate::k8s::Query;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, items, text};
use crate::monitors::{Discovery, Port, Role, ServiceApi};
use crate::ops::audience::Audience;
use crate::ops::{Ops, Result};

const NAMED: usize = 20;
/// What stands behind a Service takes three requests to read.
const MOST_SERVICES_READ: usize = 20;

impl Ops {
    /// The steps `matched` and `port`, up to the first that fails. Also finds the `candidates`.
    pub(super) async fn match_steps(
        &self,
        mut discovery: Discovery,
        candidates: &mut Candidates,
        audience: &Audience,
    ) -> Result<Vec<Step>> {
        let narrowed =
            audience.team().filter(|team| discovery.namespaces.as_ref().is_none_or(|names| names != &[*team]));
        if let Some(team) = narrowed {
            if discovery.namespaces.as_ref().is_some_and(|names| names.iter().all(|name| name != team)) {
                let fix = "Ask whoever runs the cluster, or add its own namespace to spec.namespaceSelector";
                return Ok(vec![Step::failed(
                    "matched",
                    "it looks only in other namespaces, which are not shown",
                    fix,
                )]);
            }
            discovery.namespaces = Some(vec![team.to_owned()]);
        }
        let kind = match discovery.role {
            Role::Service => kinds::SERVICE,
            Role::Pod => kinds::POD,
            Role::Ingress => kinds::INGRESS,
        };
        let selector = discovery.selector.to_string();
        let found = self.find(kind, discovery.namespaces.as_deref(), &selector).await?;
        if found.is_empty() && narrowed.is_some() {
            let detail = format!("no {} in its own namespace matches, and the others are not shown", kind.name);
            return Ok(vec![Step::failed(
                "matched",
                detail,
                "If its targets are elsewhere, ask whoever runs the cluster",
            )]);
        }
        if found.is_empty() {
            return Ok(vec![self.nothing_matched(kind, &discovery, audience).await?]);
        }
        let matched =
            Step::passed("matched", format!("matches {}", list(found.iter().map(|object| object.key().to_string()))));
        if kind == kinds::INGRESS {
            return Ok(vec![matched]);
        }
        if kind == kinds::POD {
            *candidates = Candidates::of_pods(&found);
            return Ok(vec![matched, port_step(&discovery.ports, &[], Some(&found))]);
        }
        let read = &found[..found.len().min(MOST_SERVICES_READ)];
        let (pods, behind) = (self.pods_behind(read).await?, self.addresses_behind(read).await?);
        *candidates = Candidates::of_services(read, &behind, &pods, discovery.api == ServiceApi::Endpoints);
        let is_whole = read.len() == found.len();
        if !is_whole {
            candidates.lack = None;
        }
        Ok(vec![matched, port_step(&discovery.ports, &[found, behind].concat(), is_whole.then_some(&pods))])
    }

    async fn find(&self, kind: Kind, namespaces: Option<&[String]>, selector: &str) -> Result<Vec<Object>> {
        let mut found = Vec::new();
        for namespace in namespaces.unwrap_or(&[String::new()]) {
            found.extend(self.kube.list(&Query::within(kind, namespace).labels(selector)).await?);
        }
        Ok(found)
    }

    async fn nothing_matched(&self, kind: Kind, discovery: &Discovery, audience: &Audience) -> Result<Step> {
        let selector = discovery.selector.to_string();
        let place = discovery
            .namespaces
            .as_ref()
            .map_or("any namespace".into(), |names| format!("namespace {}", names.join(", ")));
        let elsewhere = if selector.is_empty() || audience.team().is_some() {
            Vec::new()
        } else {
            self.find(kind, None, &selector).await?
        };
        let fix = match elsewhere.first() {
            Some(object) => format!("{} matches. Add its namespace to spec.namespaceSelector.matchNames", object.key()),
            None if kind == kinds::SERVICE => {
                "The selector must match the Service's own labels, not those of its pods".into()
            }
            None => format!("Compare the selector with the labels of the {}", kind.name),
        };
        let labels = if selector.is_empty() { "exists".into() } else { format!("has the labels {selector}") };
        Ok(Step::failed("matched", format!("no {} in {place} {labels}", kind.name), fix))
    }

    /// The EndpointSlices and Endpoints of these Services.
    async fn addresses_behind(&self, services: &[Object]) -> Result<Vec<Object>> {
        let mut found = Vec::new();
        for service in services {
            let (namespace, name) = (service.namespace(), service.name());
            let slices =
                Query::within(kinds::ENDPOINT_SLICE, namespace).labels(format!("kubernetes.io/service-name={name}"));
            let endpoints = Query::within(kinds::ENDPOINTS, namespace).fields(format!("metadata.name={name}"));
            for query in [slices, endpoints] {
                found.extend(self.kube.list(&query).await?);
            }
        }
        Ok(found)
    }

    async fn pods_behind(&self, services: &[Object]) -> Result<Vec<Object>> {
        let mut pods = Vec::new();
        for service in services {
            let Some(labels) = service.spec()["selector"].as_object() else { continue };
            let selector: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={}", text(value))).collect();
            pods.extend(
                self.kube.list(&Query::within(kinds::POD, service.namespace()).labels(selector.join(","))).await?,
            );
        }
        Ok(pods)
    }
}

/// `services` include their EndpointSlices and Endpoints. There are no `pods` where they are too many to read.
fn port_step(ports: &[Port], services: &[Object], pods: Option<&[Object]>) -> Step {
    let holders = |port: &Port| if matches!(port, Port::Service(_) | Port::Any) { Some(services) } else { pods };
    ports.iter().find_map(|port| missing_port(port, holders(port)?)).unwrap_or_else(|| {
        if ports.iter().all(|port| holders(port).is_some()) {
            return Step::passed("port", "every endpoint finds its port");
        }
        Step::passed("port", format!("container ports are not checked behind over {MOST_SERVICES_READ} Services"))
    })
}

/// One object with the port is enough, as it is for Prometheus.
fn missing_port(port: &Port, holders: &[Object]) -> Option<Step> {
    let (wanted, field, what) = match port {
        Port::Any => return None,
        Port::Service(name) => (name.clone(), "name", "port named"),
        Port::ContainerName(name) => (name.clone(), "name", "container port named"),
        Port::ContainerNumber(number) => (number.to_string(), "containerPort", "container port"),
    };
    let offered = |object: &Object| -> BTreeSet<String> {
        let spec = object.spec();
        let parts = [&spec["containers"], &spec["initContainers"], &object.json["subsets"]].into_iter().flat_map(items);
        let ports = parts.chain([spec, &object.json]).flat_map(|part| items(&part["ports"])).map(|port| &port[field]);
        ports
            .filter(|value| !value.is_null())
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .collect()
    };
    let first = holders.first().filter(|_| !holders.iter().any(|object| offered(object).contains(&wanted)))?;
    let has = match list(offered(first).into_iter()) {
        none if none.is_empty() => "none".to_owned(),
        some => some,
    };
    let fix = format!("Use one of its ports in the monitor, or add this one to the {}", first.kind.name);
    Some(Step::failed("port", format!("{} has no {what} {wanted}; it has {has}", first.key()), fix))
}

fn list(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(NAMED);
    let shown = names.take(NAMED).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
