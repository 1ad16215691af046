//! Walks the operator's schema, to show that no field is dropped in silence.

use serde_json::{Value, json};

use super::{Outcome, imported, resource};
use crate::import::draft::UNKNOWN;

const FIELDS: &str = include_str!("../../../tests/import/operator-fields.txt");

/// A valid value that is not the default.
fn sample(path: &str, kind: &str) -> Value {
    let (name, labelled) = (path.rsplit('.').next().unwrap(), json!({"matchLabels": {"a": "b"}}));
    let ends = |endings: &str| endings.split(' ').any(|ending| name.to_lowercase().ends_with(ending));
    match (name, kind) {
        ("nodeSelector" | "labels" | "annotations" | "externalLabels", _) => json!({"a": "b"}),
        (_, "object") if ends("selector") => labelled,
        ("resources", _) => json!({"requests": {if path == "resources" { "cpu" } else { "storage" }: "3Gi"}}),
        ("volumeClaimTemplate", _) => json!({"spec": {"storageClassName": "sample"}}),
        ("affinity", _) => json!({"nodeAffinity": {}}),
        ("securityContext", _) => json!({"runAsUser": 7}),
        ("dnsConfig", _) => json!({"searches": ["a.test"]}),
        ("tlsConfig", _) => json!({"serverName": "a.test"}),
        ("basicAuth", _) => json!({"username": {"name": "a", "key": "b"}, "password": {"name": "a", "key": "c"}}),
        ("authorization", _) => json!({"credentials": {"name": "a", "key": "b"}}),
        (_, "object") => json!({"name": "sample", "key": "sample"}),
        ("containers" | "initContainers", _) => json!([{"name": "sample", "image": "sample"}]),
        ("volumes" | "imagePullSecrets" | "scrapeClasses" | "additionalArgs", _) => json!([{"name": "sample"}]),
        ("volumeMounts", _) => json!([{"name": "spare", "mountPath": "/sample"}]),
        ("tolerations", _) => json!([{"operator": "Exists"}]),
        ("hostAliases", _) => json!([{"ip": "192.0.2.1"}]),
        ("topologySpreadConstraints", _) => json!([{"topologyKey": "zone", "maxSkew": 1}]),
        ("remoteWrite" | "remoteRead", _) => json!([{"url": "http://a.test"}]),
        ("excludedFromEnforcement", _) => json!([{"resource": "probes", "namespace": "a"}]),
        ("prometheusRulesExcludedFromEnforce", _) => json!([{"ruleNamespace": "a", "ruleName": "b"}]),
        (_, "array") => json!(["sample"]),
        ("walCompression" | "hostUsers" | "enableHttp2", _) => json!(false),
        (_, "boolean") => json!(true),
        (_, "integer") => json!(4),
        ("version" | "tag", _) if path.starts_with("thanos") => json!("v0.41.9"),
        ("version" | "tag" | "image", _) => Value::Null,
        ("retention", _) => json!("7d"),
        ("sizeLimit", _) => json!("3Gi"),
        ("type", _) => json!("None"),
        ("scheme", _) => json!("HTTP"),
        ("externalUrl", _) => json!("https://a.test"),
        ("pathPrefix", _) => json!("/sample"),
        _ if ends("size sizelimit bytes") => json!("3GB"),
        _ if ends("interval timeout window delta") => json!("7s"),
        _ => json!("sample"),
    }
}

