//! prometheus-operator's `RemoteWriteSpec`, to Prometheus's `remote_write` entries.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names};
use super::{Context, http};
use crate::fault::Faults;
use crate::syntax::{duration, shown};

/// The path of the entries in a spec.
pub const REMOTE_WRITE: &str = "prometheus.remoteWrite";

const DEFAULT_MAX_SHARDS: u64 = 50;
const DEFAULT_BACKOFF: (Duration, Duration) = (Duration::from_millis(30), Duration::from_secs(5));

/// References resolve in `namespace`.
pub fn remote_write(entries: &[Value], path: &str, namespace: &str, context: &Context) -> Result<Vec<Value>, Faults> {
    // They are an administrator's, and a limit on their cost would make a whole stored spec invalid.
    let context = Context { waives_costs: true, ..*context };
    let scope = Scope::new(&context, namespace);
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
    faults.or(out)
}

fn read_entry(entry: &mut Fields, scope: &Scope) -> Config {
    let mut out = http::client(entry, scope);
    // Unlike a scrape, a remote write may have HTTP/2 off by default, so `true` is not left out.
    out.put("enableHttp2", entry.flag("enableHTTP2").or(entry.flag("enableHttp2")));
    out.put("url", http::required_url(entry, "url"));
    if entry.text("bearerToken").is_some() {
        entry.fault("bearerToken", "would put a secret in the resource; name a Secret in authorization.credentials");
    }
    entry.copy_texts(&["name"], &mut out);
    entry.copy_durations(&["remoteTimeout"], &mut out);
    entry.copy_flags(&["sendExemplars", "sendNativeHistograms", "roundRobinDNS"], false, &mut out);
    let is_v2 = entry.choice("messageVersion", &["V1.0", "V2.0"]) == Some("V2.0");
    out.put("protobufMessage", is_v2.then_some("io.prometheus.write.v2.Request"));
    let headers = entry.pairs("headers");
    for name in headers.keys() {
        entry.check("headers", http::check_header(name));
    }
    out.put("headers", json!(headers));
    out.put("writeRelabelConfigs", relabel::read(entry, "writeRelabelConfigs", Names::Utf8, &scope.budget));
    out.put("queueConfig", entry.object("queueConfig", queue));
    out.put("metadataConfig", entry.object("metadataConfig", metadata));
    if let Some(signing) = entry.object("sigv4", |signing| sigv4(signing, scope)) {
        if ["basic_auth", "authorization", "oauth2"].iter().any(|method| out.contains_key(*method)) {
            entry.fault("sigv4", "can't be combined with another way to authenticate; keep one");
        }
        // An empty section means AWS's default credentials.
        out.insert("sigv4".into(), signing.into());
    }
    out
}

fn queue(fields: &mut Fields) -> Config {
    let mut out = Config::new();
    fields.copy_counts(&["capacity", "maxSamplesPerSend"], &mut out);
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
    out.put("send", fields.flag("send"));
    fields.copy_durations(&["sendInterval"], &mut out);
    fields.copy_counts(&["maxSamplesPerSend"], &mut out);
    out
}

fn sigv4(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    fields.copy_texts(&["region", "profile", "roleArn"], &mut out);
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
