//! Resolves the names of kinds, as kubectl does.

use serde_json::Value;

use super::{Json, http};

/// Kubernetes 1.29 has only the beta.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList, \
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Clone)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
    names: Vec<String>,
}

impl Resource {
    /// Takes a kind, plural or short name in any case, optionally followed by `.GROUP`.
    pub fn is_called(&self, name: &str) -> bool {
        let (name, group) = name.split_once('.').unwrap_or((name, &self.group));
        group == self.group && self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// An empty `ns` means all namespaces, and an empty `name` the collection.
    pub fn path(&self, ns: &str, name: &str) -> String {
        let root = if self.group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", self.group) };
        let scope = if self.namespaced && !ns.is_empty() { format!("/namespaces/{ns}") } else { String::new() };
        format!("{root}/{}{scope}/{}/{name}", self.version, self.plural).trim_end_matches('/').to_owned()
    }
}

/// Everything served, the core group and preferred versions first.
pub fn discover(server: &str) -> Result<Vec<Resource>, String> {
    let mut resources = Vec::new();
    for root in ["api", "apis"] {
        let body = http("GET", &format!("{server}/{root}"), &[("Accept", AGGREGATED)], "")?.into_result()?;
        let groups: Value = serde_json::from_str(&body).map_err(|error| error.to_string())?;
        for group in groups["items"].items() {
            for version in group["versions"].items() {
                resources.extend(version["resources"].items().iter().map(|entry| resource(group, version, entry)));
            }
        }
    }
    Ok(resources)
}

fn resource(group: &Value, version: &Value, entry: &Value) -> Resource {
    let names = [&entry["resource"], &entry["responseKind"]["kind"]].into_iter().chain(entry["shortNames"].items());
    Resource {
        group: group.name().to_owned(),
        version: version["version"].text().to_owned(),
        plural: entry["resource"].text().to_owned(),
        namespaced: entry["scope"] == "Namespaced",
        names: names.map(|name| name.text().to_owned()).collect(),
    }
}
