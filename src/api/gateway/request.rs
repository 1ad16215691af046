//! A request's path, parameters and body as its message. A body can hold secrets, so no fault quotes a value.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};
use tonic::Status;
use url::form_urlencoded;

use super::routes::Route;
use crate::api::rest::body::{json_object, shown_name};
use crate::fault::Faults;
use crate::ops::Error;
use crate::syntax::spelling;

pub fn read(route: &Route, uri: &Uri, body: &[u8]) -> Result<DynamicMessage, Status> {
    let (shape, query, mut faults) = (route.rpc.input(), uri.query().unwrap_or_default(), Faults::default());
    let mut fields = json_object(body)?;
    if !route.has_body() {
        if !fields.is_empty() {
            return Err(Status::invalid_argument("this route takes no body; send the fields as query parameters"));
        }
        fields = parameters(&shape, query, &mut faults);
    } else if !query.is_empty() {
        return Err(Status::invalid_argument("this route takes no query parameters; send the fields in the body"));
    } else if route.method == Method::PATCH && body.trim_ascii().is_empty() {
        // An empty file is more likely a failed export than a wish for every default.
        return Err(Status::invalid_argument("the body is empty; send {} if no field is to be set"));
    }
    for (name, part) in route.values(uri.path()) {
        let value = json!(percent_decode_str(part).decode_utf8_lossy());
        if fields.insert(name.to_owned(), value.clone()).is_some_and(|other| other != value && other != "") {
            faults.add(name, "differs from the path; leave it out");
        }
    }
    let json = Value::Object(fields);
    let message = DynamicMessage::deserialize(shape.clone(), &json).ok();
    if message.is_none() {
        find_faults(&shape, &json, "", &mut faults);
    }
    let message = faults.or(message).map_err(Error::Invalid)?;
    message.ok_or_else(|| Status::invalid_argument(format!("the request is not a {}", shape.name())))
}

fn field_named(shape: &MessageDescriptor, name: &str) -> Option<FieldDescriptor> {
    shape.get_field_by_json_name(name).or_else(|| shape.get_field_by_name(name))
}

/// A list has one parameter for each item.
fn parameters(shape: &MessageDescriptor, query: &str, faults: &mut Faults) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let field = field_named(shape, &name);
        let name = field.as_ref().map_or(&*name, FieldDescriptor::json_name).to_owned();
        let value = match (field.as_ref().map(FieldDescriptor::kind), text.parse::<bool>()) {
            (Some(Kind::Bool), Ok(flag)) => json!(flag),
            _ => json!(text),
        };
        if field.is_some_and(|field| field.is_list()) {
            fields
                .entry(name)
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|list| list.push(value.clone()));
        } else if fields.insert(name.clone(), value).is_some() {
            faults.add(shown_name(&name), "is given twice");
        }
    }
    fields
}

/// The decoder's own error names no field, and quotes the value. So each field is decoded alone.
fn find_faults(shape: &MessageDescriptor, json: &Value, path: &str, faults: &mut Faults) {
    let Some(fields) = json.as_object() else { return faults.add(path, "must be an object") };
    let child = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    for (name, value) in fields {
        let Some(field) = field_named(shape, name) else {
            let known = Vec::from_iter(shape.fields().map(|field| field.json_name().to_owned()));
            let name = shown_name(name);
            faults.add(child(name), spelling::unknown_field(name, known.iter().map(String::as_str)));
            continue;
        };
        if DynamicMessage::deserialize(shape.clone(), json!({name: value})).is_ok() {
            continue;
        }
        let (kind, path) = (item_kind(&field), child(name));
        let section = kind.as_message().filter(|inner| inner.package_name() == shape.package_name());
        match (section, value) {
            (Some(inner), Value::Array(items)) if field.is_list() => {
                for (index, item) in items.iter().enumerate() {
                    find_faults(inner, item, &format!("{path}[{index}]"), faults);
                }
            }
            (Some(inner), Value::Object(entries)) if field.is_map() => {
                for (key, entry) in entries {
                    find_faults(inner, entry, &format!("{path}.{}", shown_name(key)), faults);
                }
            }
            (Some(inner), _) if !field.is_list() && !field.is_map() => find_faults(inner, value, &path, faults),
            _ if field.is_list() => faults.add(path, format!("must be a list, and each item {}", expected(&kind))),
            _ if field.is_map() => faults.add(path, format!("must be an object, and each value {}", expected(&kind))),
            _ => faults.add(path, format!("must be {}", expected(&kind))),
        }
    }
}

/// Of the field, of its items, or of its map's values.
pub fn item_kind(field: &FieldDescriptor) -> Kind {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        kind => kind,
    }
}

