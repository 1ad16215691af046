//! The memory that a request will take once it is parsed, told from its bytes.
//!
//! A few bytes make a map, and a map takes hundreds. A change is copied several times on its way to the validator.
//! The weights cover all copies, as the growth of the server's resident memory shows them.

use prost_reflect::{FieldDescriptor, MessageDescriptor};

use crate::api::limits;

/// For each byte of the body.
const BYTE: usize = 10;
const FIELD: usize = 128;
/// For each entry of a list or a map, besides what it holds.
const ENTRY: usize = 256;
/// A `google.protobuf.Value` or `ListValue`.
const WRAPPER: usize = 512;
/// A JSON object, or a `google.protobuf.Struct`.
const MAP: usize = 2560;
/// Any other message.
const SECTION: usize = 4352;
/// prost refuses anything deeper.
const MAX_DEPTH: usize = 100;
/// A flag, and a length of four bytes.
const GRPC_PREFIX: usize = 5;

/// Punctuation inside strings counts too, which spares this knowing the encoding.
pub fn of_json(body: &[u8]) -> usize {
    let extra = |byte: &u8| match byte {
        b'{' => MAP,
        b'[' | b',' | b':' => FIELD,
        _ => 0,
    };
    body.len() * BYTE + body.iter().map(extra).sum::<usize>()
}

/// Stops counting once it is past the limit.
pub fn of_grpc(mut body: &[u8], shape: &MessageDescriptor) -> usize {
    let mut weight = body.len() * BYTE;
    while weight <= limits::PARSED_BYTES
        && let Some(([_, length @ ..], rest)) = body.split_first_chunk::<GRPC_PREFIX>()
        && let Some((message, rest)) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)
    {
        weight += FIELD;
        add_fields(message, shape, 0, &mut weight);
        body = rest;
    }
    weight
}

fn add_fields(mut message: &[u8], shape: &MessageDescriptor, depth: usize, weight: &mut usize) {
    while *weight <= limits::PARSED_BYTES
        && depth <= MAX_DEPTH
        && let Some((number, content)) = next_field(&mut message)
    {
        *weight += FIELD;
        let Some(field) = shape.get_field(number) else { continue };
        *weight += of_field(&field);
        if let Some(inner) = field.kind().as_message() {
            add_fields(content, inner, depth + 1, weight);
        }
    }
}

fn of_field(field: &FieldDescriptor) -> usize {
    let entry = if field.is_list() || field.is_map() { ENTRY } else { 0 };
    match field.kind().as_message().filter(|_| !field.is_map()).map(MessageDescriptor::name) {
        None => entry,
        Some("Value" | "ListValue") => entry + WRAPPER,
        Some("Struct") => entry + MAP,
        Some(_) => entry + SECTION,
    }
}

/// A field's number, and its content if it has a length. None at the end, and where the decoder will fail too.
fn next_field<'a>(message: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let varint = |bytes: &mut &[u8]| prost::decode_length_delimiter(bytes).ok();
    let key = u32::try_from(varint(message)?).ok()?;
    let length = match key & 7 {
        0 => varint(message).map(|_| 0)?,
        1 => 8,
        2 => varint(message)?,
        // The start and the end of a group.
        3 | 4 => 0,
        5 => 4,
        _ => return None,
    };
    // The decoder checks a message's length only after its fields.
    let content = message.split_off(..length.min(message.len()))?;
    Some((key >> 3, content))
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use serde_json::{Value, json};

    use super::*;
    use crate::api::convert::{descriptor, from_json};
    use crate::api::proto::v1::ConfigureClusterRequest;
    use crate::syntax::testing::{Rng, cases};

    fn framed(message: &[u8]) -> Vec<u8> {
        [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
    }

    fn encoded(configuration: Value) -> Vec<u8> {
        from_json::<ConfigureClusterRequest>(&json!({"configuration": configuration})).unwrap().encode_to_vec()
    }

    fn weigh(message: &[u8]) -> usize {
        of_grpc(&framed(message), &descriptor::<ConfigureClusterRequest>().unwrap())
    }

    #[test]
    fn the_largest_ordinary_requests_fit() {
        let env = vec![json!({"name": "NAME", "value": "v"}); 35];
        let configuration = json!({"exporters": vec![json!({"name": "exporter", "env": env}); 256]});
        assert!(configuration.to_string().len() > 250_000);
        assert!(weigh(&encoded(configuration)) < limits::PARSED_BYTES);
        let text = json!({"grafana": {"hostname": "a".repeat(limits::MESSAGE_BYTES - 100)}});
        assert!(of_json(text.to_string().as_bytes()) < limits::PARSED_BYTES);
        assert!(weigh(&encoded(text)) < limits::PARSED_BYTES);
    }

    #[test]
    fn dense_requests_do_not_fit_even_behind_an_unknown_group() {
        let dense = json!({"exporters": vec![json!({}); 30_000]});
        assert!(of_json(dense.to_string().as_bytes()) > limits::PARSED_BYTES);
        let group = [0xfb, 0x01, 0xfc, 0x01];
        assert!(weigh(&[&group[..], &encoded(dense)].concat()) > limits::PARSED_BYTES);
    }

    #[test]
    fn noise_weighs_at_least_its_bytes() {
        let mut rng = Rng::seeded();
        let valid = encoded(json!({"prometheus": {"tolerations": [{"a": [1, {"b": null}]}], "shards": 2}}));
        for _ in 0..cases() {
            let mut message = valid.clone();
            message[rng.below(valid.len())] = rng.below(256) as u8;
            assert!(weigh(&message) > message.len() * BYTE);
        }
    }
}
