//! Proto messages to and from their JSON, which for a configuration is the spec's own.

use std::sync::LazyLock;

use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::Value;
use tonic::Status;

use super::proto::DESCRIPTORS;
use crate::syntax::duration;

pub(super) static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).unwrap_or_default());

pub fn descriptor<M: Name>() -> Result<MessageDescriptor, Status> {
    POOL.get_message_by_name(&M::full_name()).ok_or_else(|| Status::internal("the API's descriptors are incomplete"))
}

/// The request of `package.Service/Method`, if the API has that method.
pub fn input_of(name: &str) -> Option<MessageDescriptor> {
    let (service, method) = name.split_once('/')?;
    let service = POOL.services().find(|known| known.full_name() == service)?;
    service.methods().find(|known| known.name() == method).map(|method| method.input())
}

/// Leaves out the fields that are not set.
pub fn to_json<M: Name>(message: &M) -> Result<Value, Status> {
    json_with(message, SerializeOptions::new())
}

/// Writes empty lists, zeros and false too, which scripts would otherwise have to supply.
pub fn to_full_json<M: Name>(message: &M) -> Result<Value, Status> {
    json_with(message, SerializeOptions::new().skip_default_fields(false))
}

fn json_with<M: Name>(message: &M, options: SerializeOptions) -> Result<Value, Status> {
    let mut dynamic = DynamicMessage::new(descriptor::<M>()?);
    dynamic.transcode_from(message).map_err(|error| Status::invalid_argument(error.to_string()))?;
    let json = dynamic.serialize_with_options(serde_json::value::Serializer, &options.stringify_64_bit_integers(false));
    let mut json =
        json.map_err(|error| Status::invalid_argument(format!("the request has a value out of range: {error}")))?;
    restore_integers(&mut json);
    Ok(json)
}

/// For JSON that has been validated. Fields that the message doesn't have are left out.
pub fn from_json<M: Message + Name + Default>(json: &Value) -> Result<M, Status> {
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let unfit = |error: &dyn std::fmt::Display| {
        Status::failed_precondition(format!("the configuration doesn't fit {}: {error}", M::NAME))
    };
    let dynamic =
        DynamicMessage::deserialize_with_options(descriptor::<M>()?, json, &options).map_err(|error| unfit(&error))?;
    dynamic.transcode_to().map_err(|error| unfit(&error))
}

/// A duration as people write it, in the JSON of a `google.protobuf.Duration`.
pub fn proto_duration(text: &str) -> Option<Value> {
    let parsed = duration::parse_lenient(text).ok()?;
    Some(format!("{}.{:09}s", parsed.as_secs(), parsed.subsec_nanos()).into())
}

/// A `google.protobuf.Struct` holds every number as a double, and a port of 8080.0 is no port.
fn restore_integers(json: &mut Value) {
    match json {
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Number(number) => {
            if let Some(whole) = number.as_f64().filter(|_| number.is_f64()).and_then(whole_number) {
                *number = whole.into();
            }
        }
        _ => {}
    }
}

pub(super) fn whole_number(float: f64) -> Option<i64> {
    const EXACT: f64 = (1u64 << 53) as f64;
    (float.fract() == 0.0 && float.abs() <= EXACT).then_some(float as i64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::proto::v1::Configuration;
    use crate::model::crd::CONFIGURATION;
    use serde_json::json;

    fn assert_same_fields(path: &str, message: MessageDescriptor, schema: &Value) {
        let mut names: Vec<_> = message.fields().map(|field| field.json_name().to_owned()).collect();
        names.sort();
        assert_eq!(names, schema["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>(), "{path}");
        for field in message.fields().filter(|field| !field.is_map()) {
            let schema = &schema["properties"][field.json_name()];
            if let Some(inner) = field.kind().as_message().filter(|inner| inner.package_name() == "narthex.v1") {
                assert_same_fields(
                    field.full_name(),
                    inner.clone(),
                    if field.is_list() { &schema["items"] } else { schema },
                );
            }
        }
    }

    #[test]
    fn the_proto_and_the_crd_have_the_same_fields() {
        assert_same_fields("", descriptor::<Configuration>().unwrap(), &CONFIGURATION);
    }

    #[test]
    fn a_configuration_survives_the_wire() {
        let json = json!({
            "monitors": {"selectors": []},
            "prometheus": {"enabled": false, "tolerations": [{"tolerationSeconds": 30}]},
            "exporters": [{"followPods": {}, "sidecars": [{"ports": [{"containerPort": 8080}]}]}],
        });
        assert_eq!(to_json(&from_json::<Configuration>(&json).unwrap()).unwrap(), json);
    }
}
