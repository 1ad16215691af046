//! A remote write's `azureAd`, to Prometheus's `azuread`.

use super::fields::{Config, Fields, Section};
use super::references::Scope;
use super::settings::require_version;
use crate::syntax::version::Version;

const METHODS: [&str; 4] = ["managedIdentity", "workloadIdentity", "oauth", "sdk"];
/// Azure's admission webhook mounts it.
const WORKLOAD_TOKEN: &str = "/var/run/secrets/azure/tokens/azure-identity-token";

pub fn read(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    out.put("cloud", fields.choice("cloud", &["AzurePublic", "AzureChina", "AzureGovernment"]));
    if let Some(audience) = fields.text("scope") {
        require_version(fields, "scope", Version::new(3, 9, 0), scope.context);
        if !audience.bytes().all(|b| b.is_ascii_alphanumeric() || b"_ :/.-".contains(&b)) {
            fields.fault("scope", "must be a plain URL, such as https://monitor.azure.com/.default");
        }
        out.put("scope", audience);
    }
    if METHODS.iter().filter(|method| fields.has(method)).count() != 1 {
        fields.fault("", format!("needs exactly one of {}", METHODS.join(", ")));
    }
    let mut method = |name, key: &str, read: fn(&mut Fields, &Scope) -> Config| {
        // An empty section is a choice too.
        out.extend(fields.object(name, |section| (key.to_owned(), read(section, scope).into())));
    };
    method("managedIdentity", "managed_identity", |section, _| identifiers(section, &["clientId"]));
    method("workloadIdentity", "workload_identity", workload_identity);
    method("oauth", "oauth", oauth);
    method("sdk", "sdk", |section, _| {
        let mut out = Config::new();
        section.copy_texts(&["tenantId"], &mut out);
        out
    });
    out
}

fn workload_identity(fields: &mut Fields, scope: &Scope) -> Config {
    require_version(fields, "", Version::new(3, 7, 0), scope.context);
    ["clientId", "tenantId"].into_iter().for_each(|name| fields.require(name));
    if !scope.is_mounted(WORKLOAD_TOKEN) {
        let fix = "give prometheus.labels the label azure.workload.identity/use: \"true\"";
        scope.warn(fields, "", format!("no Prometheus pod has the file {WORKLOAD_TOKEN} yet; {fix}"));
    }
    identifiers(fields, &["clientId", "tenantId"])
}

fn oauth(fields: &mut Fields, scope: &Scope) -> Config {
    ["clientId", "tenantId"].into_iter().for_each(|name| fields.require(name));
    let mut out = identifiers(fields, &["clientId"]);
    fields.copy_texts(&["tenantId"], &mut out);
    match scope.credential(fields, "clientSecret") {
        Some(secret) if !secret.is_empty() => out.put("clientSecret", secret),
        _ => fields.fault("clientSecret", "is required, and can't be empty"),
    }
    out
}

fn identifiers(fields: &mut Fields, names: &[&str]) -> Config {
    let mut out = Config::new();
    for name in names {
        let identifier = fields.text(name);
        if identifier.is_some_and(|identifier| !is_uuid(identifier)) {
            fields.fault(name, "must be a UUID, such as 00000000-0000-4000-8000-000000000001");
        }
        out.put(name, identifier);
    }
    out
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-')
}
