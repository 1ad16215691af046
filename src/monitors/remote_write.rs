//! prometheus-operator's `RemoteWriteSpec`, to Prometheus's `remote_write` entries.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::budget::Budget;
use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names};
use super::settings::{NATIVE_HISTOGRAMS, require_version};
use super::{Context, azure, http};
use crate::fault::Faults;
use crate::syntax::version::Version;
use crate::syntax::{duration, shown};

/// The path of the entries in a spec.
pub const REMOTE_WRITE: &str = "prometheus.remoteWrite";

const DEFAULT_MAX_SHARDS: u64 = 50;
const DEFAULT_BACKOFF: (Duration, Duration) = (Duration::from_millis(30), Duration::from_secs(5));

#[derive(Debug, Default)]
pub struct RemoteWrites {
    pub entries: Vec<Value>,
    pub warnings: Faults,
}

/// The values of `--enable-feature` without which Prometheus would have nothing to send for some of these settings.
pub fn feature_flags(entries: &[Value]) -> Vec<&'static str> {
    let sends_exemplars = |entry: &Value| entry["sendExemplars"] == true;
    let sends_metadata_inline = |entry: &Value| {
        let is_v2 = entry["messageVersion"].as_str().is_some_and(|version| version.eq_ignore_ascii_case("V2.0"));
        is_v2 && entry["metadataConfig"]["send"] == true
    };
    let exemplars = entries.iter().any(sends_exemplars).then_some("exemplar-storage");
    exemplars.into_iter().chain(entries.iter().any(sends_metadata_inline).then_some("metadata-wal-records")).collect()
}

/// References resolve in `namespace`.
pub fn remote_write(entries: &[Value], path: &str, namespace: &str, context: &Context) -> Result<RemoteWrites, Faults> {
    // They are an administrator's, and a stricter check would make a whole stored spec invalid. So it only warns.
    let mut compiled = compile(entries, path, namespace, &Context { is_lenient: true, ..*context })?;
    compiled.warnings.extend(compile(entries, path, namespace, context).err().unwrap_or_default());
    Ok(compiled)
}

fn compile(entries: &[Value], path: &str, namespace: &str, context: &Context) -> Result<RemoteWrites, Faults> {
    let mut scope = Scope::new(context, namespace);
    scope.budget = Budget::new(true);
    let (mut faults, mut out) = (Faults::default(), Vec::new());
    let (mut names, mut unnamed_urls) = (BTreeSet::new(), BTreeSet::new());
    Fields::read_each(entries, path, Dialect::Operator, &mut faults, |entry| {
        let config = Value::from(read_entry(entry, &scope));
        match config["name"].as_str() {
            Some(name) if !names.insert(name.to_owned()) => {
                entry.fault("name", format!("{} appears twice; rename one", shown(name)));
            }
            // Prometheus tells unnamed entries apart by a hash that leaves their credentials out.
            None if !unnamed_urls.insert(config["url"].to_string()) => {
                entry.fault("name", "is required when two entries have the same url");
            }
            _ => {}
        }
        out.push(config);
    });
    faults.or(RemoteWrites { entries: out, warnings: scope.into_warnings() })
}

fn read_entry(entry: &mut Fields, scope: &Scope) -> Config {
    let mut out = http::endpoint(entry, scope);
    // Unlike a scrape, a remote write may have HTTP/2 off by default, so `true` is not left out.
    out.put("enableHttp2", entry.flag("enableHTTP2").or(entry.flag("enableHttp2")));
    entry.copy_flags(&["sendExemplars", "sendNativeHistograms", "roundRobinDNS"], false, &mut out);
    if out.contains_key("send_native_histograms") && scope.context.version < NATIVE_HISTOGRAMS {
        let why = format!("has nothing to send, because native histograms need Prometheus {NATIVE_HISTOGRAMS}");
        scope.warn(entry, "sendNativeHistograms", why);
    }
    let is_v2 = entry.choice("messageVersion", &["V1.0", "V2.0"]) == Some("V2.0");
    out.put("protobufMessage", is_v2.then_some("io.prometheus.write.v2.Request"));
    out.put("writeRelabelConfigs", relabel::read(entry, "writeRelabelConfigs", Names::Utf8, &scope.budget));
    out.put("queueConfig", entry.object("queueConfig", queue));
    out.put("metadataConfig", entry.object("metadataConfig", metadata));
    let signing = entry.object("sigv4", |signing| sigv4(signing, scope));
    let azure = entry.object("azureAd", |azure| azure::read(azure, scope));
    for (name, key, section) in [("sigv4", "sigv4", signing), ("azureAd", "azuread", azure)] {
        let Some(section) = section else { continue };
        if ["basic_auth", "authorization", "oauth2", "sigv4"].iter().any(|method| out.contains_key(*method)) {
            entry.fault(name, "can't be combined with another way to authenticate; keep one");
        }
        // An empty section means the cloud's default credentials.
        out.insert(key.into(), section.into());
    }
    out
}

fn queue(fields: &mut Fields) -> Config {
    let mut out = Config::new();
    fields.copy_counts(&["capacity", "maxSamplesPerSend"], &mut out);
    // Prometheus retries until a sample is too old, and prometheus-operator leaves this out too.
    fields.count("maxRetries");
    fields.copy_durations(&["batchSendDeadline", "sampleAgeLimit"], &mut out);
    out.put("retry_on_http_429", fields.flag("retryOnRateLimit"));

    let (min, max) = (fields.count("minShards"), fields.count("maxShards"));
    let most = max.unwrap_or(DEFAULT_MAX_SHARDS);
    if min.is_some_and(|min| min > most) {
        fields.fault("minShards", format!("is above maxShards, which is {most}; lower it"));
    }
    out.put("minShards", min);
    out.put("maxShards", max);

    let (min, max) = (fields.duration("minBackoff"), fields.duration("maxBackoff"));
    let (shortest, longest) = (min.unwrap_or(DEFAULT_BACKOFF.0), max.unwrap_or(DEFAULT_BACKOFF.1));
    if shortest > longest {
        let (shortest, longest) = (duration::format(shortest), duration::format(longest));
        fields.fault("minBackoff", format!("{shortest} is above maxBackoff, which is {longest}; lower it"));
    }
    out.put("minBackoff", min.map(duration::format));
    out.put("maxBackoff", max.map(duration::format));
    out
}

fn metadata(fields: &mut Fields) -> Config {
    let mut out = Config::new();
    // As in prometheus-operator, the section turns it off unless it says otherwise.
    out.put("send", fields.flag("send").unwrap_or(false));
    fields.copy_durations(&["sendInterval"], &mut out);
    fields.copy_counts(&["maxSamplesPerSend"], &mut out);
    out
}

fn sigv4(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    fields.copy_texts(&["region", "profile", "roleArn", "externalId"], &mut out);
    if out.contains_key("external_id") {
        require_version(fields, "externalId", Version::new(3, 11, 0), scope.context);
        fields.require("roleArn");
    }
    if out.contains_key("profile") {
        scope.warn(fields, "profile", "needs the file ~/.aws/config, which no volume has; use roleArn, or keys");
    }
    out.put("use_fips_sts_endpoint", fields.flag("useFIPSSTSEndpoint").filter(|fips| *fips));
    for key in ["accessKey", "secretKey"] {
        let value = scope.secret(fields, key);
        out.put(key, value.as_deref().map(str::trim).filter(|value| !value.is_empty()));
    }
    if out.contains_key("access_key") != out.contains_key("secret_key") {
        fields.fault("", "needs both accessKey and secretKey, or neither");
    }
    out
}
