//! What `--set` names: a field, and perhaps a key or an item deep inside it.

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use crate::model::crd::CONFIGURATION;
use crate::syntax::{self, spelling, yaml};
use crate::validate;

/// Maps of text inside the types that the schema doesn't spell out.
const TEXT_MAPS: [&str; 4] = ["limits", "requests", "headers", "endpointParams"];
const DEEPEST: usize = 32;

#[derive(Debug, PartialEq)]
enum Step {
    Key(String),
    Item(usize),
}

#[derive(Debug)]
pub struct Setting {
    /// As it was written.
    path: String,
    /// The field of the configuration that holds it.
    pub field: String,
    inside: Vec<Step>,
    is_text: bool,
}

impl Setting {
    /// In a map of text, all the rest is one key, whatever dots it has.
    pub fn parse(path: &str) -> anyhow::Result<Self> {
        let (mut field, mut inside) = (Vec::new(), Vec::new());
        let (mut schema, mut rest) = (&*CONFIGURATION, path);
        while !rest.is_empty() || field.is_empty() {
            ensure!(inside.len() < DEEPEST, "{path} is nested too deep");
            let is_known_text_map = matches!(inside.last(), Some(Step::Key(key)) if TEXT_MAPS.contains(&key.as_str()));
            if schema["additionalProperties"]["type"] == "string" || (schema.is_null() && is_known_text_map) {
                inside.push(Step::Key(rest.replace("\\.", ".")));
                return Ok(Self { path: path.into(), field: field.join("."), inside, is_text: true });
            }
            let (step, after) =
                first_step(rest, schema).with_context(|| format!("{path} has a bad index; write [0]"))?;
            let reached = path[..path.len() - after.len()].trim_end_matches('.');
            let is_field = inside.is_empty() && schema["properties"].is_object();
            schema = step_into(schema, &step)
                .map_err(|why| anyhow!("{reached} {}", validate::unsupported(reached).unwrap_or(why)))?;
            match step {
                Step::Key(name) if is_field => field.push(name),
                step => inside.push(step),
            }
            rest = after;
        }
        Ok(Self { path: path.into(), field: field.join("."), inside, is_text: schema["type"] == "string" })
    }

    pub fn is_whole_field(&self) -> bool {
        self.inside.is_empty()
    }

    /// Inside a pod template, a null removes what Narthex has set.
    fn keeps_null(&self) -> bool {
        self.path.contains("podTemplate.") && matches!(self.inside.last(), Some(Step::Key(_)))
    }

    /// Text takes the bytes as they are, so that `1.10` and `no` stay text.
    pub fn typed(&self, bytes: &[u8]) -> anyhow::Result<Option<Value>> {
        let named = |problem| anyhow!("{}: {problem}", self.path);
        let value = if self.is_text {
            syntax::text::decode(bytes).map_err(named)?;
            Some(syntax::text::value(bytes).into())
        } else {
            let null = (self.keeps_null() && bytes.trim_ascii() == b"null").then_some(Value::Null);
            yaml::documents(bytes).map_err(named)?.into_iter().next().or(null)
        };
        value.iter().try_for_each(validate::rough_size).map_err(|faults| named(faults.to_string()))?;
        Ok(value)
    }

    /// The field's `whole` value, with this part set or removed.
    pub fn applied_to(&self, mut whole: Value, value: Option<Value>) -> anyhow::Result<Option<Value>> {
        apply(&mut whole, &self.inside, value).with_context(|| self.path.clone())?;
        Ok(Some(whole).filter(|whole| !whole.is_null()))
    }
}

/// An item is `[0]`, or `0` in a list.
fn first_step<'a>(path: &'a str, schema: &Value) -> Option<(Step, &'a str)> {
    let (step, rest) = match path.strip_prefix('[') {
        Some(indexed) => {
            indexed.split_once(']').and_then(|(index, rest)| Some((Step::Item(index.parse().ok()?), rest)))?
        }
        None => {
            let (key, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            let index = key.parse().ok().filter(|_| schema["type"] == "array" || schema.is_null());
            (index.map_or_else(|| Step::Key(key.into()), Step::Item), rest)
        }
    };
    Some((step, rest.strip_prefix('.').unwrap_or(rest)))
}

/// Null stands for whatever the schema doesn't spell out.
fn step_into<'a>(schema: &'a Value, step: &Step) -> Result<&'a Value, String> {
    match (step, schema["properties"].as_object()) {
        (Step::Key(name), Some(fields)) => fields.get(name).ok_or_else(|| {
            format!("is not a field: it {}", spelling::unknown_field(name, fields.keys().map(String::as_str)))
        }),
        (Step::Item(_), _) if schema["type"] == "array" => Ok(&schema["items"]),
        (Step::Key(_), _) if schema["type"] == "array" => {
            Err("is not a field; name an item of the list, as in [0]".into())
        }
        (Step::Key(_), _) if schema["type"] == "object" => Ok(&Value::Null),
        _ if schema.is_null() => Ok(&Value::Null),
        _ => Err("is not a field; nothing lies inside what comes before it".into()),
    }
}

