//! Our CustomResourceDefinitions, generated from the model.

mod formats;
#[cfg(test)]
mod reference;

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::cluster::MAX_NAME;
use super::credentials::SECRET_FIELDS;
use super::fleet::member::{MemberSpec, MemberStatus};
use super::kinds::{self, Kind};
use super::labels;
use super::object::{Key, Object};
use super::spec::Spec;
use super::status::Status;

/// Raise it with every change to the CRDs, so that an older release never takes them for its own.
const REVISION: u32 = 7;

/// The schema of a configuration: the spec, with the inline secrets that only the API accepts.
pub static CONFIGURATION: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = schema_of::<Spec>();
    for (parent, key) in SECRET_FIELDS.into_iter().filter_map(|field| field.rsplit_once('.')) {
        let section = parent.split('.').fold(&mut schema, |schema, part| &mut schema["properties"][part]);
        // Leaving the field out would let the API server drop it silently. The rule sits on the parent, because a
        // rule on the field would echo its value.
        section["properties"][key] =
            json!({"type": "string", "description": "A secret. Give it through the API, or in credentialsSecret."});
        let mut rules = section["x-kubernetes-validations"].as_array().cloned().unwrap_or_default();
        let message =
            format!("{key} is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret");
        rules.push(json!({"rule": format!("!has(self.{key})"), "message": message}));
        section["x-kubernetes-validations"] = json!(rules);
    }
    schema
});

pub fn definitions() -> Vec<Object> {
    let name_rule =
        format!("the name takes up to {MAX_NAME} lowercase letters, digits and dashes, and starts with a letter");
    let mut cluster = definition(
        kinds::MONITORING_CLUSTER,
        json!({
            "type": "object",
            "description": "A Prometheus monitoring stack that Narthex runs.",
            "x-kubernetes-validations": [{
                "rule": format!("self.metadata.name.matches('^[a-z]([-a-z0-9]{{0,{}}}[a-z0-9])?$')", MAX_NAME - 2),
                "message": name_rule,
            }],
            "properties": {"spec": formats::added_to(&CONFIGURATION), "status": schema_of::<Status>()},
        }),
    );
    cluster.json["spec"]["names"]["shortNames"] = json!(["mcl"]);
    let version = &mut cluster.json["spec"]["versions"][0];
    version["subresources"] = json!({"status": {}});
    version["additionalPrinterColumns"] = json!([
        {"name": "State", "type": "string", "jsonPath": ".status.state"},
        {"name": "Version", "type": "string", "jsonPath": ".status.version"},
        {"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    ]);
    let gateway = definition(
        kinds::GATEWAY,
        json!({
            "type": "object",
            "description": "Owns the default MonitoringCluster and gives Grafana's default hostname.",
            "properties": {"spec": {"type": "object", "properties": {"hostname": {"type": "string"}}}},
        }),
    );
    vec![cluster, gateway, member()]
}

fn member() -> Object {
    let mut member = definition(
        kinds::FLEET_MEMBER,
        json!({
            "type": "object",
            "description": "A cluster that sends its samples to the hub in this namespace.",
            "x-kubernetes-validations": [{
                "rule": "self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')",
                "message": "the name takes up to 63 lowercase letters, digits and dashes",
            }],
            "properties": {"spec": schema_of::<MemberSpec>(), "status": schema_of::<MemberStatus>()},
        }),
    );
    let version = &mut member.json["spec"]["versions"][0];
    version["subresources"] = json!({"status": {}});
    version["additionalPrinterColumns"] = json!([
        {"name": "State", "type": "string", "jsonPath": ".status.state"},
        {"name": "Rate", "type": "integer", "jsonPath": ".status.rate"},
        {"name": "Reported", "type": "date", "jsonPath": ".status.reported"},
        {"name": "Cause", "type": "string", "jsonPath": ".status.cause"},
    ]);
    member
}

fn definition(kind: Kind, schema: Value) -> Object {
    let key = Key::new(kinds::CRD, "", &format!("{}.{}", kind.plural, kind.group()));
    let spec = json!({
        "group": kind.group(),
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": kind.plural, "singular": kind.name.to_lowercase()},
        "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    Object::new(&key, json!({"spec": spec}))
        .with_label("app.kubernetes.io/part-of", labels::NARTHEX)
        .with_annotation(labels::SCHEMA_REVISION, &REVISION.to_string())
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

/// Drops what a CRD may not or should not hold. Defaults stay in the code, so that stored objects hold only what
/// their authors wrote.
fn make_structural(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    // An enum with a catch-all variant comes as a choice of one.
    if let Some(Value::Object(only)) = fields.remove("anyOf").map(|mut choices| choices[0].take()) {
        fields.extend(only);
    }
    for key in ["$schema", "title", "default", "nullable", "format"] {
        fields.remove(key);
    }
    for (key, child) in fields {
        match (key.as_str(), child) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", child) => make_structural(child),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::short_hash;

    #[test]
    fn a_change_to_the_crds_raises_their_revision() {
        let specs: Vec<_> = definitions().iter().map(|definition| definition.spec().clone()).collect();
        let hash = short_hash(json!(specs).to_string(), 16);
        assert_eq!((REVISION, &*hash), (7, "837b68fabe4e6c7d"), "raise REVISION, and put it here with the new hash");
    }
}
