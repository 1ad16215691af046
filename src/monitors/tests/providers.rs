//! The providers' kinds of discovery. They are only ever parsed: running one would call a cloud.

use super::*;

fn trusted(spec: &str) -> Result<Compiled, Faults> {
    compile(MonitorKind::ScrapeConfig, "shop", "web", &value(spec).to_string(), &Cluster::default().context(true))
}

#[test]
fn the_sample_has_every_kind() {
    let compiled = trusted(&SAMPLES["providers"].to_string()).unwrap();
    let job = first_job(&compiled);
    assert!(crate::monitors::providers::PROVIDERS.iter().all(|(_, key, _)| job[*key][0].is_object()));
    assert_eq!([&job["consul_sd_configs"][0]["token"], &job["ec2_sd_configs"][0]["secret_key"]], [PASSWORD; 2]);
    assert_eq!(job["consul_sd_configs"][0]["allow_stale"], false);
    assert_eq!(job["ovhcloud_sd_configs"][0]["service"], "dedicated_server");
}

#[test]
fn what_would_borrow_from_the_pod_needs_the_trust_of_a_file() {
    for (spec, what) in [
        ("gceSDConfigs: [{project: a, zone: b}]", "cloud identity"),
        ("ec2SDConfigs: [{region: a, roleARN: b}]", "cloud identity"),
        ("ec2SDConfigs: [{region: a, accessKey: {}, secretKey: {}}]", "cloud identity"),
        ("lightSailSDConfigs: [{region: a}]", "cloud identity"),
        ("azureSDConfigs: [{subscriptionID: a, authenticationMethod: managedidentity}]", "cloud identity"),
        ("azureSDConfigs: [{subscriptionID: a, authenticationMethod: SDK}]", "cloud identity"),
        ("openstackSDConfigs: [{role: Instance, region: a}]", "cloud identity"),
        ("dockerSDConfigs: [{host: 'unix:///run/docker.sock'}]", "sockets"),
        ("dockerSwarmSDConfigs: [{host: 'unix:///run/docker.sock', role: Nodes}]", "sockets"),
    ] {
        assert_refused(build(MonitorKind::ScrapeConfig, spec), &format!("shop may not use Prometheus's {what}"));
        assert!(trusted(spec).is_ok(), "{spec}");
    }
    let keys = "accessKey: {name: keys, key: user}, secretKey: {name: keys, key: token}";
    assert!(build(MonitorKind::ScrapeConfig, &format!("ec2SDConfigs: [{{region: a, {keys}}}]")).is_ok());
}

#[test]
fn each_fault_names_its_field() {
    let token = "{name: keys, key: token}";
    for (spec, expected) in [
        ("ec2SDConfigs: [{}]".into(), "ec2SDConfigs[0].region: is required"),
        (
            "ec2SDConfigs: [{region: a, accessKey: {name: keys, key: empty}}]".into(),
            "accessKey: names a key whose value is empty",
        ),
        (format!("ec2SDConfigs: [{{region: a, accessKey: {token}}}]"), "secretKey: is required with accessKey"),
        ("azureSDConfigs: [{subscriptionID: a}]".into(), "clientSecret: is required"),
        (
            "azureSDConfigs: [{subscriptionID: a, authenticationMethod: WorkloadIdentity}]".into(),
            "needs Prometheus 3.11.0",
        ),
        ("consulSDConfigs: [{server: 'unix:///a'}]".into(), "server: must be a host and port"),
        ("consulSDConfigs: [{server: a, servics: [b]}]".into(), "did you mean services?"),
        (
            format!("consulSDConfigs: [{{server: a, tokenRef: {token}, bearerTokenSecret: {token}}}]"),
            "can't be combined with tokenRef",
        ),
        ("dockerSDConfigs: [{host: 'UNIX:///a'}]".into(), "host: must be a URL"),
        ("hetznerSDConfigs: [{role: cloud}]".into(), "role: \"cloud\" is not one of Hcloud, Robot"),
        (format!("scalewaySDConfigs: [{{secretKey: {token}}}]"), "secretKey: must be a UUID"),
    ] {
        let spec: String = spec;
        assert_refused(trusted(&spec), expected);
    }
}
