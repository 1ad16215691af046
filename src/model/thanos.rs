//! The section `thanos`. A role's settings add to the shared ones, and win over them.

use super::is_default;
use super::web::Ingress;
use super::workload::{section, workload_section};

workload_section! {
    /// Settings of all Thanos roles, which run with object storage or more than one shard.
    Thanos {
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        #[serde(skip_serializing_if = "is_default")]
        sidecar: Sidecar,
        /// Thanos Query, which answers for all shards, replicas and the bucket.
        #[serde(skip_serializing_if = "is_default")]
        query: Query,
        /// Thanos Store Gateway, which reads the bucket.
        #[serde(skip_serializing_if = "is_default")]
        store: Store,
        /// Thanos Compactor, which compacts the bucket and enforces its retention.
        #[serde(skip_serializing_if = "is_default")]
        compactor: Compactor,
        /// Thanos Ruler, which evaluates the rules where no Prometheus has all the data.
        #[serde(skip_serializing_if = "is_default")]
        ruler: Ruler,
        #[serde(skip_serializing_if = "is_default")]
        router: Router,
        /// The part of Thanos Receive that keeps a day of the samples of a hub's members, and uploads them.
        #[serde(skip_serializing_if = "is_default")]
        ingester: Ingester,
    }
}

workload_section! {
    /// The container in each Prometheus pod.
    Sidecar {}
}

workload_section! {
    Query {
        /// The http or https address at which people reach it, for links. It may have a port and a path, under which it
        /// then serves, but no user or query.
        #[serde(skip_serializing_if = "is_default")]
        external_url: String,
        #[serde(skip_serializing_if = "is_default")]
        ingress: Ingress,
        /// The host at which another Thanos Query reaches this one's gRPC port, through grpcIngress.
        #[serde(skip_serializing_if = "is_default")]
        grpc_hostname: String,
        /// An Ingress for grpcHostname.
        #[serde(skip_serializing_if = "is_default")]
        grpc_ingress: Ingress,
    }
}

workload_section! {
    Store {
        /// Gives each pod a volume for its cache, of at least 256Mi. Default: the node's disk.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
    }
}

workload_section! {
    Compactor {
        /// Default true. Off leaves the bucket to another Compactor, and status says NotCompacted.
        #[serde(skip_serializing_if = "is_default")]
        enabled: Option<bool>,
        #[serde(skip_serializing_if = "is_default")]
        retention: Resolutions,
        /// Gives it a volume to work on, of at least 256Mi. Default: the node's disk.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
    }
}

section! {
    /// How long the bucket keeps each resolution. 0s means no limit. Default: storage.retentionPeriod.
    Resolutions {
        /// The samples as they were scraped.
        #[serde(skip_serializing_if = "is_default")]
        raw: String,
        /// Downsampled to five minutes.
        #[serde(skip_serializing_if = "is_default")]
        five_minutes: String,
        /// Downsampled to an hour.
        #[serde(skip_serializing_if = "is_default")]
        one_hour: String,
    }
}

workload_section! {
    Ruler {
        /// At least 256Mi. Default: storage.volumeSize.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
    }
}

workload_section! {
    /// The part of Thanos Receive that spreads the samples of a hub's members over the ingesters.
    Router {}
}

workload_section! {
    /// The part of Thanos Receive that keeps the recent samples of a hub's members, and uploads them.
    Ingester {
        /// Default: storage.volumeSize.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
    }
}
