//! Makes the draft a spec that passes the validator, and says nothing that goes without saying.

use serde_json::Value;

use super::draft::Draft;
use super::report::is_within;
use crate::model::environment::Environment;
use crate::model::object::text;
use crate::model::spec::Spec;
use crate::syntax::decode::join;
use crate::validate;

const MOST_FAULTS: usize = 200;
/// Without one of these the new cluster would load other objects, or miss the old data.
const ESSENTIAL: [&str; 7] = [
    "monitors.selectors",
    "monitors.namespaceSelector",
    "monitors.kinds",
    "monitors.excluded",
    "monitors.enforced.exemptions",
    "prometheus.shards",
    "takeover",
];

/// Takes out each value that Narthex refuses, and reports it with the validator's advice.
pub fn until_valid(draft: &mut Draft) -> Result<Spec, String> {
    let environment = Environment::default();
    drop_nulls(&mut draft.spec);
    for _ in 0..MOST_FAULTS {
        let faults = match validate::parse(&draft.spec, &environment) {
            Ok(spec) => return Ok(spec),
            Err(faults) => faults,
        };
        let Some(fault) = faults.iter().next() else { break };
        let is_essential = ESSENTIAL.iter().any(|field| is_within(&fault.path, field));
        let removed = (!is_essential).then(|| remove(&mut draft.spec, "", &fault.path)).flatten();
        let (path, value) = removed.ok_or_else(|| format!("the old stack doesn't fit a MonitoringCluster: {fault}"))?;
        draft.report.withdraw(&path, text(&value["name"]), &format!("Narthex refuses it: {fault}"));
    }
    Err(format!("more than {MOST_FAULTS} values of the old stack don't fit a MonitoringCluster; correct it first"))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Removes what a fault is about, and returns it with its path. An item of a list goes whole, because a remote write
/// without its filter, say, would do something else.
fn remove(value: &mut Value, path: &str, fault: &str) -> Option<(String, Value)> {
    match value {
        Value::Object(fields) => {
            let names = fields.keys().filter(|name| is_within(fault, &join(path, name)));
            let name = names.max_by_key(|name| name.len())?.clone();
            let inner = join(path, &name);
            let deeper = remove(&mut fields[&name], &inner, fault);
            // A whole section is never at fault for one field that it lacks.
            let is_section = path.is_empty() && fields[&name].is_object();
            deeper.or_else(|| (!is_section).then(|| fields.remove(&name)).flatten().map(|value| (inner, value)))
        }
        Value::Array(items) => {
            let index = (0..items.len()).find(|index| is_within(fault, &format!("{path}[{index}]")))?;
            let inner = format!("{path}[{index}]");
            let is_container = path.ends_with("ontainers") && !fault.ends_with(".image");
            is_container
                .then(|| remove(&mut items[index], &inner, fault))
                .flatten()
                .or_else(|| Some((inner, items.remove(index))))
        }
        _ => None,
    }
}

pub fn without_defaults(spec: &mut Value) {
    let meaning = validate::read(spec).ok();
    for pointer in pointers(spec, "") {
        let Some((parent, name)) = pointer.rsplit_once('/') else { continue };
        let mut shorter = spec.clone();
        shorter.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|fields| fields.remove(name));
        if validate::read(&shorter).ok() == meaning {
            *spec = shorter;
        }
    }
}

/// Of the fields that may have a default, the inner before the outer.
fn pointers(value: &Value, parent: &str) -> Vec<String> {
    const DEEPEST: usize = 4;
    let is_field = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric());
    let fields = value.as_object().into_iter().flatten().filter(|_| parent.matches('/').count() < DEEPEST);
    let with_inner = |(name, field): (&String, &Value)| {
        let pointer = format!("{parent}/{name}");
        [pointers(field, &pointer), vec![pointer]].concat()
    };
    fields.filter(|(name, _)| is_field(name)).flat_map(with_inner).collect()
}
