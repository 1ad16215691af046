//! Thanos's bucket file, and how a pod gets it.

use serde_json::{Value, json};

use super::pod::{Pod, given, merged};
use super::stack::Stack;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::object::{Object, encode_data};
use crate::model::storage::{Azure, Backend, Http, S3, Storage, Swift};
use crate::model::{Data, kinds};
use crate::syntax::yaml;

const SUFFIX: &str = "thanos-bucket";
const DIRECTORY: &str = "/etc/thanos";
pub const FILE: &str = "bucket.yaml";
const AUTHORITY: &str = "ca.crt";

/// It counts as Prometheus's, whose sidecar is the first to need it.
pub fn secret(stack: &Stack, credentials: &Credentials) -> Object {
    let mut data = Data::from([(FILE.to_owned(), file(&stack.spec.storage, credentials).into_bytes())]);
    data.extend(credentials.authority.clone().map(|pem| (AUTHORITY.to_owned(), pem.into_bytes())));
    stack.object(kinds::SECRET, Component::Prometheus, SUFFIX, json!({"type": "Opaque", "data": encode_data(&data)}))
}

/// Gives a container the bucket, if there is one. Thanos reads the file only at start.
pub fn attach<'a>(stack: &Stack, credentials: &Credentials, pod: Pod<'a>, container: &str) -> Pod<'a> {
    if !stack.spec.uses_object_storage() {
        return pod;
    }
    let authority = credentials.authority.as_deref().unwrap_or_default();
    pod.volume(json!({"name": "bucket", "secret": {"secretName": stack.id.child_name(SUFFIX)}}))
        .append(container, "args", json!(format!("--objstore.config-file={DIRECTORY}/{FILE}")))
        .append(container, "volumeMounts", json!({"name": "bucket", "mountPath": DIRECTORY, "readOnly": true}))
        .restarting_on(&stack.salted_hash(file(&stack.spec.storage, credentials) + authority))
}

fn file(storage: &Storage, credentials: &Credentials) -> String {
    if let Some(own) = &credentials.file {
        return own.clone();
    }
    let config = match storage.backend {
        Backend::S3 => s3(&storage.s3, credentials),
        Backend::Gcs => {
            json!({"bucket": storage.gcs.bucket_name, "service_account": credentials.get("serviceAccount")})
        }
        Backend::Azure => azure(&storage.azure, credentials),
        Backend::Swift => swift(&storage.swift, credentials),
        Backend::Filesystem | Backend::Unknown(_) => json!({}),
    };
    let file = json!({"type": storage.backend.name().to_uppercase(), "config": only_set(config)});
    let file = merged(file, json!({"prefix": given(storage.prefix())}));
    unexpanded(&yaml::to_string(&file))
}

/// Thanos expands `$(NAME)` before it parses our YAML. A string with a dollar is in double quotes, so an escape hides it.
pub fn unexpanded(yaml: &str) -> String {
    yaml.replace('$', "\\u0024")
}

/// An explicit zero would replace Thanos's default.
fn only_set(mut section: Value) -> Value {
    let unset = [json!(null), json!(""), json!(0), json!(false), json!({})];
    if let Some(fields) = section.as_object_mut() {
        fields.retain(|_, value| !unset.contains(value));
    }
    section
}

fn s3(s3: &S3, credentials: &Credentials) -> Value {
    let context = credentials.get("kmsEncryptionContext").and_then(|text| serde_json::from_str::<Value>(text).ok());
    let sse = json!({"type": s3.sse.kind, "kms_key_id": s3.sse.kms_key_id, "kms_encryption_context": context});
    json!({
        "endpoint": s3.endpoint,
        "region": s3.region,
        "bucket": s3.bucket_name,
        "access_key": s3.access_key_id,
        "secret_key": credentials.get("secretAccessKey"),
        "insecure": s3.insecure,
        "signature_version2": s3.signature_version == "v2",
        "bucket_lookup_type": s3.bucket_lookup_type,
        "sse_config": only_set(sse),
        "http_config": http(&s3.http),
    })
}

fn azure(azure: &Azure, credentials: &Credentials) -> Value {
    json!({
        "storage_account": azure.storage_account_name,
        "storage_account_key": credentials.get("storageAccountKey"),
        "container": azure.container_name,
        "endpoint": azure.endpoint,
        "max_retries": azure.max_retries,
        "msi_resource": credentials.get("msiResource"),
        "user_assigned_id": azure.user_assigned_id,
        "http_config": http(&azure.http),
    })
}

fn swift(swift: &Swift, credentials: &Credentials) -> Value {
    // Thanos accepts the user's domain and never reads it, so it stands in for a missing domain.
    let domain = match (&*swift.domain_id, &*swift.domain_name) {
        ("", "") => json!({"domain_id": swift.user_domain_id, "domain_name": swift.user_domain_name}),
        (id, name) => json!({"domain_id": id, "domain_name": name}),
    };
    let rest = json!({
        "auth_version": swift.auth_version,
        "auth_url": swift.auth_url,
        "username": swift.username,
        "user_id": swift.user_id,
        "password": credentials.get("password"),
        "user_domain_id": swift.user_domain_id,
        "user_domain_name": swift.user_domain_name,
        "project_id": swift.project_id,
        "project_name": swift.project_name,
        "project_domain_id": swift.project_domain_id,
        "project_domain_name": swift.project_domain_name,
        "region_name": swift.region_name,
        "container_name": swift.container_name,
        "retries": swift.max_retries,
        "connect_timeout": swift.connect_timeout,
        "timeout": swift.request_timeout,
    });
    merged(domain, rest)
}

fn http(http: &Http) -> Value {
    only_set(json!({
        "idle_conn_timeout": http.idle_conn_timeout,
        "response_header_timeout": http.response_header_timeout,
        "insecure_skip_verify": http.insecure_skip_verify,
        "tls_handshake_timeout": http.tls_handshake_timeout,
        "expect_continue_timeout": http.expect_continue_timeout,
        "max_idle_conns": http.max_idle_conns,
        "max_idle_conns_per_host": http.max_idle_conns_per_host,
        "max_conns_per_host": http.max_conns_per_host,
        "tls_config": given(&http.ca_secret).map(|_| json!({"ca_file": format!("{DIRECTORY}/{AUTHORITY}")})),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::testing::HOSTILE;

    #[test]
    fn secrets_survive_and_unset_fields_are_left_out() {
        let storage = json!({"backend": "swift", "swift": {"userDomainName": "d", "maxRetries": 7}});
        let storage: Storage = serde_json::from_value(storage).unwrap();
        for odd in HOSTILE {
            let (password, mut credentials) = (format!(".{odd}$(HOME){odd}."), Credentials::default());
            credentials.set("password", &password);
            let text = file(&storage, &credentials);
            assert!(!text.contains('$'), "{text}");
            let config = json!({"domain_name": "d", "user_domain_name": "d", "retries": 7, "password": password});
            assert_eq!(yaml::documents(text.as_bytes()).unwrap(), [json!({"type": "SWIFT", "config": config})]);
        }
    }
}
