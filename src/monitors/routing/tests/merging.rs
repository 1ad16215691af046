//! Parts beside the platform's config.

use super::*;

fn platform(global: &str) -> Platform {
    Platform::read(format!("global: {{{global}}}\nroute: {{receiver: a}}\nreceivers: [{{name: a}}]").as_bytes())
        .unwrap()
}

fn checked(global: &str, integration: &str, is_trusted: bool) -> Result<(), Faults> {
    platform(global).check("shop/web/", &notifying(integration, |context| context.file_access = is_trusted).unwrap())
}

#[test]
fn a_default_that_the_platform_lacks_is_required() {
    assert_refused(checked("smtp_from: a", "emailConfigs: [{to: a}]", false), "emailConfigs[0].smarthost: is required");
    assert_refused(checked("", "slackConfigs: [{}]", false), "has no global.slack_api_url");
    assert_eq!(checked("slack_api_url_file: /a", "slackConfigs: [{channel: a}]", false), Ok(()));
}

#[test]
fn the_platforms_credentials_never_go_to_a_teams_address() {
    for (global, integration) in [
        ("opsgenie_api_key: hunter2", "opsgenieConfigs: [{apiURL: 'http://team'}]"),
        ("victorops_api_key_file: /a", "victoropsConfigs: [{routingKey: a, apiUrl: 'http://team'}]"),
        ("slack_api_url: 'https://a/hunter2'", "slackConfigs: [{httpConfig: {proxyURL: 'http://team'}}]"),
        ("smtp_auth_password: 123", "emailConfigs: [{to: a, from: b, smarthost: 'team:25'}]"),
    ] {
        assert_refused(checked(global, integration, false), "must not get the cluster's global.");
        assert_eq!(checked(global, integration, true), Ok(()));
    }
    let own = "rocketchatConfigs: [{apiURL: 'http://team', token: {name: keys, key: user}, tokenID: {name: keys, key: user}}]";
    assert_refused(
        checked("rocketchat_token_file: /a", own, false),
        "would send the cluster's global.rocketchat_token_file",
    );
    assert_eq!(checked("rocketchat_token: hunter2", own, false), Ok(()));
    let mail = notifying("emailConfigs: [{to: a, smarthost: 'team:25'}]", |_| {}).unwrap();
    let merged = value(&platform("smtp_tls_config: {cert_file: a, key_file: b}").merged(&[&mail]));
    assert_eq!(merged["receivers"][1]["email_configs"][0]["tls_config"], json!({}));
    let client = "http_config: {proxy_url: 'http://out', authorization: {credentials: hunter2}, tls_config: {ca_file: a, key_file: b}}";
    let part = notifying("webhookConfigs: [{url: 'http://team'}]", |_| {}).unwrap();
    let merged = value(&platform(client).merged(&[&part]));
    let inherited = &merged["receivers"][1]["webhook_configs"][0]["http_config"];
    assert_eq!(*inherited, json!({"proxy_url": "http://out", "tls_config": {"ca_file": "a"}}));
}

#[test]
fn a_parts_size_counts_what_it_inherits() {
    let platform = platform(&format!("http_config: {{no_proxy: {}}}", "a".repeat(1000)));
    let part = notifying(&format!("webhookConfigs: [{}]", "{url: 'http://a'},".repeat(50)), |_| {}).unwrap();
    let added = platform.merged(&[&part]).len() - platform.merged(&[]).len();
    assert!(added > 50_000 && (added..added + 100).contains(&platform.size_of(&part)));
}

#[test]
fn the_platform_cant_come_to_depend_on_a_teams_receiver() {
    let main = "route: {receiver: a, routes: [{receiver: shop/web/a}]}\nreceivers: [{name: a}]";
    let check = |prefix| Platform::read(main.as_bytes()).unwrap().check(prefix, &Part::default());
    assert_refused(check("shop/web/"), "uses names that start with shop/web/");
    assert_eq!(check("shop/till/"), Ok(()));
}

#[test]
fn the_platforms_scalars_keep_their_spelling() {
    let main = "\u{feff}route: &r {receiver: a, match: {v: 1.10, ok: no, mode: 0644, text: 'yes'}, continue: Off}\r\n";
    let merged = Platform::read(main.as_bytes()).unwrap().merged(&[]);
    assert!(merged.contains(r#"continue: Off,match: {mode: 0644,ok: no,text: "yes",v: 1.10}"#), "{merged}");
    for unusable in ["", "- a", "route: {routes: a}", "route: {}\nreceivers: hunter2", "a: \"hunter2"] {
        assert!(Platform::read(unusable.as_bytes()).is_err_and(|why| !why.contains(PASSWORD)), "{unusable}");
    }
}
