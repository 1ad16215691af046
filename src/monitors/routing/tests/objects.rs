//! One object alone.

use super::*;

const URL: &str = "{name: keys, key: url}";

fn built(spec: &str) -> Result<(Part, Faults), Faults> {
    part_of(&id("shop", "web"), &value(spec), json!({}), |_| {})
}

#[test]
fn each_fault_of_a_route_or_an_interval_names_its_field() {
    let route = |fields: &str| built(&format!("{{receivers: [{{name: chat}}], route: {{receiver: chat, {fields}}}}}"));
    let deep = (0..16).fold(String::new(), |inner, _| format!("routes: [{{{inner}}}]"));
    for (fields, expected) in [
        (
            "routes: [{receiver: caht}]",
            "route.routes[0].receiver: \"caht\" is not defined in this object; did you mean \"chat\"?",
        ),
        ("muteTimeIntervals: [night]", "muteTimeIntervals: \"night\" is not defined"),
        ("groupInterval: 0s", "groupInterval: must be at least 1s"),
        ("groupBy: ['...', a]", "list it alone"),
        ("groupBy: [a, a]", "lists \"a\" twice"),
        ("matchers: [{name: a, value: '(', regex: true}]", "matchers[0].value: \"(\" is not a valid Go"),
        ("match: {a: b}", "route.match: is unknown"),
        (&deep, "nested more than 16 deep"),
    ] {
        assert_refused(route(fields), expected);
    }
    for (interval, expected) in [
        ("weekdays: ['saturday:sunday']", "weekdays: \"saturday:sunday\" is not one value or a rising range"),
        ("times: [{startTime: '22:00', endTime: '06:00'}]", "two ranges that meet at midnight"),
        ("daysOfMonth: [{start: -1, end: 3}]", "daysOfMonth[0].end"),
        ("months: ['13']", "months"),
    ] {
        assert_refused(built(&format!("timeIntervals: [{{name: a, timeIntervals: [{{{interval}}}]}}]")), expected);
    }
    assert_refused(built("receivers: [{name: a}, {name: a}]"), "receivers[1].name: \"a\" appears twice");
    assert_refused(built(&format!("route: {{receiver: {}}}", "a".repeat(MAX_BYTES))), "is more than 128 KiB");
}

#[test]
fn what_notifies_nobody_gets_a_warning() {
    let warnings = |spec| built(spec).unwrap().1.to_string();
    assert!(warnings("receivers: [{name: a}]").contains("there is no route"));
    let foreign = "{receivers: [{name: a}], route: {receiver: a, matchers: [{name: namespace, value: bank}]}}";
    assert_eq!(warnings(foreign), "spec.route.matchers[0]: matches nothing, because only alerts of shop get here");
}

#[test]
fn both_versions_compile_alike() {
    let with = |list: &str, matcher: &str| {
        let route = format!("{{receiver: a, activeTimeIntervals: [b], matchers: [{{name: c, value: d, {matcher}}}]}}");
        built(&format!("{{route: {route}, receivers: [{{name: a}}], {list}: [{{name: b}}]}}")).unwrap().0
    };
    assert_eq!(with("muteTimeIntervals", "regex: true"), with("timeIntervals", "matchType: '=~'"));
}

#[test]
fn a_secret_comes_from_the_objects_namespace_and_is_in_no_fault() {
    let part = notifying(&format!("slackConfigs: [{{apiURL: {URL}}}]"), |_| {}).unwrap();
    assert_eq!(part.receivers[0]["slack_configs"][0]["api_url"], format!("https://a.test/{PASSWORD}"));
    let elsewhere = value(&format!("receivers: [{{name: a, slackConfigs: [{{apiURL: {URL}}}]}}]"));
    assert_refused(part_of(&id("bank", "web"), &elsewhere, json!({}), |_| {}), "Secret bank/keys does not exist");
    assert_refused(
        notifying("webhookConfigs: [{urlSecret: {name: keys, key: token}}]", |_| {}),
        "urlSecret: must be a URL",
    );
}

#[test]
fn a_field_is_checked_for_the_version_that_runs() {
    let oldest = |context: &mut Context| context.version = Version::new(0, 28, 0);
    for (integration, minor) in [
        (format!("slackConfigs: [{{apiURL: {URL}, timeout: 5s}}]"), 30),
        (format!("slackConfigs: [{{apiURL: {URL}, text: '{{{{ toJson . }}}}'}}]"), 30),
        ("emailConfigs: [{to: a, forceImplicitTLS: true}]".into(), 31),
        ("webhookConfigs: [{url: 'http://a/{{ .Status }}'}]".into(), 31),
        ("webhookConfigs: [{url: 'http://a', payload: b}]".into(), 32),
    ] {
        assert_refused(notifying(&integration, oldest), &format!("needs Alertmanager 0.{minor}.0, and this is 0.28.0"));
        assert!(notifying(&integration, |_| {}).is_ok());
    }
    let off = notifying("emailConfigs: [{to: a, forceImplicitTLS: false}]", oldest).unwrap();
    assert_eq!(off.receivers[0]["email_configs"], json!([{"to": "a"}]));
}

#[test]
fn files_and_the_pods_identity_need_trust() {
    for integration in [
        "telegramConfigs: [{chatID: 1, botTokenFile: /etc/ssl/a}]",
        "webhookConfigs: [{url: 'http://a', httpConfig: {tlsConfig: {caFile: /etc/ssl/a}}}]",
        "snsConfigs: [{topicARN: a}]",
        "snsConfigs: [{topicARN: a, sigv4: {roleArn: b}}]",
    ] {
        assert_refused(notifying(integration, |_| {}), "Alertmanager's");
        assert!(notifying(integration, |context| context.file_access = true).is_ok());
    }
}

#[test]
fn a_template_that_would_fail_or_never_end_is_refused_unless_it_already_runs() {
    for (text, expected) in [("{{ $labels.pod }}", "is not defined here"), ("{{ range 9000000000 }}{{ end }}", "steps")]
    {
        let integration = format!("emailConfigs: [{{to: a, headers: [{{key: Subject, value: '{text}'}}]}}]");
        assert_refused(notifying(&integration, |_| {}), expected);
        assert!(notifying(&integration, |context| context.is_lenient = true).is_ok());
    }
}
