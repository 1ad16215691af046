//! What a request changes: a list of fields to set or to reset. Pure.

use serde_json::Value;

use crate::fault::Faults;
use crate::model::crd::CONFIGURATION;
use crate::model::credentials::take_inline;
use crate::model::diff::{get_path, set_path};
use crate::model::storage::BACKENDS;
use crate::syntax::yaml;
use crate::validate;

/// Room for a spec at its limit, with comments.
const LONGEST_YAML: usize = 512 << 10;

/// No Debug: the values include secrets.
#[derive(Clone, Default)]
pub struct Edit(Vec<(String, Option<Value>)>);

/// The schema of the field at a dotted path. Lists and maps have no paths inside them.
pub fn schema_at(path: &str) -> Option<&'static Value> {
    path.split('.').try_fold(&*CONFIGURATION, |schema, field| schema.get("properties")?.get(field))
}

/// A configuration as a person wrote it.
pub fn read_yaml(text: &str) -> Result<Value, Faults> {
    let fault = |message: String| Faults::one("yaml", message);
    if text.len() > LONGEST_YAML {
        return Err(fault(format!("is longer than {} KiB", LONGEST_YAML >> 10)));
    }
    match &mut yaml::documents(text.as_bytes()).map_err(fault)?[..] {
        [spec] if spec.is_object() && spec.get("kind").is_none() => {
            validate::rough_size(spec)?;
            check_shape(&Edit::merge(spec).carried())?;
            Ok(spec.take())
        }
        _ => Err(fault("must be one map with the fields of a spec, such as {storage: {retentionPeriod: 30d}}".into())),
    }
}

/// Names unknown fields and wrong types, which neither the wire nor an edit would carry. It doesn't judge values.
pub fn check_shape(configuration: &Value) -> Result<(), Faults> {
    let mut without_secrets = configuration.clone();
    for field in take_inline(&mut without_secrets).into_keys() {
        if !get_path(configuration, field).is_some_and(Value::is_string) {
            return Err(Faults::one(field, "must be text; put it in quotes"));
        }
    }
    validate::read(&without_secrets).map(drop)
}

/// Sections are merged field by field. Everything else, a selector included, is one value.
fn is_section(path: &str) -> bool {
    schema_at(path)
        .is_some_and(|schema| schema["properties"].is_object() && schema["properties"]["matchLabels"].is_null())
}

impl Edit {
    /// Sets the fields that a configuration carries, and resets those that it gives as null.
    pub fn merge(configuration: &Value) -> Self {
        let mut edit = Self::default();
        edit.add_fields("", configuration);
        edit
    }

    /// Sets or resets every field.
    pub fn replace(configuration: &Value) -> Self {
        let sections = CONFIGURATION["properties"].as_object().into_iter().flatten();
        Self(sections.map(|(name, _)| (name.clone(), configuration.get(name).cloned())).collect())
    }

    /// Sets or resets the named fields. A path may use the JSON names or the proto ones.
    pub fn masked(configuration: &Value, mask: &[String]) -> Result<Self, Faults> {
        if mask == ["*"] {
            return Ok(Self::replace(configuration));
        }
        let (mut edit, mut faults) = (Self::default(), Faults::default());
        for (index, path) in mask.iter().enumerate() {
            let unknown = || {
                format!("{:?} is not a field; lists and maps can only be named whole", crate::model::clip(path, 100))
            };
            if let Some(path) = faults.check(format!("updateMask.paths[{index}]"), json_path(path).ok_or_else(unknown))
            {
                edit.set(&path, get_path(configuration, &path).cloned());
            }
        }
        faults.or(edit)
    }

    pub fn set(&mut self, path: &str, value: Option<Value>) {
        self.0.push((path.to_owned(), value));
    }

    fn add_fields(&mut self, prefix: &str, section: &Value) {
        for (name, value) in section.as_object().into_iter().flatten() {
            let path = format!("{prefix}{name}");
            if value.is_object() && is_section(&path) {
                self.add_fields(&format!("{path}."), value);
            } else {
                self.set(&path, Some(value.clone()).filter(|value| !value.is_null()));
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    /// The values that this edit sets, as a configuration.
    pub fn carried(&self) -> Value {
        let mut carried = Value::Object(serde_json::Map::new());
        self.0.iter().for_each(|(path, value)| set_path(&mut carried, path, value.clone()));
        carried
    }

    pub fn apply(&self, configuration: &mut Value) {
        self.0.iter().for_each(|(path, value)| set_path(configuration, path, value.clone()));
        // The old backend's settings go with it. Those that the caller gave stay, for the validator to question.
        let selected = configuration["storage"]["backend"].as_str().unwrap_or(BACKENDS[0]).to_owned();
        let carried = self.carried();
        for unused in BACKENDS.into_iter().filter(|name| *name != selected && carried["storage"][name].is_null()) {
            set_path(configuration, &format!("storage.{unused}"), None);
        }
    }
}

fn json_path(path: &str) -> Option<String> {
    let mut schema = &*CONFIGURATION;
    let mut names = Vec::new();
    for part in path.split('.') {
        let part = part.replace('_', "");
        let (name, inner) =
            schema.get("properties")?.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(&part))?;
        names.push(name.as_str());
        schema = inner;
    }
    Some(names.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn applied(edit: Edit) -> Value {
        let mut configuration = json!({
            "mode": "HighlyAvailable",
            "storage": {"backend": "gcs", "gcs": {"bucketName": "b"}},
            "prometheus": {"shards": 2, "externalLabels": {"a": "1"}},
        });
        edit.apply(&mut configuration);
        configuration
    }

    #[test]
    fn a_merge_keeps_other_fields_and_replaces_maps_whole() {
        let merged = applied(Edit::merge(&json!({"mode": null, "prometheus": {"externalLabels": {"b.c": "2"}}})));
        assert_eq!(merged["prometheus"], json!({"shards": 2, "externalLabels": {"b.c": "2"}}));
        assert_eq!((&merged["mode"], &merged["storage"]["gcs"]["bucketName"]), (&Value::Null, &json!("b")));
    }

    #[test]
    fn a_mask_changes_only_what_it_names() {
        let request = json!({"mode": "AllInOne", "storage": {"backend": "s3", "s3": {"accessKeyID": "k"}}});
        let mask = ["storage.backend", "storage.s3.access_key_id", "prometheus.shards"].map(String::from);
        let expected = json!({
            "mode": "HighlyAvailable",
            "storage": request["storage"],
            "prometheus": {"externalLabels": {"a": "1"}},
        });
        assert_eq!(applied(Edit::masked(&request, &mask).unwrap()), expected);
        assert!(Edit::masked(&request, &["exporters.name".into()]).is_err());
    }

    #[test]
    fn yaml_is_one_spec_and_no_field_of_it_is_dropped() {
        assert_eq!(read_yaml("\u{feff}mode: null\r\nsuspend: true\r\n"), Ok(json!({"mode": null, "suspend": true})));
        for (text, start) in [
            ("storge: {}", "storge: "),
            ("storge: {a: 1}", "storge: "),
            ("storage: {s3: {secretAccessKey: 1234}}", "storage.s3.secretAccessKey: must be text"),
            ("a: [", "yaml: line 1"),
            ("# nothing", "yaml: must be one map"),
            ("{}\n---\n{}", "yaml: must be one map"),
            ("kind: MonitoringCluster", "yaml: must be one map"),
        ] {
            let message = read_yaml(text).unwrap_err().to_string();
            assert!(message.starts_with(start) && !message.contains("1234"), "{text}: {message}");
        }
    }
}
