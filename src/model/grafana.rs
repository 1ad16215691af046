//! The section `grafana`.

use serde_json::{Map, Value};

use super::is_default;
use super::web::Ingress;
use super::workload::{Embedded, section, workload_section};
use crate::syntax::selector::Selector;

workload_section! {
    Grafana {
        /// Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// A shorter way to set externalUrl and ingress. A scheme is stripped. With --gateway, the API sets it to
        /// the Gateway's hostname with the subdomain grafana.
        #[serde(skip_serializing_if = "is_default")]
        hostname: String,
        /// For the Ingress, unless ingress sets its own.
        #[serde(skip_serializing_if = "is_default")]
        ingress_class_name: String,
        /// For the Ingress, unless ingress sets its own. With it the root URL is https.
        #[serde(skip_serializing_if = "is_default")]
        tls_secret: String,
        /// The http or https address at which people reach it, for links. It may have a port and a path, under which it
        /// then serves, but no user or query.
        #[serde(skip_serializing_if = "is_default")]
        external_url: String,
        #[serde(skip_serializing_if = "is_default")]
        ingress: Ingress,
        /// The content of grafana.ini: a map of keys for each section.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        settings: Map<String, Value>,
        /// A Secret whose keys become environment variables, which settings and data sources can name as $NAME.
        #[serde(skip_serializing_if = "is_default")]
        env_from_secret: String,
        /// Installed at start. Each is ID or ID@VERSION.
        #[serde(skip_serializing_if = "is_default")]
        plugins: Vec<String>,
        /// Further ones, as in Grafana's provisioning files.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        data_sources: Vec<Value>,
        #[serde(skip_serializing_if = "is_default")]
        dashboards: Dashboards,
        /// Gives Grafana a volume, of at least 256Mi, which keeps users and what they make.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
    }
}

section! {
    /// Which ConfigMaps with the label grafana_dashboard are read.
    Dashboards {
        /// The namespaces besides the cluster's own. {} selects all. Default: none.
        #[serde(skip_serializing_if = "is_default")]
        namespace_selector: Option<Selector>,
        /// The annotation whose value is a ConfigMap's folder, such as grafana_folder.
        #[serde(skip_serializing_if = "is_default")]
        folder_annotation: String,
    }
}
