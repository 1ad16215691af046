//! The labels and annotations that Narthex writes. Stored objects carry them, so they never change.

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const COMPONENT: &str = "app.kubernetes.io/name";
pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const NAMESPACE: &str = "narthex.dev/namespace";
/// The entry of `exporters` or `autoscalers` that an object belongs to.
pub const ENTRY: &str = "narthex.dev/entry";
/// The node of an exporter that follows pods, cut to fit a label.
pub const NODE: &str = "narthex.dev/node";
pub const SHARD: &str = "narthex.dev/shard";
/// Marks objects that are not rendered from the spec, and so are not pruned with the rest. The value is a `ROLE_*`.
pub const ROLE: &str = "narthex.dev/role";
pub const ROLE_CONFIG: &str = "config";
pub const ROLE_CREDENTIALS: &str = "credentials";
pub const ROLE_HISTORY: &str = "history";

pub const NARTHEX: &str = "narthex";
/// The field managers of the controller, and of changes that callers of the API ask for.
pub const CONTROLLER_MANAGER: &str = "narthex";
pub const API_MANAGER: &str = "narthex-api";
/// The label selector for everything that Narthex creates.
pub const OURS: &str = "app.kubernetes.io/managed-by=narthex";

/// When the API last changed the spec, by whom, and which generation that made.
pub const CHANGED_AT: &str = "narthex.dev/changed-at";
pub const CHANGED_BY: &str = "narthex.dev/changed-by";
pub const CHANGED_GENERATION: &str = "narthex.dev/changed-generation";
/// A change of any pod annotation makes the kubelet refresh the pod's volumes at once.
pub const REFRESH: &str = "narthex.dev/refresh";
/// On a config Secret: the hash that its marker rule is labelled with.
pub const MARKER: &str = "narthex.dev/marker";
/// On a config Secret: which version of which object it holds.
pub const CONTENTS: &str = "narthex.dev/contents-v1";
/// On a config Secret: how those versions are written.
pub const LAYOUT: &str = "narthex.dev/layout";
/// On an autoscaler's request to prometheus-adapter: the Prometheus that it wants asked.
pub const SOURCE: &str = "narthex.dev/source";
/// On a pod template: the hash of files that the process reads only at start.
pub const CONFIG_HASH: &str = "narthex.dev/config-hash";
/// On our CRDs: which of two that have the same fields is the newer.
pub const SCHEMA_REVISION: &str = "narthex.dev/schema-revision";
/// On a pod: the path under which its program serves, where that is not the root.
pub const PATH_PREFIX: &str = "narthex.dev/path-prefix";
/// On a workload and its pods: the hash of a template that a trial pod must pass before it replaces another.
pub const TRIED_TEMPLATE: &str = "narthex.dev/tried-template";
/// On a StatefulSet whose program is told the address for its links. The first release made them without.
pub const HAS_LINKS: &str = "narthex.dev/has-links";
/// The hash of the annotations that the spec gives an object, so that removing one is noticed.
pub const GIVEN_ANNOTATIONS: &str = "narthex.dev/given-annotations";
/// On a StatefulSet that was made while its cluster ran beside an old stack.
pub const SIDE_BY_SIDE: &str = "narthex.dev/side-by-side";
/// On a claim: the old stack's claim whose volume it has taken over.
pub const TAKEN_FROM: &str = "narthex.dev/taken-from";
/// On a user's copy of an old release's object: the cluster that it was imported for.
pub const IMPORTED: &str = "narthex.dev/imported";
/// On a member's Secret: the hub's last reply, as JSON.
pub const LINK: &str = "narthex.dev/link-v1";
/// With the value `true`, on a monitor, rule or AlertmanagerConfig that is meant for a hub.
pub const FLEET: &str = "narthex.dev/fleet";
/// On the Deployment of a hub's routers: over how many ingesters they spread the samples.
pub const RING_SIZE: &str = "narthex.dev/ring-size";
/// The external label that tells the replicas of Prometheus, or of Thanos Ruler, apart.
pub const PROMETHEUS_REPLICA: &str = "prometheus_replica";
