//! Where a target comes from, as Prometheus's API tells it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub const NAMESPACE: &str = "__meta_kubernetes_namespace";
pub const SERVICE_LABEL: &str = "__meta_kubernetes_service_label_";

/// Most of a list of targets is discovered labels. Only these few are kept.
#[derive(Clone, Debug, Default)]
pub struct DiscoveredLabels {
    pub namespace: String,
    /// Those that begin with [`SERVICE_LABEL`].
    pub of_service: Vec<(String, String)>,
}

/// A target, with whichever fields its reader needs.
pub trait Scraped {
    /// Its scrape pool, and the labels that it was discovered with.
    fn origin(&mut self) -> (&mut String, &DiscoveredLabels);
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for DiscoveredLabels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for DiscoveredLabels {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("labels")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut labels: A) -> Result<Self, A::Error> {
        while let Some(Name(name)) = labels.next_key()? {
            if name == NAMESPACE {
                self.namespace = labels.next_value()?;
            } else if name.starts_with(SERVICE_LABEL) {
                self.of_service.push((name.into_owned(), labels.next_value()?));
            } else {
                labels.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}
