//! The routes and their messages in OpenAPI 3.0, with the protos' comments.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use prost_types::FileDescriptorSet;
use serde_json::{Map, Value, json};

use super::request::item_kind;
use super::routes::{ROUTES, Route};
use crate::api::proto::COMMENTED_DESCRIPTORS;

const INTRODUCTION: &str = "Every RPC of narthex.v1.Monitoring, in proto's JSON mapping.";
const EVENTS: &str = "Server-sent events, each with this as its data. The last is named error, and has an Error.";

pub fn text() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| description().to_string());
    &TEXT
}

struct Describer {
    /// By the file, and the place in it.
    comments: HashMap<(String, Vec<i32>), String>,
    /// The messages that a caller can send, of which no field is required.
    sent: BTreeSet<String>,
    schemas: BTreeMap<String, Value>,
}

pub fn description() -> Value {
    let mut describer = Describer { comments: comments(), sent: BTreeSet::new(), schemas: BTreeMap::new() };
    ROUTES.iter().for_each(|route| describer.note_as_sent(&route.rpc.input()));
    let mut paths = json!({});
    for route in &*ROUTES {
        paths[&route.path][route.method.as_str().to_lowercase()] = describer.operation(route);
    }
    describer.schemas.insert("Error".into(), error_schema());
    let token = json!({"type": "http", "scheme": "bearer", "description": "A Kubernetes token."});
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Narthex", "version": env!("CARGO_PKG_VERSION"), "description": INTRODUCTION},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {"schemas": describer.schemas, "securitySchemes": {"token": token}},
    })
}

