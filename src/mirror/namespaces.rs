//! Reads namespaces' labels, and remembers whose: a change to any other namespace calls for nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::monitors::Catalog;
use crate::model::StringMap;
use crate::syntax::selector::Selector;

#[derive(Default)]
pub struct NamespaceGuards(BTreeSet<String>);

impl NamespaceGuards {
    pub fn labels(&mut self, catalog: &Catalog, namespace: &str) -> Option<Arc<StringMap>> {
        self.0.insert(namespace.to_owned());
        catalog.namespace_labels(namespace)
    }

    pub fn selects(&mut self, catalog: &Catalog, selector: &Selector, namespace: &str) -> bool {
        selector.is_empty() || self.labels(catalog, namespace).is_some_and(|labels| selector.matches(&labels))
    }

    pub fn contains(&self, namespace: &str) -> bool {
        self.0.contains(namespace)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_namespace_is_remembered_if_its_labels_decide_even_before_it_is_known() {
        let (catalog, mut guards) = (Catalog::default(), NamespaceGuards::default());
        let by_label: Selector = serde_json::from_value(json!({"matchLabels": {"team": "shop"}})).unwrap();
        assert!(guards.selects(&catalog, &Selector::default(), "any"));
        assert!(!guards.selects(&catalog, &by_label, "shop"));
        assert_eq!(["any", "shop", "unread"].map(|namespace| guards.contains(namespace)), [false, true, false]);
    }
}
