//! A fixed set of objects behind the API server's read paths, for tests that need the same answers on every run.

use std::convert::Infallible;
use std::sync::Arc;

use http::{Request, Response};
use kube::client::Body;
use serde_json::{Value, json};

use super::Reader;
use super::query::{collection, path};
use crate::model::object::Object;

/// Watches stay silent.
pub fn serving(objects: Vec<Object>) -> Reader {
    let objects = Arc::new(objects);
    let service = tower::service_fn(move |request: Request<Body>| {
        let objects = Arc::clone(&objects);
        async move {
            if parameter(&request, "watch").is_some() {
                std::future::pending::<()>().await;
            }
            let (code, body) = answer(&objects, &request);
            let body = Body::from(body.to_string().into_bytes());
            Ok::<_, Infallible>(Response::builder().status(code).body(body).unwrap())
        }
    });
    Reader::new(kube::Client::new(service, "default"))
}

fn answer(objects: &[Object], request: &Request<Body>) -> (u16, Value) {
    let target = request.uri().path();
    if parameter(request, "limit").is_none() {
        return match objects.iter().find(|object| path(&object.key()) == target) {
            Some(object) => (200, object.json.clone()),
            None => (404, json!({"reason": "NotFound", "message": "not found"})),
        };
    }
    let selector = parameter(request, "labelSelector").unwrap_or_default();
    let is_listed = |object: &&Object| {
        let is_inside = ["", object.namespace()].iter().any(|namespace| collection(object.kind, namespace) == target);
        is_inside && selector.split_terminator(',').all(|term| has_label(object, term))
    };
    let items: Vec<_> = objects.iter().filter(is_listed).collect();
    (200, json!({"metadata": {"resourceVersion": "1"}, "items": items}))
}

fn has_label(object: &Object, term: &str) -> bool {
    match (term.split_once("!="), term.split_once('=')) {
        (Some((key, value)), _) => object.label(key) != value,
        (_, Some((key, value))) => object.label(key) == value,
        _ => object.labels().contains_key(term),
    }
}

fn parameter(request: &Request<Body>, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
