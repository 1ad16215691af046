//! Merges a partial pod template into a whole one, as `kubectl patch` does.

use serde_json::Value;

/// As `$patch: replace` or `$patch: delete`, in a map or as an item of a list.
pub const DIRECTIVE: &str = "$patch";

/// The field by which the items of a pod template's list are matched. Any other list is replaced whole.
pub fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "env" | "volumes" | "imagePullSecrets" | "schedulingGates"
        | "resourceClaims" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        "volumeDevices" => Some("devicePath"),
        "ports" => Some("containerPort"),
        "hostAliases" => Some("ip"),
        "topologySpreadConstraints" => Some("topologyKey"),
        _ => None,
    }
}

/// New items come after those that are there, so that a variable can name an earlier one.
pub fn merge(base: &mut Value, patch: &Value) {
    let Some(patch) = patch.as_object() else { return base.clone_from(patch) };
    if !base.is_object() || patch.get(DIRECTIVE).is_some_and(|directive| directive == "replace") {
        *base = Value::Object(Default::default());
    }
    let Some(fields) = base.as_object_mut() else { return };
    for (name, value) in patch.iter().filter(|(name, _)| *name != DIRECTIVE) {
        if value.is_null() || value[DIRECTIVE] == "delete" {
            fields.remove(name);
            continue;
        }
        let field = fields.entry(name).or_insert(Value::Null);
        match merge_key(name).zip(value.as_array()) {
            Some((key, items)) => merge_items(field, items, key),
            None => merge(field, value),
        }
    }
}

fn merge_items(list: &mut Value, patches: &[Value], key: &str) {
    let replaces_all = |patch: &Value| patch[DIRECTIVE] == "replace" && patch[key].is_null();
    let mut items = match list.take() {
        Value::Array(items) if !patches.iter().any(replaces_all) => items,
        _ => Vec::new(),
    };
    // Two new items may share a key, as a port does for TCP and UDP.
    let earlier = items.len();
    for patch in patches.iter().filter(|patch| !replaces_all(patch)) {
        let found = items[..earlier].iter().position(|item| item[key] == patch[key]);
        let index = found.unwrap_or_else(|| {
            items.push(Value::Null);
            items.len() - 1
        });
        if patch[DIRECTIVE] == "delete" {
            items[index].take();
        } else {
            merge(&mut items[index], patch);
        }
    }
    items.retain(|item| !item.is_null());
    *list = items.into();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(patch: Value) -> Value {
        let mut base = json!({
            "containers": [{"name": "a", "args": ["1"], "env": [{"name": "X", "value": "1"}]}, {"name": "b"}],
            "securityContext": {"runAsUser": 1, "runAsNonRoot": true},
            "tolerations": [{"key": "old"}],
        });
        merge(&mut base, &patch);
        base
    }

    #[test]
    fn named_items_merge_and_other_lists_are_replaced() {
        let patch = json!({
            "containers": [{"name": "c", "tty": null}, {"name": "a", "env": [{"name": "Y"}, {"name": "X", "value": "2"}]}],
            "tolerations": [{"key": "new"}],
        });
        let first = json!({"name": "a", "args": ["1"], "env": [{"name": "X", "value": "2"}, {"name": "Y"}]});
        let result = merged(patch);
        assert_eq!(result["containers"], json!([first, {"name": "b"}, {"name": "c"}]));
        assert_eq!(result["tolerations"], json!([{"key": "new"}]));
    }

    #[test]
    fn a_null_or_a_directive_removes() {
        let context = |patch: Value| merged(json!({"securityContext": patch})).get("securityContext").cloned();
        assert_eq!(context(json!({"runAsUser": null})), Some(json!({"runAsNonRoot": true})));
        assert_eq!(context(json!({"$patch": "replace", "fsGroup": 2})), Some(json!({"fsGroup": 2})));
        assert_eq!([context(Value::Null), context(json!({"$patch": "delete"}))], [None, None]);
        let containers = |patch: Value| merged(json!({"containers": patch}))["containers"].take();
        assert_eq!(containers(json!([{"name": "a", "$patch": "delete"}])), json!([{"name": "b"}]));
        assert_eq!(containers(json!([{"name": "c"}, {"$patch": "replace"}])), json!([{"name": "c"}]));
    }
}
