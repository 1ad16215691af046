//! Whether a monitor's selector and ports find anything, judged from the Services and pods themselves.

use std::collections::BTreeSet;

use super::Step;
use crate::k8s::Query;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, items, text};
use crate::monitors::{Discovery, Port, Role};
use crate::ops::{Ops, Result};

const NAMED: usize = 20;

impl Ops {
    /// The steps `matched` and `port`, up to the first that fails.
    pub(super) async fn match_steps(&self, discovery: &Discovery) -> Result<Vec<Step>> {
        let kind = match discovery.role {
            Role::Service => kinds::SERVICE,
            Role::Pod => kinds::POD,
            Role::Ingress => kinds::INGRESS,
        };
        let selector = discovery.selector.to_string();
        let found = self.find(kind, discovery.namespaces.as_deref(), &selector).await?;
        if found.is_empty() {
            return Ok(vec![self.nothing_matched(kind, discovery).await?]);
        }
        let matched =
            Step::passed("matched", format!("matches {}", list(found.iter().map(|object| object.key().to_string()))));
        if kind == kinds::INGRESS {
            return Ok(vec![matched]);
        }
        for port in &discovery.ports {
            if let Some(failure) = self.missing_port(port, &found).await? {
                return Ok(vec![matched, failure]);
            }
        }
        Ok(vec![matched, Step::passed("port", "every endpoint finds its port")])
    }

    async fn find(&self, kind: Kind, namespaces: Option<&[String]>, selector: &str) -> Result<Vec<Object>> {
        let mut found = Vec::new();
        for namespace in namespaces.unwrap_or(&[String::new()]) {
            found.extend(self.kube.list(&Query::within(kind, namespace).labels(selector)).await?);
        }
        Ok(found)
    }

    async fn nothing_matched(&self, kind: Kind, discovery: &Discovery) -> Result<Step> {
        let selector = discovery.selector.to_string();
        let place = discovery
            .namespaces
            .as_ref()
            .map_or("any namespace".into(), |names| format!("namespace {}", names.join(", ")));
        let elsewhere = if selector.is_empty() { Vec::new() } else { self.find(kind, None, &selector).await? };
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

    /// One object with the port is enough, as it is for Prometheus.
    async fn missing_port(&self, port: &Port, found: &[Object]) -> Result<Option<Step>> {
        let (wanted, field, what) = match port {
            Port::Any => return Ok(None),
            Port::Service(name) => (name.clone(), "name", "port named"),
            Port::ContainerName(name) => (name.clone(), "name", "container port named"),
            Port::ContainerNumber(number) => (number.to_string(), "containerPort", "container port"),
        };
        let mut holders = found.to_vec();
        if !matches!(port, Port::Service(_)) && found.iter().all(|object| object.kind == kinds::SERVICE) {
            holders = self.pods_behind(found).await?;
        }
        let offered = |object: &Object| -> BTreeSet<String> {
            let spec = object.spec();
            let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
            let ports = containers.chain([spec]).flat_map(|holder| items(&holder["ports"])).map(|port| &port[field]);
            ports
                .filter(|value| !value.is_null())
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                .collect()
        };
        if holders.iter().any(|object| offered(object).contains(&wanted)) {
            return Ok(None);
        }
        let Some(first) = holders.first() else { return Ok(None) };
        let has = match list(offered(first).into_iter()) {
            none if none.is_empty() => "none".to_owned(),
            some => some,
        };
        let detail = format!("{} has no {what} {wanted}; it has {has}", first.key());
        Ok(Some(Step::failed(
            "port",
            detail,
            format!("Use one of its ports in the monitor, or add this one to the {}", first.kind.name),
        )))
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

fn list(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(NAMED);
    let shown = names.take(NAMED).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
