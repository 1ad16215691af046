//! Reads manifests as people save them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::Value;

use crate::fault::Faults;
use crate::model::object::text;
use crate::syntax::decode;
use crate::syntax::yaml;

/// More than the YAML reader takes, so that it can name its limit.
const READ_LIMIT: u64 = 128 << 20;

/// The path `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> = if path == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(READ_LIMIT).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", path.display()))?;
    Ok(bytes)
}

/// Every object in a file, with lists unpacked.
pub fn objects(path: &Path) -> anyhow::Result<Vec<Value>> {
    let documents = yaml::documents(&read(path)?).map_err(|problem| anyhow!("{}: {problem}", path.display()))?;
    let mut objects = Vec::new();
    documents.into_iter().for_each(|document| unpack(document, &mut objects));
    Ok(objects)
}

fn unpack(mut document: Value, objects: &mut Vec<Value>) {
    let item_kind = text(&document["kind"]).strip_suffix("List").map(str::to_owned);
    match (item_kind, &mut document) {
        (_, Value::Null) => {}
        (_, Value::Array(items)) => items.drain(..).for_each(|item| unpack(item, objects)),
        (Some(kind), list) if list["items"].is_array() => {
            let api_version = list["apiVersion"].clone();
            for item in list["items"].as_array_mut().into_iter().flatten() {
                // The API server leaves the type off the items of a typed list.
                if item.is_object() && item["kind"].is_null() && !kind.is_empty() {
                    (item["kind"], item["apiVersion"]) = (kind.clone().into(), api_version.clone());
                }
            }
            unpack(list["items"].take(), objects);
        }
        _ => objects.push(document),
    }
}

/// Finds fields that lost their indentation under `spec`.
pub fn envelope(object: &Value) -> Faults {
    let mut faults = Faults::default();
    let fields = object.as_object().into_iter().flat_map(serde_json::Map::keys);
    for field in fields.filter(|field| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&field.as_str()))
    {
        faults.add(decode::join("", field), "is not a top-level field; does it belong under spec?");
    }
    faults
}