fn expected(kind: &Kind) -> String {
    let text = match kind {
        Kind::Enum(choices) => {
            let names = Vec::from_iter(choices.values().skip(1).map(|choice| choice.name().to_owned()));
            return format!("one of {}", names.join(", "));
        }
        Kind::Message(inner) if inner.name() == "FieldMask" => "a string of paths in camelCase, joined by commas",
        Kind::Message(inner) if inner.name() == "ListValue" => "a list",
        Kind::Message(_) => "an object",
        Kind::String => "a string; put it in quotes",
        Kind::Bool => "true or false",
        Kind::Double | Kind::Float => "a number",
        Kind::Uint32 | Kind::Uint64 => "a whole number that is not negative, and not too large",
        _ => "a whole number that is not too large",
    };
    text.to_owned()
}

#[cfg(test)]
mod tests {
    use tonic_types::StatusExt;

    use super::*;
    use crate::api::gateway::routes::find;
    use crate::syntax::testing::{HOSTILE, Rng, cases};

    fn message(method: Method, rest: &str, body: &str) -> Result<Value, Status> {
        let uri: Uri = format!("/v1/namespaces/a%2Fb/clusters/c{rest}").parse().unwrap();
        read(find(&method, uri.path()).unwrap(), &uri, body.as_bytes()).map(|message| json!(message))
    }

    fn bad_fields(outcome: Result<Value, Status>) -> Vec<String> {
        let violations = outcome.unwrap_err().get_details_bad_request().unwrap().field_violations;
        violations.into_iter().map(|violation| violation.field).collect()
    }

    #[test]
    fn parameters_take_either_name_and_a_list_takes_several() {
        let query = "/monitors?monitor_namespace=true&unhealthy=true&limit=5&states=MONITOR_STATE_STALE&search=a+%26";
        let expected = json!({
            "namespace": "a/b", "name": "c", "monitorNamespace": "true", "unhealthy": true, "limit": 5, "search": "a &",
            "states": ["MONITOR_STATE_STALE", "MONITOR_STATE_ACTIVE"],
        });
        assert_eq!(message(Method::GET, &format!("{query}&states=MONITOR_STATE_ACTIVE"), "").unwrap(), expected);
        let bad = message(Method::GET, "/monitors?limit=1&limit=-1&unhealthy=yes&serch=a&name=d", "");
        assert_eq!(bad_fields(bad), ["limit", "name", "limit", "serch", "unhealthy"]);
    }

    #[test]
    fn a_field_in_the_wrong_place_is_never_ignored() {
        assert!(message(Method::PATCH, "?dryRun=true", "{}").unwrap_err().message().contains("in the body"));
        assert!(message(Method::DELETE, "", r#"{"purge": true}"#).unwrap_err().message().contains("query parameters"));
    }

    #[test]
    fn an_empty_body_installs_nothing() {
        assert!(message(Method::PATCH, "", " \n").unwrap_err().message().contains("send {}"));
        assert!(message(Method::PATCH, "", "{}").is_ok() && message(Method::POST, "/rollback", "").is_ok());
    }

    #[test]
    fn every_bad_field_of_a_body_is_named() {
        let configuration = json!({
            "alerting": {"defaultAlerts": {"overrides": {"Down": {"threshold": []}}}},
            "exporters": [{}, {"nme": "a"}],
            "prometheus": {"shards": 1.5, "labels": {"a": 1}},
            "storage": "s3",
        });
        let body = json!({"configuration": configuration, "updateMask": {"paths": []}}).to_string();
        let fields = bad_fields(message(Method::PATCH, "", &body));
        let expected = [
            "alerting.defaultAlerts.overrides.Down.threshold",
            "exporters[1].nme",
            "prometheus.labels",
            "prometheus.shards",
            "storage",
            "updateMask",
        ];
        assert_eq!(Vec::from_iter(fields.iter().map(|field| field.trim_start_matches("configuration."))), expected);
    }

    #[test]
    fn any_body_is_read_or_refused_without_an_echo() {
        let grammar: &[(&str, &[&str])] = &[
            ("<top>", &[r#""configuration":{<spec>}"#, r#""revision":<v>"#, r#""updateMask":<v>"#, "<top>,<top>"]),
            ("<spec>", &[r#""storage":{"s3":{"secretAccessKey":<v>}}"#, r#""storage":<v>"#, r#""exporters":<v>"#]),
            ("<v>", &["null", r#""hunter2""#, "1", "-1e400", "[<v>]", "{}", r#"{"name":<v>}"#]),
        ];
        let (mut rng, mut accepted) = (Rng::seeded(), 0);
        for _ in 0..cases() {
            let body = rng.expand("{<top>}", grammar, 6);
            let body = if rng.one_in(3) { rng.mutate(&body, &HOSTILE) } else { body };
            match message(Method::PATCH, "", &body) {
                Ok(_) => accepted += 1,
                Err(status) => {
                    assert_eq!(status.code(), tonic::Code::InvalidArgument, "{body}");
                    assert!(!status.message().contains("hunter2"), "{body}");
                }
            }
        }
        assert!(accepted > cases() / 20 && accepted < cases(), "{accepted}");
    }
}
