//! Where samples are kept. The secret fields are not here: see `credentials`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::workload::section;
use super::{is_default, normalise_duration};
use crate::syntax::{duration, size};

pub const DEFAULT_DIRECTORY: &str = "/data";
pub const BARE_NAME: &str = "must be the bare name, such as metrics, without a scheme, a folder or a space";
pub const BACKENDS: [&str; 5] = ["filesystem", "s3", "gcs", "azure", "swift"];

section! {
    Storage {
        /// Only this backend's section may be set. All but filesystem, the default, upload to a bucket through Thanos.
        backend: Backend,
        /// Of the volumes and the bucket, unless they have their own. At least 2h. Zero or absent means no time limit.
        #[serde(skip_serializing_if = "is_default")]
        retention_period: String,
        /// Of each Prometheus volume, at least 256Mi. It can grow but not shrink. Default 10Gi.
        volume_size: String = "10Gi".into(),
        /// For new volumes. Default: Kubernetes's default StorageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
        /// The folder of each Prometheus volume that holds the samples, such as prometheus-db. A change moves no data.
        /// Default: its root.
        #[serde(skip_serializing_if = "is_default")]
        sub_path: String,
        /// A Secret whose keys are the backend's secret fields. The API writes one itself.
        #[serde(skip_serializing_if = "is_default")]
        credentials_secret: String,
        /// A Secret with Thanos's own bucket file, in place of a backend's section.
        #[serde(skip_serializing_if = "is_default")]
        objstore_secret: SecretKey,
        /// For the backend filesystem.
        #[serde(skip_serializing_if = "is_default")]
        filesystem: Filesystem,
        /// For the backend s3.
        #[serde(skip_serializing_if = "is_default")]
        s3: S3,
        /// For the backend gcs.
        #[serde(skip_serializing_if = "is_default")]
        gcs: Gcs,
        /// For the backend azure.
        #[serde(skip_serializing_if = "is_default")]
        azure: Azure,
        /// For the backend swift.
        #[serde(skip_serializing_if = "is_default")]
        swift: Swift,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Filesystem,
    S3,
    Gcs,
    Azure,
    Swift,
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(String),
}

section! {
    SecretKey {
        /// The Secret's name.
        #[serde(skip_serializing_if = "is_default")]
        name: String,
        /// Default objstore.yml.
        #[serde(skip_serializing_if = "is_default")]
        key: String,
    }
}

section! {
    Filesystem {
        /// Where the volume is mounted. Default /data.
        #[serde(skip_serializing_if = "is_default")]
        directory: String,
    }
}

section! {
    S3 {
        /// Required. A host with an optional port, and no scheme.
        #[serde(skip_serializing_if = "is_default")]
        endpoint: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        region: String,
        /// Required.
        #[serde(skip_serializing_if = "is_default")]
        bucket_name: String,
        /// Goes with secretAccessKey.
        #[serde(rename = "accessKeyID", skip_serializing_if = "is_default")]
        access_key_id: String,
        /// Plain HTTP.
        #[serde(skip_serializing_if = "is_default")]
        insecure: bool,
        /// v4 (default) or v2.
        #[serde(skip_serializing_if = "is_default")]
        signature_version: String,
        #[serde(skip_serializing_if = "is_default")]
        sse: Sse,
        /// A folder in the bucket, such as clusters/eu1.
        #[serde(skip_serializing_if = "is_default")]
        prefix: String,
        /// auto (default), path or virtual-hosted.
        #[serde(skip_serializing_if = "is_default")]
        bucket_lookup_type: String,
        #[serde(skip_serializing_if = "is_default")]
        http: Http,
    }
}

section! {
    /// Server-side encryption.
    Sse {
        /// SSE-KMS or SSE-S3.
        #[serde(rename = "type", skip_serializing_if = "is_default")]
        kind: String,
        /// For SSE-KMS.
        #[serde(rename = "kmsKeyID", skip_serializing_if = "is_default")]
        kms_key_id: String,
    }
}

section! {
    /// The bucket client's settings. Zero or absent means Thanos's default.
    Http {
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        idle_conn_timeout: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        response_header_timeout: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        insecure_skip_verify: bool,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        tls_handshake_timeout: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        expect_continue_timeout: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        max_idle_conns: i32,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        max_idle_conns_per_host: i32,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        max_conns_per_host: i32,
        /// A Secret whose key ca.crt holds the endpoint's authority. Not with insecure.
        #[serde(skip_serializing_if = "is_default")]
        ca_secret: String,
    }
}

section! {
    Gcs {
        /// Required.
        #[serde(skip_serializing_if = "is_default")]
        bucket_name: String,
        /// A folder in the bucket, such as clusters/eu1.
        #[serde(skip_serializing_if = "is_default")]
        prefix: String,
    }
}

section! {
    Azure {
        /// Required.
        #[serde(skip_serializing_if = "is_default")]
        storage_account_name: String,
        /// Required.
        #[serde(skip_serializing_if = "is_default")]
        container_name: String,
        /// A DNS suffix. Default blob.core.windows.net.
        #[serde(skip_serializing_if = "is_default")]
        endpoint: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        max_retries: i32,
        /// In place of storageAccountKey.
        #[serde(rename = "userAssignedID", skip_serializing_if = "is_default")]
        user_assigned_id: String,
        /// A folder in the bucket, such as clusters/eu1.
        #[serde(skip_serializing_if = "is_default")]
        prefix: String,
        #[serde(skip_serializing_if = "is_default")]
        http: Http,
    }
}

section! {
    Swift {
        /// 0 detects the version.
        #[serde(skip_serializing_if = "is_default")]
        auth_version: i32,
        /// Required.
        #[serde(rename = "authURL", skip_serializing_if = "is_default")]
        auth_url: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        username: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        user_domain_name: String,
        /// As in Thanos's bucket file.
        #[serde(rename = "userDomainID", skip_serializing_if = "is_default")]
        user_domain_id: String,
        /// As in Thanos's bucket file.
        #[serde(rename = "userID", skip_serializing_if = "is_default")]
        user_id: String,
        /// As in Thanos's bucket file.
        #[serde(rename = "domainID", skip_serializing_if = "is_default")]
        domain_id: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        domain_name: String,
        /// As in Thanos's bucket file.
        #[serde(rename = "projectID", skip_serializing_if = "is_default")]
        project_id: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        project_name: String,
        /// As in Thanos's bucket file.
        #[serde(rename = "projectDomainID", skip_serializing_if = "is_default")]
        project_domain_id: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        project_domain_name: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        region_name: String,
        /// Required.
        #[serde(skip_serializing_if = "is_default")]
        container_name: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        max_retries: i32,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        connect_timeout: String,
        /// As in Thanos's bucket file.
        #[serde(skip_serializing_if = "is_default")]
        request_timeout: String,
        /// A folder in the bucket, such as clusters/eu1.
        #[serde(skip_serializing_if = "is_default")]
        prefix: String,
    }
}

impl Backend {
    pub fn name(&self) -> &str {
        match self {
            Self::Filesystem => "filesystem",
            Self::S3 => "s3",
            Self::Gcs => "gcs",
            Self::Azure => "azure",
            Self::Swift => "swift",
            Self::Unknown(name) => name,
        }
    }

    pub fn is_bucket(&self) -> bool {
        matches!(self, Self::S3 | Self::Gcs | Self::Azure | Self::Swift)
    }
}

impl SecretKey {
    pub fn key(&self) -> &str {
        if self.key.is_empty() { "objstore.yml" } else { &self.key }
    }
}

impl Storage {
    pub fn has_bucket(&self) -> bool {
        self.backend.is_bucket() || self.has_objstore_file()
    }

    pub fn has_objstore_file(&self) -> bool {
        !self.objstore_secret.name.is_empty()
    }

    pub fn prefix(&self) -> &str {
        let prefix = match self.backend {
            Backend::S3 => &self.s3.prefix,
            Backend::Gcs => &self.gcs.prefix,
            Backend::Azure => &self.azure.prefix,
            Backend::Swift => &self.swift.prefix,
            Backend::Filesystem | Backend::Unknown(_) => "",
        };
        prefix.trim_matches('/')
    }

    pub fn ca_secret(&self) -> &str {
        if self.backend == Backend::Azure { &self.azure.http.ca_secret } else { &self.s3.http.ca_secret }
    }

    /// None means no time limit.
    pub fn retention(&self) -> Option<Duration> {
        duration::parse_lenient(&self.retention_period).ok().filter(|period| !period.is_zero())
    }

    pub fn volume_bytes(&self) -> u64 {
        size::quantity_bytes(&self.volume_size).unwrap_or_default()
    }

    pub fn directory(&self) -> &str {
        if self.filesystem.directory.is_empty() { DEFAULT_DIRECTORY } else { &self.filesystem.directory }
    }

    /// The bucket or container that holds the blocks, or None without object storage.
    pub fn bucket(&self) -> Option<String> {
        if self.has_objstore_file() {
            return Some(format!("the bucket of Secret {}", self.objstore_secret.name));
        }
        let bucket = match self.backend {
            Backend::S3 => Some(format!("s3 bucket {} at {}", self.s3.bucket_name, self.s3.endpoint)),
            Backend::Gcs => Some(format!("gcs bucket {}", self.gcs.bucket_name)),
            Backend::Azure => {
                Some(format!("azure container {} of {}", self.azure.container_name, self.azure.storage_account_name))
            }
            Backend::Swift => Some(format!("swift container {} at {}", self.swift.container_name, self.swift.auth_url)),
            Backend::Filesystem | Backend::Unknown(_) => None,
        };
        bucket
            .map(|bucket| if self.prefix().is_empty() { bucket } else { format!("{bucket} under {}/", self.prefix()) })
    }

    /// The field whose change would send credentials somewhere else, or over a weaker channel, than `before` did.
    pub fn redirected_from(&self, before: &Storage) -> Option<&'static str> {
        let (s3, azure) = ((&self.s3, &before.s3), (&self.azure, &before.azure));
        let changes = [
            ("storage.backend", self.backend != before.backend),
            ("storage.s3.endpoint", s3.0.endpoint != s3.1.endpoint),
            ("storage.s3.insecure", s3.0.insecure && !s3.1.insecure),
            ("storage.s3.http.insecureSkipVerify", s3.0.http.insecure_skip_verify && !s3.1.http.insecure_skip_verify),
            ("storage.s3.http.caSecret", s3.0.http.ca_secret != s3.1.http.ca_secret),
            ("storage.azure.http.caSecret", azure.0.http.ca_secret != azure.1.http.ca_secret),
            ("storage.azure.endpoint", azure.0.endpoint != azure.1.endpoint),
            ("storage.azure.storageAccountName", azure.0.storage_account_name != azure.1.storage_account_name),
            (
                "storage.azure.http.insecureSkipVerify",
                azure.0.http.insecure_skip_verify && !azure.1.http.insecure_skip_verify,
            ),
            ("storage.swift.authURL", self.swift.auth_url != before.swift.auth_url),
        ];
        changes.into_iter().find_map(|(field, changed)| changed.then_some(field))
    }

    pub(super) fn normalise(&mut self) {
        if self.filesystem.directory == DEFAULT_DIRECTORY {
            self.filesystem.directory.clear();
        }
        let mut durations =
            vec![&mut self.retention_period, &mut self.swift.connect_timeout, &mut self.swift.request_timeout];
        for http in [&mut self.s3.http, &mut self.azure.http] {
            durations.extend([
                &mut http.idle_conn_timeout,
                &mut http.response_header_timeout,
                &mut http.tls_handshake_timeout,
                &mut http.expect_continue_timeout,
            ]);
        }
        for text in durations {
            normalise_duration(text);
            if text == "0s" {
                text.clear();
            }
        }
    }
}
