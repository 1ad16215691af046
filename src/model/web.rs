//! How a program's pages are reached from outside.

use url::Url;

use super::workload::section;
use super::{StringMap, is_default};

section! {
    /// An Ingress for the host and path of externalUrl. It adds no authentication.
    Ingress {
        /// Default false. The host must be a DNS name.
        #[serde(skip_serializing_if = "is_default")]
        enabled: bool,
        /// Default: the default IngressClass.
        #[serde(skip_serializing_if = "is_default")]
        class_name: String,
        /// Of the Ingress.
        #[serde(skip_serializing_if = "is_default")]
        annotations: StringMap,
        /// A Secret with the host's certificate. Default: no TLS at the Ingress.
        #[serde(skip_serializing_if = "is_default")]
        tls_secret: String,
    }
}

#[derive(Clone, Copy)]
pub struct Web<'a> {
    pub external_url: &'a str,
    pub ingress: &'a Ingress,
}

impl Web<'_> {
    /// The path under which the program serves everything, such as `/prometheus`. Empty for the root.
    pub fn prefix(&self) -> String {
        Url::parse(self.external_url).map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default()
    }

    pub fn host(&self) -> String {
        Url::parse(self.external_url).ok().and_then(|url| url.domain().map(String::from)).unwrap_or_default()
    }
}
