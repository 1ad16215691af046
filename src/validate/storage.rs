//! The storage section and its credentials. No message here quotes a secret.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::{optional, required, word};
use crate::fault::Faults;
use crate::model::StringMap;
use crate::model::credentials::Credentials;
use crate::model::storage::{Azure, BACKENDS, BARE_NAME, Backend, Http, S3, SecretKey, Storage, Swift};
use crate::syntax::{duration, names, size};

const SHORTEST_RETENTION: Duration = Duration::from_secs(2 * 3600);
pub const SMALLEST_VOLUME: u64 = 256 << 20;
/// A volume mounted at or under one of these would hide the program, its config or its token.
const SYSTEM_DIRECTORIES: [&str; 10] =
    ["/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sys", "/usr", "/var/run"];

pub fn check(storage: &Storage, faults: &mut Faults) {
    optional("storage.retentionPeriod", &storage.retention_period, retention, faults);
    faults.check("storage.volumeSize", volume_size(&storage.volume_size));
    optional("storage.storageClass", &storage.storage_class, names::dns_subdomain, faults);
    optional("storage.credentialsSecret", &storage.credentials_secret, names::dns_subdomain, faults);
    if storage.objstore_secret != SecretKey::default() {
        return objstore_file(storage, faults);
    }
    optional(&format!("storage.{}.prefix", storage.backend.name()), storage.prefix(), prefix, faults);
    match &storage.backend {
        Backend::Filesystem => {
            faults.check("storage.filesystem.directory", directory(storage.directory()));
        }
        Backend::S3 => s3(&storage.s3, faults),
        Backend::Gcs => required("storage.gcs.bucketName", &storage.gcs.bucket_name, faults),
        Backend::Azure => azure(&storage.azure, faults),
        Backend::Swift => swift(&storage.swift, faults),
        Backend::Unknown(name) => {
            return faults.add("storage.backend", format!("{name:?} is not a backend; use {}", BACKENDS.join(", ")));
        }
    }
    let (written, selected) = (serde_json::json!(storage), storage.backend.name());
    for unused in BACKENDS.into_iter().filter(|name| *name != selected && written.get(name).is_some()) {
        let message =
            format!("has no effect while storage.backend is {selected}; remove it, or set the backend to {unused}");
        faults.add(format!("storage.{unused}"), message);
    }
}

/// Zero means no limit.
pub fn retention(text: &str) -> Result<Duration, String> {
    let period = duration::parse_lenient(text)?;
    if !period.is_zero() && period < SHORTEST_RETENTION {
        return Err("storage retention period must be at least 2 hours".into());
    }
    Ok(period)
}

/// The fields `volumeSize` and `storageClass` of a section, which may both be left out.
pub fn volume(section: &str, size: &str, class: &str, faults: &mut Faults) {
    optional(&format!("{section}.volumeSize"), size, volume_size, faults);
    optional(&format!("{section}.storageClass"), class, names::dns_subdomain, faults);
}

fn volume_size(text: &str) -> Result<(), String> {
    if size::quantity_bytes(text)? < SMALLEST_VOLUME {
        return Err("must be at least 256Mi; give a unit, as in 20Gi".into());
    }
    Ok(())
}

fn objstore_file(storage: &Storage, faults: &mut Faults) {
    faults.check("storage.objstoreSecret.name", names::dns_subdomain(&storage.objstore_secret.name));
    faults.check("storage.objstoreSecret.key", word(storage.objstore_secret.key(), "-_.", "objstore.yml"));
    if let Backend::Unknown(_) = storage.backend {
        faults.add("storage.backend", "is not needed with objstoreSecret; remove it");
    }
    let written = serde_json::json!(storage);
    for unused in BACKENDS.into_iter().chain(["credentialsSecret"]).filter(|name| written.get(name).is_some()) {
        faults.add(format!("storage.{unused}"), "has no effect beside objstoreSecret; remove one of the two");
    }
}

