//! Where objects are in the API, and which of them to list or watch.

use http::{Request, header};
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::model::kinds::Kind;
use crate::model::object::Key;

pub(super) const JSON: &str = "application/json";

/// Which objects to list or watch.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub kind: Kind,
    /// Empty for all namespaces.
    pub namespace: String,
    pub labels: String,
    pub fields: String,
    pub metadata_only: bool,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self::within(kind, "")
    }

    pub fn within(kind: Kind, namespace: &str) -> Self {
        let namespace = if kind.namespaced { namespace } else { "" }.to_owned();
        Self { kind, namespace, labels: String::new(), fields: String::new(), metadata_only: false }
    }

    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }

    pub fn fields(self, selector: impl Into<String>) -> Self {
        Self { fields: selector.into(), ..self }
    }

    /// Of pods, those that run or still may.
    pub fn unfinished(self) -> Self {
        self.fields("status.phase!=Succeeded,status.phase!=Failed")
    }

    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// `shape` is the kind that a metadata-only reply takes.
    pub(super) fn request(&self, parameters: &[(&str, &str)], shape: &str) -> http::request::Builder {
        let selectors = [("labelSelector", &*self.labels), ("fieldSelector", &*self.fields)];
        let pairs = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query = Serializer::new(String::new()).extend_pairs(pairs).finish();
        let accept = if self.metadata_only { format!("{JSON};as={shape};g=meta.k8s.io;v=v1") } else { JSON.into() };
        Request::get(format!("{}?{query}", collection(self.kind, &self.namespace))).header(header::ACCEPT, accept)
    }
}

fn escape(segment: &str) -> String {
    byte_serialize(segment.as_bytes()).collect()
}

pub(super) fn collection(kind: Kind, namespace: &str) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", escape(namespace)) };
    format!("/{root}/{}{scope}/{}", kind.api_version, kind.plural)
}

pub(super) fn path(key: &Key) -> String {
    format!("{}/{}", collection(key.kind, &key.namespace), escape(&key.name))
}