/// A stack in which every field has a meaning, with one more set.
fn with(kind: &str, path: &str, value: &Value) -> Outcome {
    let volumes = json!([{"name": "spare", "emptyDir": {}}]);
    let prometheus = json!({
        "shards": 2, "enforcedNamespaceLabel": "namespace", "volumes": volumes,
        "serviceMonitorSelector": {}, "podMonitorSelector": {}, "probeSelector": {}, "scrapeConfigSelector": {},
        "ruleSelector": {},
        "alerting": {"alertmanagers": [{"name": "central", "port": "web", "scheme": "https"}, {"name": "old", "port": "web"}]},
    });
    let storage = json!({"volumeClaimTemplate": {"spec": {}}});
    let mut objects = vec![
        resource("Prometheus", "old", prometheus),
        resource("Alertmanager", "old", json!({"volumes": volumes, "alertmanagerConfigSelector": {}})),
        resource("ThanosRuler", "old", json!({"volumes": volumes, "ruleSelector": {}})),
    ];
    objects.iter_mut().for_each(|object| object["spec"]["storage"] = storage.clone());
    if let Some(object) = objects.iter_mut().find(|object| object["kind"] == kind) {
        let field = path.split('.').fold(&mut object["spec"], |parent, name| match name.strip_suffix("[]") {
            Some(list) => &mut parent[list][0],
            None => &mut parent[name],
        });
        *field = value.clone();
    }
    imported(objects)
}

#[test]
fn every_field_of_the_operator_gets_a_verdict_and_one_that_is_carried_changes_the_output() {
    let (plain, mut faults, mut walked) = (with("", "", &Value::Null).spec, Vec::new(), 0);
    for line in FIELDS.lines().filter(|line| !line.starts_with('#')) {
        let [kind, path, of_type] = Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
        let version = match kind {
            "Prometheus" if !path.starts_with("thanos") => "v3.6.0",
            "Alertmanager" => "v0.28.1",
            _ => "v0.41.9",
        };
        let value = match sample(path, of_type) {
            Value::Null if path.ends_with("image") => json!(format!("mirror.test/sample:{version}")),
            Value::Null => json!(version),
            value => value,
        };
        let outcome = with(kind, path, &value);
        let name = if path.ends_with("[].name") { "sample" } else { "central" };
        let field = format!("spec.{}", path.replace("[]", &format!("[{name}]")));
        let names_it = |line: &&str| {
            line.split([' ', ',', ':']).any(|word| {
                word.split(['.', '[']).count() > 1
                    && (word == field || word.strip_prefix(&field).is_some_and(|rest| rest.starts_with(['.', '['])))
            })
        };
        let section = outcome.report.split("\n\n").find(|section| section.starts_with(&format!("{kind} watch/old")));
        let verdicts = Vec::from_iter(section.unwrap().lines().filter(names_it));
        let is_carried = verdicts.iter().any(|line| line.contains("carried over"));
        // It is carried by what the output leaves out.
        let needs_no_word = path == "arbitraryFSAccessThroughSMs.deny";
        if verdicts.is_empty() {
            faults.push(format!("{line} is not in the report"));
        } else if outcome.says(&[UNKNOWN]) || outcome.says(&["Narthex refuses it"]) {
            faults.push(format!("{line} has no advice of its own: {verdicts:?}"));
        } else if is_carried && outcome.spec == plain && !needs_no_word {
            faults.push(format!("{line} is called carried, and changes nothing"));
        }
        walked += 1;
    }
    assert!(faults.is_empty() && walked > 350, "{}", faults.join("\n"));
}

#[test]
fn a_field_of_a_later_operator_is_reported_at_any_depth() {
    for path in ["novelty", "thanos.novelty", "query.novelty", "storage.novelty", "web.novelty"] {
        with("Prometheus", path, &json!(false)).assert_says(&["not carried", &format!("spec.{path}:")]);
    }
}

#[test]
fn a_value_of_the_wrong_type_is_reported_or_refused() {
    for line in FIELDS.lines().filter(|line| line.starts_with("Prometheus ") && !line.contains('.')) {
        let field = line.split(' ').nth(1).unwrap();
        for value in [json!(7), json!("text"), json!([7, [], {"name": 7}]), json!({"name": []})] {
            match super::attempt(vec![resource("Prometheus", "old", json!({field: value}))], "") {
                Ok(outcome) => outcome.assert_says(&[&format!("spec.{field}")]),
                Err(error) => assert!(error.contains("elector") || error.contains("shards"), "{field}: {error}"),
            }
        }
    }
}
