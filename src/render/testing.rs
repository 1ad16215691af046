//! Renders the cluster `ns/main` for unit tests.

use serde_json::Value;

use super::{Inputs, Stack};
use crate::model::cluster::ClusterId;
use crate::model::kinds::Kind;
use crate::model::object::Object;

pub fn with_stack<T>(spec: Value, work: impl FnOnce(&Stack) -> T) -> T {
    let (id, spec) = (ClusterId::new("ns", "main"), serde_json::from_value(spec).unwrap());
    work(&Stack { id: &id, uid: "uid", spec: &spec, environment: &Default::default() })
}

pub fn rendered_with(spec: Value, inputs: &Inputs) -> Vec<Object> {
    with_stack(spec, |stack| super::render(stack, inputs))
}

pub fn named<'a>(objects: &'a [Object], kind: Kind, suffix: &str) -> &'a Value {
    &objects.iter().find(|object| object.kind == kind && object.name() == format!("main-{suffix}")).unwrap().json
}
