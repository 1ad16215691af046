//! Whether a stored CRD is older than ours.
//!
//! No release removes a field, so the fields themselves tell. An annotation alone could not: a release that knows
//! nothing of it overwrites the schema, and leaves it standing.

use std::cmp::Ordering;

use serde_json::{Value, json};

use crate::model::labels;
use crate::model::object::{Object, items};

const RULES: &str = "x-kubernetes-validations";

/// What to apply, or None when the live CRD is ours or a newer one. The result has every field of both.
pub fn upgraded(live: &Object, ours: &Object) -> Option<Object> {
    let (live_versions, our_versions) = (&live.spec()["versions"], &ours.spec()["versions"]);
    let live_with_ours = extended(live_versions, our_versions);
    let lacks_some = live_with_ours != *live_versions;
    let has_more = extended(our_versions, live_versions) != *our_versions;
    let mut upgraded = match (lacks_some, has_more) {
        (false, true) => return None,
        (true, false) => ours.clone(),
        (true, true) => {
            let revision = revision(live).max(revision(ours));
            let mut both = ours.clone().with_annotation(labels::SCHEMA_REVISION, &revision.to_string());
            both.json["spec"]["versions"] = live_with_ours;
            both
        }
        (false, false) => match revision(live).cmp(&revision(ours)) {
            Ordering::Greater => return None,
            Ordering::Equal if live_versions == our_versions => return None,
            Ordering::Equal | Ordering::Less => ours.clone(),
        },
    };
    // A newer replica may write its own after we have looked.
    upgraded.json["metadata"]["resourceVersion"] = json!(live.resource_version());
    Some(upgraded)
}

/// The first release wrote no annotation.
fn revision(definition: &Object) -> u32 {
    definition.annotation(labels::SCHEMA_REVISION).parse().unwrap_or(1)
}

/// A list of versions, with the versions, fields and enum values that only `other` has.
fn extended(versions: &Value, other: &Value) -> Value {
    let mut versions = items(versions).to_vec();
    for theirs in items(other) {
        match versions.iter_mut().find(|version| version["name"] == theirs["name"]) {
            Some(version) => {
                extend(&mut version["schema"]["openAPIV3Schema"], &theirs["schema"]["openAPIV3Schema"]);
            }
            None => {
                let mut added = theirs.clone();
                // Kubernetes allows one storage version.
                added["storage"] = json!(false);
                versions.push(added);
            }
        }
    }
    Value::Array(versions)
}

fn extend(schema: &mut Value, other: &Value) {
    for (name, theirs) in other["properties"].as_object().into_iter().flatten() {
        if let Some(field) = schema["properties"].get_mut(name) {
            extend(field, theirs);
            continue;
        }
        schema["properties"][name] = theirs.clone();
        // The rule that keeps a secret out of a field sits on its parent.
        if other[RULES].is_array() {
            schema[RULES] = union(&schema[RULES], &other[RULES]);
        }
    }
    for inner in ["items", "additionalProperties"] {
        if let Some(element) = schema.get_mut(inner).filter(|element| element.is_object()) {
            extend(element, &other[inner]);
        }
    }
    if let Some(values) = schema.get_mut("enum") {
        *values = union(values, &other["enum"]);
    }
}

fn union(list: &Value, other: &Value) -> Value {
    let missing = items(other).iter().filter(|item| !items(list).contains(item));
    items(list).iter().chain(missing).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::crd;

    const SPEC: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";

    fn released() -> Object {
        let mut definition = crd::definitions().remove(0);
        definition.json["metadata"]["resourceVersion"] = json!("7");
        definition
    }

    /// With one more value at a path below the schema of the spec.
    fn with(mut definition: Object, parent: &str, key: &str, value: Value) -> Object {
        definition.json.pointer_mut(&format!("{SPEC}{parent}")).unwrap()[key] = value;
        definition
    }

    fn with_field(definition: Object, name: &str) -> Object {
        with(definition, "/properties/exporters/items/properties", name, json!({"type": "string"}))
    }

    #[test]
    fn an_older_crd_is_upgraded_and_a_newer_one_is_left() {
        let mut another_version = released();
        let version = json!({"name": "v1", "storage": false, "schema": {"openAPIV3Schema": {"type": "object"}}});
        another_version.json["spec"]["versions"].as_array_mut().unwrap().push(version);
        let another_mode = with(released(), "/properties/mode", "enum", json!(["AllInOne", "HighlyAvailable", "New"]));
        let another_rule =
            with(released(), "", RULES, json!([{"rule": "true"}])).with_annotation(labels::SCHEMA_REVISION, "1000");
        assert_eq!(upgraded(&released(), &released()), None);
        for newer in [with_field(released(), "new"), another_version, another_mode, another_rule] {
            assert_eq!(upgraded(&newer, &released()), None);
            assert_eq!(upgraded(&released(), &newer), Some(newer));
        }
    }

    #[test]
    fn an_annotation_that_outlived_its_schema_protects_nothing() {
        let overwritten = released().with_annotation(labels::SCHEMA_REVISION, "1000");
        let ours = with_field(released(), "new");
        assert_eq!(upgraded(&overwritten, &ours), Some(ours));
    }

    #[test]
    fn a_crd_with_other_fields_gains_ours_and_loses_none() {
        let both = upgraded(&with_field(released(), "theirs"), &with_field(released(), "ours"));
        assert_eq!(both, Some(with_field(with_field(released(), "theirs"), "ours")));
    }

    #[test]
    fn a_field_that_is_added_to_such_a_crd_brings_its_rule() {
        let rules = json!([{"rule": "!has(self.token)"}]);
        let ours = with(with(released(), "/properties", "token", json!({"type": "string"})), "", RULES, rules.clone());
        let both = upgraded(&with_field(released(), "theirs"), &ours).unwrap();
        assert_eq!(both.json.pointer(SPEC).unwrap()[RULES], rules);
    }

    #[test]
    fn a_write_fails_when_the_crd_has_changed_since_it_was_read() {
        let ours = with_field(crd::definitions().remove(0), "new");
        assert_eq!(upgraded(&released(), &ours).unwrap().resource_version(), "7");
    }
}
