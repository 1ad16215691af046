//! Holds the merge to amtool, and to what prometheus-operator made of the same objects.

use std::process::Command;

use super::*;
use crate::model::StringMap;
use crate::model::object::{items, text};
use crate::monitors::tests::mutated;
use crate::syntax::testing::{Rng, cases};

const OBJECTS: &str = include_str!("../../../../tests/conformance/routing.yaml");
const EXPECTED: &str = include_str!("../../../../tests/conformance/routing.json");

fn platform_file() -> String {
    text(&value(OBJECTS)["stringData"]["alertmanager.yaml"]).into()
}

fn merged(settings: &Value) -> String {
    let mut objects = yaml::documents(OBJECTS.as_bytes()).unwrap().split_off(1);
    let id = |object: &Value| id(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
    objects.sort_by_key(|object| order(&id(object)));
    let parts = objects.iter().map(|object| part_of(&id(object), &object["spec"], settings.clone(), |_| {}).unwrap().0);
    Platform::read(platform_file().as_bytes()).unwrap().merged(&Vec::from_iter(&Vec::from_iter(parts)))
}

fn receivers(config: &str, labels: &StringMap) -> Vec<String> {
    destinations(config.as_bytes(), labels).unwrap().into_iter().map(|destination| destination.receiver).collect()
}

/// The recorded alerts, each with its receivers by the matching strategy.
fn alerts() -> Vec<(StringMap, Value)> {
    let read = |alert: &Value| (serde_json::from_value(alert["labels"].clone()).unwrap(), alert.clone());
    items(&value(EXPECTED)["alerts"]).iter().map(read).collect()
}

fn amtool(arguments: &[&str], files: &[String], after: &[String]) -> String {
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new("amtool");
    for (index, file) in files.iter().enumerate() {
        std::fs::write(directory.path().join(index.to_string()), file).unwrap();
    }
    command.args(arguments).args((0..files.len()).map(|index| index.to_string())).args(after).current_dir(&directory);
    String::from_utf8_lossy(&command.output().expect("amtool must be on PATH").stdout).into()
}

#[test]
fn alerts_go_where_prometheus_operator_sends_them() {
    for strategy in AlertmanagerConfigs::STRATEGIES {
        let config = merged(&json!({"matcherStrategy": strategy, "skipDefaultReceiver": true}));
        for (labels, expected) in alerts() {
            assert_eq!(json!(receivers(&config, &labels)), expected[strategy], "{strategy} {labels:?}");
        }
    }
    assert_eq!(value(&merged(&json!({})))["inhibit_rules"], value(EXPECTED)["inhibitRules"]);
}

#[test]
fn by_default_the_platform_gets_exactly_what_it_would_without_any_team() {
    for strategy in AlertmanagerConfigs::STRATEGIES {
        let config = merged(&json!({"matcherStrategy": strategy}));
        for (labels, expected) in alerts() {
            let (of_teams, own): (Vec<_>, Vec<_>) =
                receivers(&config, &labels).into_iter().partition(|name| name.contains('/'));
            assert_eq!(own, receivers(&platform_file(), &labels), "{strategy} {labels:?}");
            assert!(items(&expected[strategy]).iter().map(text).filter(|name| name.contains('/')).eq(&of_teams));
        }
    }
}

#[test]
#[ignore = "needs amtool"]
fn amtool_follows_an_alert_as_we_do() {
    let config = merged(&json!({}));
    for (labels, _) in alerts() {
        let arguments = Vec::from_iter(labels.iter().map(|(name, value)| matchers::written(name, "=", value)));
        let said = amtool(&["config", "routes", "test", "--config.file"], std::slice::from_ref(&config), &arguments);
        let said = Vec::from_iter(said.trim().split(',').filter(|name| *name != platform::NOBODY));
        assert_eq!(receivers(&config, &labels), said, "{labels:?}");
    }
}

#[test]
#[ignore = "needs amtool"]
fn amtool_accepts_whatever_compiles() {
    let (mut rng, sample) = (Rng::seeded(), value(include_str!("sample.yaml"))["spec"].take());
    let platform = Platform::read(platform_file().as_bytes()).unwrap();
    let file = |spec: &Value| {
        let (part, _) = part_of(&id("shop", "web"), spec, json!({}), |context| context.file_access = true)?;
        platform.check("shop/web/", &part).map(|()| platform.merged(&[&part]))
    };
    let receiver = &value(&file(&sample).unwrap())["receivers"][4];
    assert_eq!(receiver.as_object().unwrap().len(), integrations::INTEGRATIONS.len() + 1);
    let mutants = (0..cases()).map(|_| mutated(&mut rng, &sample));
    let files = Vec::from_iter([sample.clone()].into_iter().chain(mutants).filter_map(|spec| file(&spec).ok()));
    assert!(files.len() > cases() / 10 && files.len() < cases());
    let report = amtool(&["check-config"], &files, &[]);
    let refusals = Vec::from_iter(report.split("Checking ").filter(|file| file.contains("FAILED")).take(10));
    assert_eq!((report.matches("  SUCCESS\n").count(), refusals), (files.len(), Vec::new()));
}
