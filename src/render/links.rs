//! Where people find a cluster's pages.

use super::Stack;
use super::grafana::root_url;
use crate::model::component::{Component, Port};

#[derive(Debug, PartialEq)]
pub struct Link {
    pub component: Component,
    /// Empty when the spec gives it no address outside the Kubernetes cluster.
    pub url: String,
    pub service: String,
    pub port: u16,
    pub path: String,
}

impl Stack<'_> {
    pub fn links(&self) -> Vec<Link> {
        let pages = [
            (Component::Prometheus, Port::PROMETHEUS),
            (Component::ThanosQuery, Port::THANOS_HTTP),
            (Component::Alertmanager, Port::ALERTMANAGER),
            (Component::Grafana, Port::GRAFANA),
        ];
        let link = |(component, port): (Component, Port)| {
            let url = match component {
                Component::Grafana => root_url(&self.spec.grafana),
                _ => component.web(self.spec).map(|web| web.external_url.to_owned()),
            };
            Link {
                component,
                url: url.unwrap_or_default(),
                service: self.id.child_name(component.name()),
                port: self.port(port).number,
                path: component.path_prefix(self.spec),
            }
        };
        pages.into_iter().filter(|(component, _)| component.runs(self.spec)).map(link).collect()
    }
}
