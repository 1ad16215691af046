use super::*;

const UUID: &str = "00000000-0000-4000-8000-000000000001";

fn entry(fields: &str) -> Result<RemoteWrites, Faults> {
    let cluster = Cluster::default();
    let context = Context { version: Version::new(3, 13, 2), ..cluster.context(true) };
    remote_write(&[value(&format!("{{url: 'https://a.test', {fields}}}"))], "w", "shop", &context)
}

#[test]
fn takes_what_prometheus_operator_takes() {
    let secret = "{name: keys, key: token}";
    for (fields, key, expected) in [
        (
            format!("azureAd: {{cloud: AzurePublic, managedIdentity: {{clientId: {UUID}}}}}"),
            "azuread",
            json!({"cloud": "AzurePublic", "managed_identity": {"client_id": UUID}}),
        ),
        (
            format!("azureAd: {{oauth: {{clientId: {UUID}, tenantId: t, clientSecret: {secret}}}}}"),
            "azuread",
            json!({"oauth": {"client_id": UUID, "tenant_id": "t", "client_secret": PASSWORD}}),
        ),
        ("azureAd: {sdk: {}}".into(), "azuread", json!({"sdk": {}})),
        ("queueConfig: {capacity: 5, maxRetries: 4}".into(), "queue_config", json!({"capacity": 5})),
        ("sigv4: {roleArn: a, externalId: b}".into(), "sigv4", json!({"role_arn": "a", "external_id": "b"})),
        ("metadataConfig: {sendInterval: 1m}".into(), "metadata_config", json!({"send": false, "send_interval": "1m"})),
        ("headers: {X-Id: \"7\\n\"}".into(), "headers", json!({"X-Id": "7"})),
    ] {
        assert_eq!(entry(&fields).unwrap().entries[0][key], expected, "{fields}");
    }
}

#[test]
fn refuses_what_prometheus_would() {
    assert_refused(entry("azureAd: {}"), "azureAd: needs exactly one of");
    assert_refused(entry("azureAd: {managedIdentity: {clientId: me}}"), "clientId: must be a UUID");
    assert_refused(entry("azureAd: {sdk: {}}, sigv4: {}"), "azureAd: can't be combined");
    assert_refused(entry("sigv4: {externalId: b}"), "roleArn: is required");
}

#[test]
fn a_missing_file_only_warns_because_the_spec_may_be_stored() {
    let warnings = entry("bearerTokenFile: /etc/prometheus/secrets/a/token").unwrap().warnings.to_string();
    assert!(warnings.starts_with("w[0].bearerTokenFile: no Prometheus pod has the file"), "{warnings}");
}

#[test]
fn a_setting_switches_on_the_feature_that_it_needs() {
    let flags = |fields: &str| feature_flags(&[json!({}), value(fields)]);
    assert_eq!(flags("sendExemplars: true"), ["exemplar-storage"]);
    assert_eq!(flags("{messageVersion: V2.0, metadataConfig: {send: true}}"), ["metadata-wal-records"]);
    assert!(flags("{sendExemplars: false, messageVersion: V2.0}").is_empty());
}
