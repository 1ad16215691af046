//! The Kubernetes kinds that Narthex reads or writes.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

impl Kind {
    pub fn group(&self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn named(name: &str) -> Option<Kind> {
        ALL.iter().copied().find(|kind| kind.name == name)
    }
}

macro_rules! kinds {
    ($($constant:ident: $api_version:literal $name:literal $plural:literal $namespaced:literal,)*) => {
        $(pub const $constant: Kind =
            Kind { name: $name, api_version: $api_version, plural: $plural, namespaced: $namespaced };)*
        const ALL: &[Kind] = &[$($constant),*];
    };
}

kinds! {
    MONITORING_CLUSTER: "narthex.dev/v1beta1" "MonitoringCluster" "monitoringclusters" true,
    GATEWAY: "narthex.dev/v1beta1" "Gateway" "gateways" true,
    FLEET_MEMBER: "narthex.dev/v1beta1" "FleetMember" "fleetmembers" true,
    CONFIG_MAP: "v1" "ConfigMap" "configmaps" true,
    ENDPOINTS: "v1" "Endpoints" "endpoints" true,
    EVENT: "v1" "Event" "events" true,
    NAMESPACE: "v1" "Namespace" "namespaces" false,
    NODE: "v1" "Node" "nodes" false,
    CLAIM: "v1" "PersistentVolumeClaim" "persistentvolumeclaims" true,
    VOLUME: "v1" "PersistentVolume" "persistentvolumes" false,
    POD: "v1" "Pod" "pods" true,
    SECRET: "v1" "Secret" "secrets" true,
    SERVICE: "v1" "Service" "services" true,
    SERVICE_ACCOUNT: "v1" "ServiceAccount" "serviceaccounts" true,
    CONTROLLER_REVISION: "apps/v1" "ControllerRevision" "controllerrevisions" true,
    DAEMON_SET: "apps/v1" "DaemonSet" "daemonsets" true,
    DEPLOYMENT: "apps/v1" "Deployment" "deployments" true,
    STATEFUL_SET: "apps/v1" "StatefulSet" "statefulsets" true,
    CRD: "apiextensions.k8s.io/v1" "CustomResourceDefinition" "customresourcedefinitions" false,
    API_SERVICE: "apiregistration.k8s.io/v1" "APIService" "apiservices" false,
    HPA: "autoscaling/v2" "HorizontalPodAutoscaler" "horizontalpodautoscalers" true,
    LEASE: "coordination.k8s.io/v1" "Lease" "leases" true,
    ENDPOINT_SLICE: "discovery.k8s.io/v1" "EndpointSlice" "endpointslices" true,
    INGRESS: "networking.k8s.io/v1" "Ingress" "ingresses" true,
    DISRUPTION_BUDGET: "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" true,
    CLUSTER_ROLE: "rbac.authorization.k8s.io/v1" "ClusterRole" "clusterroles" false,
    CLUSTER_ROLE_BINDING: "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "clusterrolebindings" false,
    ROLE: "rbac.authorization.k8s.io/v1" "Role" "roles" true,
    ROLE_BINDING: "rbac.authorization.k8s.io/v1" "RoleBinding" "rolebindings" true,
    STORAGE_CLASS: "storage.k8s.io/v1" "StorageClass" "storageclasses" false,
    SERVICE_MONITOR: "monitoring.coreos.com/v1" "ServiceMonitor" "servicemonitors" true,
    SCALED_OBJECT: "keda.sh/v1alpha1" "ScaledObject" "scaledobjects" true,
    TRIGGER_AUTHENTICATION: "keda.sh/v1alpha1" "TriggerAuthentication" "triggerauthentications" true,
}

/// The kinds that a spec renders to. They are repaired when they drift, and pruned when no longer rendered.
pub const RENDERED: &[Kind] = &[
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    DAEMON_SET,
    DEPLOYMENT,
    DISRUPTION_BUDGET,
    HPA,
    INGRESS,
    SCALED_OBJECT,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    SERVICE_MONITOR,
    STATEFUL_SET,
    TRIGGER_AUTHENTICATION,
];
