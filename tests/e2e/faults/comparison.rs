//! Compares the objects of two clusters that are named alike, in different namespaces.

use std::collections::{BTreeMap, BTreeSet};

use crate::fixtures::*;
use crate::support::*;

/// Fails with each object that differs.
pub fn same(one: &World, other: &World) -> Result<(), String> {
    let (one, other) = (contents(one), contents(other));
    let names: BTreeSet<_> = one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)).collect();
    let differences: String =
        names.iter().map(|name| format!("\n{name}:\n  {:?}\n  {:?}", one.get(*name), other.get(*name))).collect();
    let is_configured = one.contains_key("secret/main-prometheus-config-00");
    if differences.is_empty() && is_configured { Ok(()) } else { Err(differences) }
}

fn contents(w: &World) -> BTreeMap<String, String> {
    let mut contents = BTreeMap::new();
    for (kind, mut object) in labelled_objects(w) {
        // History, earlier credentials and volumes are kept on purpose. A Deployment's pods are Kubernetes's work.
        if ["controllerrevision", "persistentvolumeclaim"].contains(&kind)
            || object["metadata"]["labels"]["narthex.dev/role"] == "credentials"
            || object["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
        {
            continue;
        }
        let name = format!("{kind}/{}", if kind.starts_with("cluster") { stem(object.name()) } else { object.name() });
        let content = match kind {
            "pod" => pod(w, &object),
            "secret" => secret(&object),
            _ => declared(&mut object),
        };
        let owner = &object["metadata"]["ownerReferences"][0]["name"];
        contents.insert(name, json!([owner, content]).to_string().replace(&w.ns, "NS"));
    }
    contents
}

/// A cluster-scoped name without the hash of its namespace.
fn stem(name: &str) -> &str {
    name.rsplit_once('-').unwrap().0
}

fn pod(w: &World, pod: &Value) -> Value {
    let set = w.try_get("statefulset", pod["metadata"]["ownerReferences"][0]["name"].text()).unwrap_or_default();
    json!({"isCurrent": pod["metadata"]["labels"]["controller-revision-hash"] == set["status"]["updateRevision"]})
}

fn secret(secret: &Value) -> Value {
    let keys = secret["data"].as_object().into_iter().flat_map(|data| data.keys());
    let is_unique = |key: &str| key == "password" || key.starts_with("sources-") || key.starts_with("rules--marker");
    keys.map(|key| (key.clone(), json!((!is_unique(key)).then(|| decoded(secret, key))))).collect()
}

/// Without what Kubernetes assigns, and the hashes that depend on the namespace or the resource's uid.
fn declared(object: &mut Value) -> Value {
    for pointer in
        ["/spec/clusterIP", "/spec/clusterIPs", "/spec/template/metadata/annotations/narthex.dev~1config-hash"]
    {
        object.pointer_mut(pointer).map(Value::take);
    }
    let role = object["roleRef"]["name"].as_str().map(stem);
    json!([object["metadata"]["labels"], object["spec"], object["data"], object["rules"], object["subjects"], role])
}
