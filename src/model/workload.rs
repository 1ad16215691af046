//! The settings that every workload takes.

use k8s_openapi::api::core::v1::{ResourceRequirements, Toleration};
use serde_json::Value;

use super::StringMap;
use super::object::{items, text};
use crate::syntax::strategic_merge::DIRECTIVE;

/// A section's shared settings, borrowed.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub resources: &'a Option<ResourceRequirements>,
    pub node_selector: &'a StringMap,
    pub tolerations: &'a [Toleration],
    pub priority_class_name: &'a str,
    pub labels: &'a StringMap,
    pub annotations: &'a StringMap,
    pub extra_args: &'a [String],
    pub pod_template: Option<&'a Value>,
    pub secrets: &'a [String],
    pub service_account_annotations: &'a StringMap,
}

impl Workload<'_> {
    /// Where its pod template mounts volumes in a container.
    pub fn mount_paths(&self, container: &str) -> Vec<String> {
        let containers = self.pod_template.into_iter().flat_map(|template| items(&template["spec"]["containers"]));
        let mounts = containers.filter(|it| it["name"] == container).flat_map(|it| items(&it["volumeMounts"]));
        let mounts = mounts.filter(|mount| mount[DIRECTIVE] != "delete" && mount["mountPath"].is_string());
        mounts.map(|mount| text(&mount["mountPath"]).to_owned()).collect()
    }

    /// Whether it has a setting that only starting a pod can judge.
    pub fn needs_trial(&self) -> bool {
        !self.extra_args.is_empty() || self.pod_template.is_some() || !self.secrets.is_empty()
    }
}

/// Where a component's `secrets` are mounted, each in a directory with its name.
pub fn secrets_directory(component: &str) -> String {
    format!("/etc/{}/secrets", if component.starts_with("thanos-") { "thanos" } else { component })
}

/// The CRD schema of an embedded Kubernetes or prometheus-operator type. Spelling those out would make the CRD too
/// large for `kubectl apply`, so our own validator checks them.
pub struct Embedded;

impl schemars::JsonSchema for Embedded {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Embedded".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

/// Declares a section of the spec: a struct whose fields all have defaults.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty $(= $default:expr)?,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::model::workload::section!(@default $($default)?),)* }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// A section with the shared settings. `serde(flatten)` would hide unknown fields and their paths.
macro_rules! workload_section {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $crate::model::workload::section! {
            $(#[$doc])*
            $name {
                $($fields)*
                /// Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and
                /// 64Mi.
                #[serde(skip_serializing_if = "Option::is_none")]
                #[schemars(with = "crate::model::workload::Embedded")]
                resources: Option<k8s_openapi::api::core::v1::ResourceRequirements>,
                /// As in a pod.
                #[serde(skip_serializing_if = "is_default")]
                node_selector: $crate::model::StringMap,
                /// As in a pod.
                #[serde(skip_serializing_if = "is_default")]
                #[schemars(with = "Vec<crate::model::workload::Embedded>")]
                tolerations: Vec<k8s_openapi::api::core::v1::Toleration>,
                /// As in a pod.
                #[serde(skip_serializing_if = "is_default")]
                priority_class_name: String,
                /// Extra labels of the pods.
                #[serde(skip_serializing_if = "is_default")]
                labels: $crate::model::StringMap,
                /// Extra annotations of the pods.
                #[serde(skip_serializing_if = "is_default")]
                annotations: $crate::model::StringMap,
                /// Further flags of the main container. One replaces Narthex's of the same name.
                #[serde(skip_serializing_if = "is_default")]
                extra_args: Vec<String>,
                /// A partial pod template, merged last as by kubectl patch.
                #[serde(skip_serializing_if = "Option::is_none")]
                #[schemars(with = "crate::model::workload::Embedded")]
                pod_template: Option<serde_json::Value>,
                /// Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME.
                #[serde(skip_serializing_if = "is_default")]
                secrets: Vec<String>,
                /// For workload identity.
                #[serde(skip_serializing_if = "is_default")]
                service_account_annotations: $crate::model::StringMap,
            }
        }

        impl $name {
            pub fn workload(&self) -> $crate::model::workload::Workload<'_> {
                $crate::model::workload::Workload {
                    resources: &self.resources,
                    node_selector: &self.node_selector,
                    tolerations: &self.tolerations,
                    priority_class_name: &self.priority_class_name,
                    labels: &self.labels,
                    annotations: &self.annotations,
                    extra_args: &self.extra_args,
                    pod_template: self.pod_template.as_ref(),
                    secrets: &self.secrets,
                    service_account_annotations: &self.service_account_annotations,
                }
            }
        }
    };
}

pub(super) use {section, workload_section};

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::model::alerting::Alerting;

    #[test]
    fn a_mount_that_the_template_removes_is_none() {
        let mounts = json!([{"mountPath": "/a"}, {"mountPath": "/b", "$patch": "delete"}, {"$patch": "replace"}]);
        let pod_template = Some(json!({"spec": {"containers": [{"name": "main", "volumeMounts": mounts}]}}));
        assert_eq!(Alerting { pod_template, ..Alerting::default() }.workload().mount_paths("main"), ["/a"]);
    }
}
