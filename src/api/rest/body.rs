//! Reads a request's JSON as leniently as Opni's clients need. A body can hold secrets, so no fault quotes a value.

use prost::{Message, Name};
use prost_reflect::{Kind, MessageDescriptor};
use serde_json::{Map, Value};
use tonic::Status;

use crate::api::convert::{descriptor, from_json, proto_duration};
use crate::fault::Faults;
use crate::ops::Error;
use crate::syntax::text;

const DURATION: &str = "google.protobuf.Duration";

pub fn read<M: Message + Name + Default>(body: &[u8]) -> Result<M, Status> {
    let mut faults = Faults::default();
    let canonical = message(&descriptor::<M>()?, &json_object(body)?, "", &mut faults);
    from_json(&faults.or(canonical).map_err(Error::Invalid)?)
}

/// No body, or null, has no fields.
pub fn json_object(body: &[u8]) -> Result<Map<String, Value>, Status> {
    let body = text::decode(body).map_err(|_| Status::invalid_argument("the body is not text; send JSON in UTF-8"))?;
    let json = match body.trim_ascii() {
        "" => Value::Null,
        _ => serde_json::from_str(&body).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            Status::invalid_argument(format!("the body is not valid JSON, at line {line}, column {column}"))
        })?,
    };
    match json {
        Value::Null => Ok(Map::new()),
        Value::Object(fields) => Ok(fields),
        _ => Err(Status::invalid_argument("the body must be a JSON object")),
    }
}

/// A key that doesn't look like a field's name may be a misplaced secret.
pub fn shown_name(name: &str) -> &str {
    if name.len() <= 32 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') { name } else { "?" }
}

/// The fields in proto JSON. No request has a list or a map.
fn message(shape: &MessageDescriptor, fields: &Map<String, Value>, prefix: &str, faults: &mut Faults) -> Value {
    let mut canonical = Map::new();
    for (name, value) in fields {
        let Some(field) = shape.get_field_by_name(name) else {
            let known: Vec<_> = shape.fields().map(|field| field.name().to_owned()).collect();
            let fix = if known.is_empty() { "send no body".into() } else { format!("use {}", known.join(", ")) };
            faults.add(format!("{prefix}{}", shown_name(name)), format!("is not a field; {fix}"));
            continue;
        };
        let path = format!("{prefix}{name}");
        let value = match (field.kind(), value) {
            (_, Value::Null) => None,
            (Kind::Message(inner), Value::Object(fields)) if inner.full_name() != DURATION => {
                Some(message(&inner, fields, &format!("{path}."), faults))
            }
            // A form's cleared input.
            (kind, Value::String(text)) if text.is_empty() && kind != Kind::String => None,
            (kind, _) => faults.check(path, scalar(&kind, value)),
        };
        canonical.extend(value.map(|value| (name.clone(), value)));
    }
    canonical.into()
}

fn scalar(kind: &Kind, value: &Value) -> Result<Value, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let whole =
        text.parse::<f64>().ok().filter(|number| f64::from(*number as i32) == *number).map(|number| number as i32);
    match kind {
        Kind::String if value.is_string() => Ok(value.clone()),
        Kind::String => Err("must be a string; put it in quotes".into()),
        Kind::Bool => text.parse::<bool>().map(Value::from).map_err(|_| "must be true or false".into()),
        Kind::Enum(choices) => {
            let named = choices.get_value_by_name(&text).or_else(|| choices.get_value(whole?));
            named.map(|choice| choice.name().into()).ok_or_else(|| {
                let names: Vec<_> = choices.values().map(|choice| choice.name().to_owned()).collect();
                format!("must be {}", names.join(" or "))
            })
        }
        Kind::Message(inner) if inner.full_name() == DURATION => proto_duration(&text)
            .ok_or_else(|| "must be a duration that is not negative, such as \"720h\" or \"2592000s\"".into()),
        Kind::Message(_) => Err("must be an object".into()),
        _ => whole.map(Value::from).ok_or_else(|| "must be a whole number that fits 32 bits".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::convert::{to_full_json, to_json};
    use crate::api::proto::cortexops::ClusterConfiguration;
    use crate::syntax::testing::{HOSTILE, Rng, cases};

    fn configuration(body: &str) -> Result<ClusterConfiguration, Status> {
        read(body.as_bytes())
    }

    #[test]
    fn it_reads_what_scripts_and_the_dashboard_send() {
        let body = json!({
            "mode": "1",
            "grafana": {"enabled": "false", "hostname": null},
            "storage": {"retentionPeriod": "720h", "s3": {"http": {"maxIdleConns": "7", "maxConnsPerHost": null, "idleConnTimeout": "1m30.5s"}}},
        });
        let expected = json!({
            "mode": "HighlyAvailable",
            "grafana": {"enabled": false},
            "storage": {"retentionPeriod": "2592000s", "s3": {"http": {"maxIdleConns": 7, "idleConnTimeout": "90.500s"}}},
        });
        assert_eq!(to_json(&configuration(&body.to_string()).unwrap()).unwrap(), expected);
        for empty in ["", " \n", "null", "{}", "\u{feff}{}\r\n", r#"{"mode": 0, "storage": null}"#] {
            assert_eq!(configuration(empty).unwrap(), ClusterConfiguration::default());
        }
    }

    #[test]
    fn it_names_every_bad_field() {
        let body =
            r#"{"mode": 7, "storage": {"retentionPeriod": "-1h", "s3": {"bucket": 1}, "azure": {"maxRetries": 3e9}}}"#;
        let message = configuration(body).unwrap_err().message().to_owned();
        for path in ["mode: ", "storage.retentionPeriod: ", "storage.s3.bucket: ", "storage.azure.maxRetries: "] {
            assert!(message.contains(path), "{message}");
        }
        assert!(read::<()>(br#"{"purge": true}"#).is_err());
        assert!(configuration(&"[".repeat(100_000)).is_err());
    }

    #[test]
    fn any_body_is_read_back_the_same_or_refused_without_an_echo() {
        const SECRET: &str = "hunter2";
        let grammar: &[(&str, &[&str])] = &[
            ("<top>", &[r#""mode":<v>"#, r#""storage":{<storage>}"#, r#""grafana":{"enabled":<v>}"#, "<top>,<top>"]),
            ("<storage>", &[r#""retentionPeriod":<v>"#, r#""s3":{<s3>}"#, r#""gcs":<v>"#, "<storage>,<storage>"]),
            ("<s3>", &[r#""secretAccessKey":<v>"#, r#""http":{"maxIdleConns":<v>}"#, r#""insecure":<v>"#, "<s3>,<s3>"]),
            ("<v>", &["null", r#""hunter2""#, "0", "1", r#""""#, r#""true""#, r#""1.5h""#, "-1e400", "[<v>]", "{}"]),
        ];
        let (mut rng, mut accepted) = (Rng::seeded(), 0);
        for _ in 0..cases() {
            let mut body = rng.expand("{<top>}", grammar, 6);
            if rng.one_in(3) {
                body = rng.mutate(&body, &HOSTILE);
            }
            match configuration(&body) {
                Ok(message) => {
                    assert_eq!(configuration(&to_full_json(&message).unwrap().to_string()).unwrap(), message, "{body}");
                    accepted += 1;
                }
                Err(status) => {
                    assert_eq!(status.code(), tonic::Code::InvalidArgument, "{body}");
                    assert!(!status.message().contains(SECRET), "{body}");
                }
            }
        }
        assert!(accepted > cases() / 10 && accepted < cases(), "{accepted}");
    }
}