fn apply(place: &mut Value, steps: &[Step], value: Option<Value>) -> anyhow::Result<()> {
    let Some((step, rest)) = steps.split_first() else {
        *place = value.unwrap_or_default();
        return Ok(());
    };
    let is_removal = value.is_none() && rest.is_empty();
    if place.is_null() && value.is_some() {
        *place =
            if matches!(step, Step::Item(_)) { Value::Array(Vec::new()) } else { Value::Object(Default::default()) };
    }
    match (step, place) {
        (_, Value::Null) => {}
        (Step::Key(key), Value::Object(map)) if is_removal => drop(map.remove(key)),
        (Step::Key(key), Value::Object(map)) if value.is_none() && !map.contains_key(key) => {}
        (Step::Key(key), Value::Object(map)) => apply(map.entry(key).or_insert(Value::Null), rest, value)?,
        (Step::Item(index), Value::Array(items)) => {
            let count = items.len();
            items.extend((*index == count && value.is_some()).then_some(Value::Null));
            ensure!(*index < items.len(), "the list has {count} items; the first is [0], and [{count}] adds one");
            if is_removal { drop(items.remove(*index)) } else { apply(&mut items[*index], rest, value)? }
        }
        (Step::Key(key), _) => bail!("what comes before {key} is not a map"),
        (Step::Item(index), _) => bail!("what comes before [{index}] is not a list"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn set(path: &str, whole: Value, text: Option<&str>) -> anyhow::Result<(String, Value)> {
        let setting = Setting::parse(path)?;
        let value = text.and_then(|text| setting.typed(text.as_bytes()).unwrap());
        Ok((setting.field.clone(), setting.applied_to(whole, value)?.unwrap_or_default()))
    }

    #[test]
    fn it_reaches_keys_and_items_and_keeps_their_neighbours() {
        let limits = json!({"limits": {"memory": "1Gi"}});
        let writes = json!([{"url": "a"}]);
        for (path, whole, text, expected) in [
            (
                "prometheus.resources.limits.cpu",
                limits.clone(),
                Some("0.5"),
                json!({"limits": {"memory": "1Gi", "cpu": "0.5"}}),
            ),
            ("prometheus.resources.limits.memory", limits, None, json!({"limits": {}})),
            (
                "prometheus.nodeSelector.kubernetes.io/arch",
                json!({"a": "b"}),
                Some("no"),
                json!({"a": "b", "kubernetes.io/arch": "no"}),
            ),
            (
                "prometheus.remoteWrite[0].queueConfig.capacity",
                writes.clone(),
                Some("9"),
                json!([{"url": "a", "queueConfig": {"capacity": 9}}]),
            ),
            (
                "prometheus.remoteWrite.1.headers.X-Id",
                writes.clone(),
                Some("7"),
                json!([{"url": "a"}, {"headers": {"X-Id": "7"}}]),
            ),
            ("prometheus.remoteWrite[0]", writes, None, json!([])),
            ("prometheus.labels.absent", Value::Null, None, Value::Null),
        ] {
            let (field, whole) = set(path, whole, text).unwrap();
            assert!(path.starts_with(&field) && field.split('.').count() == 2, "{field}");
            assert_eq!(whole, expected, "{path}");
        }
        assert_eq!(set("exporters[0].args[0]", Value::Null, Some("1.10")).unwrap().1, json!([{"args": ["1.10"]}]));
        assert!(Setting::parse("storage.s3.http.maxIdleConns").unwrap().is_whole_field());
    }

    #[test]
    fn a_wrong_path_gets_advice() {
        for (path, advice) in [
            ("prometheus.shard", "prometheus.shard is not a field: it is unknown; did you mean shards?"),
            ("alerting.routePrefix", "alerting.routePrefix is not supported"),
            ("exporters.image", "name an item"),
            ("exporters[2].image", "the list has 0 items"),
            ("exporters[x]", "bad index"),
            ("mode.a", "nothing lies inside"),
            ("", "is not a field"),
        ] {
            let error = format!("{:#}", set(path, Value::Null, Some("a")).unwrap_err());
            assert!(error.contains(advice), "{error}");
        }
    }
}