fn comments() -> HashMap<(String, Vec<i32>), String> {
    let mut comments = HashMap::new();
    for file in FileDescriptorSet::decode(COMMENTED_DESCRIPTORS).unwrap_or_default().file {
        for place in file.source_code_info.iter().flat_map(|source| &source.location) {
            let words = Vec::from_iter(place.leading_comments().split_whitespace());
            comments.insert((file.name().to_owned(), place.path.clone()), words.join(" "));
        }
    }
    comments
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// A `google.rpc.Status`.
fn error_schema() -> Value {
    let object = |properties: Value| {
        let names = Vec::from_iter(properties.as_object().into_iter().flat_map(Map::keys));
        json!({"type": "object", "required": names, "properties": properties})
    };
    let (text, list) = (json!({"type": "string"}), |items| json!({"type": "array", "items": items}));
    let violation = object(json!({"field": text, "description": text}));
    object(json!({
        "code": {"type": "integer", "description": "The gRPC code."},
        "message": text,
        "details": list(object(json!({"@type": text, "fieldViolations": list(violation)}))),
    }))
}

impl Describer {
    fn note_as_sent(&mut self, message: &MessageDescriptor) {
        if self.sent.insert(message.full_name().to_owned()) {
            let kinds = Vec::from_iter(message.fields().map(|field| item_kind(&field)));
            kinds.iter().filter_map(Kind::as_message).for_each(|inner| self.note_as_sent(inner));
        }
    }

    fn described(&self, schema: Value, file: &FileDescriptor, place: &[i32]) -> Value {
        let comment = self.comments.get(&(file.name().to_owned(), place.to_vec())).filter(|text| !text.is_empty());
        let Some(comment) = comment else { return schema };
        // Whatever stands beside a reference is ignored.
        let mut schema = if schema.get("$ref").is_some() { json!({"allOf": [schema]}) } else { schema };
        schema["description"] = json!(comment);
        schema
    }

    fn operation(&mut self, route: &Route) -> Value {
        let (rpc, is_in_path) = (&route.rpc, |field: &FieldDescriptor| route.fields().any(|name| name == field.name()));
        let (mut parameters, mut in_body) = (Vec::new(), Vec::new());
        for field in rpc.input().fields() {
            if route.has_body() && !is_in_path(&field) {
                in_body.push(field);
                continue;
            }
            let (required, schema) = (is_in_path(&field), self.of_field(&field));
            let place = if required { "path" } else { "query" };
            let parameter = json!({"name": field.json_name(), "in": place, "required": required, "schema": schema});
            parameters.push(self.described(parameter, &field.parent_file(), field.path()));
        }
        let reply = json!({"schema": self.of_kind(&Kind::Message(rpc.output()))});
        let success = if rpc.is_server_streaming() {
            json!({"description": EVENTS, "content": {"text/event-stream": reply}})
        } else {
            json!({"description": "OK", "content": {"application/json": reply}})
        };
        let failure =
            json!({"description": "An error.", "content": {"application/json": {"schema": reference("Error")}}});
        let mut operation = json!({
            "operationId": operation_id(route),
            "parameters": parameters,
            "responses": {"200": success, "default": failure},
        });
        if !in_body.is_empty() {
            let schema = json!({"type": "object", "properties": self.properties(in_body)});
            self.schemas.insert(rpc.input().name().to_owned(), schema);
            let content = json!({"application/json": {"schema": reference(rpc.input().name())}});
            operation["requestBody"] = json!({"content": content});
        }
        self.described(operation, &rpc.parent_file(), rpc.path())
    }

    fn properties(&mut self, fields: Vec<FieldDescriptor>) -> Map<String, Value> {
        let property = |field: FieldDescriptor| {
            let schema = self.of_field(&field);
            (field.json_name().to_owned(), self.described(schema, &field.parent_file(), field.path()))
        };
        fields.into_iter().map(property).collect()
    }

    fn of_field(&mut self, field: &FieldDescriptor) -> Value {
        match self.of_kind(&item_kind(field)) {
            value if field.is_map() => json!({"type": "object", "additionalProperties": value}),
            item if field.is_list() => json!({"type": "array", "items": item}),
            schema => schema,
        }
    }

    fn of_kind(&mut self, kind: &Kind) -> Value {
        match kind {
            Kind::Message(message) => match message.full_name() {
                "google.protobuf.Struct" => json!({"type": "object", "additionalProperties": true}),
                "google.protobuf.ListValue" => json!({"type": "array", "items": {}}),
                "google.protobuf.FieldMask" => json!({"type": "string", "example": "mode,storage.volumeSize"}),
                _ => self.of_message(message),
            },
            Kind::Enum(choices) => {
                let names = Vec::from_iter(choices.values().map(|choice| choice.name().to_owned()));
                self.schemas.insert(choices.name().to_owned(), json!({"type": "string", "enum": names}));
                reference(choices.name())
            }
            Kind::Bool => json!({"type": "boolean"}),
            Kind::String | Kind::Bytes => json!({"type": "string"}),
            Kind::Double | Kind::Float => {
                json!({"oneOf": [{"type": "number"}, {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]}]})
            }
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!({"type": "integer", "format": "int32"}),
            Kind::Uint32 | Kind::Fixed32 => json!({"type": "integer", "format": "int64", "minimum": 0}),
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
                json!({"type": "string", "pattern": "^-?[0-9]+$"})
            }
        }
    }

    fn of_message(&mut self, message: &MessageDescriptor) -> Value {
        if !self.schemas.contains_key(message.name()) {
            let mut schema = json!({"type": "object", "properties": self.properties(message.fields().collect())});
            let always = message.fields().filter(|field| !field.supports_presence());
            let required = Vec::from_iter(always.map(|field| field.json_name().to_owned()));
            if !required.is_empty() && !self.sent.contains(message.full_name()) {
                schema["required"] = json!(required);
            }
            let schema = self.described(schema, &message.parent_file(), message.path());
            self.schemas.insert(message.name().to_owned(), schema);
        }
        reference(message.name())
    }
}

/// The RPC's name. A further route of it adds its last field, as in `ListClustersByNamespace`.
fn operation_id(route: &Route) -> String {
    let is_first = ROUTES.iter().find(|other| other.rpc == route.rpc).is_some_and(|first| first.path == route.path);
    match route.fields().last().and_then(|field| field.split_at_checked(1)).filter(|_| !is_first) {
        Some((initial, rest)) => format!("{}By{}{rest}", route.rpc.name(), initial.to_uppercase()),
        None => route.rpc.name().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_is_described_under_a_name_of_its_own() {
        let description = description();
        let operation = |route: &Route| &description["paths"][&route.path][route.method.as_str().to_lowercase()];
        let names = BTreeSet::from_iter(ROUTES.iter().map(|route| operation(route)["operationId"].as_str().unwrap()));
        assert_eq!(names.len(), ROUTES.len());
        assert!(names.contains("ListClustersByNamespace"));
        ROUTES.iter().for_each(|route| assert!(operation(route)["description"].is_string(), "{}", route.path));
        let schemas = &description["components"]["schemas"];
        assert_eq!(schemas["TargetCounts"]["required"], json!(["up", "total"]));
        assert_eq!(schemas["Prometheus"]["required"], Value::Null);
    }
}