fn prefix(text: &str) -> Result<(), String> {
    text.split('/').try_for_each(|part| word(part, "-_.=", "clusters/eu1"))
}

pub fn bucket_name(storage: &Storage) -> Faults {
    let (path, name) = match storage.backend {
        Backend::S3 => ("storage.s3.bucketName", &storage.s3.bucket_name),
        Backend::Gcs => ("storage.gcs.bucketName", &storage.gcs.bucket_name),
        Backend::Azure => ("storage.azure.containerName", &storage.azure.container_name),
        // A Swift container may be called nearly anything.
        Backend::Swift | Backend::Filesystem | Backend::Unknown(_) => return Faults::default(),
    };
    if name.contains(|c: char| c == '/' || c.is_whitespace()) {
        Faults::one(path, BARE_NAME)
    } else {
        Faults::default()
    }
}

/// Checks the secrets together with the fields that they belong to.
pub fn credentials(storage: &Storage, credentials: &Credentials) -> Faults {
    if storage.has_objstore_file() && !credentials.is_empty() {
        return Faults::one("storage.objstoreSecret", "can't be used with a backend's secret fields; erase those");
    }
    let mut faults = Faults::default();
    let is_set = |key| credentials.get(key).is_some();
    match storage.backend {
        Backend::S3 if storage.s3.access_key_id.is_empty() && is_set("secretAccessKey") => {
            faults.add("storage.s3.accessKeyID", "is required with secretAccessKey");
        }
        Backend::S3 if !storage.s3.access_key_id.is_empty() && !is_set("secretAccessKey") => {
            faults.add(
                "storage.s3.secretAccessKey",
                "is required with accessKeyID; leave both out to use the pod's identity",
            );
        }
        Backend::Azure if is_set("storageAccountKey") && !storage.azure.user_assigned_id.is_empty() => {
            faults.add("storage.azure.userAssignedID", "can't be used together with storageAccountKey");
        }
        _ => {}
    }
    if credentials.get("kmsEncryptionContext").is_some_and(|text| serde_json::from_str::<StringMap>(text).is_err()) {
        faults.add("storage.s3.sse.kmsEncryptionContext", "must be a JSON object whose values are strings");
    }
    let is_object = |text| serde_json::from_str::<Value>(text).is_ok_and(|json| json.is_object());
    if credentials.get("serviceAccount").is_some_and(|text| !is_object(text)) {
        faults.add("storage.gcs.serviceAccount", "must be the text of the service account's JSON key file");
    }
    faults
}

fn directory(path: &str) -> Result<(), String> {
    let parts: Vec<_> = path.trim_end_matches('/').split('/').collect();
    let odd = |part: &&str| ["", ".", ".."].contains(part) || part.contains(|c: char| c == ':' || c.is_control());
    if !path.starts_with('/') || parts.len() < 2 || parts[1..].iter().any(odd) {
        return Err(format!("{path:?} must be a plain absolute path, such as /data"));
    }
    let clashes = |system: &&str| {
        std::path::Path::new(path).starts_with(system) || std::path::Path::new(system).starts_with(path)
    };
    match SYSTEM_DIRECTORIES.into_iter().find(clashes) {
        Some(system) => Err(format!("would hide files under {system}; use another path, such as /data")),
        None => Ok(()),
    }
}

fn s3(s3: &S3, faults: &mut Faults) {
    required("storage.s3.endpoint", &s3.endpoint, faults);
    optional("storage.s3.endpoint", &s3.endpoint, host_and_port, faults);
    required("storage.s3.bucketName", &s3.bucket_name, faults);
    if !["", "v2", "v4"].contains(&&*s3.signature_version) {
        faults.add("storage.s3.signatureVersion", "must be v4 or v2");
    }
    if !["", "auto", "path", "virtual-hosted"].contains(&&*s3.bucket_lookup_type) {
        faults.add("storage.s3.bucketLookupType", "must be auto, path or virtual-hosted");
    }
    if s3.insecure && !s3.http.ca_secret.is_empty() {
        faults.add("storage.s3.http.caSecret", "has no effect with insecure, which means plain HTTP; remove one");
    }
    match &*s3.sse.kind {
        "SSE-KMS" => required("storage.s3.sse.kmsKeyID", &s3.sse.kms_key_id, faults),
        "" | "SSE-S3" => {}
        _ => faults.add("storage.s3.sse.type", "must be SSE-KMS or SSE-S3"),
    }
    http("storage.s3.http", &s3.http, faults);
}

