//! The server's own settings, as far as they shape what it renders.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::cluster::ClusterId;
use super::component::{OLDEST_PROMETHEUS, Program};
use super::spec::Spec;
use crate::syntax::version::{PAST_KNOWN, Version};

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The namespaces whose clusters this server runs. The first is its home.
    pub namespaces: Vec<String>,
    /// Replacements for default images.
    pub images: BTreeMap<Program, String>,
    /// Replaces the registry of every default image.
    pub registry: Option<String>,
    /// Set when the server runs in a pod that Prometheus can scrape.
    pub own_metrics: Option<OwnMetrics>,
    /// Set when an intake runs in the first namespace.
    pub intake: Option<Intake>,
}

#[derive(Clone, Debug)]
pub struct Intake {
    /// The address that members dial.
    pub url: String,
    /// The name of the cluster that it forwards to.
    pub hub: String,
    /// The file with the authorities that members trust. Without one they trust their system's.
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct OwnMetrics {
    pub namespace: String,
    pub tls: bool,
}

impl Environment {
    pub fn home(&self) -> &str {
        self.namespaces.first().map_or("default", String::as_str)
    }

    /// The cluster that the intake forwards to.
    pub fn hub(&self) -> Option<ClusterId> {
        self.intake.as_ref().map(|intake| ClusterId::new(self.home(), &intake.hub))
    }

    /// A `version` from the spec replaces the tag, and drops a digest that would outrank it.
    pub fn image(&self, program: Program, version: &str) -> String {
        let image = self.images.get(&program).cloned().unwrap_or_else(|| self.default_image(program));
        if version.is_empty() {
            return image;
        }
        format!("{}:{}{}", split_tag(&image).0, program.facts().tag_prefix, version.trim_start_matches('v'))
    }

    fn default_image(&self, program: Program) -> String {
        let image = program.facts().default_image;
        match (&self.registry, image.split_once('/')) {
            (Some(registry), Some((_, path))) => format!("{}/{path}", registry.trim_end_matches('/')),
            _ => image.to_owned(),
        }
    }

    pub fn prometheus_tag(&self, spec: &Spec) -> String {
        split_tag(&self.image(Program::Prometheus, &spec.prometheus.version)).1.to_owned()
    }

    /// A tag that names no version counts as the oldest supported one, whose config every later one reads.
    pub fn prometheus_version(&self, spec: &Spec) -> Version {
        self.version(Program::Prometheus, spec).unwrap_or(OLDEST_PROMETHEUS)
    }

    /// None for a tag that names no version.
    pub fn version(&self, program: Program, spec: &Spec) -> Option<Version> {
        Version::parse(split_tag(&self.image(program, program.version(spec))).1).ok()
    }

    pub fn prometheus_in_thanos(&self, spec: &Spec) -> Version {
        prometheus_in(self.version(Program::Thanos, spec))
    }
}

/// The version of Prometheus whose PromQL and templates a Thanos has.
pub fn prometheus_in(thanos: Option<Version>) -> Version {
    match thanos.map(|version| (version.major, version.minor)) {
        None | Some((0, ..=41)) => Version::new(3, 8, 0),
        Some((0, 42)) => Version::new(3, 9, 1),
        Some(_) => PAST_KNOWN,
    }
}

/// Splits an image into repository and tag. A colon before the last slash belongs to the registry's port.
pub fn split_tag(image: &str) -> (&str, &str) {
    let name = image.split('@').next().unwrap_or(image);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_replaces_only_the_tag() {
        let images = [(Program::Prometheus, "mirror.test:5000/prom@sha256:abc".to_owned())].into();
        let environment = Environment { images, registry: Some("inside.test/".into()), ..Default::default() };
        assert_eq!(environment.image(Program::Prometheus, "3.6.0"), "mirror.test:5000/prom:v3.6.0");
        assert_eq!(environment.image(Program::Grafana, "v13.2.0"), "inside.test/grafana/grafana:13.2.0");
        assert_eq!(environment.prometheus_version(&Spec::default()), OLDEST_PROMETHEUS);
    }
}
