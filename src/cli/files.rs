//! Reads manifests as people save them.

use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, anyhow};
use serde_json::Value;

use crate::fault::Faults;
use crate::model::object::text;
use crate::syntax::decode;
use crate::syntax::yaml;

/// Kubernetes's longest `GROUP/VERSION`. Each item of a typed list gets a copy of the type.
const MAX_TYPE_BYTES: usize = 317;

/// The path `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> = if path == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", path.display()))?;
    yaml::check_size(&bytes).map_err(|problem| anyhow!("{}: {problem}", path.display()))?;
    Ok(bytes)
}

/// Every object in a file, with lists unpacked.
pub fn objects(path: &Path) -> anyhow::Result<impl Iterator<Item = Value> + use<>> {
    let documents = yaml::documents(&read(path)?);
    documents
        .and_then(|documents| unpacked(documents.into()))
        .map_err(|problem| anyhow!("{}: {problem}", path.display()))
}

/// The API server leaves this off the items of a typed list.
struct ItemType {
    kind: String,
    api_version: String,
}

/// An item gets its type only when it is taken, because that makes even an empty one take a kilobyte.
fn unpacked(document: Value) -> Result<impl Iterator<Item = Value>, String> {
    let mut objects = Vec::new();
    unpack(document, None, &mut objects)?;
    Ok(objects.into_iter().map(|(mut object, item_type)| {
        if let Some(ItemType { kind, api_version }) = item_type.as_deref() {
            (object["kind"], object["apiVersion"]) = (kind.as_str().into(), api_version.as_str().into());
        }
        object
    }))
}

fn unpack(
    document: Value,
    item_type: Option<&Rc<ItemType>>,
    objects: &mut Vec<(Value, Option<Rc<ItemType>>)>,
) -> Result<(), String> {
    let is_list = text(&document["kind"]).ends_with("List") && document["items"].is_array();
    match document {
        Value::Null => {}
        Value::Array(items) => items.into_iter().try_for_each(|item| unpack(item, item_type, objects))?,
        mut list if is_list => {
            let kind = text(&list["kind"]).strip_suffix("List").unwrap_or_default().to_owned();
            let api_version = text(&list["apiVersion"]).to_owned();
            if kind.len().max(api_version.len()) > MAX_TYPE_BYTES {
                return Err(format!("a list's kind or apiVersion is longer than {MAX_TYPE_BYTES} bytes; correct it"));
            }
            let item_type = (!kind.is_empty()).then(|| Rc::new(ItemType { kind, api_version }));
            unpack(list["items"].take(), item_type.as_ref(), objects)?;
        }
        _ if objects.len() == yaml::MAX_DOCUMENTS => return Err(yaml::too_many(yaml::MAX_DOCUMENTS, "objects")),
        object => {
            let item_type = item_type.filter(|_| object.is_object() && object["kind"].is_null()).cloned();
            objects.push((object, item_type));
        }
    }
    Ok(())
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unpacked(document: Value) -> Result<Vec<Value>, String> {
        super::unpacked(document).map(Iterator::collect)
    }

    #[test]
    fn the_items_of_a_typed_list_get_its_type() {
        let typed = json!({"kind": "PodList", "apiVersion": "v1", "items": [{}, null, {"kind": "Other"}]});
        let expected = vec![json!({"kind": "Pod", "apiVersion": "v1"}), json!({"kind": "Other"}), json!({})];
        assert_eq!(unpacked(json!({"kind": "List", "items": [typed, {}]})), Ok(expected));
    }

    #[test]
    fn a_list_cannot_multiply_without_end() {
        let list =
            |version: &str, count| json!({"kind": "PodList", "apiVersion": version, "items": vec![json!({}); count]});
        assert!(unpacked(list(&"v".repeat(318), 1)).unwrap_err().contains("longer than 317 bytes"));
        assert!(unpacked(list("v1", 100_001)).unwrap_err().contains("more than 100000 objects"));
    }
}