fn azure(azure: &Azure, faults: &mut Faults) {
    required("storage.azure.storageAccountName", &azure.storage_account_name, faults);
    required("storage.azure.containerName", &azure.container_name, faults);
    optional("storage.azure.endpoint", &azure.endpoint, host_and_port, faults);
    count("storage.azure.maxRetries", azure.max_retries, faults);
    http("storage.azure.http", &azure.http, faults);
}

fn swift(swift: &Swift, faults: &mut Faults) {
    required("storage.swift.authURL", &swift.auth_url, faults);
    optional("storage.swift.authURL", &swift.auth_url, http_url, faults);
    required("storage.swift.containerName", &swift.container_name, faults);
    if !(0..=3).contains(&swift.auth_version) {
        faults.add("storage.swift.authVersion", "must be 1, 2 or 3, or 0 to detect it");
    }
    count("storage.swift.maxRetries", swift.max_retries, faults);
    optional("storage.swift.connectTimeout", &swift.connect_timeout, duration::parse_lenient, faults);
    optional("storage.swift.requestTimeout", &swift.request_timeout, duration::parse_lenient, faults);
}

fn http(path: &str, http: &Http, faults: &mut Faults) {
    for (field, text) in [
        ("idleConnTimeout", &http.idle_conn_timeout),
        ("responseHeaderTimeout", &http.response_header_timeout),
        ("tlsHandshakeTimeout", &http.tls_handshake_timeout),
        ("expectContinueTimeout", &http.expect_continue_timeout),
    ] {
        optional(&format!("{path}.{field}"), text, duration::parse_lenient, faults);
    }
    optional(&format!("{path}.caSecret"), &http.ca_secret, names::dns_subdomain, faults);
    count(&format!("{path}.maxIdleConns"), http.max_idle_conns, faults);
    count(&format!("{path}.maxIdleConnsPerHost"), http.max_idle_conns_per_host, faults);
    count(&format!("{path}.maxConnsPerHost"), http.max_conns_per_host, faults);
}

fn count(path: &str, value: i32, faults: &mut Faults) {
    if value < 0 {
        faults.add(path, "must not be negative");
    }
}

// Neither address is quoted in its fault: people put passwords in URLs.
fn host_and_port(text: &str) -> Result<(), String> {
    let plain = !text.contains(|c: char| "/@?#\\".contains(c) || c.is_whitespace());
    if plain && Url::parse(&format!("https://{text}")).is_ok() {
        return Ok(());
    }
    Err("must be a host with an optional port, without a scheme or a path".into())
}

pub(super) fn http_url(text: &str) -> Result<(), String> {
    match Url::parse(text) {
        Ok(url) if url.password().is_some() => Err("must not hold a password".into()),
        Ok(url) if ["http", "https"].contains(&url.scheme()) && url.has_host() => Ok(()),
        _ => Err("must be an http or https URL".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories() {
        for good in ["/data", "/var/lib/prometheus/", "/prometheus", "/etcetera"] {
            assert_eq!(directory(good), Ok(()));
        }
        for bad in ["data", "/", "/a/../etc", "/etc/narthex", "/var", "/a:b", "//a"] {
            assert!(directory(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn endpoints() {
        for good in ["s3.example.test", "minio:9000", "[2001:db8::1]:9000"] {
            assert_eq!(host_and_port(good), Ok(()));
        }
        for bad in ["https://s3.example.test", "a/b", "user:pass@host", "host:port"] {
            assert!(host_and_port(bad).is_err(), "{bad}");
        }
    }
}
