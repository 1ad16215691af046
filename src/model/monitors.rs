//! The section `monitors`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::is_default;
use super::workload::{Embedded, section};
use crate::syntax::selector::Selector;

section! {
    /// Which of prometheus-operator's monitors, rules and AlertmanagerConfigs are loaded, and what they may do.
    Monitors {
        /// An object that matches any of these label selectors is loaded, once. The default is everything that is not
        /// meant for a hub, and [] selects nothing.
        selectors: Vec<Selector> = vec![Selector::default()],
        /// Matches the labels of the object's namespace. The default is every namespace.
        #[serde(skip_serializing_if = "is_default")]
        namespace_selector: Selector,
        /// For a kind, such as Probe, a list that replaces selectors and namespaceSelector. An object must match the
        /// selector and the namespaceSelector of one item, and [] selects nothing.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(with = "Embedded")]
        kinds: BTreeMap<String, Vec<Selection>>,
        /// Objects that are never loaded, each as KIND/NAMESPACE/NAME.
        #[serde(skip_serializing_if = "is_default")]
        excluded: Vec<String>,
        /// Namespaces, besides the cluster's own, whose objects may use a pod's files, sockets and cloud identity.
        #[serde(skip_serializing_if = "is_default")]
        file_access_namespaces: Vec<String>,
        /// Settings that monitors share, in the shape of prometheus-operator's ScrapeClass.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        scrape_classes: Vec<Value>,
        #[serde(skip_serializing_if = "is_default")]
        enforced: Enforced,
        /// Lets ServiceMonitors that differ only in their selectors share a scrape pool, which costs Prometheus far
        /// less. Default false.
        #[serde(skip_serializing_if = "is_default")]
        merge_jobs: bool,
    }
}

section! {
    /// The objects that match both. One that is left out matches all.
    Selection {
        #[serde(skip_serializing_if = "is_default")]
        selector: Selector,
        #[serde(skip_serializing_if = "is_default")]
        namespace_selector: Selector,
    }
}

impl Monitors {
    pub fn heeds_namespaces(&self) -> bool {
        let mut of_kinds = self.kinds.values().flatten().map(|selection| &selection.namespace_selector);
        !self.namespace_selector.is_empty() || of_kinds.any(|selector| !selector.is_empty())
    }

    pub fn may_select_any(&self) -> bool {
        !self.selectors.is_empty() || self.kinds.values().any(|selections| !selections.is_empty())
    }
}

section! {
    /// A monitor or rule may ask for less, never for more. Zero or absent means no limit.
    Enforced {
        /// Samples in one scrape.
        #[serde(skip_serializing_if = "is_default")]
        sample_limit: u32,
        /// Targets of one job.
        #[serde(skip_serializing_if = "is_default")]
        target_limit: u32,
        /// Labels of one sample.
        #[serde(skip_serializing_if = "is_default")]
        label_limit: u32,
        /// Bytes of a label's name.
        #[serde(skip_serializing_if = "is_default")]
        label_name_length_limit: u32,
        /// Bytes of a label's value.
        #[serde(skip_serializing_if = "is_default")]
        label_value_length_limit: u32,
        /// Dropped targets that Prometheus remembers for one job.
        #[serde(skip_serializing_if = "is_default")]
        keep_dropped_targets: u32,
        /// A target's uncompressed reply, such as 10MB.
        #[serde(skip_serializing_if = "is_default")]
        body_size_limit: String,
        /// The shortest interval of a scrape, a rule group or a discovery's refresh.
        #[serde(skip_serializing_if = "is_default")]
        min_interval: String,
        /// Takes honorLabels as false.
        #[serde(skip_serializing_if = "is_default")]
        override_honor_labels: bool,
        /// Takes honorTimestamps as false.
        #[serde(skip_serializing_if = "is_default")]
        override_honor_timestamps: bool,
        /// A monitor discovers targets only in its own namespace.
        #[serde(skip_serializing_if = "is_default")]
        ignore_namespace_selectors: bool,
        /// A label that every series and alert gets, with its object's namespace. Rules read only series that have it.
        #[serde(skip_serializing_if = "is_default")]
        namespace_label: String,
        /// Objects to which none of this applies.
        #[serde(skip_serializing_if = "is_default")]
        exemptions: Vec<Exemption>,
    }
}

section! {
    Exemption {
        /// The objects' namespace.
        namespace: String,
        /// Such as ServiceMonitor. Default: every kind.
        #[serde(skip_serializing_if = "is_default")]
        kind: String,
        /// Default: every name.
        #[serde(skip_serializing_if = "is_default")]
        name: String,
    }
}
